"""What each hook event means for the record."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import replace

from agent_undo.claude import outcomes, start_signal
from agent_undo.claude.events import Event
from agent_undo.record import closing, edits, idle_jobs, starts
from agent_undo.record.attribution import UNPLACED
from agent_undo.record.operands import operands_of
from agent_undo.record.reclaim import reclaim
from agent_undo.record.transaction import RecordTransaction
from agent_undo.scan import data
from agent_undo.store import sessions
from agent_undo.store.calls import Call, CallInfo, Job
from agent_undo.store.format import gap_of
from agent_undo.store.notes import RootState
from agent_undo.store.records import Stop
from agent_undo.system import files, places, processes

START_MISSED = "its start was missed"
UNDER_VERSION_CONTROL = "agent-undo leaves what lies under .git and .jj alone"
_MOST_AGENTS = 200


def note_event(transaction: RecordTransaction, event: Event) -> None:
    """Update the session's state with what every event tells."""
    session = transaction.session(event.session)
    session.heard = event.time
    session.pid = event.pid
    session.born = processes.birth(event.pid) if event.pid else ""
    session.transcript = event.text("transcript_path") or session.transcript
    if event.name == "SessionStart" and event.text("source") != "compact":
        session.started = event.time
        if event.text("source") == "fork" or (not session.turn and outcomes.is_a_copy(session.transcript)):
            session.orphan = not session.turn
    if event.agent:
        session.agents = dict(list(session.agents.items())[-_MOST_AGENTS:])
        session.agents.setdefault(event.agent, max(session.turn, 1))


def _session_start(transaction: RecordTransaction, event: Event) -> None:
    session = transaction.session(event.session)
    launcher = places.launcher()
    if event.text("source") != "compact":
        if event.text("source") != "clear":
            closing.settle(transaction, lambda call: call.info.session == event.session, event.time)
        alone = all(other.session == event.session for other in sessions.living(transaction.project))
        transaction.snapshot.roots.start_session(alone and event.text("source") == "startup")
        data.look_again(transaction.project, transaction.snapshot.coverage)
        if not transaction.work.calls:
            transaction.observe_git()  # beside the first snapshot, and not after it
    if event.env_file and launcher:
        flag = starts.question_flag(transaction.project)
        session.signals = start_signal.arm(event.env_file, flag, launcher, event.project_folder)


def _session_end(transaction: RecordTransaction, event: Event) -> None:
    closing.settle(transaction, lambda call: call.info.session == event.session, event.time)
    if transaction.work.jobs:
        transaction.observe()
    if event.text("reason") not in ("clear", "resume"):  # the process lives on, and its jobs with it
        closing.end_jobs(transaction, lambda job: job.call.info.session == event.session, event.time)
    transaction.session(event.session).heard = 0
    transaction.end_turn(is_last=True)


def _prompt(transaction: RecordTransaction, event: Event) -> None:
    prompt_id = event.text("prompt_id")
    session = transaction.session(event.session)
    if session.prompted == event.time:  # the server died before it could answer
        return
    session.prompted = event.time
    transaction.is_at_rest = True

    def is_over(call: Call) -> bool:
        # A prompt that is typed while a turn runs carries that turn's id.
        queued = bool(prompt_id) and prompt_id == call.info.prompt_id
        return call.info.is_by(event.session, agent="") and not queued

    edits.hooks_are_over(transaction, event)
    closing.settle(transaction, is_over, event.time)
    if event.starts_turn or event.finished_tasks:
        transaction.observe(thorough=True)
        closing.end_jobs(transaction, lambda job: job.task in event.finished_tasks, event.time)
    if event.starts_turn:
        transaction.end_turn()  # after an Esc, an older client has not said so
        transaction.start_turn(session, event.time, event.text("prompt"), prompt_id)


def _stop(transaction: RecordTransaction, event: Event) -> None:
    edits.hooks_are_over(transaction, event)
    closing.settle(transaction, lambda call: call.info.is_by(event.session, event.agent), event.time)
    if not event.agent:
        _end_turn(transaction, event)


def _interrupt(transaction: RecordTransaction, event: Event) -> None:
    """Scan at once, which sets later saves apart. How the calls ended is for the transcript to say."""
    closing.settle(transaction)
    session = transaction.session(event.session)
    # Nothing waits for this hook, so the next turn may have begun.
    if session.prompted < event.time and event.text("prompt_id") == session.prompt_id:
        edits.hooks_are_over(transaction, event)
        _end_turn(transaction, event)


def _end_turn(transaction: RecordTransaction, event: Event) -> None:
    transaction.observe(thorough=True)
    if (running := event.running_tasks) is not None:

        def is_over(job: Job) -> bool:
            return _is_same_client(transaction, event, job.call.info.session) and job.task not in running

        closing.end_jobs(transaction, is_over, event.time)
        agents = tuple(task for task, kind in running.items() if kind == "subagent")
        transaction.session(event.session).left_running = agents
    idle_jobs.take_note(transaction.work.jobs)
    transaction.end_turn()
    if turn := transaction.session(event.session).turn:
        transaction.journal(event.session, Stop(turn, transaction.project.next_id()))


