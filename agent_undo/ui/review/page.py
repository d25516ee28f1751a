"""Prose and diffs as lines to scroll through. A line is styled only when it comes into view."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple, Union

from rich.cells import chop_cells
from rich.console import Console
from rich.text import Text

from agent_undo.app.showing import FileDiff, HunkDiff
from agent_undo.ui.lines import Line, Style, clean
from agent_undo.ui.review import marking
from agent_undo.ui.wording.diffs import file_title, ranges

STYLES = {
    Style.PLAIN: "",
    Style.TITLE: "bold",
    Style.DIM: "dim",
    Style.REMOVED: "red",
    Style.ADDED: "green",
    Style.WARNING: "yellow",
    Style.PLACE: "cyan",
}
_SIGNS = {"+": "green", "-": "red", "\\": "dim"}
_LONGEST_LINE = 4000
_BLOCK = 60
_REACH = 4
_TAB = 4
_MATCH = "bold underline"
_WRAPPER = Console()


class Code(NamedTuple):
    file: FileDiff
    hunk: HunkDiff
    at: int  # in the hunk's lines; -1 for its header
    number: int = 0  # in the file
    partners: range = range(0)  # the lines that it may have replaced, or been replaced by


_Item = Union[Line, Code]


class Page:
    def __init__(self, lines: Iterable[Line] = (), files: Sequence[FileDiff] = (), tail: str = "") -> None:
        self.files = files
        self.items: list[_Item] = list(lines)
        self.hunks: dict[str, range] = {}
        self.doubt = files[0].doubt if len(files) == 1 else ""
        self.chosen = ""  # the hunk that stands out
        self.picked: set[tuple[str, int]] = set()  # or these lines of it, by their signs and numbers
        self.needle = ""
        self.remark: Callable[[str], str] = lambda ref: ""
        self._blocks: dict[tuple[int, int], dict[int, Text]] = {}
        for file in files:
            self._add(file)
        if tail:
            self.items += [Line(""), Line(tail, Style.DIM)]
        ends = (max(h.old_start + h.old_count, h.new_start + h.new_count) for f in files for h in f.hunks)
        self._digits = len(str(max(ends, default=0)))

    def rows(self, index: int, width: int) -> list[Text]:
        """One line, wrapped to this width."""
        item = self.items[index]
        if isinstance(item, Line):
            return self._prose(item, width)
        chosen = bool(self.chosen) and item.hunk.ref == self.chosen
        is_marked = (chosen and not self.picked) or self._is_picked(item)
        bar = Text("▌" if is_marked else " ", "blue")
        rows = [self._header(item)] if item.at < 0 else self._code(item, width - 1)
        if self.chosen and not chosen:
            for row in rows:
                row.stylize("dim")
        return [Text.assemble(bar, row) for row in rows]

    def first_picked(self) -> int | None:
        codes = ((index, item) for index, item in enumerate(self.items) if isinstance(item, Code))
        return next((index for index, item in codes if self._is_picked(item)), None) if self.picked else None

    def path_at(self, index: int) -> str:
        """The file whose title lies above this line."""
        item = self.items[index] if index < len(self.items) else None
        return item.file.path if isinstance(item, Code) else ""

    def find(self, indexes: Iterable[int]) -> int | None:
        """The first changed line that holds the needle."""
        needle = self.needle.casefold()
        for index in indexes if needle else ():
            item = self.items[index]
            line = item.hunk.lines[item.at] if isinstance(item, Code) and item.at >= 0 else " "
            if line[0] in "+-" and needle in line[1:].casefold():
                return index
        return None

    def _is_picked(self, item: Code) -> bool:
        return item.at >= 0 and (item.hunk.lines[item.at][0], item.number) in self.picked

    def _add(self, file: FileDiff) -> None:
        if self.items:
            self.items.append(Line(""))
        self.items.append(Line(file_title(file), Style.WARNING if file.doubt else Style.TITLE))
        for hunk in file.hunks:
            start = len(self.items)
            self.items += (Code(file, hunk, -1), *_numbered(file, hunk))
            self.hunks[hunk.ref] = range(start, len(self.items))

    def _prose(self, line: Line, width: int) -> list[Text]:
        text = Text(clean(line.text[:_LONGEST_LINE]))
        text.stylize(STYLES[line.style])
        self._mark_matches(text)
        return [Text.assemble(" ", row) for row in text.wrap(_WRAPPER, max(1, width - 2), tab_size=_TAB)]

    def _header(self, item: Code) -> Text:
        hunk = item.hunk
        ref = hunk.ref if item.file.change == "changed" and item.file.ref else ""
        return Text.assemble(
            (f"{ranges(hunk)} {ref}".rstrip(), "cyan"), (f" {self.remark(hunk.ref)}", "bold")
        )

    def _code(self, item: Code, width: int) -> list[Text]:
        lines = item.hunk.lines
        sign = lines[item.at][0]
        body = _body(lines[item.at])
        colour = _SIGNS.get(sign, "")
        text = self._coloured(item) if sign in " +" and marking.has_lexer(item.file.path) else Text(body)
        text.stylize_before(colour)
        for start, end in marking.changed_words(body, (_body(lines[at]) for at in item.partners)):
            text.stylize(f"reverse {colour}", start, end)
        self._mark_matches(text)
        text.expand_tabs(_TAB)
        cuts = accumulate(map(len, chop_cells(text.plain, max(2, width - self._digits - 3))[:-1]))
        gutters = f"{item.number or '':>{self._digits}} {sign} ", f"{'':{self._digits}} ↪ "
        return [
            Text.assemble((gutters[bool(index)], colour or "dim"), piece)
            for index, piece in enumerate(text.divide(cuts))
        ]

    def _coloured(self, item: Code) -> Text:
        """A line with its syntax colours. It is lexed with its neighbours, as strings may span lines."""
        lines = item.hunk.lines
        start = item.at - item.at % _BLOCK
        key = id(item.hunk), start
        if key not in self._blocks:
            places = [at for at in range(start, min(start + _BLOCK, len(lines))) if lines[at][0] in " +"]
            texts = marking.coloured(item.file.path, [_body(lines[at]) for at in places])
            self._blocks[key] = dict(zip(places, texts))
        return self._blocks[key][item.at].copy()

    def _mark_matches(self, text: Text) -> None:
        if self.needle:
            text.highlight_words([clean(self.needle)], _MATCH, case_sensitive=False)


def _body(line: str) -> str:
    body = clean(line[1:_LONGEST_LINE])
    return f"{body}…" if len(line) > _LONGEST_LINE else body


def _numbered(file: FileDiff, hunk: HunkDiff) -> Iterator[Code]:
    lines = hunk.lines
    old = hunk.old_start
    new = hunk.new_start
    for is_context, run in groupby(range(len(lines)), lambda at: lines[at][0] == " "):
        places = list(run)
        split = next((at for at in places if lines[at][0] == "+"), places[-1] + 1)
        gone, came = range(places[0], split), range(split, places[-1] + 1)
        reach = 0 if len(gone) == len(came) else _REACH
        for at in places:
            sign = lines[at][0]
            if is_context or sign == "\\":
                yield Code(file, hunk, at, new if is_context else 0)
            else:
                own, others = (gone, came) if sign == "-" else (came, gone)
                partners = others[max(0, at - own.start - reach) : at - own.start + reach + 1]
                yield Code(file, hunk, at, old if sign == "-" else new, partners)
            if sign in " -":
                old += 1
            if sign in " +":
                new += 1
