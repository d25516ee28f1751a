"""Applying a plan, and what came of it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from agent_undo.app import contents, permissions
from agent_undo.app.context import Context, Remarks
from agent_undo.app.showing import FileDiff, of_changes
from agent_undo.app.views import EntryView, GitView, git_view, kind_of_change
from agent_undo.errors import UsageError
from agent_undo.patch import text
from agent_undo.patch.reason import Reason
from agent_undo.store.records import Motion, Move, Step, Verb
from agent_undo.undo import transaction
from agent_undo.undo.next_steps import NextStep, NextSteps, in_effect
from agent_undo.undo.plan import (
    Blocker,
    Cause,
    Caution,
    Concern,
    FileConflict,
    Options,
    Plan,
    Skipped,
    writes_of,
)
from agent_undo.undo.planner import Planner
from agent_undo.undo.state import UndoState

_DIFFS_SHOWN = 40


@dataclass(frozen=True)
class Done:
    ref: str
    path: str
    change: str  # what happened to the file
    source: str
    applied: bool  # the agent's change was put back in, not taken out
    partly: bool = False  # it was only some of a hunk
    git: GitView | None = None


@dataclass(frozen=True)
class BlockerView:
    ref: str  # empty for a change made outside Claude
    turn: int
    session: str
    is_undo: bool
    uncertain: bool = False
    are_markers: bool = False


@dataclass(frozen=True)
class SkippedView:
    ref: str
    path: str
    cause: Cause
    refused: bool
    detail: str
    blockers: tuple[BlockerView, ...] = ()
    line: int | None = None  # where `now` starts, from 1
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    now: tuple[str, ...] = ()
    ignored: bool = False
    reason: Reason | FileConflict | None = None  # of a conflict
    next_steps: tuple[NextStep, ...] = ()
    cell: int | None = None  # of a notebook, from 1, that holds `now`
    motion: Motion = Motion.OTHER


@dataclass(frozen=True)
class Notice:
    path: str
    concern: Concern
    detail: str
    line: int  # where `lines` start, from 1
    lines: tuple[str, ...]
    lines_taken: int | None = None  # of the user's, by force
    spans: tuple[tuple[int, int], ...] = ()  # the lines meant: each first and last, from 1
    cells: tuple[int, ...] = ()  # or a notebook's cells, from 1


@dataclass(frozen=True)
class Branch:
    session: str
    prompt: str | None  # the first one that was cut
    in_place: bool
    summarized: bool = False
    last_turn: str = ""  # that it holds
    is_for_editor: bool = False  # which has to open it, as nothing inside the session can


@dataclass(frozen=True)
class Outcome:
    verb: Verb
    session: str
    target: str  # the turn of a goto; for a redo, the verb that it reverses
    dry_run: bool
    done: tuple[Done, ...] = ()
    left: tuple[SkippedView, ...] = ()
    cautions: tuple[Notice, ...] = ()
    held_back: bool = False  # all or nothing, and so nothing
    diffs: tuple[FileDiff, ...] = ()  # of a dry run
    branch: Branch | None = None
    remarks: Remarks = Remarks()
    flags: tuple[str, ...] = ()  # those that were in effect, which a next try must repeat
    others_could: bool = False  # it was held back, and some files were free to move
    typed: str = ""  # the command, where the verb is not its name
    next_steps: tuple[NextStep, ...] = ()  # for a plan that was held back
    places: tuple[str, ...] = ()  # those that were undone, if places were given
    asked: tuple[str, ...] = ()  # the words that pick the same again, as the caller would type them
    turns: tuple[str, ...] = ()  # those of them that name turns
    rest: NextStep | None = None  # one request for all that was left of those turns
    walks_on: tuple[str, ...] = ()  # `last` found nothing to take back, and these words go further
    taken_in: str = ""  # the earlier turn in which the step was taken that a redo reverses
    recalled: tuple[EntryView, ...] = ()  # the newest entries of that step
    dropped: str = ""  # the turn that was named after "before"

    @property
    def has_markers(self) -> bool:
        return any(notice.concern is Concern.MARKERS for notice in self.cautions)

    @property
    def status(self) -> int:
        return int(
            self.has_markers or any(left.refused for left in self.left) or not (self.done or self.branch)
        )


# Their released names.
InTheWay = BlockerView
NotDone = SkippedView


def planner(context: Context, state: UndoState, options: Options, is_redo: bool = False) -> Planner:
    if options.markers and (options.force or options.exact):
        raise UsageError("--markers keeps your lines, and --force and --exact overwrite them.", "Pick one.")
    if options.force or options.exact:
        permissions.check(context.caller, "--exact" if options.exact else "--force")
    return Planner(context.project, context.coverage, context.session, state, options, is_redo)


def new_step(context: Context, verb: Verb, target: str = "", why: str = "", redoes: int = 0) -> Step:
    session = context.home.session
    return Step(
        id=0,
        verb=verb,
        session=session.id,
        turn=session.last_turn,
        moves=(),
        target=target,
        why=why,
        by_claude=context.caller.is_claude,
        redoes=redoes,
    )


def apply_plan(
    context: Context,
    step: Step,
    plan: Plan,
    dry_run: bool,
    all_or_nothing: bool = False,
    places: Mapping[str, tuple[str, ...]] | None = None,
) -> Outcome:
    """Write the plan as this step, unless it is a dry run, and say what came of it."""
    remarks = context.remarks()
    planned = {move.change.path for move in plan.moves}
    ignored = {path for move in plan.moves if move.change.ignored for path in move.change.paths}
    if all_or_nothing and any(_holds_up(step, item) for item in plan.skipped):
        plan.moves = []
        plan.cautions = []
    if plan.moves and not dry_run:
        paths = list(writes_of(plan.moves))
        plan.moves = [_marked_if_renamed(context, move) for move in plan.moves]
        transaction.apply(context.project, step, plan, all_or_nothing)
        _update_snapshot(context, paths)
    skipped = [item for item in plan.skipped if not (all_or_nothing and item.cause is Cause.SAME_FILE)]
    conflicts = {item.path for item in skipped if _holds_up(step, item)}
    held_back = all_or_nothing and not plan.moves and bool(conflicts)
    others_could = held_back and bool(planned - conflicts)
    places = places or {}
    written = writes_of(plan.moves) if places else {}
    next_steps = NextSteps(step.verb, plan.options, skipped, held_back, places)
    return Outcome(
        verb=step.verb,
        session=step.session,
        target=step.target,
        dry_run=dry_run,
        done=tuple(_done(move) for move in plan.moves if not move.marks),
        left=tuple(_skipped_view(context, step, item, next_steps.for_item(item)) for item in skipped),
        cautions=tuple(_notice(context, caution, caution.path in ignored) for caution in plan.cautions),
        held_back=held_back,
        diffs=_diffs(context, plan) if dry_run else (),
        remarks=remarks,
        flags=tuple(option.flag for option in in_effect(step.verb, plan.options)),
        others_could=others_could,
        next_steps=next_steps.for_plan(others_could),
        places=tuple(place for path, own in places.items() if path in written for place in own),
    )


def _holds_up(step: Step, item: Skipped) -> bool:
    """Ignored data is no part of the code, so a goto does without it."""
    return item.cause.is_conflict and not (step.verb.travels and item.ignored)


def _marked_if_renamed(context: Context, move: Move) -> Move:
    """Mark a move in a file that only a rename makes private, as that rename's session may be forgotten."""
    change = move.change
    if change.source or not context.privacy.is_private_by_rename(change.path):
        return move
    return replace(move, change=replace(change, ignored=True))


