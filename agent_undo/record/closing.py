"""Closing calls: those that a hook reports, and those that ended with no word."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from agent_undo.claude import outcomes
from agent_undo.claude.events import Event
from agent_undo.record import edits
from agent_undo.record.attribution import AT_MOST_LATE_BY, UNPLACED, USUALLY_LATE_BY
from agent_undo.record.parts import continues
from agent_undo.record.transaction import RecordTransaction
from agent_undo.store.calls import Call, Job


def close_reported(transaction: RecordTransaction, call: Call, event: Event) -> None:
    began = call.opened if event.started is None else event.started
    if call.waiting:
        call.waiting, call.started = False, began - (USUALLY_LATE_BY if call.path else AT_MOST_LATE_BY)
        if event.started is None and not call.path:
            call.doubt = UNPLACED
    elif call.asked:
        began = call.started
    call.superseded, call.ended = False, 0
    settle(transaction, spared=call)
    if call.path:
        call.started, estimate = 0, call.started  # whatever its time, the last change is the edit
        transaction.observe_for(call)
        call.started = min([estimate, *(claim.when for claim in call.claims[-1:])])
        if event.name == "PostToolUseFailure":
            _never_ran(call)
    else:
        transaction.observe()
    written = _conclude(transaction, call, began, event.time, event)
    if task := event.background_task:
        transaction.work.jobs.append(Job(task, replace(call, claims=[]), written))


def settle(
    transaction: RecordTransaction,
    over: Callable[[Call], bool] = lambda call: False,
    now: float = 0,
    spared: Call | None = None,
) -> None:
    """Close the calls that are known to be over. One that may still be running is left open."""
    others = (call for call in transaction.work.calls if call is not spared)
    finished = [call for call in others if _learn_ending(transaction, call, over(call), now or time.time())]
    for call in {call.path: call for call in finished if not call.superseded}.values():
        transaction.observe_for(call)
    for call in finished:
        _conclude(transaction, call, call.started or call.opened, call.ended)


def end_jobs(transaction: RecordTransaction, over: Callable[[Job], bool], now: float) -> None:
    transaction.write_job_entries(now)
    transaction.work.jobs = [job for job in transaction.work.jobs if not over(job)]


def _learn_ending(transaction: RecordTransaction, call: Call, over: bool, now: float) -> bool:
    transcript = outcomes.transcript_of(call.transcript, call.agent)
    outcome = outcomes.outcome(transcript, call.id, call.offset) if call.transcript else None
    if not (outcome or over or call.ended or not transaction.session(call.session).alive):
        return False
    ran = outcome.ran if outcome else None
    if ran is False or (ran is None and call.waiting and (call.signals or call.path or not outcome)):
        _never_ran(call)
    else:
        if call.waiting or not (outcome or call.ended):
            call.doubt = UNPLACED
        call.waiting, call.ended = False, call.ended or (outcome.ended if outcome else now)
    return True


def _never_ran(call: Call) -> None:
    call.started, call.ended, call.gap = 1e18, call.opened, ""


def _conclude(
    transaction: RecordTransaction, call: Call, began: float, ended: float, event: Event | None = None
) -> set[str]:
    """Returns the paths that the call wrote."""
    transaction.work.calls.remove(call)
    transaction.closed.add(call.id, reported=event is not None)
    long = ended - began > transaction.settings.long_command_seconds
    own, others = transaction.attribution.judge(call, began, long)
    # An Edit is one write, and the versions that lead up to it without a break.
    while call.path and not all(map(continues, own, own[1:])):
        others.append(own.pop(0))
    transaction.release(call, others)
    own = transaction.attribution.keep(call, own)
    if call.path and event:
        own = edits.without_late_save(transaction, call, event, own)
    entry = transaction.write_entry(call, own, ended)
    if entry and entry.parts and call.path and event:
        edits.remember(transaction, call, entry, event.time)
    return {claim.change.path for claim in own}
