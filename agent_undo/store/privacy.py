"""Whose contents are private: ignored files, secret-looking ones, and whatever holds their contents."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property

from agent_undo.model import Change, RenameGraph, parents
from agent_undo.store.copies import Copies
from agent_undo.store.coverage import SECRETS, Coverage, spellings
from agent_undo.store.history import Steps
from agent_undo.store.objects import name_of
from agent_undo.store.private_files import PrivateFiles, is_template
from agent_undo.store.project import Project
from agent_undo.store.records import Verb
from agent_undo.store.search import ChangeSearch
from agent_undo.store.versions import Versions
from agent_undo.system.git import GitFailed
from agent_undo.system.naming import paths_named
from agent_undo.system.patterns import Patterns
from agent_undo.system.settings import Settings

_WITHHELD = "… (the rest is withheld: it writes a private file)"
_QUOTES_A_SECRET = "… (the rest is withheld: it quotes a private file)"
_WILDCARD = re.compile(r"\[.*\]|[*?/\\\s]")


class SecretNames:
    """The paths that look like secrets, and those that the settings name as such or exclude."""

    def __init__(self, settings: Settings) -> None:
        secrets = (*SECRETS, *settings.secrets)
        self._secret = Patterns(secrets, ignore_case=True)
        self._excluded = Patterns(settings.exclude)
        wanted = (each for each in (*secrets, *settings.exclude) if each and not each.startswith(("!", "#")))
        self._literals = {max(_WILDCARD.split(pattern.lower()), key=len) for pattern in wanted}

    def __contains__(self, path: str) -> bool:
        return self.is_secret(path) or any(map(self._excluded.match, spellings(path)))

    def is_secret(self, path: str, is_folder: bool = False) -> bool:
        return any(self._secret.match(name, is_folder) for name in spellings(path))

    def may_be_in(self, text: str) -> bool:
        """A quick test that is never wrong when it says no."""
        return any(map(text.lower().__contains__, self._literals))

    def likely_among(self, texts: Iterable[str]) -> set[str]:
        """The texts that pass `may_be_in`, many at a time."""
        found: set[str] = set()
        listed = list(texts)
        for start in range(0, len(listed), 32):
            batch = listed[start : start + 32]
            if self.may_be_in("/".join(batch)):
                found.update(filter(self.may_be_in, batch))
        return found


class NameHistory:
    """What privacy needs of a project's past. Kept between commands, it reads only new lines."""

    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.search = ChangeSearch()

    def renames(self) -> list[Change]:
        """The renames in order, and the private files that `recover` wrote, which have no source."""
        found = [change for change in self.search.with_word("source") if change.source]
        for step in self.steps.done:
            for move in step.moves:
                if move.change.source or (step.verb is Verb.RECOVER and move.change.ignored):
                    found.append(move.change)
        return sorted(found, key=lambda change: change.id)

    def marked(self) -> list[Change]:
        """The changes that are marked as ignored, the newest first."""
        ours = (move.change for step in self.steps.done for move in step.moves)
        marked = (change for change in (*self.search.with_word("ignored"), *ours) if change.ignored)
        return sorted(marked, key=lambda change: -change.id)


