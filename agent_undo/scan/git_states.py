"""Reading one work tree's git state as the records hold it."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import GitItem, GitKind, Kind, State
from agent_undo.store import mirror
from agent_undo.store.project import Project
from agent_undo.system import files
from agent_undo.system.git import GitFailed, GitTooSlow
from agent_undo.system.repository import STASH, Repository, commit_of, listing_of

DAMAGED = "damaged"  # as the value of a repository that git cannot read
_PRESENT = State(Kind.GIT)

States = dict[str, State]  # by path


def read(project: Project, tree: str, repository: Repository, others: Collection[str]) -> States:
    """`others` are the other work trees that are watched."""
    objects = project.objects
    whole = GitItem(tree, GitKind.REPOSITORY).path
    states = {whole: _link(project, tree)}
    try:
        refs = repository.refs()
        listing = listing_of(repository.differences(commit_of(refs))[0])
        upstreams = repository.upstreams()
        stashes = repository.stashes() if refs.pop(STASH, "") else {}
    except GitTooSlow:
        raise
    except GitFailed:
        return {whole: replace(states[whole], value=DAMAGED)}
    staged = (objects.put(listing),) if listing else ()
    states[GitItem(tree, GitKind.STAGED).path] = State(Kind.GIT, value="".join(staged), holds=staged)
    states[GitItem(tree, GitKind.HEAD).path] = State(Kind.GIT, value=refs.pop("HEAD"))
    if under_way := repository.under_way():
        states[GitItem(tree, GitKind.OPERATION).path] = State(Kind.GIT, value=under_way)
    states.update((GitItem(tree, GitKind.MODULE, name).path, _PRESENT) for name in repository.modules())
    if _keeper(project, tree, repository, others) == tree:
        for name, value in refs.items():
            holds = (objects.put(os.fsencode(upstreams[name])),) if name in upstreams else ()
            states[f"{whole}/{name}"] = State(Kind.GIT, value=value, holds=holds)
        for above, (commit, message) in enumerate(stashes.items(), 1):
            entry = State(Kind.GIT, value=message, stamp=str(len(stashes) - above))
            states[GitItem(tree, GitKind.STASH, commit).path] = entry
        for name, place in repository.work_trees().items():
            if (key := project.key(place)) != tree:
                states[GitItem(tree, GitKind.WORK_TREE, name).path] = State(Kind.GIT, value=key)
    return states


def _keeper(project: Project, tree: str, repository: Repository, others: Collection[str]) -> str:
    """The work tree under which the state is filed that several share: the project, else the main one."""
    if repository.own == repository.common and not tree:
        return tree
    own = Repository.at(project.root)
    if own and own.common == repository.common:
        return ""
    main = project.key(os.path.dirname(repository.common))
    return main if repository.own != repository.common and main in others else tree


def _link(project: Project, tree: str) -> State:
    """The state of `.git` itself, as far as it is known without the mirror."""
    location = f"{project.locate(tree)}/.git"
    found = files.lstat(location)
    if found is None or stat.S_ISDIR(found.st_mode):
        return _PRESENT
    with suppress(OSError):
        blob = project.objects.put(files.read(location, found))
        return mirror.state_of(project.objects, [("", found.st_mode, blob)], blob)
    return _PRESENT
