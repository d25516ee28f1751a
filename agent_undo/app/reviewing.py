"""One session, read again and again while it grows. Each reading costs about as much as what is new."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from agent_undo.app import listing, net, references
from agent_undo.app.context import (
    Cache,
    Caller,
    Context,
    NothingRecorded,
    Remarks,
    choose_session,
    find_project,
    reading,
)
from agent_undo.app.earlier import earlier_sessions
from agent_undo.app.net import NetView
from agent_undo.app.net_lines import NetFile
from agent_undo.app.net_scope import REVIEW
from agent_undo.app.references import Filter
from agent_undo.app.showing import FileDiff, of_target
from agent_undo.app.views import EntryView, entry_view
from agent_undo.errors import Refused
from agent_undo.store.history import HunkId, Session, newest_entries
from agent_undo.store.records import Entry, Turn, lead_of
from agent_undo.undo.state import UndoState, undo_state
from agent_undo.undo.targets import paths_in, paths_of

NEARBY = 40  # entries in a glance, and with previews on each side of the one in view
_MOST_FILES = 100
_FIRST_FILES = 3


@dataclass(frozen=True)
class Overview:
    entries: tuple[EntryView, ...]  # newest first
    prompts: Mapping[int, str]
    whole: bool  # no older entries are left out
    remarks: Remarks
    rewrites: int = 0  # how often an entry was journaled again, which changes its diff


@dataclass(frozen=True)
class NetOverview:
    files: tuple[NetFile, ...]  # the one that was changed last comes first
    gaps: tuple[str, ...] = ()
    whole: bool = True  # no older files are left out
    remarks: Remarks = Remarks()


class _Viewed(NamedTuple):
    entry: Entry
    view: EntryView
    has_previews: bool


class LiveSession:
    """Stays with the session that the caller means now. Call `overview` from one thread at a time."""

    def __init__(self, caller: Caller, since: str = REVIEW) -> None:
        """The net view starts after the turn `since`, which may be another session's."""
        if since != REVIEW:
            caller, since = _start_at(caller, since)
        self.since = since
        with closing(find_project(caller)) as project, project.locked():
            self.session = choose_session(project, caller)
            # It reads without the lock, so a last line that is not whole may just be under way.
            self._cache = Cache(project, self.session, reports_torn_end=False)
        self.caller = replace(caller, session=self.session, idle=False)
        self.root = project.root
        self._replay = Session(self.session)
        self._state: UndoState | None = None
        self._viewed: dict[int, _Viewed] = {}
        self._marks: set[tuple[str, HunkId]] = set()
        self._rewrites = 0

    def stamp(self) -> tuple[int, int]:
        """A value that changes whenever a journal does. It takes no lock."""
        return self._cache.journal.size(), self._cache.steps.journal.size()

    def check(self) -> None:
        """Refuse a session in which nothing has happened."""
        with reading(self.caller, self._cache) as context:
            if any(context.journal.newest_first(Entry)) or any(context.journal.newest_first(Turn)):
                return
            earlier = next(earlier_sessions(context), None)
        if earlier is None:
            raise NothingRecorded
        hint = f"For the session before it: /agent-undo review {lead_of(earlier)}"
        raise Refused("This session has changed no files yet.", hint)

    def glance(self) -> Overview:
        """The newest entries alone, for a first frame."""
        with reading(self.caller, self._cache) as context:
            entries = {entry.number: entry for entry in islice(newest_entries(context.journal), NEARBY)}
            # One may have come between the two readings.
            views = tuple(view for view in listing.newest(context, NEARBY) if int(view.ref) in entries)
            oldest_turn = min((view.turn for view in views), default=0)
            prompts: dict[int, str] = {}
            for turn in context.journal.newest_first(Turn):
                prompts.setdefault(turn.number, turn.prompt)
                if turn.number <= oldest_turn:
                    break
            self._replay = Session(self.session, entries=entries)
            self._state = undo_state(context, paths_in(entries.values()))
            return Overview(views, prompts, len(entries) < NEARBY, context.remarks())

    def overview(self, around: int) -> Overview:
        """Every entry. Previews cost a read of each file, so only the newest and those around get one."""
        with reading(self.caller, self._cache) as context:
            session = context.session
            state = undo_state(context, paths_in(session.entries.values()))
            marks = _marks(session, state)
            remarked = {part for _, (part, _) in marks ^ self._marks}
            newest = max(session.entries, default=0)
            viewed = {}
            for number, entry in sorted(session.entries.items(), reverse=True):
                is_near = min(abs(number - around), newest - number) <= NEARBY
                viewed[number] = self._view(context, state, entry, is_near, remarked)
            self._replay = session
            self._state = state
            self._viewed = viewed
            self._marks = marks
            prompts = {number: turn.prompt for number, turn in session.turns.items()}
            entries = tuple(each.view for each in viewed.values())
            return Overview(entries, prompts, True, context.remarks(), self._rewrites)

    def net_glance(self) -> NetOverview:
        """The net effect on the files that were changed last, for a first frame."""
        with reading(self.caller, self._cache) as context:
            paths = net.newest_paths(list(islice(newest_entries(context.journal), 1)))[:_FIRST_FILES]
            context.look_at(paths)
            return NetOverview(tuple(NetView(context, self.since, paths).files(paths)), whole=False)

    def net(self) -> NetOverview:
        with reading(self.caller, self._cache) as context:
            files, gaps = net.of_session(context, self.since)
            return NetOverview(files, gaps, True, context.remarks())

    def diffs(self, refs: Sequence[str]) -> tuple[tuple[FileDiff, ...], int]:
        """The first files that these references name, and how many more there are."""
        with self._as_last_read() as context:
            targets = references.select(context, refs, Filter()) if refs else []
            shown = targets[:_MOST_FILES]
            state = self._state or undo_state(context, paths_of(target.part for target in shown))
            diffs = tuple(of_target(context, state, target, stat=False) for target in shown)
            return diffs, len(targets) - len(shown)

    def search(self, needle: str) -> Iterator[list[str]]:
        """For each turn and entry, the references whose prompt, command, path or changed lines match."""
        with self._as_last_read() as context:
            for turn in context.session.turns.values():
                yield [f"t{turn.number}"] if listing.holds(needle, [turn.prompt]) else []
            for entry in context.session.entries.values():
                yield list(_matches(context, entry, needle))

    def _view(
        self, context: Context, state: UndoState, entry: Entry, is_near: bool, remarked: set[int]
    ) -> _Viewed:
        """The entry's last view if that still holds, else a new one."""
        last = self._viewed.get(entry.number)
        previews = is_near or (last is not None and last.has_previews)
        is_remarked = any(part.change.id in remarked for part in entry.parts)
        if last and last.entry is not entry:
            self._rewrites += 1
        elif last and last.has_previews == previews and not is_remarked:
            return last
        return _Viewed(entry, entry_view(context, state, entry, context.session.kept, previews), previews)

    @contextmanager
    def _as_last_read(self) -> Iterator[Context]:
        with reading(self.caller) as context:
            context.session = self._replay
            yield context


def _start_at(caller: Caller, word: str) -> tuple[Caller, str]:
    with reading(caller) as context:
        context, words = references.reach(context, [word])
        since = f"t{references.turn_number(context.session, words[0])}" if words else REVIEW
        return replace(caller, session=context.journal.session), since


def _matches(context: Context, entry: Entry, needle: str) -> Iterator[str]:
    if listing.title_holds(context, entry, needle):
        yield str(entry.number)
    for index, part in enumerate(entry.parts):
        if listing.holds(needle, part.change.paths):
            yield entry.ref(index)
        for hunk in listing.hunks_holding(context, part, needle):
            yield entry.ref(index, hunk)


def _marks(session: Session, state: UndoState) -> set[tuple[str, HunkId]]:
    """All that can change in the view of an entry."""
    return {
        *(("kept", hunk) for hunk in session.kept),
        *(("undone", hunk) for hunk in state.steps.moves_of if not state.is_applied(hunk)),
        *(("partly undone", hunk) for hunk in state.steps.moves_of if state.is_partly_undone(hunk)),
        *(("reverted", (part, 0)) for part in state.reverted_outside),
    }
