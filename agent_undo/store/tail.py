"""Reading a journal that grows, without reading any line twice."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import NamedTuple

_COMPARED = 256  # bytes before the last reading's end, which tell an append from a rewrite


class NewLines(NamedTuple):
    lines: list[bytes]
    restarted: bool = False  # the file was replaced, so what was read before no longer counts
    torn: bytes = b""  # a last line that is not whole. It is read again next time


class Tail:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode = 0
        self._offset = 0
        self._last_bytes = b""
        self._restarts = 0

    @property
    def stamp(self) -> tuple[int, int]:
        """A value that changes with every reading that finds something new."""
        return self._restarts, self._offset

    def read(self) -> NewLines:
        restarted, data = self._read_bytes()
        lines = data.split(b"\n")
        torn = b"" if _is_whole(lines[-1]) else lines.pop()
        taken = len(data) - len(torn)
        self._last_bytes = (self._last_bytes + data[max(0, taken - _COMPARED) : taken])[-_COMPARED:]
        self._offset += taken
        return NewLines([line for line in lines if line], restarted, torn)

    def _read_bytes(self) -> tuple[bool, bytes]:
        try:
            with self._path.open("rb") as file:
                inode = os.fstat(file.fileno()).st_ino
                file.seek(self._offset - len(self._last_bytes))
                if inode == self._inode and file.read(len(self._last_bytes)) == self._last_bytes:
                    return False, file.read()
                file.seek(0)
                return self._restart(inode), file.read()
        except FileNotFoundError:
            return self._restart(0), b""

    def _restart(self, inode: int) -> bool:
        """Go back to the start. Returns whether anything had been read."""
        had_read = self._offset > 0
        if had_read:
            self._restarts += 1
        self._inode = inode
        self._offset = 0
        self._last_bytes = b""
        return had_read


def _is_whole(line: bytes) -> bool:
    """Whether a line with no newline lacks nothing else. No start of a JSON object is valid JSON."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
