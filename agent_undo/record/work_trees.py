"""What happens in a linked work tree, or to git's state, that is not the session's doing."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property

from agent_undo.model import Change, GitItem, GitKind, is_within
from agent_undo.scan.snapshot import Snapshot
from agent_undo.store.calls import CallInfo
from agent_undo.store.project import Project
from agent_undo.system.git import GitFailed
from agent_undo.system.naming import paths_named
from agent_undo.system.repository import Repository


class OthersWork:
    def __init__(self, project: Project, snapshot: Snapshot) -> None:
        self._project = project
        self._snapshot = snapshot

    def cover_linked_trees(self) -> None:
        """Have their files stored, in case a command removes one."""
        snapshot = self._snapshot
        for tree in snapshot.repositories.linked_trees()[: int(snapshot.coverage.settings.max_work_trees)]:
            is_new = tree not in snapshot.roots.all and not snapshot.coverage.is_excluded(
                tree, is_folder=True
            )
            if is_new and snapshot.root_for(self._project.locate(tree)) == tree:
                snapshot.roots.want(tree, standby=True)

    def is_not_by(self, call: CallInfo, change: Change, in_background: bool) -> bool:
        """Whether a change that was seen during this call, or this job, is somebody else's."""
        item = change.git_item
        if item and not _can_reach(item, call, in_background):
            return True
        tree = "" if call.path else self._linked_tree_of(change)
        if not tree or tree == call.root:
            return False
        location = self._project.locate(tree)
        if is_within(call.cwd, location) or call.effects.names(
            self._project.locate(change.path), self._project.root
        ):
            return False
        return not any(is_within(each, location) for each in paths_named(call.command, call.cwd))

    def is_worth_a_record(self, change: Change) -> bool:
        """For a change of no call's. Of git's state, a lost repository is, and what a goto should tell of."""
        if item := change.git_item:
            tells = item.kind in (GitKind.HEAD, GitKind.BRANCH) and not item.tree and not change.before.absent
            return (item.is_whole or tells) and not (change.beyond or self._linked_tree_of(change))
        return not self._linked_tree_of(change)

    def _linked_tree_of(self, change: Change) -> str:
        """The work tree that no session works in, and whose file, index or branch this is."""
        item = change.git_item
        if item and item.kind is GitKind.BRANCH and (self._linked or self._is_linked_itself):
            tree = self._checkouts(item.tree).get(item.ref, item.tree)
            return "" if tree == item.tree or tree in self._in_use else tree
        return next((tree for tree in self._linked if is_within(change.path, tree)), "")

    @cached_property
    def _in_use(self) -> set[str]:
        return set(self._snapshot.roots.in_use)

    @cached_property
    def _linked(self) -> list[str]:
        return [tree for tree in self._snapshot.repositories.linked_trees() if tree not in self._in_use]

    @cached_property
    def _is_linked_itself(self) -> bool:
        return os.path.isfile(f"{self._project.root}/.git")

    @cached_property
    def _checkouts(self) -> Callable[[str], dict[str, str]]:
        @cache
        def of(tree: str) -> dict[str, str]:
            with suppress(GitFailed):
                if repository := Repository.at(self._project.locate(tree)):
                    return {ref: self._project.key(at) for ref, at in repository.checkouts().items()}
            return {}

        return of


def _can_reach(item: GitItem, call: CallInfo, in_background: bool) -> bool:
    effects = call.effects
    if effects.repositories or any(".git" in pattern for pattern in effects.written):
        return True
    if (item.is_whole or item.kind is GitKind.WORK_TREE) and (effects.removed or effects.moved):
        return True
    # A script may run git. A server that runs for hours beside the user's own git most likely does not.
    return effects.is_open and not in_background
