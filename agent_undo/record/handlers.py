"""What each hook event means for the books."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agent_undo.claude import outcomes, start_signal
from agent_undo.claude.events import Event
from agent_undo.record import closing, edits
from agent_undo.record.attribution import UNPLACED
from agent_undo.record.transaction import RecordTransaction
from agent_undo.scan.roots import UNFINISHED
from agent_undo.store import sessions
from agent_undo.store.calls import Call
from agent_undo.store.notes import Missed
from agent_undo.store.project import Project
from agent_undo.store.records import EDIT_TOOLS, Stop
from agent_undo.system import files, places

NO_HOOKS = "neither of its hooks reached the recorder"
START_MISSED = "its start was missed"
UNDER_VERSION_CONTROL = "agent-undo leaves what lies under .git and .jj alone"
_ESTIMATE_EARLY_BY = 0.02


def question_flag(project: Project) -> Path:
    return places.runtime() / "asked" / project.folder.name


def is_recorded(event: Event) -> bool:
    return bool(event.call) and (event.is_command or (event.tool in EDIT_TOOLS and bool(event.file)))


def note_event(transaction: RecordTransaction, event: Event) -> None:
    session = transaction.session(event.session)
    session.heard, session.pid = event.time, event.pid
    session.transcript = event.text("transcript_path") or session.transcript
    if event.name == "SessionStart" and event.text("source") == "fork":
        session.orphan = not session.turn
    if event.agent:
        session.agents = dict([*session.agents.items()][-200:])
        session.agents.setdefault(event.agent, max(session.turn, 1))


def account_for_missed(transaction: RecordTransaction, session: str, notes: list[Missed]) -> None:
    """Calls whose hooks failed still get an entry."""
    for note in (note for note in notes if not transaction.closed.was_reported(note.call)):
        call = transaction.work.find(note.call)
        if call is None:
            turn = transaction.session(session).turn or 1
            call = Call(note.call, session, note.tool, turn, note.time, [], note.agent, gap=note.reason)
            call.started, call.doubt = note.time - (note.event != "PreToolUse") * 3600, UNPLACED
            transaction.work.calls.append(call)
        if note.event.startswith("PostToolUse"):
            call.ended, call.doubt = note.time, UNPLACED if call.waiting else call.doubt
            call.waiting = False
            transaction.closed.add(call.id, reported=True)
        else:
            call.gap = call.gap or note.reason


def _session_start(transaction: RecordTransaction, event: Event) -> None:
    session, launcher = transaction.session(event.session), places.launcher()
    if event.text("source") != "compact":
        if event.text("source") != "clear":
            closing.settle(transaction, lambda call: call.session == event.session, event.time)
        alone = all(other.session == event.session for other in sessions.living(transaction.project))
        transaction.snapshot.roots.start_session(alone and event.text("source") == "startup")
    if event.env_file and launcher:
        flag = question_flag(transaction.project)
        session.signals = start_signal.arm(event.env_file, flag, launcher, event.project_folder)


def _session_end(transaction: RecordTransaction, event: Event) -> None:
    closing.settle(transaction, lambda call: call.session == event.session, event.time)
    if transaction.work.jobs:
        transaction.observe()
    if event.text("reason") not in ("clear", "resume"):  # the process lives on, and its jobs with it
        closing.end_jobs(transaction, lambda job: job.call.session == event.session, event.time)
    transaction.session(event.session).heard = 0


def _prompt(transaction: RecordTransaction, event: Event) -> None:
    prompt_id, session = event.text("prompt_id"), transaction.session(event.session)
    if session.prompted == event.time:  # the server died before it could answer
        return
    session.prompted = event.time

    def is_over(call: Call) -> bool:
        # A prompt that is typed while a turn runs carries that turn's id.
        queued = bool(prompt_id) and prompt_id == call.prompt_id
        return (call.session, call.agent) == (event.session, "") and not queued

    edits.hooks_are_over(transaction, event)
    closing.settle(transaction, is_over, event.time)
    if event.starts_turn or event.finished_tasks:
        transaction.observe(thorough=True)
        closing.end_jobs(transaction, lambda job: job.task in event.finished_tasks, event.time)
    if event.starts_turn:
        transaction.start_turn(session, event.time, event.text("prompt"), prompt_id)


def _stop(transaction: RecordTransaction, event: Event) -> None:
    edits.hooks_are_over(transaction, event)
    closing.settle(
        transaction, lambda call: (call.session, call.agent) == (event.session, event.agent), event.time
    )
    if event.agent:
        return
    transaction.observe(thorough=True)
    if (running := event.running_tasks) is not None:

        def is_ours(name: str) -> bool:
            return name == event.session or 0 != event.pid == transaction.session(name).pid

        closing.end_jobs(
            transaction, lambda job: is_ours(job.call.session) and job.task not in running, event.time
        )
    if turn := transaction.session(event.session).turn:
        transaction.journal(event.session, Stop(turn, transaction.project.next_id()))


def _before_call(transaction: RecordTransaction, event: Event) -> None:
    if not is_recorded(event) or transaction.work.find(event.call) or event.call in transaction.closed:
        return
    edits.hooks_are_over(transaction, event)
    call = _new_call(transaction, event)
    closing.settle(transaction)
    for earlier in transaction.work.calls:
        if (earlier.session, earlier.agent) == (call.session, call.agent) and not earlier.superseded:
            transaction.observe_for(earlier)
            earlier.superseded = True
    if call.path:
        edits.before_edit(transaction, call)
    else:
        transaction.observe()
    call.looked, call.scanned = call.opened, time.time()
    transaction.work.calls.append(call)


def _question(transaction: RecordTransaction, event: Event) -> None:
    """It carries no call id."""
    own = (event.session, event.agent, event.tool)
    calls = [
        call
        for call in transaction.work.calls
        if (call.session, call.agent, call.tool) == own and not call.asked
    ]
    for call in ([call for call in calls if call.command == event.command] or calls)[-1:]:
        call.asked = call.waiting = True


def _command_start(transaction: RecordTransaction, event: Event) -> None:
    waiting = (call for call in transaction.work.calls if call.waiting and call.signals)
    if call := next((c for c in waiting if start_signal.announces(event.text("script"), c.command)), None):
        transaction.outside_session = call.session
        transaction.observe()
        earlier, call.claims = call.claims, []
        transaction.release(call, earlier)
        call.waiting, call.started, call.looked = False, event.time, event.time


def _after_call(transaction: RecordTransaction, event: Event) -> None:
    if not is_recorded(event) or transaction.closed.was_reported(event.call):
        return
    call = transaction.work.find(event.call)
    if call is None or not call.cwd:
        call = _call_with_no_start(transaction, event, call)
    elif call.opened < (event.started or 0) < call.scanned - _ESTIMATE_EARLY_BY:
        call.gap = call.gap or START_MISSED  # its hook died or gave up, and the call did not wait for us
    closing.close_reported(transaction, call, event)


def _call_with_no_start(transaction: RecordTransaction, event: Event, stub: Call | None) -> Call:
    """What it changed cannot be told from what changed since the last scan."""
    call = _new_call(transaction, event)
    call.opened, call.doubt = event.started or event.time, UNPLACED
    call.started = call.opened - 1 if event.started else 0
    call.gap = call.gap or (stub.gap if stub else START_MISSED)
    edits.hooks_are_over(transaction, replace(event, time=call.started))
    if stub:
        transaction.work.calls.remove(stub)
        call.claims = [claim for claim in stub.claims if call.path in ("", claim.change.path)]
        transaction.release(
            stub, [claim for claim in stub.claims if call.path not in ("", claim.change.path)]
        )
    if call.path and not transaction.snapshot.covers(call.path):
        transaction.snapshot.look(call.path)  # its past is unknown, which is not the same as absent
    transaction.work.calls.append(call)
    return call


def _batch_end(transaction: RecordTransaction, event: Event) -> None:
    batch = event.batch
    closing.settle(transaction, lambda call: call.id in batch, event.time)
    for each in event.calls_that_ran:
        if is_recorded(each) and each.call not in transaction.closed:
            call = _new_call(transaction, each)
            call.gap = NO_HOOKS
            transaction.write_entry(call, [], event.time)
            transaction.closed.add(call.id, reported=False)
            # What looks like a formatter may be this call.
            edits.hooks_are_over(transaction, replace(event, time=0))
    edits.take_in_formatters(transaction, event)


def _new_call(transaction: RecordTransaction, event: Event) -> Call:
    session = transaction.session(event.session)
    if not session.turn:  # the plugin was loaded in the middle of a turn
        transaction.start_turn(session, event.time)
    turn = session.agents.get(event.agent, session.turn)
    call = Call(event.call, event.session, event.tool, turn, event.time, [], event.agent, event.command)
    call.cwd, call.prompt_id, call.transcript = (
        os.path.realpath(event.cwd),
        event.text("prompt_id"),
        session.transcript,
    )
    found = files.lstat(outcomes.transcript_of(call.transcript, call.agent))
    call.offset = found.st_size if found else 0
    if event.is_command:
        call.signals = session.signals and event.tool == "Bash"
        call.root = transaction.snapshot.root_for(call.cwd)
        roots = transaction.snapshot.roots.all
        if any(roots[root].gap == UNFINISHED for root in {"", call.root} if root in roots):
            call.gap, call.doubt = UNFINISHED, UNPLACED
    else:
        call.path = edits.path_of(transaction.project, event)
        call.gap = UNDER_VERSION_CONTROL if files.under_version_control(call.path) else ""
    return call


HANDLERS: dict[str, Callable[[RecordTransaction, Event], None]] = {
    "SessionStart": _session_start,
    "SessionEnd": _session_end,
    "UserPromptSubmit": _prompt,
    "Stop": _stop,
    "SubagentStop": _stop,
    "PreToolUse": _before_call,
    "PermissionRequest": _question,
    "CommandStart": _command_start,
    "PostToolUse": _after_call,
    "PostToolUseFailure": _after_call,
    "PostToolBatch": _batch_end,
}
