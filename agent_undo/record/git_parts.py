"""Which of a call's changes to git's state are parts, what moved each ref, and which files followed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import Change, GitItem, GitKind, parents
from agent_undo.record.parts import in_order
from agent_undo.scan.repositories import Repositories, States
from agent_undo.store.git_objects import refs_in, staged_of
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Motion, Part
from agent_undo.store.stat_cache import join
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import SYMBOLIC, Repository, commit_of

_COMMITS = re.compile(r"(commit|cherry-pick|revert|am)\b")
_PULLS = re.compile(r"(pull|merge|rebase)\b")
_USUAL_MODE = 0o755
_SWITCHES = re.compile(r"checkout: ")


def described(parts: Sequence[Part], project: Project, repositories: Repositories) -> tuple[Part, ...]:
    by_tree: dict[str, dict[GitItem, Part]] = defaultdict(dict)
    for part in parts:
        if item := part.change.git_item:
            by_tree[item.tree][item] = part
    if not by_tree:
        return tuple(parts)
    told: list[Part] = []
    followed: set[str] = set()
    checked_out: set[str] = set()
    for tree, own in by_tree.items():
        repository = Repository.at(project.locate(tree))
        if repository and GitItem(tree, GitKind.REPOSITORY) not in own:
            with suppress(GitFailed, Damaged):  # the parts then go without words
                reading = _Reading(project, repository, tree, repositories.states(tree), own)
                own = reading.parts()
                followed |= {join(tree, path) for path in reading.followed}
                checked_out |= {join(tree, path) for path in reading.checked_out}
        told += own.values()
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

    def parts(self) -> dict[GitItem, Part]:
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
            lost = self._lost(part.change)
            if moves or (lost and self._old == self._new):
                parts[staged] = replace(part, lost=lost)
        return parts

    def _follow_head(self, moves: bool) -> None:
        for step in self._repository.steps_since("HEAD", self._old):
            if step.old and (_PULLS.match(step.subject) or _SWITCHES.match(step.subject)):
                self.followed |= self._repository.changed_between(step.old, step.new)
        if moves:
            self.checked_out = self._repository.changed_between(self._old, self._new)

    def _motion(self, item: GitItem, change: Change) -> Motion:
        old, new = change.before.value, change.after.value
        is_detached = item.kind is GitKind.HEAD and not new.startswith(SYMBOLIC)
        if not (new and (item.kind is GitKind.BRANCH or is_detached)):
            return Motion.OTHER
        old = self._old if is_detached else old
        with suppress(GitFailed):  # the old commit may have been pruned
            subjects = [step.subject for step in self._repository.steps_since(item.ref, old)]
            only_gains = bool(old) and old != new and not self._repository.count(f"{new}..{old}")
            if only_gains and (not subjects or any(map(_COMMITS.match, subjects))):
                return Motion.COMMIT
            if any(map(_PULLS.match, subjects)):
                return Motion.PULL
        return Motion.OTHER

    def _lost(self, change: Change) -> int:
        was, now = (staged_of(self._objects, state) for state in (change.before, change.after))
        # To resolve a conflict loses nothing.
        return sum(now.get(path) != lines and lines.count(b"\0") == 1 for path, lines in was.items())
