"""The plan that undoes some of what the net view shows.

An undo goes by place, so that the journals know which of the agent's steps are undone. Where those steps
cannot be parted as the view shows them, the shown lines are written as they are.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace

from agent_undo.app import places
from agent_undo.app.context import Context
from agent_undo.app.net_history import Rewrite
from agent_undo.app.net_picking import Picked, touches
from agent_undo.app.net_scope import span_of
from agent_undo.app.outcome import planner
from agent_undo.errors import Refused
from agent_undo.model import ABSENT, Change, State
from agent_undo.patch import text
from agent_undo.store.lineage import was_ignored
from agent_undo.store.records import Move
from agent_undo.undo import net
from agent_undo.undo.plan import Blocker, Cause, Caution, Concern, Options, Plan, Skipped, writes_of
from agent_undo.undo.targets import paths_of

_TANGLED = {Cause.CONFLICT, Cause.SAME_FILE, Cause.REVERTED, Cause.CANCELS_OUT, Cause.ALREADY}
_SECOND_TRIES = (Concern.LAYOUT, Concern.RENAMED, Concern.STALE_NAME)


def plan_undo(context: Context, picks: Sequence[Picked], options: Options) -> tuple[Plan, places.Selection]:
    selection = places.Selection()
    for each in picks:
        path = each.file.key
        selection.typed[path] = tuple(places.typed(context, path, at.first, at.last) for at in each.places)
        beyond = (edit for edit in each.edits if not any(touches(edit, each.file, at) for at in each.places))
        if spans := tuple(span_of(edit, each.file) for edit in beyond):
            selection.cautions.append(Caution(path, Concern.WIDENED, spans=spans))
    by_place = [each for each in picks if not any(isinstance(s.author.part, Rewrite) for s in each.strokes)]
    plan = _plan(context, by_place, [], options)
    by_place = [each for each in by_place if _does_as_shown(context, each, plan)]
    if len(by_place) < len(picks):
        others = [each for each in picks if not any(each is other for other in by_place)]
        plan = _plan(context, by_place, [_written(context, each, options) for each in others], options)
    return plan, selection


def _plan(context: Context, by_place: Sequence[Picked], written: Sequence[Plan], options: Options) -> Plan:
    targets = [target for each in by_place for target in places.targets_of(context, each.strokes)]
    moves = {move.change.path: move for each in written for move in each.moves}
    paths = {*moves, *(each.file.key for each in by_place), *paths_of(target.part for target in targets)}
    changes = [move.change for move in moves.values()]
    plan = planner(context, context.look_and_judge(paths), options).for_targets(targets, (), changes)
    for index, move in enumerate(plan.moves):
        if meant := moves.get(move.change.path):
            if move.change.before != meant.change.before:
                raise Refused(f"{move.change.path} changed just now.", "Try again.")
            plan.moves[index] = replace(move, takes=meant.takes)
    changed = writes_of(plan.moves)
    for each in written:
        plan.skipped += each.skipped
        plan.cautions += (caution for caution in each.cautions if caution.path in changed)
    return plan


def _written(context: Context, picked: Picked, options: Options) -> Plan:
    """One move that takes the edits out without going by the agent's steps, or the reason against it."""
    path = picked.file.key
    doubt = "" if options.uncertain else next((edit.doubt for edit in picked.edits if edit.doubt), "")
    after = _as_shown(context, picked)
    if after.absent and not options.delete_created:
        return Plan(skipped=[Skipped("", path, Cause.CREATED, doubt, needs_consent=bool(doubt))])
    if doubt:
        return Plan(skipped=[Skipped("", path, Cause.UNCERTAIN, doubt, needs_consent=True)])
    if after.absent or not _is_formatted(picked):
        return Plan([_move(picked, after)])
    # The old side knows nothing of a formatter or a rename since. The reverse patch does.
    trial = _plan(context, [picked], [], Options(uncertain=True))
    if write := writes_of(trial.moves).get(path):
        cautions = [each for each in trial.cautions if each.concern in _SECOND_TRIES]
        return Plan([_move(picked, write.after)], cautions=cautions)
    if options.force:
        return Plan([_move(picked, after)])
    why = "the lines have been formatted or renamed in since"
    return Plan(skipped=[Skipped("", path, Cause.CONFLICT, why, blockers=(Blocker(),))])


def _move(picked: Picked, after: State) -> Move:
    file = picked.file
    change = Change(0, file.key, file.now, after, ignored=was_ignored(file.links))
    return Move(change, takes=tuple(stroke.id for stroke in picked.strokes))


def _as_shown(context: Context, picked: Picked) -> State:
    file = picked.file
    old = net.without(picked.edits, file.lines)[0]
    if net.is_creation(picked.edits, old):
        return ABSENT
    return replace(file.now, blob=context.project.objects.put(file.joined(old)))


def _is_formatted(picked: Picked) -> bool:
    return any(edit.is_formatted for edit in picked.edits)


def _does_as_shown(context: Context, picked: Picked, plan: Plan) -> bool:
    """Whether to go by the plan for this file. It knows better after a formatter, and about consent."""
    path = picked.file.key
    causes = {item.cause for item in plan.skipped if item.path == path}
    if _is_formatted(picked) or causes - _TANGLED:
        return True
    write = writes_of(plan.moves).get(path)
    if write is None or causes:
        return False
    is_second_try = any(each.path == path and each.concern in _SECOND_TRIES for each in plan.cautions)
    return is_second_try or _visible(context, write.after) == _visible(context, _as_shown(context, picked))


def _visible(context: Context, state: State) -> list[bytes]:
    """The lines as a hunk shows them."""
    lines = text.split(context.project.objects.get(state.blob)) if state.blob else []
    return [line.removeprefix(BOM_UTF8).rstrip(text.CRLF) for line in lines]
