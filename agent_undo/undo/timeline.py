"""Turns as places: which hunks each left applied, and what the files then held."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent_undo.model import Change, is_within
from agent_undo.store.coverage import AGENT_WORK_TREES
from agent_undo.store.history import Session
from agent_undo.store.lineage import Link
from agent_undo.undo.standing import Standing, Target, whole_parts

NOW = 2**62


class Timeline:
    def __init__(self, session: Session, standing: Standing) -> None:
        self._session, self._standing = session, standing
        self._parts = whole_parts(session.entries.values())
        # A turn's own work ends with its last call or step. What the user does after it is no part of it.
        self._ends = {number: turn.id for number, turn in session.turns.items()}
        for target in self._parts:
            if not (target.entry.agent or target.entry.background):
                self._extend(target.entry.turn, target.part.change.id)
        for step in standing.steps.done:
            if step.by_claude and session.made(step):
                self._extend(step.turn, step.moves[-1].change.id)

    def _extend(self, turn: int, moment: int) -> None:
        self._ends[turn] = max(self._ends.get(turn, 0), moment)

    def way_to(self, turn: int, exact: bool = False) -> tuple[list[Target], list[Target]]:
        """What to undo, and what to put back. Only an exact way brings back what the user rejected."""
        steps, end = self._standing.steps, self._ends.get(turn, 0)
        undo, redo = [], []
        for target in self._parts:
            part = target.part
            hunks = [(part.change.id, index) for index in target.hunks] if target.entry.turn <= turn else []
            then = (hunk for hunk in hunks if steps.was_applied(hunk, end))
            wanted = {hunk[1] for hunk in then if exact or not steps.is_rejected(hunk)}
            applied = part.all_hunks - self._standing.undone(part)
            if applied - wanted:
                undo.append(replace(target, hunks=applied - wanted))
            if wanted - applied:
                redo.append(replace(target, hunks=frozenset(wanted - applied)))
        return undo, redo

    def position(self) -> int | None:
        """The turn that the code stands at, if there is one; of several, the latest."""
        steps = [step for step in self._standing.steps.done if step.target and self._session.made(step)]
        gone_to = [int(step.target[1:]) for step in steps[:-3:-1]]
        live = (t.entry.turn for t in self._parts if self._standing.undone(t.part) != t.part.all_hunks)
        for turn in dict.fromkeys((self._session.last_turn, *gone_to, max(live, default=0))):
            undo, redo = self.way_to(turn)
            if not redo and all(_stays(target) for target in undo):
                return turn
        return None

    def moment(self, turn: int) -> int:
        """When the files were as this turn left them."""
        if not turn:
            return min((each.id for each in self._session.turns.values()), default=self._session.opened)
        following = min((each.id for each in self._session.turns.values() if each.number > turn), default=NOW)
        late = (
            t.part.change.id for t in self._parts if t.entry.turn == turn and t.part.change.id < following
        )
        return max(self._ends.get(turn, 0), self._session.stops.get(turn, 0), *late, 0)


def _stays(target: Target) -> bool:
    change = target.part.change
    return bool(change.unrecorded) or in_agent_work_tree(change.path)


def in_agent_work_tree(path: str) -> bool:
    """Claude Code makes and removes these itself, so they are no part of the timeline."""
    return is_within(path, AGENT_WORK_TREES)


def between(lineages: Mapping[str, Sequence[Link]], start: int, end: int) -> list[Change]:
    """How the files differed at two moments, whoever changed them."""
    changes = []
    for path, links in sorted(lineages.items()):
        span = [link.change for link in links if min(start, end) < link.change.id <= max(start, end)]
        if span and not in_agent_work_tree(path):
            before, after = (
                (span[0].before, span[-1].after) if start < end else (span[-1].after, span[0].before)
            )
            folders = tuple({folder for change in span for folder in change.folders})
            if before != after:
                changes.append(Change(0, path, before, after, "", any(c.ignored for c in span), folders))
    return changes
