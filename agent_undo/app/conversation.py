"""`rewind`, `fork` and `summarize`. Each writes a new session; the old one stays as it is."""

from __future__ import annotations

import os
import uuid
from dataclasses import replace

from agent_undo.app import clients, references
from agent_undo.app.context import Caller, Context, reading, writing
from agent_undo.app.outcome import Branch, Outcome, apply_plan, new_step
from agent_undo.app.travel import GotoOptions, code_before, plan_goto
from agent_undo.claude import branching, outcomes, summary
from agent_undo.errors import Refused
from agent_undo.record import forks
from agent_undo.store import sessions
from agent_undo.store.history import Session
from agent_undo.store.notes import SessionState
from agent_undo.store.records import Verb
from agent_undo.undo.plan import Plan

_SUMMARY_INPUT = 400_000  # characters, which fit the smallest context window


def rewind(
    caller: Caller,
    turn: str,
    way: GotoOptions = GotoOptions(),
    code: bool = True,
    conversation: bool = True,
    in_place: bool = True,
    before: bool = False,
) -> Outcome:
    """Move the code to a turn, and write a session that ends there. Without `in_place` this is `fork`.

    With `before`, both go to where they were when that turn began.
    """
    with reading(caller) as context:
        named = references.turn_number(context.session, turn)
        number = code_before(context, named) if before else named
        last_kept = _said_before(context.session, named) if before else named
        cut = _find_cut(context, last_kept) if conversation else None
    name = str(uuid.uuid4())
    path = branching.write_branch(cut, name) if cut and not way.dry_run else ""
    try:
        with writing(caller) as context:
            clients.check_not_cleared(context, f"t{number}")
            if code and not way.dry_run:
                clients.check_at_rest(context, f"t{number}")
            step = new_step(context, Verb.REWIND if cut else Verb.GOTO, f"t{number}")
            plan = plan_goto(context, number, way) if code else Plan()
            outcome = apply_plan(context, step, plan, way.dry_run, not way.partial)
            outcome = outcome if in_place else replace(outcome, typed="fork")
            outcome = replace(outcome, dropped=f"t{named}") if before else outcome
            if cut is None or outcome.held_back:
                return outcome
            if path:
                _inherit(context, name, path, last_kept)
            path = ""
            prompt = (
                context.session.turns[named].prompt if before and last_kept < named - 1 else cut.next_prompt
            )
            branch = Branch("" if way.dry_run else name, prompt, in_place, last_turn=f"t{last_kept}")
            return replace(outcome, branch=branch)
    finally:
        if path:
            branching.discard_branch(path)


def summarize(caller: Caller, turn: str, instructions: str = "") -> Outcome:
    with writing(caller) as context:  # for its certainty about the session
        number = references.turn_number(context.session, turn)
        pid = caller.claude_pid or sessions.load(context.project, context.session.id).pid or None
        caller = replace(caller, session=context.session.id)
    with reading(caller) as context:
        cut = _find_cut(context, number)
    if cut.next_prompt is None:
        raise Refused(f"There is nothing after t{number} to summarize.", "/agent-undo turns shows the turns.")
    written = summary.summarize(branching.cut_text(cut, _SUMMARY_INPUT), instructions, pid)
    name = str(uuid.uuid4())
    with writing(caller) as context:
        _inherit(context, name, branching.write_branch(cut, name, written), context.session.last_turn)
        branch = Branch(name, cut.next_prompt, in_place=True, summarized=True)
        return Outcome(Verb.REWIND, context.session.id, f"t{number}", False, branch=branch)


def _said_before(session: Session, turn: int) -> int:
    """The turn before this one in its own conversation, which lacks those that a rewind had cut."""
    said = outcomes.prompt_ids(session.turns[turn].transcript)
    earlier = [each for number, each in sorted(session.turns.items()) if number < turn]
    if session.turns[turn].prompt_id in said:
        earlier = [
            each
            for each in earlier
            if each.prompt_id in said or each.transcript == session.turns[turn].transcript
        ]
    return earlier[-1].number if earlier else 0


def _find_cut(context: Context, turn: int) -> branching.Cut:
    """Find where a turn ends: in this conversation, else in the one that it was typed in."""
    session = context.session
    with context.project.locked():
        current = sessions.load(context.project, session.id).transcript
    original = session.turns[turn].transcript if turn else current
    try:
        return _cut(session, current or original, turn)
    except Refused:
        owner = os.path.basename(original).removesuffix(".jsonl")
        if not original or owner == session.id:
            raise
    journal = context.project.journal(owner)
    return _cut(Session.load(journal) if journal.exists() else session, original, turn)


def _cut(session: Session, transcript: str, turn: int) -> branching.Cut:
    if not transcript:
        raise Refused(
            "This session's transcript is not known.", "To move the code alone, use /agent-undo goto."
        )
    typed = [each for _, each in sorted(session.turns.items()) if each.prompt]
    prompts = [branching.Prompt(each.prompt_id, each.prompt, each.time) for each in typed]
    return branching.find_cut(transcript, prompts, sum(each.number <= turn for each in typed))


def _inherit(context: Context, name: str, transcript: str, last_turn_kept: int) -> None:
    project, session = context.project, context.session
    child = SessionState(name, transcript=transcript)
    forks.inherit(project, sessions.load(project, session.id), child)
    # Notices that came with the prompts that were cut have to be given again.
    if last_turn_kept in session.turns and last_turn_kept < session.last_turn:
        child.told = min(child.told, session.turns[last_turn_kept].id)
    child.unheard_of = min(
        (n for n, entry in session.entries.items() if entry.turn > last_turn_kept), default=0
    )
    sessions.save(project, child)
