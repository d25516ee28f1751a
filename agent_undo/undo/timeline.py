"""Turns as places: which hunks each left applied, and what the files then held."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from agent_undo.model import Change, git_item, is_within
from agent_undo.store.coverage import AGENT_WORK_TREES
from agent_undo.store.history import Session
from agent_undo.store.lineage import Link, was_ignored
from agent_undo.store.records import Piece
from agent_undo.undo.cancelling import cancelling
from agent_undo.undo.folders import FINDERS_FILE
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target, by_change

NOW = 2**62


class Journey(NamedTuple):
    undo: list[Target]
    redo: list[Target]
    spared: list[Target]  # the turn had them, but the user put them back by hand


class Timeline:
    def __init__(
        self, session: Session, state: UndoState, left_alone: Callable[[Change], bool] = lambda change: False
    ) -> None:
        """Changes that are `left_alone` belong to no turn."""
        self._session = session
        self._state = state
        parts = (
            each for each in by_change(session.entries.values()).values() if not left_alone(each.part.change)
        )
        parts = (each for each in parts if os.path.basename(each.part.change.path) != FINDERS_FILE)
        self._parts = list(state.agents_own(parts))
        # Whole turns that were put back at the end, as by Claude Code's /rewind, lie ahead of the code.
        # Anything else that was put back outside is an edit of the user's.
        of_git = (t for t in by_change(session.entries.values()).values() if t.part.by_git)
        lasting = (
            t.entry.turn for t in (*self._parts, *of_git) if t.part.change.id not in state.reverted_outside
        )
        self._rewound_to = max(lasting, default=0)
        # A turn's own work ends with its last call or step. What the user does after it is no part of it.
        self._ends = {number: turn.id for number, turn in session.turns.items()}
        for target in self._parts:
            if not (target.entry.agent or target.entry.background):
                self._extend(target.entry.turn, target.part.change.id)
        for step in state.steps.done:
            if step.by_claude and session.made(step):
                self._extend(step.turn, step.moves[-1].change.id)

    def _extend(self, turn: int, moment: int) -> None:
        self._ends[turn] = max(self._ends.get(turn, 0), moment)

    def way_to(self, turn: int, exact: bool = False) -> Journey:
        """What to undo and redo to reach a turn. Only an exact way brings back what the user rejected."""
        steps = self._state.steps
        end = self.moment(turn) if exact else self._ends.get(turn, 0)
        way = Journey([], [], [])
        for target in self._parts:
            part = target.part
            if target.entry.turn <= turn and self._state.is_untouched(part):
                continue
            own, pieces = part.change.id, self._state.pieces(target)
            then = (
                each for each in pieces if target.entry.turn <= turn and steps.was_applied(own, each, end)
            )
            wanted = {piece for piece in then if exact or not steps.is_rejected(own, piece)}
            applied = {piece for piece in pieces if self._state.holds(own, piece)}
            if applied - wanted:
                way.undo.append(self._only(target, applied - wanted))
            if wanted - applied:
                by_user = (
                    part.change.id in self._state.reverted_outside and target.entry.turn <= self._rewound_to
                )
                side = way.spared if by_user and not exact else way.redo
                side.append(self._only(target, wanted - applied))
        return way

    def _only(self, target: Target, pieces: set[Piece]) -> Target:
        return target if pieces == self._state.pieces(target) else target.only(pieces)

    def position(self) -> int | None:
        """The turn that the code stands at, if there is one; of several, the latest."""
        steps = [step for step in self._state.steps.done if step.target and self._session.made(step)]
        gone_to = {step.target: step.id for step in steps[-2:]}
        live = (t.entry.turn for t in self._parts if not t.hunks <= self._state.undone(t.part))
        visited = (int(target[1:]) for target in reversed(gone_to) if target[1:].isdecimal())
        for turn in dict.fromkeys((self._session.last_turn, *visited, max(live, default=0))):
            way = self.way_to(turn)
            arrival = gone_to.get(f"t{turn}", 0)
            if not _net(way.redo) and all(_stays(target, arrival) for target in _net(way.undo)):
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


def _net(targets: list[Target]) -> list[Target]:
    """The targets, less those that cancel out."""
    whole = (target.part.change for target in targets if target.pieces is None)
    ids = cancelling(whole)
    return [target for target in targets if target.part.change.id not in ids]


def _stays(target: Target, arrival: int) -> bool:
    """Whether no goto takes this back, as with a new file that outlasted the goto made at `arrival`."""
    change = target.part.change
    spared = change.before.absent and change.id < arrival
    return (
        spared
        or (change.ignored and change.id < arrival)
        or bool(change.unrecorded)
        or in_agent_work_tree(change.path)
    )


def in_agent_work_tree(path: str) -> bool:
    """Whether it lies in an agent's work tree. Claude Code makes and removes those, so no turn holds them."""
    return is_within(path, AGENT_WORK_TREES)


def between(lineages: Mapping[str, Sequence[Link]], start: int, end: int) -> list[Change]:
    """Each file that changed between two moments, by anyone, as it was at both. The two may be equal."""
    changes = []
    for path, links in sorted(lineages.items()):
        span = [link.change for link in links if min(start, end) < link.change.id <= max(start, end)]
        if span and not (in_agent_work_tree(path) or git_item(path)):
            first, last = span[0].before, span[-1].after
            change = Change(
                id=0,
                path=path,
                before=first if start < end else last,
                after=last if start < end else first,
                ignored=was_ignored(links),
                beyond=all(each.beyond for each in span),
                folders=tuple({folder for each in span for folder in each.folders}),
            )
            changes.append(change)
    return changes
