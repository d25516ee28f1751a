"""Within a conflict, the later lines that are in nobody's way, and so outlast a forced undo."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from agent_undo.patch.align import gaps
from agent_undo.patch.evidence import SIMILAR
from agent_undo.patch.indentation import indentation
from agent_undo.patch.pairing import alike

Lines = Sequence[bytes]
_WORDS = re.compile(rb"\w+")


def with_additions(base: Lines, wanted: Lines, now: Lines) -> list[bytes]:
    """`wanted`, with what `now` has added to `base`, if that stands by itself or the lines around it stay."""
    counterparts = dict(alike(base, wanted))
    retyped = {j for _, j in alike(wanted, now, SIMILAR)}
    result: list[bytes] = []
    done = 0
    for seam, span in _insertions(base, now):
        lines = now[span.start : span.stop]
        filled = [index for index in span if now[index].strip()]
        if (filled and retyped.issuperset(filled)) or _depth(lines) or _is_carried_on(base, now, seam, span):
            continue
        is_held = all(index in counterparts for index in (seam - 1, seam) if 0 <= index < len(base))
        if is_held or (filled and _stands_alone(base, seam, lines)):
            at = max(done, _seam_in(wanted, counterparts, base, seam, lines))
            result += (*wanted[done:at], *lines)
            done = at
    return [*result, *wanted[done:]]


def _insertions(base: Lines, now: Lines) -> Iterator[tuple[int, range]]:
    """The runs of `now` that stand for no line of `base`, each with the index there that it comes before."""
    for old, new in gaps([*alike(base, now, SIMILAR), (len(base), len(now))]):
        was = base[old.start : old.stop]
        if new and not any(map(bytes.strip, was)):
            yield old.start, new
        elif new and len(_paragraphs(base, old)) == 1:
            # One paragraph became several. The one that shares the most words with it is its rewrite.
            words = set(_WORDS.findall(b" ".join(was)))
            rewrite = max(
                _paragraphs(now, new),
                key=lambda span: len(words & set(_WORDS.findall(b" ".join(now[span.start : span.stop])))),
                default=new,
            )
            if any(map(bytes.strip, now[new.start : rewrite.start])):
                yield old.start, range(new.start, rewrite.start)
            if any(map(bytes.strip, now[rewrite.stop : new.stop])):
                yield old.stop, range(rewrite.stop, new.stop)


def _paragraphs(lines: Lines, span: range) -> list[range]:
    """The runs of lines that blank lines set apart, each with all that lies deeper than its start."""
    found: list[range] = []
    for index in span:
        if not lines[index].strip():
            continue
        if found and (found[-1].stop == index or _indent(lines[index:]) > _indent(lines[found[-1].start :])):
            found[-1] = range(found[-1].start, index + 1)
        else:
            found.append(range(index, index + 1))
    return found


def _is_carried_on(base: Lines, now: Lines, seam: int, span: range) -> bool:
    """Whether the lines lie within brackets that a rewritten line opened, as when it was wrapped."""
    return _depth(now[: span.start]) > _depth(base[:seam])


def _stands_alone(base: Lines, seam: int, lines: Lines) -> bool:
    """Whether the lines lie beside the blocks of `base`, and not within one."""
    margin = min((len(indentation(line)) for line in base if line.strip()), default=0)
    return max(_indent(lines), _indent(base[seam:])) <= margin and _depth(base[:seam]) <= 0


def _seam_in(wanted: Lines, counterparts: dict[int, int], base: Lines, seam: int, lines: Lines) -> int:
    if not base:
        return 0 if _indent(lines) > _indent(wanted) else len(wanted)
    if seam == len(base):
        return len(wanted)
    return max((j + 1 for i, j in counterparts.items() if i < seam), default=0)


def _indent(lines: Lines) -> int:
    return len(indentation(next(filter(bytes.strip, lines), b"")))


def _depth(lines: Lines) -> int:
    """How many more brackets they open than they close."""
    text = b"".join(lines)
    return sum(map(text.count, (b"(", b"[", b"{"))) - sum(map(text.count, (b")", b"]", b"}")))
