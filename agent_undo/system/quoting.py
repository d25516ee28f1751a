"""Words for commands that we print. bash, zsh and the slash command all read them back as they were."""

from __future__ import annotations

import os
import re
import shlex

ESCAPED = r"\$'(?:[^'\\]|\\x[0-9a-f]{2})*'"  # the form for what cannot be printed or put in plain quotes


def quote(word: str) -> str:
    if word.isprintable() and "'" not in word:
        return shlex.quote(word)
    if word.isprintable() and not re.search(r'["$`\\!]', word):
        return f'"{word}"'
    return f"$'{''.join(map(_escape, word))}'"


def unescape(word: str) -> str:
    """The text of a word that matches ESCAPED."""
    escaped = word[2:-1].encode(errors="replace")
    return os.fsdecode(re.sub(rb"\\x(..)", lambda match: bytes([int(match[1], 16)]), escaped))


def _escape(character: str) -> str:
    if character.isprintable() and character not in "'\\":
        return character
    is_a_byte = "\udc80" <= character <= "\udcff"  # of a name that is not UTF-8
    data = character.encode(errors="surrogateescape" if is_a_byte else "replace")
    return "".join(f"\\x{byte:02x}" for byte in data)
