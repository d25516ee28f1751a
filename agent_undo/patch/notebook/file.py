"""A notebook's file: its cells, where each stands in the text, and the style to write a changed one in."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from agent_undo.patch import text

Json = dict[str, Any]
_FILLER = re.compile(r"[\s,:]*")
_ESCAPED = re.compile(r"\\u(?!00[0-7])")
_DECODER = json.JSONDecoder()


class Member(NamedTuple):
    key: str  # empty in an array
    span: range  # of the value, in the text


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def notebook_at(path: str, data: bytes) -> Notebook | None:
    return read(data) if is_notebook(path) else None


@lru_cache(maxsize=4)
def read(data: bytes) -> Notebook | None:
    """The notebook; None if the data is none."""
    try:
        return Notebook(data)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def id_of(cell: Json) -> str:
    """Empty if it has none. Colab keeps it in the metadata."""
    return str(cell.get("id") or cell.get("metadata", {}).get("id", ""))


def source_of(cell: Json) -> str:
    return "".join(cell["source"])


class Notebook:
    def __init__(self, data: bytes) -> None:
        self._data, self._text = data, text.decode(data)
        self.top: Json = json.loads(self._text)
        self.cells: list[Json] = self.top["cells"]
        if not isinstance(self.cells, list):
            raise TypeError("cells")
        self.sources = [source_of(cell) for cell in self.cells]
        self.ids = [id_of(cell) for cell in self.cells]

    def lines_of(self, index: int, key: str = "") -> range:
        """The lines of the file, from 0, that hold a cell or one of its values."""
        if key and key not in self.cells[index]:
            return range(0)
        span = self._cell_spans[index]
        if key:
            span = next(member.span for member in self._members(span.start) if member.key == key)
        return range(bisect_left(self._newlines, span.start), bisect_left(self._newlines, span.stop) + 1)

    def spelled(self, source: str, model: Json) -> str | list[str]:
        """A source as one string or as a list of lines: as most cells here have it, or else the model."""
        votes = [isinstance(cell["source"], str) for cell in (*self.cells, model)]
        as_string = 2 * sum(votes) > len(votes) if 2 * sum(votes) != len(votes) else votes[-1]
        return source if as_string else re.findall(r"[^\n]*\n|[^\n]+", source)

    def write(self, cells: Sequence[Json], top: Json | None = None) -> bytes:
        """The file with these cells, and these other values. All that is unchanged keeps its very text."""
        spans = {id(cell): span for cell, span in zip(self.cells, self._cell_spans)}
        texts = [self._slice(spans[id(cell)]) if id(cell) in spans else self._dump(cell, 2) for cell in cells]
        between = self._comma + self._break(2)
        values = {"cells": f"[{self._break(2)}{between.join(texts)}{self._break(1)}]" if texts else "[]"}
        values.update((key, self._dump(value, 1)) for key, value in (top or {}).items())
        pieces: list[str] = []
        done = 0
        for key, span in self._top_members:
            if key in values:
                pieces += (self._text[done : span.start], values[key])
                done = span.stop
        # JSON may escape half a character, and UTF-8 cannot hold one.
        whole = "".join([*pieces, self._text[done:]]).encode(errors="backslashreplace").decode()
        return text.encode_like(whole, self._data)

    def _dump(self, value: Any, depth: int) -> str:
        colon = ": " if '"cells": ' in self._text else ":"
        dumped = json.dumps(
            value,
            indent=self._indent,
            separators=(self._comma, colon),
            ensure_ascii=self._text.isascii() and bool(_ESCAPED.search(self._text)),
            sort_keys=self._is_sorted,
        )
        return dumped.replace("\n", self._break(depth))

    def _break(self, depth: int) -> str:
        return "" if self._indent is None else "\n" + self._indent * depth

    @cached_property
    def _indent(self) -> str | None:
        match = re.match(r"\s*\{\r?\n([ \t]*)", self._text)
        return match[1] if match else None

    @cached_property
    def _comma(self) -> str:
        return ", " if self._indent is None and '"cells": ' in self._text else ","

    @cached_property
    def _is_sorted(self) -> bool:
        return bool(self.cells) and all(list(cell) == sorted(cell) for cell in self.cells)

    @cached_property
    def _newlines(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]

    @cached_property
    def _top_members(self) -> list[Member]:
        return list(self._members(self._text.index("{")))

    @cached_property
    def _cell_spans(self) -> list[range]:
        array = {member.key: member.span for member in self._top_members}["cells"]
        return [member.span for member in self._members(array.start)]

    def _slice(self, span: range) -> str:
        return self._text[span.start : span.stop]

    def _members(self, start: int) -> Iterator[Member]:
        """Those of the object or array that opens here."""
        at = self._skip(start + 1)
        while self._text[at] not in "]}":
            key = ""
            if self._text[start] == "{":
                key, at = _DECODER.raw_decode(self._text, at)
                at = self._skip(at)
            _, end = _DECODER.raw_decode(self._text, at)
            yield Member(key, range(at, end))
            at = self._skip(end)

    def _skip(self, at: int) -> int:
        match = _FILLER.match(self._text, at)
        return match.end() if match else at
