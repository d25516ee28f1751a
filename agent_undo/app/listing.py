"""`list`, and marking what has been reviewed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from agent_undo.app import references
from agent_undo.app.context import Caller, Context, NothingRecorded, Remarks, reading, writing
from agent_undo.app.references import Filter
from agent_undo.app.views import EntryView, PartView, entry_view, lines_of
from agent_undo.patch import text
from agent_undo.store import codec
from agent_undo.store.history import newest_entries
from agent_undo.store.objects import Damaged
from agent_undo.store.records import Entry, Kept, Part

PAGE = 20


@dataclass(frozen=True)
class Query:
    all: bool = False
    only: Filter = field(default_factory=Filter)
    turn: str | None = None
    grep: str | None = None
    pending: bool = False
    previews: bool = True  # they cost a read of each file

    @property
    def narrows(self) -> bool:
        return bool(self.only) or self.turn is not None or self.grep is not None or self.pending


@dataclass(frozen=True)
class Listing:
    session: str | None
    entries: tuple[EntryView, ...] = ()
    more: bool = False
    narrowed: bool = False
    remarks: Remarks = field(default_factory=Remarks)


def list_entries(caller: Caller, query: Query) -> Listing:
    try:
        with reading(caller) as context:
            views = _matching(context, query) if query.narrows or query.all else _newest(context)
            shown = tuple(views if query.all else islice(views, PAGE + 1))
            more = not query.all and len(shown) > PAGE
            entries = shown[:PAGE] if more else shown
            return Listing(context.journal.session, entries, more, query.narrows, context.remarks())
    except NothingRecorded:
        return Listing(caller.session)


def keep(caller: Caller, refs: Sequence[str]) -> int:
    """Remember these as reviewed. Returns the number of hunks."""
    with writing(caller) as context:
        targets = references.select(context, refs, Filter())
        hunks = tuple((target.part.change.id, index) for target in targets for index in sorted(target.hunks))
        context.journal.append(codec.encode(Kept(hunks)), 0)
        return len(hunks)


def is_pending(part: PartView) -> bool:
    return not (part.noise or part.unrecorded) and any(
        not (each.undone or each.kept) for each in part.hunks or (part,)
    )


def _newest(context: Context) -> Iterator[EntryView]:
    """Reads only the journal's end, so a long session costs no more than a short one."""
    entries = list(islice(newest_entries(context.journal), PAGE + 1))
    standing, oldest = context.standing(entries), entries[-1].number if entries else 0
    # A hunk is kept after its entry is journaled.
    tail = context.journal.newest_first(Kept, until=codec.opening(Entry) + b'"number":%d,' % oldest)
    kept = {hunk for record in tail for hunk in record.hunks}
    return (entry_view(context, standing, entry, kept) for entry in entries)


def _matching(context: Context, query: Query) -> Iterator[EntryView]:
    session = context.session
    turn = None if query.turn is None else references.turn_number(session, query.turn)
    standing = context.standing(session.entries.values())
    chosen = (
        {target.part.change.id for target in references.select(context, (), query.only)}
        if query.only
        else None
    )
    for _, entry in sorted(session.entries.items(), reverse=True):
        parts = [part for part in entry.parts if chosen is None or part.change.id in chosen]
        if turn not in (None, entry.turn) or (query.only and not parts):
            continue
        if query.grep is not None and not _holds(query.grep, [entry.label, entry.tool]):
            parts = [part for part in parts if _holds(query.grep, _searchable(context, part))]
            if not parts:
                continue
        view = entry_view(context, standing, entry, session.kept, query.previews)
        paths = {part.change.path for part in parts}
        shown = tuple(
            part for part in view.parts if part.path in paths and (not query.pending or is_pending(part))
        )
        if shown or not query.pending:
            yield view if len(shown) == len(view.parts) else replace(view, parts=shown)


def _holds(needle: str, haystack: Iterable[str]) -> bool:
    return any(needle.casefold() in each.casefold() for each in haystack)


def _searchable(context: Context, part: Part) -> Iterator[str]:
    """The names, and the changed lines of all but private files."""
    change = part.change
    yield from change.paths
    if part.edits and not context.privacy.hides(change):
        try:
            old, new = lines_of(context, change.before), lines_of(context, change.after)
        except Damaged:
            return
        for edit in part.edits:
            yield from map(text.readable, old[edit.old_start : edit.old_start + edit.old_count])
            yield from map(text.readable, new[edit.new_start : edit.new_start + edit.new_count])
