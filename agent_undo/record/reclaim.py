"""Giving calls that we learn of late the changes that a scan has meanwhile put down to others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from agent_undo.model import Change
from agent_undo.record import outbox
from agent_undo.record.transaction import RecordTransaction
from agent_undo.scan.reader import STAMPS_LAG
from agent_undo.store.calls import Call, Claim
from agent_undo.store.history import Steps
from agent_undo.store.lineage import lineages
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Outside
from agent_undo.system import files
from agent_undo.system.naming import Named

_SOON = 5.0  # seconds from a call's end within which the scan for the next one comes


def reclaim(transaction: RecordTransaction, calls: Sequence[Call]) -> None:
    """Offer these open calls what counts as made outside, and what other calls hold from after their end.

    A journal's outside change gives way to an entry's part with the same id.
    """
    project = transaction.project
    # A start allows for the lag of file times. An id has none: what was seen before a call is not its work.
    since = min(call.started for call in calls) + STAMPS_LAG
    outside = _made_outside(project, calls[0].info.session, int(since * 1e6))
    claims = [claim for change in outside if (claim := _dated(project, change, calls))]
    holders = [call for call in transaction.work.calls if call.ended and call not in calls]
    for holder in holders:
        claims += [
            replace(claim, doubt="") for claim in holder.claims if claim.when > holder.ended + STAMPS_LAG
        ]
    taken = transaction.offer(calls, sorted(claims, key=lambda claim: claim.change.id))
    for holder in holders:
        holder.claims = [claim for claim in holder.claims if claim.change.id not in taken]


def _made_outside(project: Project, session: str, since: int) -> list[Change]:
    """The changes from this id on that no call holds, in the journals and on their way there."""
    chains = lineages(project, Steps(project.steps), session, since=since)
    links = [link for chain in chains.values() for link in chain]
    held = {link.change.id for link in links if link.author or link.move}
    found = {link.change.id: link.change for link in links}
    for record in outbox.queued_records(project):
        if isinstance(record, Outside):
            found.update((change.id, change) for change in record.changes if change.id >= since)
        elif isinstance(record, Entry):
            held.update(part.change.id for part in record.parts)
    return [change for change in found.values() if change.id not in held]


def _dated(project: Project, change: Change, calls: Sequence[Call]) -> Claim | None:
    """The change as a claim; None if nothing ties it to these calls. The journal says when it was seen."""
    seen = change.id / 1e6
    location = project.locate(change.path)
    try:
        found = files.lstat(location)
    except OSError:
        found = None
    if found and found.st_ctime <= seen and not change.after.absent:
        return Claim(change, found.st_ctime, latest=found.st_ctime)
    earlier = [call for call in calls if call.started <= seen and call.info.may_write(change.path)]
    naming = [call for call in earlier if _names(call, location)]
    recent = [call for call in earlier if not call.ended or seen <= call.ended + _SOON]
    if not (naming or recent):
        return None
    when = min(seen, (naming or recent)[-1].ended or seen)
    return Claim(change, when, latest=when)


def _names(call: Call, location: str) -> bool:
    return bool(call.info.path) or location in Named(call.info.command, call.info.cwd)
