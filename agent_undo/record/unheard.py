"""Calls and prompts that went unrecorded, whatever the cause. Each is put on record once we learn of it.

There are three witnesses: the note of a hook that failed, the transcript, and the end of a batch.
None will do alone: a killed hook leaves no note, and on a full disk Claude Code drops its transcript's rows.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator
from dataclasses import replace

from agent_undo.claude import outcomes, sightings
from agent_undo.claude.events import Event
from agent_undo.record import closing, missed
from agent_undo.record.attribution import AT_MOST_LATE_BY, UNPLACED
from agent_undo.record.reclaim import reclaim
from agent_undo.record.transaction import RecordTransaction
from agent_undo.scan.reader import STAMPS_LAG
from agent_undo.store.calls import Call, CallInfo, Job, Phase
from agent_undo.store.notes import Missed, SessionState
from agent_undo.store.records import Turn
from agent_undo.system import files

NO_HOOKS = "neither of its hooks reached the recorder"
END_MISSED = "its end was missed"
UNSEEN = "no scan came just before the call, so it may hold a save of yours"
_PROMPT = "UserPromptSubmit"
_PAUSES = ("SessionStart", _PROMPT, "Stop", "Interrupt", "SubagentStop", "SessionEnd")
_LONGEST_MISSED_CALL = 3600


def account(
    transaction: RecordTransaction, name: str, notes: list[Missed], event: Event | None, looks: bool
) -> None:
    """Open or end the session's calls that went unrecorded. Whoever settles calls next writes their entries.

    With an event the transcript is read only if that is due; with none, if `looks` says so.
    """
    session = transaction.session(name)
    if not session.read_from and session.transcript:
        _choose_start(session, event)
    notes = _close_let_go(transaction, notes, event)
    offsets = dict(session.read_to)
    if notes or looks or (event and _is_due(transaction, session, event)):
        notes = [*notes, *_sighted(transaction, session, notes, event)]
    opened = []
    for note in sorted(notes, key=lambda note: note.time):
        if note.event == _PROMPT:
            _start_turn(transaction, session, note)
        elif not transaction.closed.was_reported(note.call):
            call = transaction.work.find(note.call)
            if call is None:
                opened.append(call := _open(transaction, session, note, offsets.get(note.agent, 0)))
            _apply(transaction, call, note)
    if opened:
        reclaim(transaction, opened)
    if event and not event.agent and event.name != "Interrupt":  # which may come after the next prompt
        _follow_prompts(session, event.name, event.text("prompt_id"))


def _close_let_go(transaction: RecordTransaction, notes: list[Missed], event: Event | None) -> list[Missed]:
    """Close the commands whose hooks have just been let go. Returns the notes of what was missed."""
    rest = []
    failed = {note.call for note in notes if note.reason != missed.NOT_YET}
    for note in notes:
        call = transaction.work.find(note.call)
        is_this_event = event is not None and event.call == note.call
        # After a kill, the scan may come too late to set the command apart from what followed it.
        is_in_time = is_this_event or (event.time if event else time.time()) - note.time < AT_MOST_LATE_BY
        if note.reason != missed.NOT_YET:
            rest.append(note)
        elif call and call.phase is Phase.RUNNING and is_in_time and note.call not in failed:
            closing.close_plain(transaction, call, note.began or call.info.opened, note.time)
        elif not is_this_event:  # whose own handler knows more than the note
            rest.append(replace(note, reason=END_MISSED))
    return rest


def _choose_start(session: SessionState, event: Event | None) -> None:
    """Say from when on a session's calls should be on record. What it has inherited or recorded is."""
    if session.turn or session.orphan or not event:
        session.read_from = event.time if event else time.time()
        paths = sightings.transcripts(session.transcript).items()
        session.read_to = tuple(
            (agent, found.st_size) for agent, path in paths if (found := files.lstat(path))
        )
    else:
        session.read_from = missed.earliest_expected()


def _is_due(transaction: RecordTransaction, session: SessionState, event: Event) -> bool:
    """Whether to read the transcript. While a call waits, only if the event shows that one went missing."""
    if event.name in (*_PAUSES, "PostToolBatch"):
        return True
    if not event.agent and event.text("prompt_id") not in ("", session.prompt_id):
        return True
    is_known = transaction.work.find(event.call) or transaction.closed.was_reported(event.call)
    return event.name.startswith("PostToolUse") and event.is_recorded and not is_known


def _sighted(
    transaction: RecordTransaction, session: SessionState, notes: list[Missed], event: Event | None
) -> Iterator[Missed]:
    """What the transcripts and a batch tell beyond these notes."""
    if event and event.name not in _PAUSES:
        paths = {event.agent: outcomes.transcript_of(session.transcript, event.agent)}
    else:
        paths = sightings.transcripts(session.transcript)
    noted = {note.call for note in notes}
    over = {note.call for note in notes if note.event != "PreToolUse"} | {event.call if event else ""}
    offsets = dict(session.read_to)
    for agent, path in paths.items():
        reading = sightings.Reading(
            session.session,
            agent,
            lambda call: call in over or call in transaction.closed,
            offsets.get(agent, 0),
        )
        reading.read(path)
        yield from _missed_prompts(session, reading, notes, event)
        offsets[agent] = reading.next_offset
        yield from _missed_calls(transaction, session, reading, noted)
        if event and event.name == "PostToolBatch":
            told = noted | {call.start.call for call in reading.finished}
            yield from _missed_in_batch(transaction, event, reading, told)
    session.read_to = tuple(offsets.items())


