"""Reading a transcript's lines in bounded memory. One line can hold a whole file or image."""

from __future__ import annotations

import json
import string
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

Record = dict[str, Any]

PIECE = 1 << 20
_LONGEST_STRING = 20_000
_WORD = (string.ascii_letters + string.digits + '/."_:-').encode()
_decode = json.JSONDecoder().raw_decode


def lines(file: BinaryIO) -> Iterator[tuple[int, int, bytes]]:
    """(start, end, line) from the file's position on. Very long lines come abridged."""
    start = file.tell()
    while line := file.readline(PIECE):
        end = start + len(line)
        if end - start == PIECE and not line.endswith(b"\n"):
            line = _abridge(_rest_of_line(file, line))
            end = file.tell()
        yield start, end, line
        start = end


def records(file: BinaryIO) -> Iterator[tuple[int, int, Record]]:
    """The lines that are JSON objects, parsed."""
    for start, end, line in lines(file):
        if (record := parse(line)) is not None:
            yield start, end, record


def parse(line: bytes) -> Record | None:
    """A line's object; None for a half-written line, which the client skips too."""
    try:
        record, _ = _decode(line.decode("utf-8", "replace").lstrip("\0"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def encode(record: Record) -> bytes:
    # The client scans large transcripts for the compact spelling of its keys.
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def pieces(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """The bytes of one line, split only where no id or path is torn. Raises EOFError if they are gone."""
    file.seek(start)
    left = end - start
    held = b""
    while left:
        fresh = file.read(min(left, PIECE))
        if not fresh:
            raise EOFError
        left -= len(fresh)
        piece = held + fresh
        tail = piece[-512:] if left else b""
        held = tail[len(tail.rstrip(_WORD)) :]
        yield piece[: len(piece) - len(held)]


def _rest_of_line(file: BinaryIO, piece: bytes) -> Iterator[bytes]:
    while piece:
        if (len(piece) - len(piece.rstrip(b"\\"))) % 2:
            piece += file.read(1)  # keep an escape in one piece
        yield piece
        piece = b"" if piece.endswith(b"\n") else file.readline(PIECE)


def _abridge(line: Iterable[bytes]) -> bytes:
    """The same JSON with every string cut short."""
    result = bytearray()
    room: int | None = None  # what the open string may still take; None outside a string
    for piece in line:
        first, *rest = piece.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022").split(b'"')
        for after_quote, part in chain([(False, first)], ((True, part) for part in rest)):
            if after_quote:
                result += b'"'
                room = _LONGEST_STRING if room is None else None
            if room is None:
                result += part
            elif room:
                result += part[:room]
                room = max(0, room - len(part))
                if not room and (escape := result.rfind(b"\\", -6)) >= 0:
                    del result[escape:]
    return bytes(result)
