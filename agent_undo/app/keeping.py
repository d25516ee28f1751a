"""Marking what has been reviewed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from agent_undo.app import references
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.references import Filter
from agent_undo.store import format
from agent_undo.store.history import Session, newest_entries
from agent_undo.store.records import Kept
from agent_undo.undo.targets import hunk_ids


def keep(caller: Caller, refs: Sequence[str]) -> int:
    """Remember these references and places as reviewed. Returns the number of hunks."""
    with writing(caller) as context:
        _read_back_to(context, refs)
        context, words = references.resolve(context, refs)
        at = [place for place in map(references.place_of, words) if place]
        named = [word for word in words if not references.place_of(word)]
        targets = references.select(context, named, Filter()) if named else []
        hunks = hunk_ids(targets)
        kept = len(hunks)
        if at:
            from agent_undo.app.net_picking import keep_places  # the list does not pay for this import

            kept += keep_places(context, at)
        if hunks:
            context.journal.append(format.encode(Kept(hunks)), 0)
        return kept


def _read_back_to(context: Context, refs: Sequence[str]) -> None:
    """Load the session only back to these entries, if all are numbered: tool calls wait for the lock."""
    numbers = [int(match[1]) for match in map(references.ENTRY.fullmatch, refs) if match]
    if numbers and len(numbers) == len(refs):
        oldest = min(numbers)
        recent = takewhile(lambda entry: entry.number >= oldest, newest_entries(context.journal))
        if entries := {entry.number: entry for entry in recent}:
            context.session = Session(context.journal.session, entries=entries)
