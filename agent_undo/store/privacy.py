"""Whose contents are private: ignored files, secret-looking ones, and both after a recorded rename."""

from __future__ import annotations

from functools import cached_property

from agent_undo.model import Change, RenameGraph
from agent_undo.store.coverage import SECRETS, Coverage, spellings
from agent_undo.store.history import Steps
from agent_undo.store.project import Project
from agent_undo.store.records import Verb
from agent_undo.store.search import ChangeSearch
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


class NameHistory:
    """What privacy needs of a project's past. Kept between commands, it reads only new lines."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._renames = ChangeSearch(b'"source"', lambda change: bool(change.source))
        self._marked = ChangeSearch(b'"ignored"', lambda change: change.ignored)

    def renames(self, project: Project) -> list[Change]:
        """The renames in order, and the private files that `recover` wrote, which have no source."""
        found = self._renames.in_journals(project)
        for step in self._steps.done:
            for move in step.moves:
                if move.change.source or (step.verb is Verb.RECOVER and move.change.ignored):
                    found.append(move.change)
        return sorted(found, key=lambda change: change.id)

    def first_marks(self, project: Project) -> dict[str, int]:
        """For each path, the id of its first change that is marked as ignored."""
        ours = (move.change for step in self._steps.done for move in step.moves if move.change.ignored)
        marked = sorted([*self._marked.in_journals(project), *ours], key=lambda change: -change.id)
        return {change.path: change.id for change in marked}


class Privacy:
    def __init__(self, project: Project, coverage: Coverage, history: NameHistory) -> None:
        self.secret_names = SecretNames(coverage.settings)
        self._project = project
        self._coverage = coverage
        self._history = history
        self._tied_to_a_secret: dict[str, bool] = {}

    def is_private(self, change: Change) -> bool:
        if change.ignored:
            return True
        return any(path in self.secret_names or self.is_private_by_rename(path) for path in change.paths)

    def is_private_by_rename(self, path: str) -> bool:
        """Whether renames tie this path to a secret name, or brought an ignored file to it."""
        if path in self._graph and self._is_tied_to_a_secret(path):
            return True
        return path in self._destinations and path in self._took_an_ignored_file

    def _is_tied_to_a_secret(self, path: str) -> bool:
        if path not in self._tied_to_a_secret:
            names = self._graph.around([path])
            is_tied = any(name in self.secret_names for name in names)
            self._tied_to_a_secret.update(dict.fromkeys(names, is_tied))
        return self._tied_to_a_secret[path]

    @cached_property
    def _renames(self) -> list[Change]:
        return self._history.renames(self._project)

    @cached_property
    def _graph(self) -> RenameGraph:
        return RenameGraph(self._renames)

    @cached_property
    def _destinations(self) -> set[str]:
        return {change.path for change in self._renames}

    @cached_property
    def _took_an_ignored_file(self) -> set[str]:
        """The paths that an ignored file was moved to, unless they are plainly source.

        That is one that git tracks, as after `mv a.bak a`, or one that has its own file back and is not
        ignored itself. A rename's mark does not say which of its two names was the ignored one.
        """
        first_names = self._first_names()
        moved = {path for path, first_name in first_names.items() if first_name and first_name != path}
        back = {path for path, first_name in first_names.items() if first_name == path}
        try:
            open_again = self._coverage.tracked(moved) | (back - self._coverage.ignored(back))
        except GitFailed:
            open_again = set()
        return first_names.keys() - open_again

    def _first_names(self) -> dict[str, str]:
        """For each path that took in an ignored file, the name that the file had at first."""
        first_marks = self._history.first_marks(self._project)
        names: dict[str, str] = {}
        for change in self._renames:
            was_marked = first_marks.get(change.source, change.id) < change.id
            if change.ignored or was_marked or change.source in names:
                names[change.path] = names.get(change.source, change.source)
        return names


def withheld_command(command: str) -> str:
    """A command line cut to its program, as `echo KEY=... > .env` holds the file's contents."""
    if command.endswith(_WITHHELD):
        return command
    words = command.split()
    program = words[0] if words else ""
    return _WITHHELD if "=" in program or ">" in program else f"{program} {_WITHHELD}"
