"""What a word that means nothing may have been meant for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches

from agent_undo.app.walking_back import LAST
from agent_undo.store.history import Session

_OTHER_WORDS = {"latest": LAST, "newest": LAST, "previous": LAST, "prev": LAST}
_SPELLINGS = (
    (r"(?:turn|t)[-_:.#]?(\d+)", r"t\1"),
    (r"(t?\d+)(?:\.\.+|--|\N{EN DASH}|\N{EM DASH}|to)(t?\d+)", r"\1-\2"),
    (r"(\d+)-t(\d+)", r"t\1-t\2"),
    (r"#?(\d+)[:/_](\d+)", r"\1.\2"),
    (r"[(\[]?#?(t?\d+(?:\.\d+){0,2})[.:;)\]]?", r"\1"),
    (r"([0-9a-f]{8})[/#](\S+)", r"\1:\2"),
)
_LONGEST_WORD = 200


def suggestion(words: Iterable[str]) -> str:
    said = " or ".join(dict.fromkeys(words))
    return f"Did you mean {said}?" if said else ""


def references(session: Session, word: str) -> list[str]:
    return [session.lead + each for each in _within(session, word)]


def turns(session: Session, word: str) -> list[str]:
    near = _within(session, f"t{word}" if word.isdecimal() else word)
    return [session.lead + each for each in near if each in session.marks or re.fullmatch(r"t\d+", each)]


def _within(session: Session, word: str) -> list[str]:
    word = word.lower()[:_LONGEST_WORD]
    for pattern, spelling in _SPELLINGS:
        if match := re.fullmatch(pattern, word):
            return [match.expand(spelling)]
    if word in _OTHER_WORDS:
        return [_OTHER_WORDS[word]]
    return get_close_matches(word, [LAST, *session.marks], 1, 0.7)
