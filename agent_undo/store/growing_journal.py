"""A session's journal for a reader that comes back to it, or asks it by path."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from agent_undo.store.journal import Journal
from agent_undo.store.records import Entry, Record
from agent_undo.store.tail import Tail

_PATH = re.compile(rb'"(?:path|source)": ?("[^"\\]*(?:\\.[^"\\]*)*")')


class GrowingJournal(Journal):
    """Reads each line once, and decodes it once at most. Use it from one thread at a time."""

    def __init__(self, path: Path, reports_torn_end: bool = True, lead: str = "") -> None:
        super().__init__(path)
        self.lead = lead
        self._reports_torn_end = reports_torn_end
        self._tail = Tail(path)
        self._lines: list[bytes] = []
        self._records: dict[bytes, Record | None] = {}
        self._by_path: dict[bytes, list[int]] = defaultdict(list)
        self._indexed = 0  # how many of the lines `_by_path` covers

    def stamp(self) -> tuple[int, int]:
        """A value that changes whenever the journal does."""
        self.lines()
        return self._tail.stamp

    def lines(self) -> list[bytes]:
        self.check_format()
        new = self._tail.read()
        if new.restarted:
            self._forget()
        if new.torn and self._reports_torn_end:
            self.damaged.add(new.torn)
        self._lines += new.lines
        return self._lines

    def mentioning(self, paths: Iterable[str]) -> Iterator[Record]:
        """The records with a change to one of these paths, oldest first."""
        lines = self.lines()
        for number in range(self._indexed, len(lines)):
            for quoted in _PATH.findall(lines[number]):
                self._by_path[quoted].append(number)
        self._indexed = len(lines)
        found = {number for path in paths for number in self._by_path.get(json.dumps(path).encode(), ())}
        return self.decode(lines[number] for number in sorted(found))

    def _forget(self) -> None:
        self._lines = []
        self._records.clear()
        self._by_path.clear()
        self._indexed = 0

    def _decode_line(self, line: bytes) -> Record | None:
        if line not in self._records:
            record = super()._decode_line(line)
            if self.lead and isinstance(record, Entry):
                record = replace(record, lead=self.lead)
            self._records[line] = record
        return self._records[line]

    def _lines_backwards(self) -> Iterator[bytes]:
        return reversed(self.lines())
