"""Git's own state as a plan finds it."""

from __future__ import annotations

import os

from agent_undo.model import ABSENT, GitItem, GitKind, State
from agent_undo.scan.git_states import States
from agent_undo.scan.repositories import Repositories, states_within
from agent_undo.store.project import Project
from agent_undo.system.copying import NO_DEADLINE
from agent_undo.system.settings import Settings


class GitState:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._repositories = Repositories(project, settings)
        self._states: dict[str, States] = {}

    def state_of(self, item: GitItem, planned: State) -> State:
        """What stands there, or will in the repository that is `planned` to come back. It is stored."""
        repositories = self._repositories
        states = self._of_tree(item.tree)
        if item.kind is GitKind.REPOSITORY:
            repositories.copy_for(item.tree, NO_DEADLINE)
            return repositories.whole(item.tree)
        if planned.holds[1:] and (within := states_within(self._project.objects, item.tree, planned)):
            return within.get(item.path, ABSENT)
        if item.kind is GitKind.MODULE and not os.path.lexists(self._project.locate(item.path)):
            return ABSENT  # without it, git may not read the rest
        if GitItem(item.tree, GitKind.HEAD).path not in states:
            return State.unknown("its repository is gone or damaged")
        state = states.get(item.path, ABSENT)
        if item.kind in (GitKind.WORK_TREE, GitKind.MODULE) and not state.absent:
            repositories.copy_for(item.tree, NO_DEADLINE)
            return repositories.with_its_folder(item, state)
        return state

    def _of_tree(self, tree: str) -> States:
        if tree not in self._states:
            self._repositories.meet(tree)
            self._states[tree] = self._repositories.states(tree)
        return self._states[tree]
