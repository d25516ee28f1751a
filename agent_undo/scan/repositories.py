"""Git's own state in each work tree that the snapshot covers, and how it has changed since the last look."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from agent_undo.model import ABSENT, Change, GitItem, GitKind, State, git_item
from agent_undo.scan import git_states
from agent_undo.scan.git_states import DAMAGED, States
from agent_undo.scan.reader import ObservedChange, signature, tick
from agent_undo.store import format, mirror
from agent_undo.store.format import FolderSkip
from agent_undo.store.mirror import Manifest, Mirror
from agent_undo.store.notes import KnownRepository
from agent_undo.store.objects import Objects, name_of
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import places
from agent_undo.system.copying import NO_DEADLINE
from agent_undo.system.git import GitTooSlow
from agent_undo.system.repository import Repository
from agent_undo.system.settings import MIB, Settings

_TIMEOUT = 0.4  # seconds that a hook spends on first looks and on copies
_QUICK = 8 << 20  # bytes of one file that it copies


class Repositories:
    """Hold the project's lock."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings

    @property
    def known(self) -> dict[str, KnownRepository]:
        return self._project.db.load(format.REPOSITORIES) or {}

    def states(self, tree: str) -> States:
        """By path, as of the last look."""
        return self._project.db.load(format.git_note(tree)) or {}

    def linked_trees(self) -> list[str]:
        return [tree for known in self.known.values() for tree in known.linked]

    def look(self, thorough: bool = False) -> list[ObservedChange]:
        """What has changed. If nothing has, that takes a few `lstat` calls for each work tree."""
        if not self._settings.save_git:
            return []
        known = self.known
        covered = self._covered()
        trees = sorted({*covered, *known})
        deadline = time.monotonic() + _TIMEOUT
        observations = []
        is_read = False
        for tree in trees:
            old = known.get(tree)
            is_as_it_was = old and old.stamps and old.stamps == _stamps(old.watched)[0]
            if (is_as_it_was and not (thorough and tree == "")) or (not old and time.monotonic() > deadline):
                continue
            passing = tree not in covered and bool(old and old.passing)
            with suppress(GitTooSlow):  # the next look tries again
                known[tree], seen = self._read(tree, old, passing, trees, thorough, deadline)
                observations += seen
                is_read = True
        if is_read:
            self._project.db.save(format.REPOSITORIES, known)
        return observations

    def meet(self, tree: str) -> None:
        """Watch a work tree that is not covered, until the turn ends."""
        known = self.known
        if tree not in known:
            passing = tree not in self._covered()
            known[tree], _ = self._read(tree, None, passing, known, thorough=True, deadline=0)
            self._project.db.save(format.REPOSITORIES, known)

    def survey(self, tree: str) -> None:
        """Bring a mirror up to date with the files that change with no sign, such as hooks."""
        known = self.known
        if tree in known and (repository := Repository.at(self._project.locate(tree))):
            self._follow(tree, repository, known[tree], bool(known[tree].unsaved), deadline=0)
            self._project.db.save(format.REPOSITORIES, known)

    def copy_for(self, tree: str, deadline: float, most: float = float("inf")) -> int:
        """Go on with a tree's mirror, up to `most` bytes. Returns how many it set out to store."""
        repository = Repository.at(self._project.locate(tree))
        own = Mirror(self._project, tree)
        due = own.due
        size = sum(copy.size for copy in due.values())
        if not (repository and tree in self.known and len(due) > 0 and size <= most):
            return 0
        own.note(own.read(repository.common, due, deadline, self.known[tree].passing))
        return size

    def is_copying(self) -> bool:
        return any(known.is_copying and not known.passing for known in self.known.values())

    def why_unsaved(self, tree: str) -> str:
        waiting = FolderSkip.WAITING.value if Mirror(self._project, tree).due else ""
        return self.known[tree].unsaved or waiting

    def whole(self, tree: str) -> State:
        """The repository, as its mirror has it."""
        states = self.states(tree)
        own = Mirror(self._project, tree)
        noted = states.get(GitItem(tree, GitKind.REPOSITORY).path, ABSENT)
        if noted.absent or noted.holds:  # a `.git` that is only a link
            return noted
        if reason := self.why_unsaved(tree):
            return State.unknown(reason)
        objects = self._project.objects
        inside = format.dumps(format.git_note(tree).form.write(states)).encode()
        manifest = own.manifest()
        value = _name_of(manifest, inside)
        staged = (blob for state in states.values() for blob in state.holds)
        return mirror.state_of(objects, manifest, value, objects.put(inside), *staged)

    def end_turn(self) -> None:
        """Forget the trees that a command only named, and those that are gone."""
        known = self.known
        for tree, each in list(known.items()):
            if each.passing or not self._settings.save_git or not self.states(tree):
                Mirror(self._project, tree).forget()
                self._project.db.drop(format.git_note(tree))
                del known[tree]
        self._project.db.save(format.REPOSITORIES, known)

    def _covered(self) -> set[str]:
        """The project's own repository does not wait for the snapshot of its files."""
        is_own = os.path.lexists(f"{self._project.root}/.git") and self._is_a_project
        return {*StatCache(self._project.db).work_trees(), *[""] * is_own}

    @cached_property
    def _is_a_project(self) -> bool:
        return not places.holds_home(self._project.root)

    def _read(
        self,
        tree: str,
        old: KnownRepository | None,
        passing: bool,
        others: Collection[str],
        thorough: bool,
        deadline: float,
    ) -> tuple[KnownRepository, list[ObservedChange]]:
        location = self._project.locate(tree)
        repository = Repository.at(location)
        watched = repository.telltales() if repository else [f"{location}/.git"]
        stamps, latest = _stamps(watched)
        known = KnownRepository(
            watched, "" if time.time() - latest <= tick(latest) else stamps, passing=passing
        )
        before = self.states(tree) if old else {}
        now = git_states.read(self._project, tree, repository, others) if repository else {}
        changes = self._changes(tree, before, now, repository) if old else []
        self._project.db.save(format.git_note(tree), now)
        linked = GitItem(tree, GitKind.WORK_TREE).path
        known.linked = tuple(state.value for path, state in now.items() if path.startswith(linked))
        if repository:
            was_too_large = bool(old and old.unsaved) and not thorough
            self._follow(tree, repository, known, was_too_large, deadline)
        # A removal has no time of its own.
        when = latest if repository and not any(each.after.absent for each in changes) else time.time()
        return known, [ObservedChange(replace(each, beyond=passing), when) for each in changes]

    def _follow(
        self, tree: str, repository: Repository, known: KnownRepository, was_too_large: bool, deadline: float
    ) -> None:
        """Bring the mirror up to date, as far as that is quick."""
        own = Mirror(self._project, tree)
        is_own = repository.common == f"{repository.tree}/.git"
        if not (is_own or known.linked):
            return
        if not own.is_of(repository.common):
            own.forget()
        room = self._settings.git_limit - mirror.size_of(self._project, but=tree)
        if not own.survey(repository.common, room if is_own and not was_too_large else 0) and is_own:
            known.unsaved = f"it is too large (over {self._settings.git_limit / MIB:.4g} MiB)"
        quick = {name: copy for name, copy in own.due.items() if copy.size <= _QUICK}
        own.note(own.read(repository.common, quick, deadline, known.passing))
        known.is_copying = bool(own.due)

    def _changes(self, tree: str, before: States, now: States, repository: Repository | None) -> list[Change]:
        """What was moved or removed. What is new has cost nothing."""
        whole = GitItem(tree, GitKind.REPOSITORY).path
        was, became = before.get(whole, ABSENT), now.get(whole, ABSENT)
        own = Mirror(self._project, tree)
        if was.absent or (was.value == DAMAGED and not became.absent):
            return []
        if was != became or not (repository and own.is_of(repository.common)):
            # A linked work tree's going is its repository's change, and so is damage behind a link.
            is_told = tree in self.linked_trees() or (was.holds and became.holds == was.holds)
            return [] if is_told else [Change(0, whole, self.whole(tree), became)]
        changes = []
        for path in {**before, **now}:
            item = git_item(path)
            old, new = before.get(path, ABSENT), now.get(path, ABSENT)
            # Of what is new only a branch counts, as it may be another's new name.
            if item is None or (old.absent and item.kind is not GitKind.BRANCH):
                continue
            is_replaced = item.kind is GitKind.MODULE and not own.is_of(repository.common, f"{item.ref}/")
            if old != new or is_replaced:
                has_a_folder = item.kind in (GitKind.WORK_TREE, GitKind.MODULE)
                changes.append(Change(0, path, self.with_its_folder(item, old) if has_a_folder else old, new))
        return changes

    def with_its_folder(self, item: GitItem, state: State) -> State:
        """A linked work tree's state or a submodule's, holding what the git folder keeps for it."""
        own = Mirror(self._project, item.tree)
        manifest = own.manifest(within=f"{item.ref}/")
        if not manifest or any(name.startswith(f"{item.ref}/") for name in own.due):
            return State.unknown(self.known[item.tree].unsaved or FolderSkip.WAITING.value)
        value = state.value or _name_of(manifest)
        return mirror.state_of(self._project.objects, manifest, value)


