"""Undoes a change even where its lines have changed since, and touches only what is in conflict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from agent_undo.patch.additions import with_additions
from agent_undo.patch.align import gaps, likely_pairs
from agent_undo.patch.budget import Budget, TooLargeError
from agent_undo.patch.document import Document
from agent_undo.patch.guard import obstacles
from agent_undo.patch.notebook import cells
from agent_undo.patch.outcome import Sides, Undone
from agent_undo.patch.region import Region, Regions
from agent_undo.patch.relay import Relay
from agent_undo.patch.text import is_text
from agent_undo.patch.trail import Hunk, Lost, Position, TextChange, trace
from agent_undo.patch.write import Swap, overlap, undo_hunk, write

_RESCUE_WORK = 8_000_000  # bytes: the sizes of all versions, for each hunk that is tried by itself
_MOST_WEIGHED = 400  # lines of a conflict, beyond which all of it is overwritten


def settle(versions: Sequence[bytes], wanted: bytes, path: str = "") -> Sides:
    """Like `take_back`, but it gets past a conflict: a lost hunk either stays, or overwrites its place."""
    if merge := cells.merge_of(path, versions[0], wanted, versions[-1]):
        return Sides(
            kept=merge.settled(lambda *sources: _settle_lines(*sources).kept, overwrite=False),
            forced=merge.settled(lambda *sources: _settle_lines(*sources).forced, overwrite=True),
        )
    return _settle_lines(versions, wanted, path)


def _settle_lines(versions: Sequence[bytes], wanted: bytes, path: str) -> Sides:
    relay = Relay(versions, wanted, path)
    outcome = relay.run()
    if isinstance(outcome, Undone):
        return Sides(outcome.data, outcome.data)
    whole = Sides(versions[-1], wanted, is_whole=True)
    if not all(map(is_text, (wanted, versions[0], versions[-1]))):
        return whole
    try:
        attempt = _Attempt(versions[relay.first :], relay.wanted, path)
        return attempt.sides(rescue=True) or attempt.sides(rescue=False) or whole
    except TooLargeError:
        return whole


class _Attempt:
    def __init__(self, versions: Sequence[bytes], wanted: bytes, path: str) -> None:
        self._versions, self._path, self._now = versions, path, Document(versions[-1])
        self._change, trail = trace(versions, wanted)
        self._positions: list[Position] = trail[-1]

    def sides(self, rescue: bool) -> Sides | None:
        """With `rescue`, a hunk that the line rules refuse first gets a second try by itself."""
        change, now, budget = self._change, self._now, Budget()
        refused = obstacles(change, self._positions, now)
        tries = _RESCUE_WORK // (sum(map(len, self._versions)) + 1) if rescue and len(change.hunks) > 1 else 0
        safe: list[Swap] = []
        forced: list[Swap] = []
        lost: dict[int, list[tuple[Hunk, range]]] = defaultdict(list)
        for number, (hunk, position) in enumerate(zip(change.hunks, self._positions)):
            tries -= number in refused
            if number in refused and tries >= 0 and (swaps := self._rescued(hunk)):
                safe += swaps
            elif isinstance(position, Lost):
                lost[position.version].append((hunk, hunk.at(position.found.start)))
            else:
                side = forced if number in refused else safe
                side.append(undo_hunk(change, hunk, now, hunk.at(position.start)))
        for version, hunks in lost.items():
            budget.spend(4 * len(now.keys))
            overwritten = _overwrite(change, hunks, Document(self._versions[version]), now)
            if overwritten is None:
                return None
            forced += overwritten
        if overlap(safe + forced):
            return None
        return Sides(write(change, now, safe), write(change, now, safe + forced))

    def _rescued(self, hunk: Hunk) -> list[Swap]:
        after = self._change.after
        alone = TextChange(after, self._change.wanted, [hunk])
        wanted = write(alone._replace(wanted=after), after, [undo_hunk(alone, hunk, after, hunk.after)])
        outcome = Relay(self._versions, wanted, self._path).run()
        if not isinstance(outcome, Undone):
            return []
        result = Document(outcome.data)
        return [
            Swap(old, result.lines[new.start : new.stop])
            for old, new in gaps(likely_pairs(self._now, result))
        ]


def _overwrite(
    change: TextChange, hunks: list[tuple[Hunk, range]], last: Document, now: Document
) -> list[Swap] | None:
    """Swaps for hunks that last stood in the same version, each given with its span there."""
    regions = Regions(last, now)
    shared: dict[Region, list[tuple[Hunk, range]]] = defaultdict(list)
    for hunk, span in sorted(hunks, key=lambda item: item[1].start):
        region = regions.find(span, reach=len(last.keys))
        if region is None:
            return None
        shared[region].append((hunk, span))
    swaps = []
    for (old, new), members in shared.items():
        # Neighbours that were rewritten along with a hunk return with it, or they would be in neither form.
        lines, done = [], old.start
        for hunk, span in members:
            lines += last.lines[done : span.start] + undo_hunk(change, hunk, now, new).lines
            done = span.stop
        lines += last.lines[done : old.stop]
        if max(len(old), len(new), len(lines)) <= _MOST_WEIGHED:
            lines = with_additions(last.lines[old.start : old.stop], lines, now.lines[new.start : new.stop])
        swaps.append(Swap(new, lines))
    return swaps
