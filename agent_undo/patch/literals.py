"""One spelling for each string, number and comment that formatters spell in several ways."""

from __future__ import annotations

import re
from textwrap import dedent

from agent_undo.patch.languages import Language

QUOTE = b'"'  # starts every piece of a string, so that none is taken for a name or an operator

_OPENING = re.compile(rb"""([A-Za-z]{0,2})("{3}|'{3}|["'])""")
_ESCAPE = re.compile(rb"""\\(["'])|(\\.)""")
_FIELD = re.compile(rb"\{\{|\{[^{}]*\}")
_DECIMAL = re.compile(rb"(\d*)\.(\d*)(e.*)?")
_BETWEEN_TAGS = re.compile(rb"(?:(?<!=)>|\})([^<>{}=]*)(?=(</|<|\{))")
_LONGEST_JOINED = 10_000


def string(text: bytes, language: Language, is_docstring: bool) -> tuple[bytes, list[bytes]]:
    """A string's opening mark, and a token for each of its lines."""
    is_python = language is Language.PYTHON
    opening = _OPENING.match(text)
    if not opening or not (is_python or language in (Language.JAVASCRIPT, Language.CSS)):
        return text[:1], [QUOTE + line for line in text.split(b"\n")]
    prefix, mark = opening[1].lower(), opening[2]
    body = text[opening.end() :].removesuffix(mark)
    if b"r" not in prefix and b"\\" in body:
        body = _ESCAPE.sub(lambda escape: escape[1] or escape[2], body)
    if b"f" in prefix:
        body = _FIELD.sub(_field, body)
    elif is_python:
        body = body.replace(b"{", b"{{").replace(b"}", b"}}")
    first, *others = _cleaned(body) if is_docstring else body.split(b"\n")
    kind = bytes(sorted(prefix.translate(None, b"fu")))
    pieces = [QUOTE + kind + QUOTE + first, *(QUOTE + line for line in others)]
    if is_docstring and others and not others[-1]:
        pieces[-1] = b""  # the closing mark, on a line of its own
    return opening[0], pieces


def joined(first: bytes, second: bytes) -> bytes | None:
    """The token of two one-line strings that stand side by side, if they are of one kind."""
    head = first[: first.find(QUOTE, 1) + 1]
    fits = second.startswith(head) and len(first) < _LONGEST_JOINED
    return first + second[len(head) :] if fits else None


def number(text: bytes, language: Language) -> bytes:
    if text == b"." or language not in (Language.PYTHON, Language.JAVASCRIPT):
        return text
    text = text.lower().replace(b"e+", b"e")
    parts = _DECIMAL.fullmatch(text)
    if not parts:
        return text
    return (parts[1] or b"0") + b"." + parts[2].rstrip(b"0") + (parts[3] or b"")


def comment(text: bytes) -> list[bytes]:
    """A token for each line of a comment."""
    if text.startswith(b"#"):
        return [b"#" + text[1:].strip()]
    return [b"#" + line.strip() for line in text.split(b"\n")]


def jsx_text_differs(was: bytes, now: bytes) -> bool:
    """Whether text between tags reads otherwise in two pieces of code that have the same tokens."""
    if b"</" not in was and b"/>" not in was:
        return False
    for old, new in zip(_BETWEEN_TAGS.finditer(was), _BETWEEN_TAGS.finditer(now)):
        # Code can stand between two tags too, but hardly on one line, and never before a closing tag.
        is_text = old[2] == b"</" or (b"\n" not in old[1] + new[1] and old[0][:1] + old[2] != b"}{")
        if is_text and _as_shown(old[1]) != _as_shown(new[1]):
            return True
    return False


def _as_shown(jsx_text: bytes) -> bytes:
    return re.sub(rb"\s+", b" ", re.sub(rb"^\s*\n\s*|\s*\n\s*$", b"", jsx_text))


def _field(field: re.Match[bytes]) -> bytes:
    """What stands between the braces of an f-string, which is code."""
    text = field[0].replace(b"'", b'"')
    return text if re.search(rb'["=:]', text) else text.replace(b" ", b"")


def _cleaned(docstring: bytes) -> list[bytes]:
    first, *others = (line.rstrip() for line in docstring.expandtabs(4).split(b"\n"))
    rest = dedent(b"\n".join(others).decode("latin-1")).encode("latin-1")
    return [first.lstrip(), *(rest.split(b"\n") if others else [])]
