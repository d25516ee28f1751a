"""Taking back a change to git's own state, and what would stop that."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import ABSENT, Change, GitItem, GitKind, Kind, State, is_within
from agent_undo.store.git_objects import branch_of, needed, staged_of, with_pack
from agent_undo.store.objects import Damaged, Objects
from agent_undo.store.project import Project
from agent_undo.store.records import Motion, Move
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import Repository, listing_of
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.plan import (
    CannotRevert,
    Cause,
    Caution,
    Concern,
    FileConflict,
    InConflict,
    Plan,
    Revert,
    Reverted,
    Skipped,
    writes_of,
)
from agent_undo.undo.targets import Target
from agent_undo.undo.workspace import Workspace


def revert(
    item: GitItem, wanted: Revert, workspace: Workspace, blockers: Blockers, overrules: bool
) -> Reverted:
    """Raises CannotRevert."""
    origin = wanted.origin
    if wanted.part and wanted.part.motion is Motion.COMMIT and not wanted.applies:
        raise CannotRevert(Cause.COMMITTED)
    track = workspace.track(origin.path)
    now, after = track.now, origin.before
    if item.is_whole and not now.absent:
        # The agent's change does not say what it left, so only our own can be found unchanged.
        has_moved_on = now != origin.after or not now.holds
    elif item.kind is GitKind.STAGED and now.known:
        after, has_moved_on = _staged_without(workspace.project.objects, origin, now)
    else:
        has_moved_on = now != origin.after and not item.is_whole
    if not now.known:
        raise CannotRevert(Cause.CANNOT, now.reason)
    if now == after:
        raise CannotRevert(Cause.REVERTED)
    if has_moved_on and not overrules:
        if item.is_whole:
            raise InConflict(FileConflict.REPOSITORY, ())
        versions = track.since(origin)
        # No cascade takes a commit away.
        is_committed = any(
            v.link and v.link.author and v.link.author.part.motion is Motion.COMMIT for v in versions
        )
        raise InConflict(FileConflict.MOVED_ON, () if is_committed else blockers.on_file(versions))
    cautions = [Caution(origin.path, Concern.FORCED_WHOLE)] if has_moved_on else []
    if wanted.part and wanted.part.motion is Motion.ABORT and not wanted.applies:
        cautions.append(Caution(origin.path, Concern.ABORTED))
    return Reverted(replace(origin, before=now, after=after), [after], cautions, forced=has_moved_on)


def _staged_without(objects: Objects, origin: Change, now: State) -> tuple[State, bool]:
    """What is staged with the change taken back, and whether that overwrites what was staged since."""
    before, after, present = (staged_of(objects, state) for state in (origin.before, origin.after, now))
    changed = [path for path in {*before, *after} if before.get(path) != after.get(path)]
    overwrites = any(present.get(path) not in (after.get(path), before.get(path)) for path in changed)
    staged = {path: lines for path, lines in present.items() if path not in changed}
    staged.update((path, before[path]) for path in changed if path in before)
    holds = (objects.put(listing_of(staged)),) if staged else ()
    return State(Kind.GIT, value="".join(holds), holds=holds, pack=origin.before.pack), overwrites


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


def companions(plan: Plan, reverts: Sequence[Revert], parts: Mapping[int, Target]) -> dict[int, Skipped]:
    """The parts to leave, since a call's files and its git state go back together or not at all."""
    own = [
        (each, parts[each.part.change.id]) for each in reverts if each.part and each.part.change.id in parts
    ]
    with_git = {target.entry.number for each, target in own if each.origin.git_item and _moves(target)}
    left = {item.ref for item in plan.skipped if item.cause.is_conflict and not item.ignored}
    cancelled = {item.ref for item in plan.skipped if item.cause is Cause.CANCELS_OUT}
    held = {target.entry.number for each, target in own if each.ref in left} & with_git
    moot = {target.entry.number for each, target in own if each.ref in cancelled}
    committing = {target.entry.number for _, target in own if target.part.motion is Motion.COMMIT}
    planned = {move.part for move in plan.moves}
    found = {}
    for each, target in own:
        number, part = target.entry.number, target.part
        if part.change.id not in planned:
            continue
        if number in held:
            found[part.change.id] = Skipped("", "", Cause.SAME_CALL)
        elif number in committing and part.by_git:
            found[part.change.id] = Skipped("", "", Cause.COMMITTED)
        elif number in moot and each.origin.git_item:
            found[part.change.id] = Skipped("", "", Cause.CANCELS_OUT)
    return found


def _moves(target: Target) -> bool:
    return target.part.motion is not Motion.COMMIT and not target.part.change.unrecorded


def with_packs(project: Project, moves: Iterable[Move]) -> Iterator[Move]:
    """The moves, each holding the objects that a redo needs."""
    for move in moves:
        item = move.change.git_item
        with suppress(GitFailed):  # it lies in a repository that has yet to come back
            if item and (repository := Repository.at(project.locate(item.tree))):
                move = replace(move, change=with_pack(project, repository, move.change))
        yield move


def committed_since(workspace: Workspace, plan: Plan) -> Iterator[Caution]:
    """The files that the plan leaves dirty, since a commit has what it takes back."""
    project = workspace.project
    repository = Repository.at(project.root)
    moves = [move for move in plan.moves if move.part and not (move.applies or move.change.ignored)]
    if not (repository and moves) or any(move.change.git_item for move in moves):
        return
    last_moved = repository.branch_moved_at() * 1e6
    earlier = {
        move.change.path: move.part for move in moves if move.part < last_moved and move.change.path[0] != "/"
    }
    with suppress(GitFailed):
        committed = repository.committed_since(min(earlier.values()) / 1e6, earlier) if earlier else {}
        writes = writes_of(plan.moves)
        for path, blob in committed.items():
            versions = workspace.track(path).since(Change(earlier[path], path, ABSENT, ABSENT))
            if (
                path in writes
                and blob != writes[path].after.blob
                and any(v.state.blob == blob for v in versions)
            ):
                yield Caution(path, Concern.COMMITTED)
