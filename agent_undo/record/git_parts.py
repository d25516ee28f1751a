"""Which of a call's changes to git's state are parts, what moved each ref, and which files followed."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from agent_undo.model import Change, GitItem, GitKind, parents
from agent_undo.record.parts import in_order
from agent_undo.scan.git_states import States
from agent_undo.scan.repositories import Repositories
from agent_undo.store.calls import CallInfo
from agent_undo.store.git_objects import refs_in, staged_of
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Motion, Part
from agent_undo.store.stat_cache import join
from agent_undo.system import files
from agent_undo.system.git import GitFailed
from agent_undo.system.naming import paths_named, words_of
from agent_undo.system.repository import SYMBOLIC, Repository, blobs_in, commit_of

NO_GIT = "the command says nothing of git, so it may be your own doing"
_GIT = re.compile(
    r"(?<![a-z])(?<!\w\.)(git|gh|jj)(?![a-z+:@]|\",$)", re.IGNORECASE | re.MULTILINE
)  # but no address
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_LONGEST_SCRIPT = 256 << 10
_MOST_SCRIPTS = 200
_USUAL_MODE = 0o755


def described(
    parts: Sequence[Part], call: CallInfo, project: Project, repositories: Repositories
) -> tuple[Part, ...]:
    by_tree: dict[str, dict[GitItem, Part]] = defaultdict(dict)
    for part in parts:
        if item := part.change.git_item:
            by_tree[item.tree][item] = part
    if not by_tree:
        return tuple(parts)
    runs_git = _runs_git(call)
    told: list[Part] = []
    paths_of_files = {path for part in parts for path in part.change.paths}
    followed: set[str] = set()
    checked_out: set[str] = set()
    for tree, own in by_tree.items():
        operation = own.pop(GitItem(tree, GitKind.OPERATION), None)
        own = _without_new_branches(own)
        repository = Repository.at(project.locate(tree))
        if repository and GitItem(tree, GitKind.REPOSITORY) not in own:
            with suppress(GitFailed, Damaged):  # the parts then go without words
                reading = _Reading(project, repository, tree, repositories.states(tree), own)
                own = reading.parts(paths_of_files, is_aborted=operation is not None)
                followed |= {join(tree, path) for path in reading.followed}
                checked_out |= {join(tree, path) for path in reading.checked_out}
        told += own.values() if runs_git else _doubted(own)
    trees = [
        part.change for part in told if (item := part.change.git_item) and item.kind is GitKind.WORK_TREE
    ]
    removed = {change.before.value for change in trees if change.after.absent} - {""}
    # A work tree is moved back as one, with its files.
    moved = {side.value for each in trees if not each.after.absent for side in (each.before, each.after)}
    others = []
    for part in parts:
        path = part.change.path
        if part.change.git_item or not moved.isdisjoint((path, *parents(path))):
            continue
        if tree := next((each for each in parents(path) if each in removed), ""):
            folders = {tree: _USUAL_MODE, **dict(part.change.folders)}  # a root's own going is not seen
            part = replace(part, change=replace(part.change, folders=tuple(folders.items())))
        others.append(replace(part, by_git=path in followed or bool(tree), checked_out=path in checked_out))
    return in_order([*others, *told])


def _without_new_branches(parts: dict[GitItem, Part]) -> dict[GitItem, Part]:
    """The parts, less the new branches that are not the new name of one that went."""
    changes = (part.change for item, part in parts.items() if item.kind is GitKind.BRANCH)
    gone = {change.before.value for change in changes if change.after.absent}
    return {
        item: part
        for item, part in parts.items()
        if not part.change.before.absent or part.change.after.value in gone
    }


def _runs_git(call: CallInfo) -> bool:
    """Whether the call, or a script that it names, says anything of git."""
    if _GIT.search(f"{call.tool} {call.command}"):
        return True
    scripts = {*paths_named(call.command, call.cwd)}
    scripts.update(f"{call.cwd}/{name}" for word in words_of(call.command) for name in _RECIPES.get(word, ()))
    return any(
        _GIT.search(os.fsdecode(files.head(path, _LONGEST_SCRIPT))) for path in islice(scripts, _MOST_SCRIPTS)
    )


def _doubted(parts: dict[GitItem, Part]) -> Iterator[Part]:
    """For a call that may well have run beside the user's own git."""
    for item, part in parts.items():
        if item.is_whole or (item.kind is GitKind.WORK_TREE and part.change.after.absent):
            yield part
        elif part.motion is not Motion.COMMIT:
            yield replace(part, doubt=part.doubt or NO_GIT)


