"""`undo` and `redo`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from agent_undo.app import references
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.outcome import Outcome, apply_plan, new_step, planner
from agent_undo.app.reasons import check_reason
from agent_undo.app.references import Filter, Place
from agent_undo.errors import Refused, UsageError
from agent_undo.store.lineage import lineages
from agent_undo.store.records import Step, Verb
from agent_undo.undo.next_steps import names_one_part
from agent_undo.undo.plan import Cause, Options, gaps_in, writes_of
from agent_undo.undo.reversal import reversal
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target, by_change, of_author, paths_of


def undo(
    caller: Caller,
    refs: Sequence[str],
    only: Filter = Filter(),
    options: Options = Options(),
    why: str = "",
    dry_run: bool = False,
) -> Outcome:
    if not refs and not only:
        raise UsageError("Say what to undo.", "For example /agent-undo 3.2; /agent-undo lists the changes.")
    check_reason(why)
    at = [place for place in map(references.place_of, refs) if place]
    if at and (only or len(at) < len(refs)):
        raise UsageError(
            "A place goes with other places only.", "Undo references with a command of their own."
        )
    with writing(caller) as context:
        options = replace(options, delete_created=options.delete_created or context.settings.delete_created)
        if at:
            return _undo_places(context, at, options, why, dry_run)
        targets = references.select(context, refs, only)
        whole = (ref for ref in refs if not names_one_part(ref))
        gaps = gaps_in(entry for ref in whole for entry in references.entries_of(context.session, ref))
        if not targets and not gaps:
            raise Refused("No recorded change matches.", "/agent-undo lists them.")
        plan = planner(context, _state(context, targets), options).for_targets(targets)
        plan.skipped += gaps
        return apply_plan(context, new_step(context, Verb.UNDO, why=why), plan, dry_run)


def _undo_places(context: Context, at: Sequence[Place], options: Options, why: str, dry_run: bool) -> Outcome:
    from agent_undo.app import places  # an undo by reference does not pay for this import

    selection = places.select(context, at)
    state = context.look_and_judge({*selection.typed, *paths_of(target.part for target in selection.targets)})
    plan = planner(context, state, options).for_targets(selection.targets)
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
        if refs:
            targets = references.select(context, refs, Filter())
            plan = planner(context, _state(context, targets), options).for_targets((), targets)
            return apply_plan(context, new_step(context, Verb.REDO), plan, dry_run)
        parts = by_change(context.session.entries.values())
        for step in context.steps.redo_stack(context.session):
            paths = {path for move in step.moves for path in move.change.paths}
            state = context.look_and_judge(paths)
            now = context.memo.files.states(context.project, context.coverage, paths)
            plan = planner(context, state, options, is_redo=True).for_reverts(
                reversal(step, {**_parts_of_others(context, step, parts), **parts}, state, now)
            )
            # With no move and no refusal, all of it has been put back some other way.
            if plan.moves or plan.refused:
                pops = 0 if plan.refused else step.id
                outcome = apply_plan(context, new_step(context, Verb.REDO, redoes=pops), plan, dry_run)
                return replace(outcome, target=f"{step.verb.value} {step.target}".strip())
        raise Refused("There is nothing to redo.", "/agent-undo lists the changes.")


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
