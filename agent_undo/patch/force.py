"""Undoes a change even where its lines have changed since, and touches only those regions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from agent_undo.patch.budget import Budget, TooLargeError
from agent_undo.patch.document import Document
from agent_undo.patch.region import Region, Regions
from agent_undo.patch.text import is_text
from agent_undo.patch.trail import Hunk, Lost, TextChange, trace
from agent_undo.patch.write import Swap, in_file_order, undo_hunk, write


def force(versions: Sequence[bytes], wanted: bytes) -> bytes | None:
    """Like `reverse`, but a lost hunk overwrites what took its place. None if that cannot be found."""
    if versions[-1] == versions[0]:
        return wanted
    if not all(map(is_text, (wanted, versions[0], versions[-1]))):
        return None
    try:
        return _force(versions, wanted)
    except TooLargeError:
        return None


def _force(versions: Sequence[bytes], wanted: bytes) -> bytes | None:
    change, trail = trace(versions, wanted)
    now, budget = Document(versions[-1]), Budget()
    swaps = []
    lost: dict[int, list[tuple[Hunk, range]]] = defaultdict(list)
    for hunk, position in zip(change.hunks, trail[-1]):
        if isinstance(position, Lost):
            lost[position.version].append((hunk, hunk.at(position.found.start)))
        else:
            swaps.append(undo_hunk(change, hunk, now, hunk.at(position.start)))
    for version, hunks in lost.items():
        budget.spend(4 * len(now.keys))
        forced = _overwrite(change, hunks, Document(versions[version]), now)
        if forced is None:
            return None
        swaps += forced
    swaps.sort(key=in_file_order)
    if any(first.span.stop > second.span.start for first, second in zip(swaps, swaps[1:])):
        return None
    return write(change, now, swaps)


def _overwrite(
    change: TextChange, hunks: list[tuple[Hunk, range]], last: Document, now: Document
) -> list[Swap] | None:
    """Swaps for hunks that last stood in the same version, each given with its span there."""
    regions = Regions(last, now)
    shared: dict[Region, list[tuple[Hunk, range]]] = defaultdict(list)
    for hunk, span in sorted(hunks, key=lambda item: item[1].start):
        region = regions.find(span)
        if region is None:
            return None
        shared[region].append((hunk, span))
    swaps = []
    for region, members in shared.items():
        # Neighbours that were rewritten along with a hunk return with it, or they would be in neither form.
        lines, done = [], region.old.start
        for hunk, span in members:
            lines += last.lines[done : span.start] + undo_hunk(change, hunk, now, region.new).lines
            done = span.stop
        swaps.append(Swap(region.new, lines + last.lines[done : region.old.stop]))
    return swaps
