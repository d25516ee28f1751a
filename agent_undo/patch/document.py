"""One version of a file, as the lines to match and the format to write them back in."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from io import BytesIO

from agent_undo.patch.budget import Budget
from agent_undo.patch.text import CRLF, LF, flatten, wide_codec

# The edges of the file are lines too, so every hunk has two neighbours. No real line holds an LF.
START = b"\n^"
END = b"\n$"

_SEARCHES = 16  # indexing every line costs about as much as searching for this many


class Document:
    """A version's lines. Line n of the file, counted from 0, has the index n + 1 here: START comes first."""

    def __init__(self, data: bytes) -> None:
        flat = flatten(data)
        self.codec = wide_codec(data)
        self.bom = BOM_UTF8 if flat.startswith(BOM_UTF8) else b""
        self.body = flat[len(self.bom) :]
        self.unterminated = self.body[-1:] not in (LF, b"")
        bare = (self.body.replace(CRLF, LF) if b"\r" in self.body else self.body).split(LF)
        if not self.unterminated:
            bare.pop()
        self.keys = [START, *bare, END]
        self._located: dict[bytes, int | None] = {}
        self._occurrences: dict[tuple[bytes, ...], int] = {}

    @classmethod
    def of(cls, keys: Iterable[bytes]) -> Document:
        """Any pieces of a text, such as its words, to be matched as lines are."""
        document = cls(b"")
        document.keys = [START, *keys, END]
        return document

    @cached_property
    def lines(self) -> list[bytes]:
        """Like `keys`, with the endings kept."""
        return [b"", *BytesIO(self.body), b""]

    def ending(self, index: int) -> bytes:
        """A line's ending; empty for an edge, and for a last line with no newline."""
        return self.lines[index][len(self.keys[index]) :]

    @cached_property
    def sole_ending(self) -> bytes | None:
        """The ending that all lines share, if there is one."""
        crlf, total = self.body.count(CRLF), self.body.count(LF)
        if 0 < crlf < total or not total:
            return None
        return CRLF if crlf else LF

    @cached_property
    def counts(self) -> Counter[bytes]:
        return Counter(self.keys)

    @cached_property
    def unique(self) -> dict[bytes, int]:
        """Where each line that occurs once stands, in file order."""
        counts = self.counts
        return {key: index for index, key in enumerate(self.keys) if counts[key] == 1}

    def locate(self, key: bytes) -> int | None:
        """Like `unique.get`, but cheap when only a few lines are ever asked for."""
        if key not in self._located:
            if len(self._located) >= _SEARCHES:
                return self.unique.get(key)
            self._located[key] = self.keys.index(key) if self.keys.count(key) == 1 else None
        return self._located[key]

    def occurrences(self, block: list[bytes], budget: Budget) -> int:
        """How often these lines stand together."""
        name = tuple(block)
        if not self._occurrences:
            budget.spend(len(self.keys))  # the first question builds the indexes
        if name not in self._occurrences:
            rarest = min(block, key=self.counts.__getitem__)
            offset, size = block.index(rarest), len(block)
            places = [self.unique[rarest]] if rarest in self.unique else self._repeated.get(rarest, [])
            budget.spend(5 + len(places) * (1 + size // 50))
            starts = (place - offset for place in places if place >= offset)
            self._occurrences[name] = sum(self.keys[start : start + size] == block for start in starts)
        return self._occurrences[name]

    @cached_property
    def _repeated(self) -> dict[bytes, list[int]]:
        places = defaultdict(list)
        for index, key in enumerate(self.keys):
            if key not in self.unique:
                places[key].append(index)
        return places
