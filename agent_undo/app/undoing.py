"""`undo` and `redo`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_undo.app import references, walking_back, wishes
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.outcome import Outcome, apply_plan, new_step, planner
from agent_undo.app.reasons import check_reason
from agent_undo.app.references import Filter, Place, is_last
from agent_undo.app.views import views_of
from agent_undo.app.wishes import Wish, nothing_said
from agent_undo.errors import Refused
from agent_undo.store.lineage import lineages
from agent_undo.store.records import Step, Verb
from agent_undo.undo.next_steps import NextStep, all_at_once, names_one_part
from agent_undo.undo.plan import Cause, Options, Plan, gaps_in, writes_of
from agent_undo.undo.reversal import reversal
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target, by_change, of_author, paths_of

if TYPE_CHECKING:
    from agent_undo.app.places import Selection
    from agent_undo.undo.strokes import StrokeId

_MOST_RECALLED = 6


def undo(
    caller: Caller,
    refs: Sequence[str],
    only: Filter = Filter(),
    options: Options = Options(),
    why: str = "",
    dry_run: bool = False,
    since: str | None = None,
) -> Outcome:
    """Take back references, paths or places. `since` holds places to what the net view shows there."""
    if not refs and not only:
        raise nothing_said()
    check_reason(why)
    with writing(caller) as context:
        wish = wishes.read(context, refs, only, since, options.delete_created)
        context = wish.context
        options = _with_settings(context, options)
        if wish.places:
            outcome = _undo_places(context, wish.places, wish.since, options, why, dry_run)
            return replace(outcome, flags=(*outcome.flags, f"--since={since}")) if since else outcome
        targets = wish.targets()
        whole = (ref for ref in wish.refs if not names_one_part(ref))
        gaps = gaps_in(entry for ref in whole for entry in references.entries_of(context.session, ref))
        if not targets and not gaps:
            raise wish.no_match()
        plan = planner(context, _state(context, targets), options).for_targets(targets)
        plan.skipped += gaps
        outcome = apply_plan(context, new_step(context, Verb.UNDO, why=why), plan, dry_run)
        walks_on = bool(
            wish.last and not (dry_run or outcome.done) and walking_back.walk_past(context, wish.last)
        )
        return replace(
            outcome,
            asked=wish.words(),
            turns=wish.turns(),
            rest=_rest(outcome, wish),
            walks_on=wish.words_for_last() if walks_on else (),
        )


def undo_shown(
    caller: Caller,
    chosen: Mapping[Place, Set[StrokeId]],
    shown: Set[StrokeId],
    since: str,
    options: Options = Options(),
    why: str = "",
) -> Outcome:
    """Take back some of the strokes that a net view shows."""
    from agent_undo.app import net_picking, net_planning

    check_reason(why)
    with writing(caller) as context:
        picks = net_picking.as_shown(context, chosen, shown, since)
        plan, selection = net_planning.plan_undo(context, picks, _with_settings(context, options))
        return _apply_to_places(context, plan, selection, why, dry_run=False)


def _with_settings(context: Context, options: Options) -> Options:
    return replace(options, delete_created=options.delete_created or context.settings.delete_created)


def _rest(outcome: Outcome, wish: Wish) -> NextStep | None:
    if not (wish.turns() and any(item.refused for item in outcome.left)):
        return None
    return all_at_once([item.next_steps for item in outcome.left], wish.words())


def _undo_places(
    context: Context, at: Sequence[Place], since: str | None, options: Options, why: str, dry_run: bool
) -> Outcome:
    # An undo by reference does not pay for these imports.
    if since:
        from agent_undo.app import net_picking, net_planning

        plan, selection = net_planning.plan_undo(context, net_picking.at_places(context, at, since), options)
    else:
        from agent_undo.app import places

        selection = places.select(context, at)
        paths = {*selection.typed, *paths_of(target.part for target in selection.targets)}
        plan = planner(context, context.look_and_judge(paths), options).for_targets(selection.targets)
    return _apply_to_places(context, plan, selection, why, dry_run)


def _apply_to_places(context: Context, plan: Plan, selection: Selection, why: str, dry_run: bool) -> Outcome:
    # The command is offered again, and its line numbers hold only if the file is left as it is.
    plan.give_up({item.path for item in plan.skipped if item.cause is Cause.CREATED})
    changed = writes_of(plan.moves)
    if plan.moves and not changed:
        raise Refused("The agent's changes to these lines cancel out, so there is nothing to take back.")
    plan.cautions += (caution for caution in selection.cautions if caution.path in changed)
    return apply_plan(context, new_step(context, Verb.UNDO, why=why), plan, dry_run, places=selection.typed)


def redo(
    caller: Caller,
    refs: Sequence[str] = (),
    force: bool = False,
    dry_run: bool = False,
    markers: bool = False,
) -> Outcome:
    """Put the named parts back, or reverse the latest undo, goto or rewind."""
    options = Options(force=force, uncertain=True, delete_created=True, markers=markers)
    with writing(caller) as context:
        if refs and not _is_only_last(context, refs):
            context, refs = references.resolve(context, refs)
            if not refs:
                raise nothing_said("redo")
            targets = references.select(context, refs, Filter())
            plan = planner(context, _state(context, targets), options).for_targets((), targets)
            return apply_plan(context, new_step(context, Verb.REDO), plan, dry_run)
        parts = by_change(context.session.entries.values())
        for step in context.steps.redo_stack(context.session):
            paths = {path for move in step.moves for path in move.change.paths}
            state = context.look_and_judge(paths)
            moved = {**_parts_of_others(context, step, parts), **parts}
            now = context.memo.files.states(context.project, context.coverage, paths)
            plan = planner(context, state, options, is_redo=True).for_reverts(
                reversal(step, moved, state, now)
            )
            # With no move and no refusal, all of it has been put back some other way.
            if plan.moves or plan.refused:
                pops = 0 if plan.refused else step.id
                outcome = apply_plan(context, new_step(context, Verb.REDO, redoes=pops), plan, dry_run)
                outcome = replace(outcome, target=f"{step.verb.value} {step.target}".strip())
                return _with_reminder(context, outcome, step, moved)
        raise Refused("There is nothing to redo.", "/agent-undo lists the changes.")


def _is_only_last(context: Context, refs: Sequence[str]) -> bool:
    """Whether the words are just `last`, whose redo is a plain one."""
    context, words = references.reach(context, refs)
    return len(words) == 1 and is_last(context.session, words[0])


def _with_reminder(context: Context, outcome: Outcome, step: Step, parts: Mapping[int, Target]) -> Outcome:
    """Add what a step of an earlier turn had moved: by now its user may not remember."""
    if step.turn >= context.session.last_turn or not outcome.done:
        return outcome
    targets = [
        replace(parts[move.part], hunks=frozenset(move.touched)) for move in step.moves if move.part in parts
    ]
    views = views_of(context, targets, _MOST_RECALLED)
    return replace(outcome, taken_in=f"t{step.turn}", recalled=views)


def _parts_of_others(context: Context, step: Step, own: Collection[int]) -> dict[int, Target]:
    """The parts of other sessions that the step moved, as an undo by place may."""
    wanted = {move.part for move in step.moves if move.part and move.part not in own}
    if not wanted:
        return {}
    known = lineages(context.project, context.steps, context.session.id, since=min(wanted))
    authors = (link.author for links in known.values() for link in links if link.author)
    return {
        each.part.change.id: of_author(each, context.session.id)
        for each in authors
        if each.part.change.id in wanted
    }


def _state(context: Context, targets: Sequence[Target]) -> UndoState:
    return context.look_and_judge(paths_of(target.part for target in targets))