class Privacy:
    def __init__(self, project: Project, coverage: Coverage, history: NameHistory) -> None:
        self.secret_names = SecretNames(coverage.settings)
        self._project = project
        self._coverage = coverage
        self._unread_history = history
        self._tied_to_a_secret: dict[str, bool] = {}

    def is_private(self, change: Change, data: bytes | None = None) -> bool:
        """Whether the file is private by its name, or by what it holds on either side of the change.

        A change with no contents stands for `data`, or else for every known version of its file.
        """
        if self.is_private_by_name(change):
            return True
        names = frozenset(self._graph.around(change.paths))
        if data is not None:
            return self._copies.is_copy(name_of(data), names, data)
        blobs = {state.blob for side in change.by_path() for state in (side.before, side.after) if state.blob}
        if change.before.absent and change.after.absent:
            blobs = {version.blob for name in names for version in self._versions.of(name)}
        return any(self._copies.is_copy(blob, names) for blob in blobs)

    def is_private_by_name(self, change: Change) -> bool:
        return change.ignored or any(
            path in self.secret_names or self.is_private_by_rename(path) or self._is_linked_to(path)
            for path in change.paths
        )

    def without_secrets(self, prose: str) -> str:
        """A command or a prompt, cut to its first word if it quotes a private file."""
        if not self._copies.is_quoted_in(prose):
            return prose
        cut = withheld_command(prose, _QUOTES_A_SECRET)
        return _QUOTES_A_SECRET if self._copies.is_quoted_in(cut) else cut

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

    def _is_linked_to(self, path: str) -> bool:
        return bool(self._linked) and not self._linked.isdisjoint((path, *parents(path)))

    @cached_property
    def _history(self) -> NameHistory:
        self._unread_history.search.catch_up(self._project)
        return self._unread_history

    @cached_property
    def _versions(self) -> Versions:
        return Versions(self._project, self._history.steps, self._history.search, self.secret_names.may_be_in)

    @cached_property
    def _files(self) -> PrivateFiles:
        return PrivateFiles(self._project, self._versions)

    @cached_property
    def _secret_looking(self) -> set[str]:
        """The known paths with a secret name. A link can have that of a folder."""
        likely = self.secret_names.likely_among(self._versions.paths)
        return {path for path in likely if self.secret_names.is_secret(path, is_folder=True)}

    @cached_property
    def _linked(self) -> set[str]:
        return self._files.linked_from(self._secret_looking)

    @cached_property
    def _copies(self) -> Copies:
        named_secrets, named_ignored = self._named_in_commands()
        secret = self._graph.around({*self._secret_looking, *self._linked, *named_secrets})
        secret = {path for path in secret if not is_template(path)}
        rows = self._versions.rows
        blobs = {row.state.blob: path for path, row in rows.items() if row.ignored and row.state.blob}
        for change in self._marked:
            if not change.source:
                blobs.update((state.blob, change.path) for state in (change.before, change.after))
        moved = self._took_an_ignored_file
        ignored = {*blobs.values(), *moved, *named_ignored, *filter(self._files.is_excluded, rows)} - secret
        originals = [
            *self._files.secrets(secret, self._tracked(secret)),
            *self._files.ignored(ignored, moved),
        ]
        return Copies(self._project, self._coverage, self._versions, originals, blobs)

    def _tracked(self, paths: set[str]) -> set[str]:
        try:
            return self._coverage.tracked(paths) if paths else set()
        except GitFailed:
            return set()

    def _named_in_commands(self) -> tuple[set[str], set[str]]:
        """Of the files that commands name or copy, the secret ones, and those in ignored folders."""
        skipped = self._versions.ignored_folders
        folder_names = set(map(os.path.basename, skipped))
        paths = set(self._history.search.copied())
        for command in self._history.search.commands():
            if self.secret_names.may_be_in(command) or any(name in command for name in folder_names):
                paths.update(map(self._project.key, paths_named(command, self._project.root)))
        secret = set(filter(self.secret_names.is_secret, self.secret_names.likely_among(paths)))
        ignored = {path for path in paths if not skipped.isdisjoint(parents(path))}
        found = {path for path in secret | ignored if os.path.isfile(self._project.locate(path))}
        return secret & found, ignored & found

    @cached_property
    def _marked(self) -> list[Change]:
        return self._history.marked()

    @cached_property
    def _renames(self) -> list[Change]:
        return self._history.renames()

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
        first_marks = {change.path: change.id for change in self._marked}
        names: dict[str, str] = {}
        for change in self._renames:
            was_marked = first_marks.get(change.source, change.id) < change.id
            if change.ignored or was_marked or change.source in names:
                names[change.path] = names.get(change.source, change.source)
        return names


def withheld_command(command: str, note: str = _WITHHELD) -> str:
    """A command line cut to its program, as `echo KEY=... > .env` holds the file's contents."""
    if command.endswith(_WITHHELD):
        return command
    words = command.split()
    program = words[0] if words else ""
    return note if "=" in program or ">" in program else f"{program} {note}"
