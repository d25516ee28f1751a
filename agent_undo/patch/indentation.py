"""Gives restored lines the indentation that their file has now."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

_SAMPLE = 2000


def indentation(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def unit_of(lines: list[bytes]) -> bytes:
    """The usual step from a line's indentation to that of a deeper line below it; empty if there is none."""
    # The stars of a block comment stand one column in.
    indents = [indentation(line) for line in lines[:_SAMPLE] if line.strip()[:1] not in (b"", b"*")]
    pairs = zip(indents, indents[1:])
    steps = Counter(
        below[len(above) :] for above, below in pairs if below != above and below.startswith(above)
    )
    return max(steps, key=steps.__getitem__, default=b"")


class Shift(NamedTuple):
    """How one line was indented and is now, and the file's unit then and now."""

    was: bytes
    now: bytes
    old_unit: bytes
    new_unit: bytes

    def applied_to(self, line: bytes, inset: int = 0) -> bytes:
        """The line at its new depth. The last `inset` characters of its indentation stay as they are."""
        if not line.strip():
            return line
        own = indentation(line)
        own = own[: max(len(own) - inset, 0)]
        old_unit, new_unit = self.old_unit or self.new_unit, self.new_unit or self.old_unit
        if not old_unit or not self.moves:
            return self.now + line[len(self.was) :] if own.startswith(self.was) else line
        if own == self.was:
            return self.now + line[len(own) :]
        deeper = (_width(own) - _width(self.was)) * _width(new_unit) // _width(old_unit)
        steps, spaces = divmod(max(_width(self.now) + deeper, 0), _width(new_unit))
        return new_unit * steps + b" " * spaces + line[len(own) :]

    @property
    def moves(self) -> bool:
        return self.was != self.now or self.old_unit != self.new_unit


def _width(indent: bytes) -> int:
    return len(indent.expandtabs(8))
