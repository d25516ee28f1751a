"""What would stop a planned write to a repository."""

from __future__ import annotations

import os
from collections.abc import Mapping

from agent_undo.model import Change, GitItem, GitKind, is_within
from agent_undo.store.git_objects import branch_of, needed
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import Repository
from agent_undo.undo.plan import Cause, Caution, Concern, Plan, Skipped, writes_of
from agent_undo.undo.workspace import Workspace


def troubles(workspace: Workspace, plan: Plan) -> dict[str, Skipped]:
    """Why the plan's writes to repositories cannot be done."""
    writes = {item: write for write in writes_of(plan.moves).values() if (item := write.git_item)}
    reasons = {}
    for item, write in writes.items():
        try:
            for blob in write.after.blobs:
                if not workspace.project.objects.has(blob):
                    workspace.project.objects.check(blob)
            if item.is_whole:
                reason = _dangling(workspace.project, write, writes)
            elif GitItem(item.tree, GitKind.REPOSITORY) in writes:
                reason = ""  # it lies in a repository that has yet to come back
            else:
                reason = _trouble(workspace, item, write, plan)
        except Damaged as error:
            reason = error.reason
        except GitFailed as error:
            reason = error.cause.rstrip(".")
        if reason:
            reasons[write.path] = Skipped("", write.path, Cause.CANNOT, reason)
    return reasons


def _trouble(workspace: Workspace, item: GitItem, write: Change, plan: Plan) -> str:
    project = workspace.project
    repository = Repository.at(project.locate(item.tree))
    if repository is None:
        return "its repository is gone"
    checkouts = repository.checkouts()
    user = Repository.at(checkouts.get(item.ref, repository.tree)) or repository
    if under_way := repository.under_way() or user.under_way():
        name = "git am" if under_way == "am" else under_way
        return f"a {name} is under way. Finish it, or run git {under_way} --abort"
    if os.path.lexists(lock := f"{user.own}/index.lock"):
        return f"another git is at work. If none is, remove {project.key(lock)}"
    if not write.after.pack and not repository.has(needed(project.objects, repository, item, write.after)):
        packs = (move.change.after.pack for move in plan.moves)
        return "" if any(packs) else "git has pruned its objects, and they were not stored"
    if item.kind is GitKind.WORK_TREE and not write.after.absent:
        place = project.locate(write.after.value)
        if os.path.lexists(place if write.before.value else f"{place}/.git"):
            return f"there is a new {write.after.value}"
    if ref := branch_of(project.objects, item, write.after):
        return _branch_trouble(repository, item, ref, checkouts, plan)
    return ""


def _branch_trouble(
    repository: Repository, item: GitItem, ref: str, checkouts: dict[str, str], plan: Plan
) -> str:
    """Why HEAD or a linked work tree cannot be put on this branch."""
    name = ref.removeprefix(GitKind.BRANCH.value)
    writes = writes_of(plan.moves)
    holder = checkouts.get(ref)
    is_leaving = item.kind is GitKind.WORK_TREE and (
        writes[item.path].before.value
        or (holder == repository.tree and GitItem(item.tree, GitKind.HEAD).path in writes)
    )
    if holder and not is_leaving and not (item.kind is GitKind.HEAD and holder == repository.tree):
        return f"the branch {name} is checked out in {holder}"
    is_redo = any(move.applies and move.change.path == item.path for move in plan.moves)
    returns = any(path.endswith(f".git/{ref}") and each.after.value for path, each in writes.items())
    if is_redo or returns or repository.resolve(ref) or not repository.resolve("HEAD"):
        return ""
    if item.kind is GitKind.HEAD:
        return f"the branch {name} is gone. Bring that back first"
    plan.cautions.append(Caution(item.path, Concern.NO_BRANCH, name))
    return ""


def _dangling(project: Project, write: Change, writes: Mapping[GitItem, Change]) -> str:
    """Why a `.git` that is only a link cannot come back: git would fail on it, also in the project."""
    if write.after.value not in write.after.holds:
        return ""
    link = os.fsdecode(project.objects.get(write.after.value)).removeprefix("gitdir: ").strip()
    target = os.path.normpath(os.path.join(os.path.dirname(project.locate(write.path)), link))
    returning = (
        project.locate(item.path) for item, each in writes.items() if item.is_whole and each.after.holds
    )
    if os.path.lexists(target) or any(is_within(target, place) for place in returning):
        return ""
    return f"its repository {project.key(target)} is gone. Bring that back first"
