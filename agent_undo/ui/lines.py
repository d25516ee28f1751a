"""Output as styled lines, and their three renderings. No text of the user's can act on a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple


class Style(Enum):
    PLAIN = ""
    TITLE = "1"
    DIM = "2"
    REMOVED = "31"
    ADDED = "32"
    WARNING = "33"
    PLACE = "36"


class Line(NamedTuple):
    text: str
    style: Style = Style.PLAIN


# Control characters but the tab, those that reorder text, and the bytes of a name that is not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(text: str) -> str:
    return _UNSAFE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match.group())
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match.group())[1:-1]


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(clean(line.text) for line in lines)


def coloured(lines: Iterable[Line]) -> str:
    return "\n".join(
        f"\x1b[{style.value}m{clean(text)}\x1b[0m" if style.value else clean(text) for text, style in lines
    )


def markdown(lines: Iterable[Line]) -> str:
    """In a fence that nothing inside can close."""
    lines = list(lines)
    body = plain(lines)
    fence = "`" * max(3, max(map(len, re.findall("`+", body)), default=0) + 1)
    language = "diff" if any(line.text.startswith("@@") for line in lines) else "text"
    return f"{fence}{language}\n{body}\n{fence}"


def of_bytes(data: bytes) -> list[Line]:
    return [Line(text) for text in data.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n")]
