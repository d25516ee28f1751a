"""When a call really starts. A question or a slow hook can lie between its PreToolUse and its first write."""

from __future__ import annotations

import math
from contextlib import suppress
from pathlib import Path

from agent_undo.claude import start_signal
from agent_undo.claude.events import Event
from agent_undo.record import edits
from agent_undo.record.attribution import SLOW_START, UNWATCHED
from agent_undo.record.transaction import RecordTransaction
from agent_undo.store.calls import Call
from agent_undo.store.project import Project
from agent_undo.system import places

_NO_TIME_FOR_A_SAVE = 1.0


def question_flag(project: Project) -> Path:
    return places.runtime() / "asked" / project.folder.name


def start_marked_calls(transaction: RecordTransaction, flag: Path) -> None:
    """Start the waiting calls whose sandboxed shells have left a mark."""
    for call in transaction.work.calls:
        if not (call.is_waiting and call.info.signals):
            continue
        for mark in start_signal.marks(flag):
            if mark.time >= call.info.opened and start_signal.announces(mark.script, call.info.command):
                call.start_on_signal(mark.time)
                # No scan comes with a mark, so only the daemon's watch sets an earlier save apart.
                if not call.watched and mark.time - call.info.opened > _NO_TIME_FOR_A_SAVE:
                    call.doubt_all(UNWATCHED)
                with suppress(OSError):
                    mark.path.unlink()
                break


def question(transaction: RecordTransaction, event: Event) -> None:
    """Mark the call that a permission question is about. The event has no call id, so take the best match."""
    candidates = [
        call
        for call in transaction.work.calls
        if call.info.is_by(event.session, event.agent) and call.info.tool == event.tool and not call.asked
    ]
    subject = (event.command, "" if event.is_command else edits.path_of(transaction.project, event))
    alike = [call for call in candidates if (call.info.command, call.info.path) == subject]
    if not (matches := alike or candidates):
        return
    call = matches[-1]
    if call.superseded or not alike:
        # The question may be that of a call whose start was lost. One that has written has run.
        transaction.observe_for(call)
        if call.claims:
            return
    call.await_permission()


def command_start(transaction: RecordTransaction, event: Event) -> None:
    """Start the waiting call whose shell has signalled."""
    script = event.text("script")
    for call in transaction.work.calls:
        if call.is_waiting and call.info.signals and start_signal.announces(script, call.info.command):
            transaction.outside_session = call.info.session
            _start(transaction, call, event.time)
            return


def call_start(transaction: RecordTransaction, event: Event) -> None:
    """Start the call that the shim reports, unless it was only our own scan that held it up."""
    for other in transaction.work.calls:
        if other.is_waiting and other.info.id in event.held_calls:
            other.expect_signal()
    call = transaction.work.find(event.call)
    if call and call.scanned and (call.is_waiting or event.time - call.scanned > SLOW_START):
        _start(transaction, call, event.time)


def _start(transaction: RecordTransaction, call: Call, now: float) -> None:
    """Start a call that was held up. What changed until now is not its own."""
    call.run_from(math.inf)  # so that the scan gives each change to whoever else was at work
    transaction.observe_for(call)
    if not call.info.path:
        transaction.snapshot.store_backlog()
        transaction.save_named(call)
    earlier = call.claims
    call.claims = []
    transaction.release(call, earlier)
    call.start_on_signal(now)