def _update_snapshot(context: Context, paths: list[str]) -> None:
    """Record our own writes. No fault may hide that they were made, and the next run does this again."""
    with suppress(Exception):
        context.look_at(paths)


def _diffs(context: Context, plan: Plan) -> tuple[FileDiff, ...]:
    writes = [write for _, write in sorted(writes_of(plan.moves).items())]
    return of_changes(context, writes[:_DIFFS_SHOWN])


def _done(move: Move) -> Done:
    change = move.change
    git = git_view(change)
    return Done(
        move.ref, change.path, kind_of_change(change), change.source, move.applies, bool(move.pieces), git
    )


def _skipped_view(
    context: Context, step: Step, item: Skipped, next_steps: tuple[NextStep, ...]
) -> SkippedView:
    view = SkippedView(
        ref=item.ref,
        path=item.path,
        cause=item.cause,
        refused=_holds_up(step, item) if item.cause.is_conflict else item.cause.is_refusal,
        detail=item.detail,
        blockers=tuple(map(_blocker_view, item.blockers)),
        ignored=item.ignored,
        reason=item.reason,
        next_steps=next_steps,
        motion=item.motion,
    )
    file = contents.file_at(item.path, item.ignored)
    conflict = contents.reveal(context, file, lambda: item.conflict) if item.conflict else None
    if conflict is None:
        return view
    return replace(
        view,
        line=None if conflict.line is None else conflict.line + 1,
        cell=None if conflict.cell is None else conflict.cell + 1,
        before=tuple(map(text.readable, conflict.before)),
        after=tuple(map(text.readable, conflict.after)),
        now=tuple(map(text.readable, conflict.now)),
    )


def _blocker_view(blocker: Blocker) -> BlockerView:
    return BlockerView(
        blocker.ref, blocker.turn, blocker.session, blocker.is_undo, blocker.uncertain, blocker.are_markers
    )


def _notice(context: Context, caution: Caution, ignored: bool) -> Notice:
    shown = contents.reveal(context, contents.file_at(caution.path, ignored), lambda: caution)
    return Notice(
        path=caution.path,
        concern=caution.concern,
        detail=shown.detail if shown else "",
        line=caution.line + 1,
        lines=tuple(map(text.readable, shown.lines)) if shown else (),
        lines_taken=caution.taken,
        spans=caution.spans,
        cells=caution.cells,
    )
