"""`list`, and marking what has been reviewed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

from agent_undo.app import contents, references
from agent_undo.app.context import Caller, Context, NothingRecorded, Remarks, reading, writing
from agent_undo.app.references import Filter
from agent_undo.app.views import EntryView, PartView, entry_view
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit
from agent_undo.store import format
from agent_undo.store.history import Session, newest_entries
from agent_undo.store.records import Entry, Kept, Motion, Origin, Part
from agent_undo.undo.targets import paths_in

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
    has_steps_to_redo: bool = False


def list_entries(caller: Caller, query: Query) -> Listing:
    try:
        with reading(caller) as context:
            views = _matching(context, query) if query.narrows or query.all else newest(context)
            shown = tuple(views if query.all else islice(views, PAGE + 1))
            more = not query.all and len(shown) > PAGE
            entries = shown[:PAGE] if more else shown
            return Listing(
                session=context.journal.session,
                entries=entries,
                more=more,
                narrowed=query.narrows,
                has_steps_to_redo=_has_steps_to_redo(context),
                remarks=context.remarks(),
            )
    except NothingRecorded:
        return Listing(caller.session)


def keep(caller: Caller, refs: Sequence[str]) -> int:
    """Remember these as reviewed. Returns the number of hunks."""
    with writing(caller) as context:
        _read_back_to(context, refs)
        targets = references.select(context, refs, Filter())
        hunks = tuple((target.part.change.id, index) for target in targets for index in sorted(target.hunks))
        if hunks:
            context.journal.append(format.encode(Kept(hunks)), 0)
        return len(hunks)


def is_pending(part: PartView) -> bool:
    if part.noise or part.unrecorded or (part.git and part.git.motion is Motion.COMMIT):
        return False
    return any(not (each.undone or each.kept) for each in part.hunks or (part,))


def newest(context: Context, most: int = PAGE + 1) -> Iterator[EntryView]:
    """The newest entries. Of the older ones it decodes only those that changed the same files."""
    entries = list(islice(newest_entries(context.journal), most))
    state = context.look_and_judge(paths_in(entries))
    oldest = entries[-1].number if entries else 0
    # A hunk is kept after its entry is journaled.
    tail = context.journal.newest_first(Kept, since_entry=oldest)
    kept = {hunk for record in tail for hunk in record.hunks}
    return (entry_view(context, state, entry, kept) for entry in entries)


def holds(needle: str, haystack: Iterable[str]) -> bool:
    return any(needle.casefold() in each.casefold() for each in haystack)


def title_holds(context: Context, entry: Entry, needle: str) -> bool:
    return holds(needle, [contents.label_of(context, entry), entry.tool])


def hunks_holding(context: Context, part: Part, needle: str) -> Iterator[int]:
    """The indexes of the hunks with the text in a changed line. Private files are not searched."""
    if overwriting := contents.overwriting(part.change):
        old, new = contents.sides_for_a_list(context, overwriting) or ([], [])
        if holds(needle, map(text.readable, {*old} ^ {*new})):
            yield 0
    sides = contents.sides_for_a_list(context, part.change) if part.edits else None
    if sides:
        for index, edits in enumerate(part.hunks):
            if holds(needle, _changed_lines(*sides, edits)):
                yield index


def _has_steps_to_redo(context: Context) -> bool:
    if not context.steps.done:
        return False
    session = Session(context.journal.session, origins=list(context.journal.read_only(Origin)))
    return bool(context.steps.redo_stack(session))


def _read_back_to(context: Context, refs: Sequence[str]) -> None:
    """Load the session only back to these entries, if all are numbered: tool calls wait for the lock."""
    numbers = [int(match[1]) for match in map(references.ENTRY.fullmatch, refs) if match]
    if numbers and len(numbers) == len(refs):
        oldest = min(numbers)
        recent = takewhile(lambda entry: entry.number >= oldest, newest_entries(context.journal))
        if entries := {entry.number: entry for entry in recent}:
            context.session = Session(context.journal.session, entries=entries)


def _matching(context: Context, query: Query) -> Iterator[EntryView]:
    session = context.session
    turn = None if query.turn is None else references.turn_number(session, query.turn)
    state = context.look_and_judge(paths_in(session.entries.values()))
    chosen = None
    if query.only:
        chosen = {target.part.change.id for target in references.select(context, (), query.only)}
    for _, entry in sorted(session.entries.items(), reverse=True):
        parts = [part for part in entry.parts if chosen is None or part.change.id in chosen]
        if turn not in (None, entry.turn) or (query.only and not parts):
            continue
        if query.grep is not None and not title_holds(context, entry, query.grep):
            parts = [part for part in parts if _mentions(context, part, query.grep)]
            if not parts:
                continue
        view = entry_view(context, state, entry, session.kept, query.previews)
        paths = {part.change.path for part in parts}
        shown = tuple(
            part for part in view.parts if part.path in paths and (not query.pending or is_pending(part))
        )
        if shown or not query.pending:
            yield view if len(shown) == len(view.parts) else replace(view, parts=shown)


def _mentions(context: Context, part: Part, needle: str) -> bool:
    return holds(needle, part.change.paths) or next(hunks_holding(context, part, needle), None) is not None


def _changed_lines(old: list[bytes], new: list[bytes], edits: Iterable[Edit]) -> Iterator[str]:
    for edit in edits:
        yield from map(text.readable, old[edit.old_start : edit.old_start + edit.old_count])
        yield from map(text.readable, new[edit.new_start : edit.new_start + edit.new_count])
