"""The panes. Each draws only the rows that are in view, from styled text that is never parsed as markup."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from agent_undo.ui.lines import clean
from agent_undo.ui.review.cursor import Cursor
from agent_undo.ui.review.outline import Row, Status
from agent_undo.ui.review.page import Page

_STATUS_STYLES = {
    Status.PENDING: "blue",
    Status.UNCERTAIN: "bold yellow",
    Status.UNRECORDED: "bold yellow",
    Status.KEPT: "green",
    Status.UNDONE: "red",
    Status.HERE: "bold blue",
    Status.PICKED: "bold magenta",
}
_WHEEL = 3


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._frame: Sequence[Strip] = ()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        (width, height), style, console = self.size, self.rich_style, self.app.console
        texts = [*self.draw(width, height), *[Text()] * height][:height]
        strips = (Strip(Text.assemble(text).render(console)) for text in texts)
        self._frame = [strip.apply_style(style).adjust_cell_length(width, style) for strip in strips]
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._frame[y] if y < len(self._frame) else Strip.blank(self.size.width)


class Bar(Canvas):
    def __init__(self, id: str, content: Callable[[int], Text]) -> None:
        super().__init__(id)
        self._text_for = content

    def draw(self, width: int, height: int) -> Sequence[Text]:
        return [self._text_for(width)]


class RowList(Canvas):
    def __init__(self, status_of: Callable[[Row], Status], moved: Callable[[], None]) -> None:
        super().__init__("rows")
        self.cursor = Cursor()
        self.matches: frozenset[str] = frozenset()
        self._status_of = status_of
        self._moved = moved
        self._drawn: list[Row] = []

    def draw(self, width: int, height: int) -> Sequence[Text]:
        self._drawn = self.cursor.window(height)
        return [self._row(row, width) for row in self._drawn]

    def on_click(self, event: events.Click) -> None:
        if (point := event.get_content_offset(self)) is not None and point.y < len(self._drawn):
            self.cursor.select(self._drawn[point.y].key)
            self._moved()

    def on_mouse_scroll_down(self) -> None:
        self.cursor.move(1)
        self._moved()

    def on_mouse_scroll_up(self) -> None:
        self.cursor.move(-1)
        self._moved()

    def _row(self, row: Row, width: int) -> Text:
        status = self._status_of(row)
        folded = row.key in self.cursor.folded
        # The dots are left to the rows that are counted as pending.
        is_heading = status is Status.PENDING and not (row.is_pending_leaf or folded)
        mark = ("▾", "dim") if is_heading else (status.value, _STATUS_STYLES.get(status, ""))
        styles = []
        if (row.refs or row.net) and not row.depth:
            styles.append("bold")
        if row.key in self.matches:
            styles.append("underline")
        if status in (Status.KEPT, Status.UNDONE):
            styles.append("dim")
        tail = Text(" ▸" if folded else "")
        for sign, lines, colour in zip("+-", row.stat or (), ("green", "red")):
            tail.append(f" {sign}{lines}" if lines else "", colour)
        text = Text.assemble(" " * (1 + row.depth), mark, " ")
        end = max(1, width - len(tail) - 1)
        title = _ending_in(clean(row.title), clean(row.path), end - len(text))
        text.append(title.replace("\t", " "), " ".join(styles))
        text.truncate(end, overflow="ellipsis", pad=True)
        text = Text.assemble(text, tail, " ")
        return Text(text.plain, "reverse bold") if row.key == self.cursor.key else text


class Pager(Canvas):
    """Scrolls by wrapped rows, without ever wrapping the whole page."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.page = Page()
        self.pinned: Sequence[Text] = ()  # below the page, always in view
        self.heading = self._heading_drawn = ""  # with none, it names the file whose title is scrolled away
        self.in_view = range(0)
        self._top = (0, 0)  # a line, and how many of its rows are scrolled away
        self._wanted: range | None = None

    def open(self, page: Page) -> None:
        if page is not self.page:
            self.page = page
            self._top = (0, 0)
            self._wanted = None
            self.in_view = range(0)
            self.refresh(layout=self.styles.is_auto_height)

    def reveal(self, lines: range) -> None:
        self._wanted = lines
        self.refresh()

    def scroll_rows(self, by: int) -> None:
        (line, row), width, last = self._top, self.size.width, len(self.page.items) - 1
        if abs(by) > 1000 or last < 0:
            line = max(0, last) if by > 0 else 0
            row = 0
            by = 0
        row += by
        while row < 0 < line:
            line -= 1
            row += len(self.page.rows(line, width))
        while line < last and row >= (height := len(self.page.rows(line, width))):
            line, row = line + 1, row - height
        self._top = line, max(0, row)
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(list(islice(self._rows_from((0, 0), width), viewport.height))) + len(self.pinned)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        height = max(1, height - len(self.pinned))
        rows = self._window(width, height)
        if self._wanted and not (rows and rows[0][0] <= self._wanted[0] and self._wanted[-1] <= rows[-1][0]):
            self._top = max(0, self._wanted[0] - 1), 0
            rows = self._window(width, height)
        self._wanted = None
        self.in_view = range(rows[0][0], rows[-1][0] + 1) if rows else range(0)
        total = len(self.page.items)
        place = f"{self.in_view.stop:,} of {total:,}" if len(self.in_view) < total else ""
        if place != (self.border_subtitle or ""):
            self.border_subtitle = place
        if (heading := self.heading or self.page.path_at(self.in_view.start)) != self._heading_drawn:
            self._heading_drawn = heading
            self.border_title = Text(clean(heading)) if heading else None
        return [*(text for _, _, text in rows), *[Text()] * (height - len(rows)), *self.pinned]

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL)

    def _window(self, width: int, height: int) -> list[tuple[int, int, Text]]:
        rows = list(islice(self._rows_from(self._top, width), height))
        if len(rows) < height and self._top != (0, 0):  # past the end
            rows = []
            line = len(self.page.items)
            while line and len(rows) < height:
                line -= 1
                rows[:0] = ((line, row, text) for row, text in enumerate(self.page.rows(line, width)))
            rows = rows[-height:]
            self._top = rows[0][:2] if rows else (0, 0)
        return rows

    def _rows_from(self, top: tuple[int, int], width: int) -> Iterator[tuple[int, int, Text]]:
        for line in range(top[0], len(self.page.items)):
            for row, text in enumerate(self.page.rows(line, width)):
                if (line, row) >= top:
                    yield line, row, text


def _ending_in(title: str, path: str, room: int) -> str:
    """The title and as much of the path's end as fits: a file's name says more than its folders."""
    kept = max(room - len(title), len(path.rstrip("/").rpartition("/")[2]) + 1)
    return title + (path if len(path) <= kept else f"…{path[len(path) - kept + 1 :]}")
