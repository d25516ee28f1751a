"""Keeps the outlines and the diff up to date, reading off the screen's thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace

from agent_undo.app import travel
from agent_undo.app.context import Remarks
from agent_undo.app.reviewing import NEARBY, LiveSession, Overview
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.review import marking, net_outline, outline
from agent_undo.ui.review.cursor import Cursor
from agent_undo.ui.review.outline import Outline, Outliner, Row, Status
from agent_undo.ui.review.page import Page
from agent_undo.ui.review.reports import Report, failure
from agent_undo.ui.wording import phrases

_POLL = 0.25
_UNREAD = Overview((), {}, whole=False, remarks=Remarks())
LOADING = Page([Line("Loading…", Style.DIM)])
_WAITING = Page([Line("No changes yet. They appear here as Claude makes them.", Style.DIM)])


_NOTHING_LEFT = Page([Line("Nothing is left to review. New work appears here as Claude does it.", Style.DIM)])


class Feed:
    def __init__(
        self, live: LiveSession, changed: Callable[[], None], tell: Callable[[Report], None]
    ) -> None:
        self.live = live
        self.overview = _UNREAD
        self.net_overview = live.net_glance()
        self.net = self.cursor = Cursor()
        self.changes = Cursor()
        self.picked: set[str] = set()  # the net view's lines that the next key acts on
        self.timeline = Cursor()
        self.keeping: set[str] = set()  # kept on the screen, before the journal says so
        self._changed = changed
        self._tell = tell
        self._outliner = Outliner()
        self._stamp: object = None
        self._around = 0
        self._reading = self._asked = False
        self._remarks = Remarks()
        self._stale = _Wakeup()
        self._moved = _Wakeup()
        net_outline.follow(self.net, net_outline.net_outline(self.net_overview))
        self.page = self._page(self.cursor.row)  # in time for the first frame
        self._paged = self._subject()

    @property
    def pending(self) -> int:
        return len((self.net if self.cursor is self.net else self.changes).outline.pending - self.keeping)

    @property
    def is_whole(self) -> bool:
        """Whether the view on show has been read to its end."""
        return self.net_overview.whole if self.cursor is self.net else self.overview.whole

    @property
    def page_is_current(self) -> bool:
        return self._paged == self._subject()

    @property
    def is_current(self) -> bool:
        return not self._reading and self._stamp == self.live.stamp() and self.page_is_current

    def status_of(self, row: Row) -> Status:
        if row.key in self.picked:
            return Status.PICKED
        return Status.KEPT if row.pending and self.keeping.issuperset(row.pending) else row.status

    def is_due(self, row: Row) -> bool:
        return row.is_pending_leaf and row.key not in self.keeping

    async def run(self) -> None:
        await self._load_colours()
        await asyncio.gather(self._follow(), self._follow_selection())

    def reload(self) -> None:
        self._stamp = None
        self._stale.ring()

    def refresh(self) -> None:
        """A reload that the user asked for, and hears of."""
        self._asked = True
        self._tell(Report([Line("Refreshing…", Style.PLACE)]))
        self.reload()

    def moved(self) -> None:
        row = self.changes.row
        if row and abs(row.entry - self._around) > NEARBY // 2:
            self._around = row.entry
            self.reload()
        self._moved.ring()

    async def _follow(self) -> None:
        while True:
            try:
                if (stamp := self.live.stamp()) != self._stamp:
                    self._stamp = stamp
                    self._reading = True
                    asked = self._asked
                    self._asked = False
                    await self._read()
                    if asked:
                        self._tell(Report([Line("Refreshed.")]))
            except Exception as error:
                self._stamp = self._stamp or ()
                self._tell(replace(failure(error), title=""))
            self._reading = False
            if self._stamp is not None:
                await self._stale.wait(_POLL)

    async def _read(self) -> None:
        if self.cursor is self.net:
            await self._read_net()
        else:
            await self._read_changes()

    async def _read_net(self) -> None:
        overview = await asyncio.to_thread(self.live.net)
        rows = await asyncio.to_thread(net_outline.net_outline, overview)
        self.net_overview = overview
        net_outline.follow(self.net, rows)
        self.keeping &= rows.pending
        self.picked &= rows.places.keys()
        self._remark(overview.remarks)
        self._changed()

    async def _read_changes(self) -> None:
        if self.overview is _UNREAD:
            first = await asyncio.to_thread(self.live.glance)
            self._around = int(first.entries[0].ref) if first.entries else 0
            await self._show_changes(first)
        await self._show_changes(await asyncio.to_thread(self.live.overview, self._around))
        if self.cursor is self.timeline:
            turns = await asyncio.to_thread(travel.turns, self.live.caller)
            self.timeline.load(outline.timeline(turns))
            self.timeline.key = self.timeline.key or turns.current or self.timeline.outline.rows[0].key
            self._remark(turns.remarks)
            self._changed()

    async def _show_changes(self, overview: Overview) -> None:
        changes = await asyncio.to_thread(self._outliner.changes, overview)
        self.overview = overview
        self._load(changes)
        self._remark(overview.remarks)
        self._changed()

    def _load(self, changes: Outline) -> None:
        self.changes.load(changes)
        self.keeping &= changes.pending
        if not self.changes.key:
            # With older entries still to come, nothing is selected: a selection never moves by itself.
            due = max(filter(self.is_due, changes.rows), key=lambda row: row.entry, default=None)
            if first := due or (changes.rows[1] if changes.rows and self.overview.whole else None):
                self.changes.key = first.key

    def _remark(self, remarks: Remarks) -> None:
        """Show the remarks that have not been shown yet."""
        known = self._remarks
        self._remarks = remarks
        news = replace(remarks, damaged_lines=0) if known.damaged_lines else remarks
        lines = list(phrases.remarks(news, phrases.TERMINAL))
        if remarks.uncovered and remarks.uncovered != known.uncovered:
            lines.append(Line(phrases.uncovered(remarks), Style.WARNING))
        if lines:
            self._tell(Report(lines, "Note"))

    async def _follow_selection(self) -> None:
        while True:
            while self.page_is_current:
                await self._moved.wait()
            subject = self._subject()
            page = await asyncio.to_thread(self._page, self.cursor.row)
            if subject == self._subject():
                self.page = page
                self._paged = subject
                self._changed()
                await self._load_colours()

    async def _load_colours(self) -> None:
        if await asyncio.to_thread(marking.load_lexers, [file.path for file in self.page.files]):
            self._changed()

    def _subject(self) -> object:
        row = self.cursor.row
        if row is None:
            return self._placeholder()
        return row.shows, row.about, self.overview.rewrites, row.net and row.net.file.diff

    def _placeholder(self) -> Page:
        if self.cursor is self.net and self.is_whole:
            return _NOTHING_LEFT
        return LOADING if self.overview.entries or not self.is_whole else _WAITING

    def _page(self, row: Row | None) -> Page:
        if row is None:
            return self._placeholder()
        if row.net:
            return Page(files=[row.net.file.diff])
        try:
            files, more = self.live.diffs(row.shows)
        except Exception as error:
            return Page(failure(error).lines)
        # What is undone changes under a page, so it is looked up as each hunk is drawn.
        files = tuple(replace(file, undone=False) for file in files)
        rest = f"… and {phrases.count(more, 'more file')}. Each has its own row under Changes."
        page = Page(row.about, files, rest if more else "")
        page.remark = self._status_word
        return page

    def _status_word(self, hunk: str) -> str:
        row = self.changes.outline.get(hunk) or self.changes.outline.get(hunk.rpartition(".")[0])
        return {Status.KEPT: "(kept)", Status.UNDONE: "(undone)"}.get(self.status_of(row), "") if row else ""


class _Wakeup:
    """An event to wait on. On Python 3.9, an asyncio.Event cannot be made before its loop runs."""

    def __init__(self) -> None:
        self._waiter: asyncio.Future[None] | None = None

    def ring(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, timeout: float | None = None) -> None:
        self._waiter = asyncio.get_running_loop().create_future()
        await asyncio.wait([self._waiter], timeout=timeout)
