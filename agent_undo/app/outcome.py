"""Carrying a plan out, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from agent_undo.app import contents
from agent_undo.app.context import Context, Remarks
from agent_undo.app.showing import FileDiff, of_changes
from agent_undo.app.views import kind_of_change
from agent_undo.errors import Refused
from agent_undo.patch import text
from agent_undo.store.records import Step, Verb
from agent_undo.undo import transaction
from agent_undo.undo.plan import Cause, Caution, Concern, Options, Plan, Skipped, writes_of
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


@dataclass(frozen=True)
class BlockerView:
    ref: str  # empty for a change made outside Claude
    turn: int
    session: str
    is_undo: bool
    uncertain: bool = False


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


@dataclass(frozen=True)
class Notice:
    path: str
    concern: Concern
    detail: str
    line: int  # where `lines` start, from 1
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Branch:
    session: str
    prompt: str | None  # the first one that was cut
    in_place: bool
    summarized: bool = False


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

    @property
    def status(self) -> int:
        return int(any(left.refused for left in self.left) or not (self.done or self.branch))


# Their released names.
InTheWay = BlockerView
NotDone = SkippedView


def guard(is_claude: bool, flag: str) -> None:
    if is_claude:
        raise Refused(
            f"{flag} is for the user alone.",
            "They can type it in the slash command, or in a terminal of their own.",
        )


def planner(context: Context, state: UndoState, options: Options) -> Planner:
    if options.force or options.exact:
        guard(context.caller.is_claude, "--exact" if options.exact else "--force")
    return Planner(context.project, context.recorder.snapshot.coverage, context.session, state, options)


def new_step(context: Context, verb: Verb, target: str = "", why: str = "", redoes: int = 0) -> Step:
    session = context.session
    return Step(0, verb, session.id, session.last_turn, (), target, why, context.caller.is_claude, redoes)


def apply_plan(
    context: Context, step: Step, plan: Plan, dry_run: bool, all_or_nothing: bool = False
) -> Outcome:
    ignored = {path for move in plan.moves if move.change.ignored for path in move.change.paths}
    remarks, free = context.remarks(), {move.change.path for move in plan.moves}
    if all_or_nothing and any(left.cause.is_conflict for left in plan.skipped):
        plan.moves, plan.cautions = [], []
    if plan.moves and not dry_run:
        paths = list(writes_of(plan.moves))
        transaction.apply(context.project, step, plan, all_or_nothing)
        _settle_snapshot(context, paths)
    writes = [write for _, write in sorted(writes_of(plan.moves).items())]
    done = (
        Done(m.ref, m.change.path, kind_of_change(m.change), m.change.source, m.applies) for m in plan.moves
    )
    conflicts = {
        left.path for left in plan.skipped if left.cause.is_conflict and left.cause is not Cause.SAME_FILE
    }
    held_back = all_or_nothing and not plan.moves and bool(conflicts)
    left = (each for each in plan.skipped if not (all_or_nothing and each.cause is Cause.SAME_FILE))
    return Outcome(
        step.verb,
        step.session,
        step.target,
        dry_run,
        tuple(done),
        tuple(_not_done(context, each) for each in left),
        tuple(_notice(context, caution, caution.path in ignored) for caution in plan.cautions),
        held_back,
        of_changes(context, writes[:_DIFFS_SHOWN]) if dry_run else (),
        remarks=remarks,
        flags=_flags(step.verb, plan.options),
        others_could=held_back and bool(free - conflicts),
    )


def _flags(verb: Verb, options: Options) -> tuple[str, ...]:
    names = {Verb.UNDO: "cascade uncertain delete_created force", Verb.REDO: "force", Verb.RECOVER: ""}
    usual = "exact" if options.exact else "uncertain force"
    return tuple(
        f"--{name.replace('_', '-')}" for name in names.get(verb, usual).split() if getattr(options, name)
    )


def _settle_snapshot(context: Context, paths: list[str]) -> None:
    """The files are written, so no fault from here on may hide that. The next run does this again."""
    try:
        context.look_at(paths)
    except Exception:
        return


def _not_done(context: Context, left: Skipped) -> SkippedView:
    blockers = tuple(BlockerView(b.ref, b.turn, b.session, b.is_undo, b.uncertain) for b in left.blockers)
    plain = SkippedView(
        left.ref, left.path, left.cause, left.cause.is_refusal, left.detail, blockers, ignored=left.ignored
    )
    file = contents.file_at(left.path, left.ignored)
    conflict = contents.reveal(context, file, lambda: left.conflict) if left.conflict else None
    if conflict is None:
        return plain
    before, after, now = (
        tuple(map(text.readable, each)) for each in (conflict.before, conflict.after, conflict.now)
    )
    return replace(
        plain, line=None if conflict.line is None else conflict.line + 1, before=before, after=after, now=now
    )


def _notice(context: Context, caution: Caution, ignored: bool) -> Notice:
    shown = contents.reveal(context, contents.file_at(caution.path, ignored), lambda: caution)
    return Notice(
        path=caution.path,
        concern=caution.concern,
        detail=shown.detail if shown else "",
        line=caution.line + 1,
        lines=tuple(map(text.readable, shown.lines)) if shown else (),
    )