def _name_of(manifest: Manifest, more: bytes = b"") -> str:
    """A git folder's value. A mere `git status` rewrites the index."""
    return name_of(repr([each for each in manifest if each[0] != "index"]).encode() + more)


def states_within(objects: Objects, tree: str, whole: State) -> States:
    """The states that a stored repository has."""
    if whole.value in whole.holds:  # it is only a link
        return {}
    return format.git_note(tree).form.read(json.loads(objects.get(whole.holds[1])))


def copy_in_background(project: Project) -> None:
    """Finish the mirrors. It takes the project's lock, but not while it reads."""
    with project.locked():
        known = project.db.load(format.REPOSITORIES) or {}
    for tree in (tree for tree, each in known.items() if each.is_copying and not each.passing):
        with project.locked():
            due = Mirror(project, tree).due
        repository = Repository.at(project.locate(tree))
        stored = Mirror(project, tree).read(repository.common, due, NO_DEADLINE, False) if repository else {}
        with project.locked(), project.db.transaction():
            own = Mirror(project, tree)
            own.note(stored)
            latest = project.db.load(format.REPOSITORIES) or {}
            if tree in latest:
                latest[tree].is_copying = (
                    not own.due.keys() <= due.keys()
                )  # what failed is not tried for ever
                project.db.save(format.REPOSITORIES, latest)


def _stamps(locations: Iterable[str]) -> tuple[str, float]:
    """One hash of these paths' stamps, and the latest change among them."""
    digest = hashlib.sha256()
    latest = 0.0
    for location in locations:
        try:
            found = os.lstat(location)
        except OSError:
            digest.update(b"-")
        else:
            digest.update(signature(found).encode())
            latest = max(latest, found.st_ctime)
    return digest.hexdigest()[:32], latest
