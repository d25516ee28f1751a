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
from agent_undo.record.books import Books
from agent_undo.store import sessions
from agent_undo.store.calls import Call
from agent_undo.store.notes import Missed
from agent_undo.store.project import Project
from agent_undo.store.records import EDIT_TOOLS, Stop
from agent_undo.store.roots import UNFINISHED
from agent_undo.system import files, places

NO_HOOKS = "neither of its hooks reached the recorder"
START_MISSED = "its start was missed"
UNDER_VERSION_CONTROL = "agent-undo leaves what lies under .git and .jj alone"
_ESTIMATE_EARLY_BY = 0.02


def question_flag(project: Project) -> Path:
    return places.runtime() / "asked" / project.folder.name


def is_recorded(event: Event) -> bool:
    return bool(event.call) and (event.is_command or (event.tool in EDIT_TOOLS and bool(event.file)))


def greet(books: Books, event: Event) -> None:
    session = books.session(event.session)
    session.heard, session.pid = event.time, event.pid
    session.transcript = event.text("transcript_path") or session.transcript
    if event.name == "SessionStart" and event.text("source") == "fork":
        session.orphan = not session.turn
    if event.agent:
        session.agents = dict([*session.agents.items()][-200:])
        session.agents.setdefault(event.agent, max(session.turn, 1))


def account_for_missed(books: Books, session: str, notes: list[Missed]) -> None:
    """Calls whose hooks failed still get an entry."""
    for note in (note for note in notes if not books.closed.was_reported(note.call)):
        call = books.work.find(note.call)
        if call is None:
            turn = books.session(session).turn or 1
            call = Call(note.call, session, note.tool, turn, note.time, [], note.agent, gap=note.reason)
            call.started, call.doubt = note.time - (note.event != "PreToolUse") * 3600, UNPLACED
            books.work.calls.append(call)
        if note.event.startswith("PostToolUse"):
            call.ended, call.doubt = note.time, UNPLACED if call.waiting else call.doubt
            call.waiting = False
            books.closed.add(call.id, reported=True)
        else:
            call.gap = call.gap or note.reason


def _session_start(books: Books, event: Event) -> None:
    session, launcher = books.session(event.session), places.launcher()
    if event.text("source") != "compact":
        if event.text("source") != "clear":
            closing.settle(books, lambda call: call.session == event.session, event.time)
        alone = all(other.session == event.session for other in sessions.living(books.project))
        books.snapshot.roots.start_session(alone and event.text("source") == "startup")
    if event.env_file and launcher:
        flag = question_flag(books.project)
        session.signals = start_signal.arm(event.env_file, flag, launcher, event.project_folder)


def _session_end(books: Books, event: Event) -> None:
    closing.settle(books, lambda call: call.session == event.session, event.time)
    if books.work.jobs:
        books.observe()
    if event.text("reason") not in ("clear", "resume"):  # the process lives on, and its jobs with it
        closing.end_jobs(books, lambda job: job.call.session == event.session, event.time)
    books.session(event.session).heard = 0


def _prompt(books: Books, event: Event) -> None:
    prompt_id, session = event.text("prompt_id"), books.session(event.session)
    if session.prompted == event.time:  # the server died before it could answer
        return
    session.prompted = event.time

    def is_over(call: Call) -> bool:
        # A prompt that is typed while a turn runs carries that turn's id.
        queued = bool(prompt_id) and prompt_id == call.prompt_id
        return (call.session, call.agent) == (event.session, "") and not queued

    edits.hooks_are_over(books, event)
    closing.settle(books, is_over, event.time)
    if event.starts_turn or event.finished_tasks:
        books.observe(thorough=True)
        closing.end_jobs(books, lambda job: job.task in event.finished_tasks, event.time)
    if event.starts_turn:
        books.start_turn(session, event.time, event.text("prompt"), prompt_id)


def _stop(books: Books, event: Event) -> None:
    edits.hooks_are_over(books, event)
    closing.settle(books, lambda call: (call.session, call.agent) == (event.session, event.agent), event.time)
    if event.agent:
        return
    books.observe(thorough=True)
    if (running := event.running_tasks) is not None:

        def is_ours(name: str) -> bool:
            return name == event.session or 0 != event.pid == books.session(name).pid

        closing.end_jobs(books, lambda job: is_ours(job.call.session) and job.task not in running, event.time)
    if turn := books.session(event.session).turn:
        books.journal(event.session, Stop(turn, books.project.next_id()))


