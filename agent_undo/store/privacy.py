"""Whose contents are private: ignored files, secret-looking ones, and both under any other name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agent_undo.model import Change, RenameGraph
from agent_undo.store.coverage import SECRETS, Coverage, spellings
from agent_undo.store.history import Steps
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Verb
from agent_undo.store.tail import Tail
from agent_undo.system.git import GitFailed
from agent_undo.system.patterns import Patterns
from agent_undo.system.settings import Settings

_WITHHELD = "… (the rest is withheld: it writes a private file)"


class SecretNames:
    """The paths that look like secrets, and those that the settings name as such or exclude."""

    def __init__(self, settings: Settings) -> None:
        self._patterns = [
            Patterns((*SECRETS, *settings.secrets), ignore_case=True),
            Patterns(settings.exclude),
        ]

    def __contains__(self, path: str) -> bool:
        return any(patterns.match(name) for patterns in self._patterns for name in spellings(path))


class Renames:
    """The changes that gave a file a new name, in all of a project's sessions. Each line is read once."""

    def __init__(self) -> None:
        self._read: dict[Path, tuple[Tail, list[Change]]] = {}

    def in_order(self, project: Project, steps: Steps) -> list[Change]:
        """The renames, and the private files that `recover` wrote, which come with no source."""
        found = list(_by_our_steps(steps))
        for journal in project.journals():
            with suppress(TooNew):
                found += self._in_journal(journal)
        return sorted(found, key=lambda change: change.id)

    def _in_journal(self, journal: Journal) -> list[Change]:
        journal.check_format()
        tail, renames = self._read.setdefault(journal.path, (Tail(journal.path), []))
        new = tail.read()
        if new.restarted:
            renames.clear()
        for record in journal.decode(line for line in new.lines if b'"source"' in line):
            if isinstance(record, Entry):
                renames += (part.change for part in record.parts if part.change.source)
        return renames


class Privacy:
    def __init__(self, coverage: Coverage, renames: Callable[[], list[Change]]) -> None:
        """Take `renames` to call for the project's renames, in order, when they are first needed."""
        self.secret_names = SecretNames(coverage.settings)
        self._coverage = coverage
        self._read_renames = renames
        self._tied_to_a_secret: dict[str, bool] = {}

    def is_private(self, change: Change) -> bool:
        if change.ignored:
            return True
        return any(path in self.secret_names or self.is_private_by_rename(path) for path in change.paths)

    def is_private_by_rename(self, path: str) -> bool:
        """Whether renames tie this path to a secret name, or brought an ignored file to it."""
        return self._is_tied_to_a_secret(path) or self._took_an_ignored_file(path)

    def _is_tied_to_a_secret(self, path: str) -> bool:
        if path in self._graph and path not in self._tied_to_a_secret:
            names = self._graph.around([path])
            is_tied = any(name in self.secret_names for name in names)
            self._tied_to_a_secret.update(dict.fromkeys(names, is_tied))
        return self._tied_to_a_secret.get(path, False)

    def _took_an_ignored_file(self, path: str) -> bool:
        if self._first_names.get(path) == path:
            return path in self._back_and_ignored
        return path in self._first_names

    @cached_property
    def _back_and_ignored(self) -> set[str]:
        """Of the files that have their first name again, those that git ignores.

        A rename's mark does not say which of its two names was ignored.
        """
        back = {path for path, first_name in self._first_names.items() if path == first_name}
        try:
            return self._coverage.ignored(back)
        except GitFailed:
            return back

    @cached_property
    def _renames(self) -> list[Change]:
        return self._read_renames()

    @cached_property
    def _graph(self) -> RenameGraph:
        return RenameGraph(self._renames)

    @cached_property
    def _first_names(self) -> dict[str, str]:
        """For each path that took in an ignored file, the name that the file had at first."""
        names: dict[str, str] = {}
        for change in self._renames:
            if change.ignored or change.source in names:
                names[change.path] = names.get(change.source, change.source)
        return names


def withheld_command(command: str) -> str:
    """A command line cut to its program, as `echo KEY=... > .env` holds the file's contents."""
    if command.endswith(_WITHHELD):
        return command
    words = command.split()
    program = words[0] if words else ""
    return _WITHHELD if "=" in program or ">" in program else f"{program} {_WITHHELD}"


def _by_our_steps(steps: Steps) -> Iterator[Change]:
    for step in steps.done:
        for move in step.moves:
            if move.change.source or (step.verb is Verb.RECOVER and move.change.ignored):
                yield move.change