class _Reading:
    def __init__(
        self, project: Project, repository: Repository, tree: str, now: States, parts: dict[GitItem, Part]
    ) -> None:
        self._objects = project.objects
        self._repository = repository
        self._tree = tree
        self._parts = parts
        before = {**now, **{item.path: part.change.before for item, part in parts.items()}}
        self._old, self._new = (commit_of(refs_in(states)) for states in (before, now))
        self._branch = refs_in(now).get("HEAD", "").removeprefix(SYMBOLIC)
        self.followed: set[str] = set()  # the files that a switch or a pull changed
        self.checked_out: set[str] = set()  # and those that differ between HEAD's two commits

    def parts(self, files_changed: Collection[str], is_aborted: bool) -> dict[GitItem, Part]:
        """The parts that are left, with their words. `is_aborted` says that a merge or the like has ended."""
        parts = {
            item: replace(part, motion=self._motion(item, part.change)) for item, part in self._parts.items()
        }
        of_head = (each for item, each in parts.items() if item.ref in ("HEAD", self._branch))
        moves = any(each.motion is not Motion.COMMIT for each in of_head) and self._old != self._new
        if self._old and self._new and self._old != self._new:
            with suppress(GitFailed):  # the old commit may have been pruned
                self._follow_head(moves)
        head = GitItem(self._tree, GitKind.HEAD)
        if head in parts and self.followed and parts[head].motion is Motion.OTHER:
            parts[head] = replace(parts[head], motion=Motion.SWITCH)
        staged = GitItem(self._tree, GitKind.STAGED)
        if part := parts.pop(staged, None):
            was, now = (staged_of(self._objects, side) for side in (part.change.before, part.change.after))
            # To resolve a conflict loses nothing.
            lost = sum(now.get(path) != lines and lines.count(b"\0") == 1 for path, lines in was.items())
            fresh = {path: lines for path, lines in now.items() if was.get(path) != lines}
            # As after `git rm` or `git mv`: left staged, the next commit would do it again.
            goes_along = any(
                not blobs_in(lines) or join(self._tree, os.fsdecode(path)) in files_changed
                for path, lines in fresh.items()
            )
            if moves or (self._old == self._new and (lost or goes_along or is_aborted)):
                parts[staged] = replace(part, lost=lost)
        if is_aborted and not any(part.motion in (Motion.COMMIT, Motion.PULL) for part in parts.values()):
            parts.update(
                (item, replace(parts[item], motion=Motion.ABORT)) for item in (head, staged) if item in parts
            )
        return parts

    def _follow_head(self, moves: bool) -> None:
        for step in self._repository.steps_since("HEAD", self._old):
            if step.old and (step.is_a_pull or step.is_a_switch):
                self.followed |= self._repository.changed_between(step.old, step.new)
        if moves:
            self.checked_out = self._repository.changed_between(self._old, self._new)

    def _motion(self, item: GitItem, change: Change) -> Motion:
        old, new = change.before.value, change.after.value
        is_detached = item.kind is GitKind.HEAD and not new.startswith(SYMBOLIC)
        if not (old and new and (item.kind is GitKind.BRANCH or is_detached)):
            return Motion.OTHER
        old = self._old if is_detached else old
        with suppress(GitFailed):  # the old commit may have been pruned
            steps = self._repository.steps_since(item.ref, old)
            only_gains = bool(old) and old != new and not self._repository.count(f"{new}..{old}")
            if only_gains and (not steps or any(step.is_a_commit for step in steps)):
                return Motion.COMMIT
            if any(step.is_a_pull for step in steps):
                return Motion.PULL
        return Motion.OTHER
