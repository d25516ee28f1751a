"""Syntax colours and changed words. Only the terminal's own colours are used, so any background suits."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from rich.text import Text

# Red and green are the diff's, and yellow is hard to read on white.
_COLOURS = {
    "Token.Comment": "italic",
    "Token.Literal.String.Doc": "italic",
    "Token.Keyword": "magenta",
    "Token.Operator.Word": "magenta",
    "Token.Literal": "cyan",
    "Token.Name.Function": "bold",
    "Token.Name.Class": "bold",
    "Token.Name.Builtin": "blue",
    "Token.Name.Decorator": "blue",
    "Token.Name.Tag": "blue",
    "Token.Generic.Heading": "bold",
    "Token.Generic.Subheading": "bold",
}
_WORD = re.compile(r"\w+|\s+|.")
_LONGEST_LEXED = 300
_MOST_WORDS = 200
_ALIKE = 0.5
_lexers: dict[str, Any] = {}


def load_lexers(paths: Iterable[str]) -> bool:
    """Load these files' lexers, and say whether any was new.

    It is slow, so keep it off the screen's thread.
    """
    from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]

    names = {os.path.basename(path) for path in paths} - _lexers.keys()
    for name in names:
        try:
            kind = find_lexer_class_for_filename(name)
            _lexers[name] = kind and kind()
        except Exception:  # Pygments loads other packages' plugins, and colours are not worth a crash
            _lexers[name] = None
    return bool(names)


def has_lexer(path: str) -> bool:
    return bool(_lexers.get(os.path.basename(path)))


def coloured(path: str, lines: Sequence[str]) -> list[Text]:
    """Colour consecutive lines of a file that has a lexer."""
    heads = [line if len(line) <= _LONGEST_LEXED else "" for line in lines]
    whole = Text("\n".join(heads) + "\n")
    at = 0
    for _, token, value in _lexers[os.path.basename(path)].get_tokens_unprocessed(whole.plain):
        kind = str(token)
        if colour := next((each for name, each in _COLOURS.items() if kind.startswith(name)), ""):
            whole.stylize(colour, at, at + len(value))
        at += len(value)
    parts = whole.split("\n", allow_blank=True)
    return [Text(line, spans=part.spans) for line, part in zip(lines, parts)]


def changed_words(line: str, others: Iterable[str]) -> Iterator[tuple[int, int]]:
    """Where a line differs from the most alike of the others; nowhere, if none is much like it."""
    words = _WORD.findall(line)
    candidates = [each for each in map(_WORD.findall, others) if len(each) <= _MOST_WORDS]
    if not candidates or len(words) > _MOST_WORDS:
        return
    closest = max(candidates, key=lambda other: _likeness(words, other))
    if _likeness(words, closest) < _ALIKE:
        return
    offsets = [0, *accumulate(map(len, words))]
    spans: list[tuple[int, int]] = []
    for tag, first, last, _, _ in SequenceMatcher(None, words, closest, autojunk=False).get_opcodes():
        if tag != "equal" and first < last:
            joins = spans and not line[spans[-1][1] : offsets[first]].strip()
            spans.append((spans.pop()[0] if joins else offsets[first], offsets[last]))
    yield from spans


def _likeness(words: Sequence[str], other: Sequence[str]) -> float:
    """The share of the shorter line's words that the other has too."""
    ours, theirs = ({word for word in each if word.strip()} for each in (words, other))
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))
