"""Git's conflict markers, around what differs between two ways of settling a file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from agent_undo.patch.align import gaps, likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.text import LF, flatten, prevailing_ending, unflatten

_OPENING = b"<<<<<<< now"
_MIDDLE = b"======="
_CLOSING = b">>>>>>> agent-undo: "
_WORD = re.compile(rb"[\w\x80-\xff]")


def weave(kept: bytes, forced: bytes, label: str) -> bytes:
    """Both in one file. The upper sides make up `kept`, and the lower ones `forced`."""
    ours, theirs = Document(kept), Document(forced)
    ending = prevailing_ending(ours.body or theirs.body)
    lines: list[bytes] = []
    done = 1
    for upper, lower in _conflicts(ours, theirs):
        lines += ours.lines[done : upper.start]
        lines += (_OPENING, *ours.lines[upper.start : upper.stop])
        lines += (_MIDDLE, *theirs.lines[lower.start : lower.stop], _CLOSING + label.encode(errors="replace"))
        done = upper.stop
    if not lines:
        return forced
    head = b"".join(line if line.endswith(LF) else line + ending for line in lines)
    return unflatten(ours.bom + head + b"".join(ours.lines[done:]), ours.codec)


def holds_markers(data: bytes) -> bool:
    return _OPENING in flatten(data)


def blocks(lines: Sequence[bytes]) -> list[range]:
    """Where our markers stand among these lines, each from its opening to its closing."""
    found, start = [], None
    for index, line in enumerate(lines):
        if line.rstrip().endswith(_OPENING):
            start = index
        elif line.startswith(_CLOSING) and start is not None:
            found.append(range(start, index + 1))
            start = None
    return found


def _conflicts(ours: Document, theirs: Document) -> list[tuple[range, range]]:
    """The differences. Those that only blank lines or brackets part are one, as in git."""
    found: list[tuple[range, range]] = []
    for upper, lower in gaps(likely_pairs(ours, theirs)):
        if found and not any(map(_WORD.search, ours.keys[found[-1][0].stop : upper.start])):
            above, below = found.pop()
            upper, lower = range(above.start, upper.stop), range(below.start, lower.stop)
        found.append((upper, lower))
    return found
