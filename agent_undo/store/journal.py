"""An append-only JSON Lines file. A damaged line costs that line only."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from agent_undo.errors import Fault
from agent_undo.store import format, forms
from agent_undo.store.records import Entry, Header, Record
from agent_undo.system.files import flush_to_the_drive, private_folder

R = TypeVar("R")
_BLOCK = 1 << 16
_OPENINGS = tuple(format.opening(fields.kind) for fields in format.TYPES.values())


class TooNew(Fault):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer agent-undo.", "Update the plugin to use it.")


class Journal:
    lead = ""  # for the references of its entries

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged: set[bytes] = set()  # the unreadable lines met so far

    @property
    def session(self) -> str:
        return self.path.stem

    def exists(self) -> bool:
        return self.path.exists()

    def size(self) -> int:
        return self.path.stat().st_size if self.exists() else 0

    def check_format(self) -> None:
        try:
            with self.path.open("rb") as file:
                newer = json.loads(file.readline(4096))["format"] > format.FORMAT
        except (FileNotFoundError, *forms.DAMAGE):
            return
        if newer:
            raise TooNew(self.path)

    def append(self, lines: bytes, now: int, durable: bool = False, header: bytes = b"") -> None:
        """Add lines, under the project's lock. A new journal starts with `header`, or one dated `now`."""
        self.check_format()
        private_folder(self.path.parent)
        with open(os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            size = file.tell()
            if not size:
                file.write(header or format.encode(Header(self.session, now)))
            elif os.pread(file.fileno(), 1, size - 1) != b"\n":
                file.write(b"\n")  # leave a torn line by itself
            file.write(lines)
            file.flush()
            if durable:
                flush_to_the_drive(file.fileno())

    def raw(self) -> bytes:
        self.check_format()
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def lines(self) -> list[bytes]:
        return self.raw().split(b"\n")

    def read(self) -> Iterator[Record]:
        return self.decode(self.lines())

    def read_with_lines(self) -> Iterator[tuple[Record | None, bytes]]:
        """For a rewrite: each sound line and its record, which is None if its type is not known."""
        return self._decode_each(self.lines())

    def read_only(self, kind: type[R]) -> Iterator[R]:
        return self._of_kind(kind, self.lines())

    def newest_first(self, kind: type[R], since_entry: int = 0) -> Iterator[R]:
        """The records of one kind, from the end back to the entry of that number at most. It reads lazily."""
        self.check_format()
        last = format.opening(Entry) + b'"number":%d,' % since_entry
        return self._of_kind(kind, takewhile(lambda line: not line.startswith(last), self._lines_backwards()))

    def decode(self, lines: Iterable[bytes]) -> Iterator[Record]:
        return (record for record, _ in self._decode_each(lines) if record)

    def _decode_each(self, lines: Iterable[bytes]) -> Iterator[tuple[Record | None, bytes]]:
        for line in filter(None, lines):
            try:
                yield self._decode_line(line), line
            except forms.DAMAGE:
                self.damaged.add(line)

    def _decode_line(self, line: bytes) -> Record | None:
        return format.decode(line)

    def _of_kind(self, kind: type[R], lines: Iterable[bytes]) -> Iterator[R]:
        opening = format.opening(kind)
        likely = (line for line in lines if line.startswith(opening) or not line.startswith(_OPENINGS))
        return (record for record in self.decode(likely) if isinstance(record, kind))

    def _lines_backwards(self) -> Iterator[bytes]:
        if not self.exists():
            return
        with self.path.open("rb") as file:
            end = file.seek(0, os.SEEK_END)
            rest = b""
            while end:
                start = max(0, end - max(_BLOCK, len(rest)))
                file.seek(start)
                rest, *lines = (file.read(end - start) + rest).split(b"\n")
                yield from reversed(lines)
                end = start
            yield rest
