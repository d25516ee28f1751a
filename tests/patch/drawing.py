"""Files drawn on one line: each word is a line, `_` is a blank one and a leading `>` indents."""

from __future__ import annotations

from agent_undo.patch.force import settle
from agent_undo.patch.reverse import Conflict, Reversed, reverse


def file(drawing: str) -> bytes:
    return b"".join(line(word) for word in drawing.split())


def line(word: str) -> bytes:
    if word == "_":
        return b"\n"
    name = word.lstrip(">")
    return f"{'    ' * (len(word) - len(name))}{name}\n".encode()


def numbered(start: int, stop: int) -> str:
    return " ".join(f"line{number}" for number in range(start, stop))


def attempt(before, *versions) -> Reversed | Conflict:
    """Undoes the change from `before` to the first version, in the last. Takes drawings or bytes."""
    before, *versions = (file(it) if isinstance(it, str) else it for it in (before, *versions))
    return reverse(versions, before)


def undone(before, *versions) -> Reversed:
    result = attempt(before, *versions)
    assert isinstance(result, Reversed), result
    return result


def refused(before, *versions) -> Conflict:
    result = attempt(before, *versions)
    assert isinstance(result, Conflict), result
    return result


def force(versions, wanted) -> bytes | None:
    """The forced result; None if only the whole file could go back."""
    sides = settle(versions, wanted)
    return None if sides.is_whole else sides.forced
