"""Taking back a change to git's own state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from agent_undo.model import Change, GitItem, GitKind, Kind, State
from agent_undo.store.git_objects import staged_of, with_pack
from agent_undo.store.objects import Objects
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