def _before_call(books: Books, event: Event) -> None:
    if not is_recorded(event) or books.work.find(event.call) or event.call in books.closed:
        return
    edits.hooks_are_over(books, event)
    call = _new_call(books, event)
    closing.settle(books)
    for earlier in books.work.calls:
        if (earlier.session, earlier.agent) == (call.session, call.agent) and not earlier.superseded:
            books.observe_for(earlier)
            earlier.superseded = True
    if call.path:
        edits.before_edit(books, call)
    else:
        books.observe()
    call.looked, call.scanned = call.opened, time.time()
    books.work.calls.append(call)


def _question(books: Books, event: Event) -> None:
    """It carries no call id."""
    own = (event.session, event.agent, event.tool)
    calls = [
        call for call in books.work.calls if (call.session, call.agent, call.tool) == own and not call.asked
    ]
    for call in ([call for call in calls if call.command == event.command] or calls)[-1:]:
        call.asked = call.waiting = True


def _command_start(books: Books, event: Event) -> None:
    waiting = (call for call in books.work.calls if call.waiting and call.signals)
    if call := next((c for c in waiting if start_signal.announces(event.text("script"), c.command)), None):
        books.witness = call.session
        books.observe()
        earlier, call.claims = call.claims, []
        books.release(call, earlier)
        call.waiting, call.started, call.looked = False, event.time, event.time


def _after_call(books: Books, event: Event) -> None:
    if not is_recorded(event) or books.closed.was_reported(event.call):
        return
    call = books.work.find(event.call)
    if call is None or not call.cwd:
        call = _call_with_no_start(books, event, call)
    elif call.opened < (event.started or 0) < call.scanned - _ESTIMATE_EARLY_BY:
        call.gap = call.gap or START_MISSED  # its hook died or gave up, and the call did not wait for us
    closing.close_reported(books, call, event)


def _call_with_no_start(books: Books, event: Event, stub: Call | None) -> Call:
    """What it changed cannot be told from what changed since the last scan."""
    call = _new_call(books, event)
    call.opened, call.doubt = event.started or event.time, UNPLACED
    call.started = call.opened - 1 if event.started else 0
    call.gap = call.gap or (stub.gap if stub else START_MISSED)
    edits.hooks_are_over(books, replace(event, time=call.started))
    if stub:
        books.work.calls.remove(stub)
        call.claims = [claim for claim in stub.claims if call.path in ("", claim.change.path)]
        books.release(stub, [claim for claim in stub.claims if call.path not in ("", claim.change.path)])
    if call.path and not books.snapshot.covers(call.path):
        books.snapshot.look(call.path)  # its past is unknown, which is not the same as absent
    books.work.calls.append(call)
    return call


def _batch_end(books: Books, event: Event) -> None:
    batch = event.batch
    closing.settle(books, lambda call: call.id in batch, event.time)
    for each in event.calls_that_ran:
        if is_recorded(each) and each.call not in books.closed:
            call = _new_call(books, each)
            call.gap = NO_HOOKS
            books.enter(call, [], event.time)
            books.closed.add(call.id, reported=False)
            # What looks like a formatter may be this call.
            edits.hooks_are_over(books, replace(event, time=0))
    edits.take_in_formatters(books, event)


def _new_call(books: Books, event: Event) -> Call:
    session = books.session(event.session)
    if not session.turn:  # the plugin was loaded in the middle of a turn
        books.start_turn(session, event.time)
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
        call.root = books.snapshot.root_for(call.cwd)
        roots = books.snapshot.roots.all
        if any(roots[root].gap == UNFINISHED for root in {"", call.root} if root in roots):
            call.gap, call.doubt = UNFINISHED, UNPLACED
    else:
        call.path = edits.path_of(books.project, event)
        call.gap = UNDER_VERSION_CONTROL if files.under_version_control(call.path) else ""
    return call


HANDLERS: dict[str, Callable[[Books, Event], None]] = {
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
