"""What a part about git's state gets after the call has its answer: its counts, and its objects."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from agent_undo.model import GitItem, GitKind
from agent_undo.store import git_objects
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Motion, Part
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import SYMBOLIC, Repository


def is_slow(part: Part) -> bool:
    item = part.change.git_item
    is_plain = part.motion is Motion.COMMIT or part.change.before.value.startswith(SYMBOLIC)
    return item is not None and not (item.is_whole or is_plain or part.change.before.absent)


def completed(project: Project, part: Part) -> Part:
    item = part.change.git_item
    if not item or item.is_whole or part.change.unrecorded or part.change.before.absent:
        return part
    with suppress(GitFailed, Damaged, OSError):
        if repository := Repository.at(project.locate(item.tree)):
            return _completed(project, repository, item, part)
    # The same call has pruned the objects, or the next one has.
    with suppress(GitFailed, Damaged, OSError), git_objects.as_it_was(project, item.tree) as repository:
        return _completed(project, repository, item, part)
    return part


def _completed(project: Project, repository: Repository, item: GitItem, part: Part) -> Part:
    change = git_objects.with_pack(project, repository, part.change) if is_slow(part) else part.change
    part = replace(part, change=change)
    old, new = change.before.value, change.after.value
    if item.kind not in (GitKind.BRANCH, GitKind.HEAD) or old.startswith(SYMBOLIC):
        return part
    if not new or new.startswith(SYMBOLIC):
        return replace(part, lost=repository.count(old, "--not", "--all"))
    with suppress(GitFailed):  # the mirror may lack the new commit
        return replace(part, lost=repository.count(f"{new}..{old}"), gained=repository.count(f"{old}..{new}"))
    return part
