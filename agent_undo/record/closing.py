"""Closing calls: those that a hook reports, and those that ended with no word."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from agent_undo.claude import outcomes
from agent_undo.claude.events import Event
from agent_undo.record import edits, missed
from agent_undo.record.attribution import AT_MOST_LATE_BY, UNPLACED, USUALLY_LATE_BY
from agent_undo.record.parts import continues
from agent_undo.record.transaction import RecordTransaction
from agent_undo.store.calls import Call, Job, OpenWork, Phase

_ESTIMATE_EARLY_BY = 0.02


def is_plain_end(open_calls: list[Call], event: Event) -> bool:
    """Whether the event ends a command of which nothing more needs to be known than when it ran."""
    if not (event.name.startswith("PostToolUse") and event.is_command) or event.background_task:
        return False
    call = OpenWork(open_calls).find(event.call)
    if call is None or call.phase is not Phase.RUNNING or not call.scanned:
        return False
    return not ran_ahead(call, event)


def ran_ahead(call: Call, event: Event) -> bool:
    """Whether the call began before its opening scan was over."""
    return call.info.opened < (event.started or 0) < call.scanned - _ESTIMATE_EARLY_BY


def close_plain(transaction: RecordTransaction, call: Call, began: float, ended: float) -> None:
    """Close a command whose hook did not wait for the scan."""
    call.reopen()
    settle(transaction, spared=call)
    transaction.observe()
    _conclude(transaction, call, call.started if call.asked else began, ended, was_let_go=True)


def close_reported(transaction: RecordTransaction, call: Call, event: Event) -> None:
    """Close a call whose own hook says that it is over."""
    began = call.info.opened if event.started is None else event.started
    if call.is_waiting:
        call.run_from(began - (USUALLY_LATE_BY if call.info.path else AT_MOST_LATE_BY))
        if event.started is None and not call.info.path:
            call.doubt_all(UNPLACED)
    elif call.asked:
        began = call.started
    call.reopen()
    settle(transaction, spared=call)
    if call.info.path:
        _observe_edit(transaction, call)
        if event.name == "PostToolUseFailure":
            call.mark_never_ran()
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
    one_for_each_path = {call.info.path: call for call in finished if not call.superseded}
    for call in one_for_each_path.values():
        transaction.observe_for(call)
    for call in finished:
        _conclude(transaction, call, call.started or call.info.opened, call.ended)


def end_jobs(transaction: RecordTransaction, over: Callable[[Job], bool], now: float) -> None:
    transaction.write_job_entries(now, with_named_files=True)
    transaction.work.jobs = [job for job in transaction.work.jobs if not over(job)]


def _observe_edit(transaction: RecordTransaction, call: Call) -> None:
    """Look at an Edit's file. Its last change is the edit, even if it is dated before the estimated start."""
    estimate = call.started
    call.run_from(0)
    transaction.observe_for(call)
    call.run_from(min(estimate, call.claims[-1].when) if call.claims else estimate)


def _learn_ending(transaction: RecordTransaction, call: Call, over: bool, now: float) -> bool:
    """Whether the call is over, by its transcript or otherwise. If so, note on it how it ended."""
    info = call.info
    transcript = outcomes.transcript_of(info.transcript, info.agent)
    outcome = outcomes.outcome(transcript, info.id, info.offset) if info.transcript else None
    if not (outcome or over or call.ended or not transaction.session(info.session).alive):
        return False
    if missed.was_let_go(info.session, info.id):
        transaction.closed.add(info.id, reported=True)
    ran = outcome.ran if outcome else None
    would_have_shown = info.signals or info.path or not outcome
    if ran is False or (ran is None and call.is_waiting and would_have_shown):
        call.mark_never_ran()
        return True
    may_not_have_run = outcome and outcome.may_be_unstarted and not call.started
    if call.is_waiting or may_not_have_run or not (outcome or call.ended):
        call.doubt_all(UNPLACED)
    call.mark_ended(call.ended or (outcome.ended if outcome else now))
    return True


def _conclude(
    transaction: RecordTransaction,
    call: Call,
    began: float,
    ended: float,
    event: Event | None = None,
    was_let_go: bool = False,
) -> set[str]:
    """Decide which changes are the call's, and write its entry. Returns the paths that it wrote."""
    is_edit = bool(call.info.path)
    transaction.work.calls.remove(call)
    transaction.closed.add(call.info.id, reported=was_let_go or event is not None)
    long = ended - began > transaction.settings.long_command_seconds
    own, others = transaction.attribution.judge(call, began, long)
    # An Edit is one write, and the versions that lead up to it without a break.
    while is_edit and not all(map(continues, own, own[1:])):
        others.append(own.pop(0))
    transaction.release(call, others)
    own = transaction.attribution.keep(call, own)
    if is_edit and event:
        own = edits.without_late_save(transaction, call, event, own)
    entry = transaction.write_entry(call, own, ended, was_let_go=was_let_go)
    if is_edit and event and entry and entry.parts:
        edits.remember(transaction, call, entry, event.time)
    return {claim.change.path for claim in own}
