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
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What may be drawn as something else: emphasis, a link, an address, an issue, or the start of a block.
_MARKUP = re.compile(r"""[*`~\[<\\&@\t]|\b_|_\b|://|www\.|\w#\d|^[^A-Za-z"]""")
_NAME = "agent-undo: "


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
    """Markdown to follow "agent-undo: ". All but a plain opening goes in a fence that nothing can close."""
    texts = [clean(line.text) for line in lines]
    opening = ""
    if texts[0].startswith(_NAME):
        texts[0] = texts[0].removeprefix(_NAME)
        opening = "" if _MARKUP.search(texts[0]) else texts.pop(0)
    if not texts:
        return opening
    body = "\n".join(texts)
    fence = "`" * max(3, max(map(len, re.findall("`+", body)), default=0) + 1)
    language = "diff" if any(text.startswith("@@") for text in texts) else "text"
    return f"{opening}\n{fence}{language}\n{body}\n{fence}"


def of_bytes(data: bytes) -> list[Line]:
    return [Line(text) for text in data.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n")]
