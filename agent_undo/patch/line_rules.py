"""The line rules: follow each hunk through every version, then swap it."""

from __future__ import annotations

from collections.abc import Sequence

from agent_undo.patch.budget import TooLargeError
from agent_undo.patch.document import Document
from agent_undo.patch.follow import Found
from agent_undo.patch.guard import neighbours_changed, obstacles, reindented
from agent_undo.patch.hunks import compare
from agent_undo.patch.outcome import Conflict, Place, Undone
from agent_undo.patch.reason import Reason
from agent_undo.patch.region import Regions
from agent_undo.patch.subsequence import equal_ends
from agent_undo.patch.text import is_text
from agent_undo.patch.trail import Hunk, Lost, Position, TextChange, trace
from agent_undo.patch.write import in_file_order, undo_hunk, write


def by_lines(versions: Sequence[bytes], wanted: bytes) -> Undone | Conflict:
    """Does to the last version what would turn the first into `wanted`: all of it, or nothing."""
    versions = list(versions)
    if versions[-1] == versions[0]:
        return Undone(wanted, places_in(wanted, versions[0]), lambda: _rebase(versions, wanted))
    if wanted == versions[0]:
        return Undone(versions[-1], (), lambda: list(versions))
    if not all(map(is_text, (wanted, versions[0], versions[-1]))):
        return _whole_file_conflict(Reason.BINARY, versions)
    try:
        change, trail = trace(versions, wanted)
    except TooLargeError:
        return _whole_file_conflict(Reason.TOO_LARGE, versions)
    now = Document(versions[-1])
    if reasons := obstacles(change, trail[-1], now):
        return _conflict(change, trail, versions, min(reasons), reasons[min(reasons)])
    data, places = _undo(change, trail[-1], now)
    return Undone(data, places, lambda: _rebase_along(change, trail, versions, wanted))


def _undo(change: TextChange, positions: list[Position], now: Document) -> tuple[bytes, tuple[Place, ...]]:
    found = [(hunk, at) for hunk, at in zip(change.hunks, positions) if isinstance(at, Found)]
    swaps = [(undo_hunk(change, hunk, now, hunk.at(at.start)), hunk, at) for hunk, at in found]
    places, shift = [], -1
    for swap, hunk, at in sorted(swaps, key=lambda item: in_file_order(item[0])):
        head, tail = equal_ends(_keys(change.after, hunk.after), _keys(change.wanted, hunk.wanted))
        adjacent = neighbours_changed(change, hunk, now, at.start)
        places.append(Place(at.start + shift + head, len(swap.lines) - head - tail, at.moved, adjacent))
        shift += len(swap.lines) - len(swap.span)
    return write(change, now, (swap for swap, _, _ in swaps)), tuple(places)


def places_in(wanted: bytes, after: bytes) -> tuple[Place, ...]:
    """The lines of `wanted` that stand in place of others in `after`."""
    edits = compare(wanted, after) if is_text(wanted) and is_text(after) else []
    return tuple(Place(edit.old_start, edit.old_count, moved=False, adjacent=False) for edit in edits)


def _rebase(versions: list[bytes], wanted: bytes) -> list[bytes | None]:
    if len(set(versions)) > 1 and is_text(wanted) and is_text(versions[0]):
        try:
            return _rebase_along(*trace(versions, wanted), versions, wanted)
        except TooLargeError:
            pass
    return [wanted if data == versions[0] else None for data in versions]


def _rebase_along(
    change: TextChange, trail: list[list[Position]], versions: list[bytes], wanted: bytes
) -> list[bytes | None]:
    results: dict[bytes, bytes | None] = {versions[0]: wanted}
    for data, positions in zip(versions, trail):
        if data not in results:
            now = Document(data)
            possible = is_text(data) and not obstacles(change, positions, now)
            results[data] = _undo(change, positions, now)[0] if possible else None
    return [results[data] for data in versions]


def _whole_file_conflict(reason: Reason, versions: list[bytes]) -> Conflict:
    step = len(versions) - versions[::-1].index(versions[0])
    return Conflict(reason, step, (0, len(Document(versions[0]).keys) - 2))


def _conflict(
    change: TextChange, trail: list[list[Position]], versions: list[bytes], number: int, reason: Reason
) -> Conflict:
    hunk, position, now = change.hunks[number], trail[-1][number], Document(versions[-1])
    stood, start = _last_stood(change, trail, versions, number, reason)
    span = hunk.at(start)
    if reason is Reason.TOO_LARGE:
        place = None
    elif isinstance(position, Lost):
        region = Regions(Document(versions[stood]), now).find(span)
        place = region.new if region else None
        if place and _only_depth_differs(_keys(change.after, hunk.after), _keys(now, place)):
            reason = Reason.REINDENTED
    else:
        place = hunk.at(position.start)
    return Conflict(
        reason,
        stood + 1,
        (span.start - 1, span.stop - 1),
        before=_lines(change.wanted, hunk.wanted),
        after=_lines(change.after, hunk.after),
        now=_lines(now, place or range(0)),
        line=None if place is None else place.start - 1,
    )


def _last_stood(
    change: TextChange, trail: list[list[Position]], versions: list[bytes], number: int, reason: Reason
) -> tuple[int, int]:
    """The last version in which the hunk was free of this obstacle, and its start there."""
    hunk: Hunk = change.hunks[number]
    for index in range(len(versions) - 2, 0, -1):
        position = trail[index][number]
        if isinstance(position, Lost):
            continue
        if reason is Reason.REINDENTED:
            blocked = reindented(change, hunk, Document(versions[index]), position.start)
        else:
            blocked = reason is Reason.OVERLAP and number in obstacles(
                change, trail[index], Document(versions[index])
            )
        if not blocked:
            return index, position.start
    return 0, hunk.after.start


def _only_depth_differs(a: list[bytes], b: list[bytes]) -> bool:
    return a != b and [key.lstrip() for key in a] == [key.lstrip() for key in b]


def _keys(document: Document, span: range) -> list[bytes]:
    return document.keys[span.start : span.stop]


def _lines(document: Document, span: range) -> tuple[bytes, ...]:
    return tuple(document.lines[span.start : span.stop])