def _is_same_client(transaction: RecordTransaction, event: Event, session: str) -> bool:
    """Whether a session ran in the Claude Code that sent this event, as one from before /clear did."""
    return session == event.session or (event.pid != 0 and event.pid == transaction.session(session).pid)


def _before_call(transaction: RecordTransaction, event: Event) -> None:
    if not event.is_recorded or transaction.work.find(event.call) or event.call in transaction.closed:
        return
    edits.hooks_are_over(transaction, event)
    call = _new_call(transaction, event, opened=event.time)
    closing.settle(transaction)
    for earlier in transaction.work.calls:
        if earlier.info.is_by(event.session, event.agent) and not earlier.superseded:
            transaction.observe_for(earlier)
            earlier.supersede()
    if call.info.path:
        edits.before_edit(transaction, call)
    else:
        transaction.observe()
        transaction.snapshot.store_backlog()
        call.note_operands(operands_of(transaction.project, transaction.snapshot, call.info))
        transaction.save_named(call)
    call.note_opening_scan(finished=time.time())
    transaction.work.calls.append(call)


def _after_call(transaction: RecordTransaction, event: Event) -> None:
    if not event.is_recorded or transaction.closed.was_reported(event.call):
        return
    call = transaction.work.find(event.call)
    if call is None or not call.scanned:
        call = _call_with_no_start(transaction, event, call)
    elif closing.ran_ahead(call, event):
        call.add_gap(START_MISSED)  # its hook died or gave up, and the call did not wait for us
        call.run_from(call.info.opened)
        call.doubt_all(UNPLACED)
        reclaim(transaction, [call])
    closing.close_reported(transaction, call, event)


def _call_with_no_start(transaction: RecordTransaction, event: Event, stub: Call | None) -> Call:
    """Open a call at its end. What it changed cannot be told from what changed since the last scan."""
    call = _new_call(transaction, event, opened=event.started or event.time)
    call.doubt_all(UNPLACED)
    call.run_from(call.info.opened - 1 if event.started else 0)
    call.add_gap(stub.gap if stub else START_MISSED)
    edits.hooks_are_over(transaction, replace(event, time=call.started))
    if stub:
        transaction.work.calls.remove(stub)
        call.claims = [claim for claim in stub.claims if call.info.may_write(claim.change.path)]
        others = [claim for claim in stub.claims if not call.info.may_write(claim.change.path)]
        transaction.release(stub, others)
    if call.info.path and not transaction.snapshot.covers(call.info.path):
        transaction.snapshot.look(call.info.path)  # its past is unknown, which is not the same as absent
    transaction.work.calls.append(call)
    if event.started and not stub:
        reclaim(transaction, [call])
    return call


def _batch_end(transaction: RecordTransaction, event: Event) -> None:
    batch = event.batch
    # Whether a call ran after its question is for the transcript to say, which may be behind.
    closing.settle(transaction, lambda call: call.info.id in batch and not call.is_waiting, event.time)
    edits.take_in_formatters(transaction, event)


def _new_call(transaction: RecordTransaction, event: Event, opened: float) -> Call:
    info = _call_info(transaction, event, opened)
    if not event.is_command:
        return Call(info, gap=UNDER_VERSION_CONTROL if files.under_version_control(info.path) else "")
    for path, root in transaction.snapshot.roots.all.items():
        if path in ("", info.root) and root.state is RootState.SNAPSHOTTING:
            return Call(info, gap=gap_of(root), doubt=UNPLACED)
    return Call(info)


def _call_info(transaction: RecordTransaction, event: Event, opened: float) -> CallInfo:
    session = transaction.session(event.session)
    if not session.turn:  # the plugin was loaded in the middle of a turn
        transaction.start_turn(session, event.time)
    cwd = os.path.realpath(event.cwd)
    transcript = files.lstat(outcomes.transcript_of(session.transcript, event.agent))
    return CallInfo(
        id=event.call,
        session=event.session,
        tool=event.tool,
        turn=session.agents.get(event.agent, session.turn),
        opened=opened,
        agent=event.agent,
        command=event.command,
        path="" if event.is_command else edits.path_of(transaction.project, event),
        cwd=cwd,
        root=transaction.snapshot.root_for(cwd) if event.is_command else "",
        prompt_id=event.text("prompt_id"),
        transcript=session.transcript,
        offset=transcript.st_size if transcript else 0,
        signals=session.signals and event.tool == "Bash",
        description=event.description,
    )


HANDLERS: dict[str, Callable[[RecordTransaction, Event], None]] = {
    "SessionStart": _session_start,
    "SessionEnd": _session_end,
    "UserPromptSubmit": _prompt,
    "Stop": _stop,
    "SubagentStop": _stop,
    "Interrupt": _interrupt,
    "PreToolUse": _before_call,
    "PermissionRequest": starts.question,
    "CommandStart": starts.command_start,
    "CallStart": starts.call_start,
    "PostToolUse": _after_call,
    "PostToolUseFailure": _after_call,
    "PostToolBatch": _batch_end,
}
