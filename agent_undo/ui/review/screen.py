"""The Textual application: lays out the panes, hands keys to the controls, and redraws."""

from __future__ import annotations

import time

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Horizontal

from agent_undo.app.reviewing import LiveSession
from agent_undo.ui.lines import Line, Style, clean
from agent_undo.ui.review import legend, marking
from agent_undo.ui.review.controls import Controls
from agent_undo.ui.review.feed import LOADING, Feed
from agent_undo.ui.review.job_queue import JobQueue
from agent_undo.ui.review.outline import Row
from agent_undo.ui.review.page import STYLES, Page
from agent_undo.ui.review.reports import Report
from agent_undo.ui.review.widgets import Bar, Pager, RowList

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TICK = 0.1


class ReviewApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { layers: panes sheet; overflow: hidden; }
    Bar { height: 1; }
    Horizontal { height: 1fr; }
    RowList, Pager { height: 1fr; border: round ansi_bright_black; border-title-color: ansi_default;
        border-subtitle-color: ansi_default; border-title-style: bold; }
    #rows { width: 40%; max-width: 64; }
    #rows.wide { width: 55%; max-width: 90; }
    #diff { width: 1fr; }
    #sheet { layer: sheet; dock: bottom; height: auto; margin-bottom: 1; border: round ansi_blue;
        display: none; }
    """

    def __init__(self, live: LiveSession) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # it draws on the terminal's own background, be that dark or light
        self.job_queue: JobQueue = JobQueue(self.redraw, lambda: self.feed.reload())
        self.feed: Feed = Feed(live, self.redraw, self.job_queue.tell)
        self.rows = RowList(self.feed.status_of, self.redraw)
        self.diff = Pager("diff")
        self.sheet = Pager("sheet")
        self.controls = Controls(self.feed, self.job_queue, self.diff, self.sheet)
        self._bars = [
            Bar("top", lambda width: legend.top_line(self.feed, width)),
            Bar("status", self._status_line),
            Bar("keys", self._key_line),
        ]
        self._revealed: object = None
        self._on_sheet: Report | None = None
        self._loading_since = 0.0

    def compose(self) -> ComposeResult:
        yield from (self._bars[0], Horizontal(self.rows, self.diff), *self._bars[1:], self.sheet)

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self.feed.run)
        self.set_interval(_TICK, self._tick)
        self.redraw()

    def on_unmount(self) -> None:
        self.controls.search.clear()

    def on_resize(self, event: events.Resize) -> None:
        self.sheet.styles.max_height = max(4, event.size.height - 2)

    async def on_event(self, event: events.Event) -> None:
        # Taken here, keys and pastes keep their order, and none passes through a widget's queue.
        if isinstance(event, events.Key):
            self.controls.press(event.character if event.is_printable and event.character else event.key)
        elif isinstance(event, events.Paste):
            if self.controls.prompt:
                self.controls.prompt.insert(event.text)
        else:
            return await super().on_event(event)
        return self.redraw()

    def redraw(self) -> None:
        if self.controls.leaving and not self.job_queue.jobs:
            return self._leave()
        self.feed.moved()
        cursor = self.feed.cursor
        self.rows.cursor = cursor
        self.rows.matches = self.controls.search.matches
        self.rows.set_class(cursor is self.feed.timeline, "wide")
        self.rows.display = not self.controls.zoomed
        self.rows.border_subtitle = (
            "" if cursor.place is None else f"{cursor.place + 1:,} of {len(cursor.shown.rows):,}"
        )
        self._show_diff()
        self._show_sheet()
        for widget in (self.rows, self.diff, *self._bars):
            widget.refresh()
        return None

    def _leave(self) -> None:
        """Close the screen, keeping the reports that were not read to be printed after it."""
        unread = (sheet for sheet in self.job_queue.sheets if not sheet.parting)
        self.job_queue.parting += (line for sheet in unread for line in sheet.lines)
        self.job_queue.sheets.clear()
        self.exit()

    def _tick(self) -> None:
        if self.job_queue.jobs or self.controls.search.running:
            self._bars[1].refresh()
        if not self.feed.page_is_current:
            self._show_diff()

    def _show_diff(self) -> None:
        page, row = self.feed.page, self.feed.cursor.row
        if not self.feed.page_is_current:
            # The last diff stays for an instant, or each step would flicker.
            self._loading_since = self._loading_since or time.monotonic()
            if time.monotonic() - self._loading_since > _TICK:
                self.diff.open(LOADING)
            return
        self._loading_since = 0
        self.diff.open(page)
        key = row.key if row else ""
        page.needle = self.controls.search.needle
        hunk = row.net.hunk if row and row.net else key
        page.chosen = hunk if hunk and hunk in page.hunks and len(page.hunks) > 1 else ""
        page.picked = _picked_lines(row)
        if self._revealed != (shown := (page, key, page.needle)):
            self._revealed = shown
            lines = page.hunks.get(page.chosen)
            match = page.first_picked() or page.find(lines or range(len(page.items)))
            self.diff.reveal(lines or range(1) if match is None else range(match, match + 1))

    def _show_sheet(self) -> None:
        report = self.controls.sheet
        if report is self._on_sheet:
            return
        self._on_sheet = report
        self.sheet.display = report is not None
        if report:
            self.sheet.heading = report.title
            self.sheet.pinned = legend.choice_lines(report.choices)
            self.sheet.open(Page(report.lines, report.diffs))
            self.run_worker(lambda: self._colour_sheet(report), thread=True)

    def _colour_sheet(self, report: Report) -> None:
        if marking.load_lexers(file.path for file in report.diffs):
            self.call_later(self.sheet.refresh)

    def _status_line(self, width: int) -> Text:
        jobs, status = self.job_queue.jobs, self.job_queue.status
        if self.controls.prompt:
            return self.controls.prompt.draw(width)
        if jobs or self.controls.search.running:
            spinner = _SPINNER[int(time.monotonic() / _TICK) % len(_SPINNER)]
            more = f" ({len(jobs) - 1} more to go)" if len(jobs) > 1 else ""
            status = Line(f"{spinner} {jobs[0].title if jobs else 'searching'}…{more}", Style.PLACE)
        elif not status.text and (doubt := self.diff.page.doubt):
            status = Line(f"Uncertain: {doubt}", Style.WARNING)
        text = Text(f" {clean(status.text)}".expandtabs(1), STYLES[status.style])
        text.truncate(width, overflow="ellipsis")
        return text

    def _key_line(self, width: int) -> Text:
        controls = self.controls
        modes = (
            (controls.prompt, legend.PROMPT),
            (controls.sheet, legend.SHEET),
            (controls.zoomed, legend.ZOOMED),
            (self.feed.cursor is self.feed.timeline, legend.TIMELINE),
            (self.feed.cursor is self.feed.net, legend.NET),
        )
        return legend.key_line(next((keys for active, keys in modes if active), legend.CHANGES), width)


def _picked_lines(row: Row | None) -> set[tuple[str, int]]:
    edits = row.net.lines[0].edits if row and row.net and row.net.is_line else ()
    old = {("-", line + 1) for edit in edits for line in edit.old_lines}
    return old | {("+", line + 1) for edit in edits for line in edit.new_lines}
