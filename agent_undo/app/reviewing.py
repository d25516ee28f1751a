"""One session, read again and again while it grows. Each reading costs about as much as what is new."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from agent_undo.app import listing, references
from agent_undo.app.context import (
    Caller,
    Context,
    NothingRecorded,
    Remarks,
    choose_session,
    find_project,
    reading,
)
from agent_undo.app.references import Filter
from agent_undo.app.showing import FileDiff, of_target
from agent_undo.app.views import EntryView, entry_view
from agent_undo.model import State
from agent_undo.store.history import HunkId, Session, newest_entries
from agent_undo.store.journal import Journal
from agent_undo.store.records import Entry, Record, Turn
from agent_undo.system import files
from agent_undo.undo.state import UndoState

NEARBY = 40  # entries in a glance, and with previews on each side of the one in view
_MOST_FILES = 100
_PATHS_PER_LOCK, _PAUSE = 100, 0.005


@dataclass(frozen=True)
class Overview:
    entries: tuple[EntryView, ...]  # newest first
    prompts: Mapping[int, str]
    whole: bool  # no older entries are left out
    remarks: Remarks
    rewrites: int = 0  # how often an entry was journaled again, which changes its diff


class LiveSession:
    """Stays with the session that the caller means now. Call `overview` from one thread at a time."""

    def __init__(self, caller: Caller) -> None:
        with closing(find_project(caller)) as project, project.locked():
            self.session = choose_session(project, caller)
        self.caller, self.root = replace(caller, session=self.session, idle=False), project.root
        self._journal, self._steps = _Growing(project.journal(self.session).path), project.steps
        self._replay = Session(self.session)
        self._views: dict[int, tuple[Entry, bool, EntryView]] = {}
        self._marks: set[tuple[str, HunkId]] = set()
        self._looks: dict[str, object] = {}
        self._now: dict[str, State] = {}
        self._rewrites = 0

    def stamp(self) -> tuple[int, int]:
        """Changes whenever a journal does. It takes no lock."""
        return self._journal.size(), self._steps.size()

    def glance(self) -> Overview:
        """The newest entries, from the journal's end alone."""
        with reading(self.caller) as context:
            entries = {entry.number: entry for entry in islice(newest_entries(context.journal), NEARBY)}
            views, prompts = tuple(listing.newest(context, NEARBY)), dict[int, str]()
            for turn in context.journal.newest_first(Turn):
                prompts.setdefault(turn.number, turn.prompt)
                if turn.number <= min((view.turn for view in views), default=0):
                    break
            if not views and not prompts:
                raise NothingRecorded
            self._replay = Session(self.session, entries=entries)
            views = tuple(view for view in views if int(view.ref) in entries)  # one may have come between
            return Overview(views, prompts, len(entries) < NEARBY, context.remarks())

    def overview(self, around: int) -> Overview:
        """Every entry. Previews cost a read of each file, so only the newest and those around get one."""
        with reading(self.caller) as context:
            context.journal = self._journal
            session = context.session
            self._look(context)
            state = UndoState(context.steps, session.entries.values(), self._now.get)
            marks = _marks(session, state)
            remarked = {part for _, (part, _) in marks ^ self._marks}
            newest = max(session.entries, default=0)
            views = {}
            for number, entry in sorted(session.entries.items(), reverse=True):
                seen, previewed, view = self._views.get(number, (entry, False, None))
                wanted = previewed or min(abs(number - around), newest - number) <= NEARBY
                self._rewrites += seen is not entry
                stale = seen is not entry or any(part.change.id in remarked for part in entry.parts)
                if view is None or stale or wanted != previewed:
                    view = entry_view(context, state, entry, session.kept, wanted)
                views[number] = entry, wanted, view
            self._replay, self._views, self._marks = session, views, marks
            prompts = {number: turn.prompt for number, turn in session.turns.items()}
            entries = tuple(view for _, _, view in views.values())
            return Overview(entries, prompts, True, context.remarks(), self._rewrites)

    def diffs(self, refs: Sequence[str]) -> tuple[tuple[FileDiff, ...], int]:
        """The first files that these references name, and how many more there are."""
        with self._as_last_read() as context:
            targets = references.select(context, refs, Filter()) if refs else []
            state = UndoState(context.steps)
            shown = tuple(of_target(context, state, target, False) for target in targets[:_MOST_FILES])
            return shown, len(targets) - len(shown)

    def search(self, needle: str) -> Iterator[list[str]]:
        """For each turn and entry, the references whose prompt, command, path or changed lines match."""
        with self._as_last_read() as context:
            for turn in context.session.turns.values():
                yield [f"t{turn.number}"] * listing.holds(needle, [turn.prompt])
            for entry in context.session.entries.values():
                found = [str(entry.number)] * listing.holds(needle, [entry.label, entry.tool])
                for index, part in enumerate(entry.parts):
                    found += [entry.ref(index)] * listing.holds(needle, part.change.paths)
                    found += (entry.ref(index, hunk) for hunk in listing.hunks_holding(context, part, needle))
                yield found

    @contextmanager
    def _as_last_read(self) -> Iterator[Context]:
        with reading(self.caller) as context:
            context.session = self._replay
            yield context

    def _look(self, context: Context) -> None:
        """Tool calls wait for the lock, so it is taken only for files that were touched, a few at a time."""
        entries = context.session.entries.values()
        paths = {path for entry in entries for part in entry.parts for path in part.change.paths}
        looks = {path: _look_of(context.project.locate(path)) for path in paths}
        touched = sorted(path for path, look in looks.items() if self._looks.get(path) != look)
        for start in range(0, len(touched), _PATHS_PER_LOCK):
            time.sleep(_PAUSE if start else 0)
            batch = touched[start : start + _PATHS_PER_LOCK]
            with context.project.locked():
                context.look_at(batch)
                self._now.update((path, context.recorder.snapshot.state(path)) for path in batch)
        self._looks = looks


class _Growing(Journal):
    """Decodes each line once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._seen = b""
        self._records: list[Record] = []

    def read(self) -> Iterator[Record]:
        raw = self.raw()
        if not raw.startswith(self._seen):
            self._seen, self._records = b"", []
        whole = raw[: raw.rfind(b"\n") + 1]  # the last line may be half written
        self._records += self.decode(whole[len(self._seen) :].split(b"\n"))
        self._seen = whole
        return iter(self._records)


def _marks(session: Session, state: UndoState) -> set[tuple[str, HunkId]]:
    """All that can change in the view of an entry."""
    steps = state.steps
    return {
        *(("kept", hunk) for hunk in session.kept),
        *(("undone", hunk) for hunk in steps.moves_of if not steps.is_applied(hunk)),
        *(("reverted", (part, 0)) for part in state.reverted_outside),
    }


def _look_of(path: str) -> object:
    found = files.lstat(path)
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns) if found else ()