def _missed_prompts(
    session: SessionState, reading: sightings.Reading, notes: list[Missed], event: Event | None
) -> list[Missed]:
    """Only a prompt that led to a call counts: not every row that looks like one starts a turn."""
    heard = {session.prompt_id, *(note.prompt_id for note in notes if note.event == _PROMPT)}

    def is_missed(prompt: Event) -> bool:
        # A queued prompt's row has an id and a time that its hook did not tell.
        is_new = not session.queued and prompt.text("prompt_id") not in heard
        return is_new and prompt.starts_turn and prompt.time > session.read_from

    if reading.last_prompt and ((event and event.call) or not is_missed(reading.last_prompt.start)):
        reading.accept_last_prompt()
    return [missed.note_of(prompt, NO_HOOKS) for prompt in reading.prompts if is_missed(prompt)]


def _missed_calls(
    transaction: RecordTransaction, session: SessionState, reading: sightings.Reading, noted: Collection[str]
) -> Iterator[Missed]:
    previous_end = 0.0
    for call in reading.finished:
        if call.end is None or call.end.time < session.read_from:
            continue
        if call.start.call in noted or transaction.work.find(call.start.call):
            if call.completed:
                yield missed.note_of(call.end, END_MISSED)
        else:
            # The calls of one message are all written first, and then run one after another.
            began = min(max(call.start.time, previous_end), call.end.time)
            yield missed.note_of(replace(call.start, time=began), NO_HOOKS)
            yield missed.note_of(call.end, NO_HOOKS)
        previous_end = call.end.time


def _missed_in_batch(
    transaction: RecordTransaction, batch: Event, reading: sightings.Reading, told: Collection[str]
) -> Iterator[Missed]:
    for each in batch.calls_that_ran:
        is_known = each.call in told or each.call in transaction.closed or transaction.work.find(each.call)
        if each.is_recorded and not is_known:
            written = reading.unfinished.get(each.call)
            began = written.start.time if written else batch.time
            yield missed.note_of(replace(each, name="PreToolUse", time=began), NO_HOOKS)


def _follow_prompts(session: SessionState, event: str, prompt_id: str) -> None:
    if event == _PROMPT:
        # A prompt that is typed while a turn runs carries that turn's id.
        session.queued = prompt_id in ("", session.prompt_id)
    session.prompt_id = prompt_id or session.prompt_id


def _start_turn(transaction: RecordTransaction, session: SessionState, note: Missed) -> None:
    if note.time > session.prompted:
        session.prompted = note.time
        transaction.start_turn(session, note.time, note.text, note.prompt_id)
        _follow_prompts(session, _PROMPT, note.prompt_id)


def _open(transaction: RecordTransaction, session: SessionState, note: Missed, offset: int) -> Call:
    if note.event == "PreToolUse":
        began = note.time - STAMPS_LAG
    else:
        began = note.began - 1 if note.began else note.time - _LONGEST_MISSED_CALL
    cwd = os.path.realpath(note.cwd or transaction.project.root)
    path = transaction.project.key(files.identity(os.path.join(cwd, note.file))) if note.file else ""
    info = CallInfo(
        id=note.call,
        session=session.session,
        tool=note.tool,
        turn=session.agents.get(note.agent) or _turn_at(transaction, session, note.time),
        opened=note.began or note.time,
        agent=note.agent,
        command=note.text,
        path=path,
        cwd=cwd,
        root="" if path else transaction.snapshot.root_for(cwd),
        prompt_id=note.prompt_id,
        transcript=session.transcript,
        offset=offset,
    )
    call = Call(info, gap=note.reason, doubt=UNSEEN)
    call.run_from(began)
    if path and not transaction.snapshot.covers(path):
        transaction.snapshot.look(path)  # its past is unknown, which is not the same as absent
    for edit in transaction.work.edits:
        if edit.session == session.session:
            edit.until = 0  # what looks like a formatter may be this call
    transaction.work.calls.append(call)
    return call


def _apply(transaction: RecordTransaction, call: Call, note: Missed) -> None:
    call.add_gap(note.reason)
    if note.event == "PreToolUse":
        return
    if call.is_waiting:
        call.doubt_all(UNPLACED)
    call.mark_ended(note.time)
    if note.event == "PostToolUseFailure" and call.info.path:
        call.mark_never_ran()
    transaction.closed.add(call.info.id, reported=True)
    if note.task:
        transaction.work.jobs.append(Job(note.task, replace(call, claims=[]), set()))


def _turn_at(transaction: RecordTransaction, session: SessionState, when: float) -> int:
    if not session.turn:
        transaction.start_turn(session, when)
    if when >= session.prompted:
        return session.turn
    turns = transaction.project.journal(session.session).newest_first(Turn)
    return next((turn.number for turn in turns if turn.time <= when), session.turn)
