"""`list`: the newest changes, or those that match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from agent_undo.app import contents, file_names, references
from agent_undo.app.context import Caller, Context, NothingRecorded, Remarks, reading
from agent_undo.app.earlier import earlier_sessions
from agent_undo.app.keeping import keep
from agent_undo.app.references import Filter
from agent_undo.app.views import EntryView, PartView, entry_view
from agent_undo.errors import UsageError
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit
from agent_undo.store.history import Session, newest_entries, turns_with_entries
from agent_undo.store.records import Entry, Kept, Motion, Origin, Part
from agent_undo.undo.targets import paths_in

__all__ = ["Listing", "Query", "keep", "list_entries"]  # `keep` was released here

PAGE = 20
_OLDER_TURNS = 8
_LONGEST_PROMPT = 500


@dataclass(frozen=True)
class Query:
    all: bool = False
    only: Filter = field(default_factory=Filter)
    turn: str | None = None
    grep: str | None = None
    pending: bool = False
    previews: bool = True  # they cost a read of each file
    refs: tuple[str, ...] = ()
    before: str | None = None  # only what is older than this entry
    all_sessions: bool = False
    most: int = PAGE

    @property
    def narrows(self) -> bool:
        return bool(self.only or self.refs) or self.turn is not None or self.grep is not None or self.pending


@dataclass(frozen=True)
class Heading:
    ref: str
    number: int
    time: float
    prompt: str
    entries: int  # how many the turn has in all


@dataclass(frozen=True)
class Listing:
    session: str | None
    entries: tuple[EntryView, ...] = ()
    more: bool = False
    narrowed: bool = False
    remarks: Remarks = field(default_factory=Remarks)
    has_steps_to_redo: bool = False
    turns: tuple[Heading, ...] = ()  # those of the entries and a few older ones, newest first
    earlier: tuple[Listing, ...] = ()  # of other sessions, newest first
    previous: str = ""  # the session before this one, where it is not listed
    near: tuple[str, ...] = ()  # files with names like one that matched nothing


def list_entries(caller: Caller, query: Query) -> Listing:
    try:
        with reading(caller) as context:
            context, query, start = _resolved(context, query)
            return replace(_across_sessions(context, query, start), remarks=context.remarks())
    except NothingRecorded:
        return Listing(caller.session)


def _resolved(context: Context, query: Query) -> tuple[Context, Query, tuple[str, int] | None]:
    """The session to list, the query with plain references, and the session and entry to start below."""
    words = [*query.refs, *filter(None, [query.turn])]
    context, plain = references.resolve(context, words)
    if query.turn and plain:
        turn = plain.pop()
        query = replace(query, turn=f"t{turn}" if turn == query.turn and turn.isdecimal() else turn)
    query = replace(query, refs=tuple(plain), all_sessions=query.all_sessions and not words)
    if query.before is None:
        return context, query, None
    owner, cursor = references.reach(context.home, [query.before])
    match = references.ENTRY.fullmatch("".join(cursor))
    if not match:
        raise UsageError(f'--before takes an entry, and "{query.before}" is none.', "For example --before 21")
    if not (query.all_sessions or words):
        context = owner
    return context, query, ((owner if query.all_sessions else context).journal.session, int(match[1]))


def _across_sessions(context: Context, query: Query, start: tuple[str, int] | None) -> Listing:
    """One page. A session that has changed nothing yet goes on to those before it."""
    is_empty = context is context.home and next(context.journal.newest_first(Entry), None) is None
    order = [context.journal.session]
    if query.all_sessions or (is_empty and not (query.refs or query.turn)):
        order += islice(earlier_sessions(context), None if query.all_sessions or query.narrows else 1)
    first = order.index(start[0]) if start and start[0] in order else 0
    room = None if query.all else query.most
    pages: list[Listing] = []
    seen: set[tuple[str, float]] = set()  # a fork holds its parent's entries too
    for session in order[first:]:
        below = start[1] if start and session == start[0] else None
        pages.append(
            _page(context.reaching(session) if session != order[0] else context, query, below, room, seen)
        )
        if pages[-1].more:
            break
        room = None if room is None else room - len(pages[-1].entries)
    own = pages.pop(0) if first == 0 else Listing(order[0], narrowed=query.narrows)
    earlier = tuple(page for page in pages if page.entries or page.more)
    if not (own.entries or earlier) and query.only.file:
        own = replace(own, near=tuple(file_names.near(context, query.only.file)))
    if context is context.home and not (earlier or own.more or query.all_sessions):
        return replace(own, previous=next(earlier_sessions(context), ""))
    return replace(own, earlier=earlier)


def _page(
    context: Context, query: Query, below: int | None, room: int | None, seen: set[tuple[str, float]]
) -> Listing:
    views = (
        _matching(context, query, below)
        if query.narrows or query.all
        else newest(context, query.most + 1, below)
    )
    fresh = (view for view in views if _identity(view) not in seen)
    found = list(fresh if room is None else islice(fresh, room + 1))
    entries = tuple(found[:room])
    seen.update(map(_identity, entries))
    return Listing(
        session=context.journal.session,
        entries=entries,
        more=len(found) > len(entries),
        narrowed=query.narrows,
        has_steps_to_redo=_has_steps_to_redo(context.home),
        turns=tuple(_headings(context, {view.turn for view in entries}, not query.narrows)),
    )


def _identity(view: EntryView) -> tuple[str, float]:
    """What an entry has in common with its copy in a fork."""
    return view.parts[0].path if view.parts else "", view.time


def _headings(context: Context, wanted: set[int], with_others: bool) -> Iterator[Heading]:
    """Those of the wanted turns; `with_others` also of those between, and of a few older ones."""
    older = _OLDER_TURNS if with_others else 0
    oldest = min(wanted, default=0)
    for turn, entries in turns_with_entries(context.journal) if wanted else ():
        if turn.number < oldest:
            older -= 1
        if older < 0:
            return
        if turn.number in wanted or (with_others and turn.number < max(wanted)):
            ref = f"{context.journal.lead}t{turn.number}"
            yield Heading(
                ref, turn.number, turn.time, contents.prompt_of(context, turn)[:_LONGEST_PROMPT], entries
            )


def is_pending(part: PartView) -> bool:
    if part.noise or part.unrecorded or part.mine or (part.git and part.git.motion is Motion.COMMIT):
        return False
    return any(not (each.undone or each.kept or each.mine) for each in part.hunks or (part,))


def newest(context: Context, most: int = PAGE + 1, below: int | None = None) -> Iterator[EntryView]:
    """The newest entries. Of the older ones it decodes only those that changed the same files."""
    older = (entry for entry in newest_entries(context.journal) if below is None or entry.number < below)
    entries = list(islice(older, most))
    state = context.look_and_judge(paths_in(entries))
    oldest = entries[-1].number if entries else 0
    # A hunk is kept after its entry is journaled.
    tail = context.journal.newest_first(Kept, since_entry=oldest)
    kept = {hunk for record in tail for hunk in record.hunks}
    return (entry_view(context, state, entry, kept) for entry in entries)


def holds(needle: str, haystack: Iterable[str]) -> bool:
    return any(needle.casefold() in each.casefold() for each in haystack)


def title_holds(context: Context, entry: Entry, needle: str) -> bool:
    words = [contents.prose(context, each) for each in (entry.description, entry.task)]
    return holds(needle, [contents.label_of(context, entry), entry.tool, *words])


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


def _matching(context: Context, query: Query, below: int | None) -> Iterator[EntryView]:
    session = context.session
    turns = None if query.turn is None else references.turns_of(session, query.turn)
    state = context.look_and_judge(paths_in(session.entries.values()))
    named = {entry.number for ref in query.refs for entry in references.entries_of(session, ref)}
    chosen = None
    if query.only or query.refs:
        chosen = {target.part.change.id for target in references.select(context, query.refs, query.only)}
    for number, entry in sorted(session.entries.items(), reverse=True):
        if (below is not None and number >= below) or (query.refs and number not in named):
            continue
        indexes = [n for n, part in enumerate(entry.parts) if chosen is None or part.change.id in chosen]
        if (turns is not None and entry.turn not in turns) or (query.only and not indexes):
            continue
        needle = ""
        if query.grep is not None and not title_holds(context, entry, query.grep):
            indexes = [n for n in indexes if _mentions(context, entry.parts[n], query.grep)]
            if not indexes:
                continue
            needle = (
                "" if any(holds(query.grep, entry.parts[n].change.paths) for n in indexes) else query.grep
            )
        view = entry_view(context, state, entry, session.kept, query.previews, needle, set(indexes))
        paths = {entry.parts[n].change.path for n in indexes}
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
