"""Replay of the journals: what a session recorded, and the steps that we took."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from agent_undo.store import format
from agent_undo.store.journal import Journal
from agent_undo.store.records import (
    Ended,
    Entry,
    Header,
    Kept,
    Mark,
    Mine,
    Move,
    Origin,
    Piece,
    Step,
    Stop,
    Turn,
    Verb,
)
from agent_undo.store.tail import Tail

HunkId = tuple[int, int]  # a part's change id, and the hunk's index
_LOOK_AHEAD = 32
_ENTRY_HEAD = re.compile(re.escape(format.opening(Entry)) + rb'"number":(\d+),"time":[^,]+,"turn":(\d{1,9}),')


@dataclass
class Session:
    """What one journal holds. A later line for the same number replaces the earlier one."""

    id: str
    opened: int = 0
    entries: dict[int, Entry] = field(default_factory=dict)
    turns: dict[int, Turn] = field(default_factory=dict)
    stops: dict[int, int] = field(default_factory=dict)
    marks: dict[str, int] = field(default_factory=dict)
    kept: set[HunkId] = field(default_factory=set)
    origins: list[Origin] = field(default_factory=list)
    lead: str = ""

    @classmethod
    def load(cls, journal: Journal) -> Session:
        session = cls(journal.session, lead=journal.lead)
        for record in journal.read():
            if isinstance(record, Entry):
                session.entries[record.number] = record
            elif isinstance(record, Turn):
                session.turns[record.number] = record
            elif isinstance(record, Stop):
                session.stops[record.turn] = record.id
            elif isinstance(record, Mark):
                session.marks[record.name] = record.turn
            elif isinstance(record, Kept):
                session.kept.update(record.hunks)
            elif isinstance(record, Origin):
                session.origins.append(record)
            elif isinstance(record, Header):
                session.opened = record.id
        return session

    @property
    def last_turn(self) -> int:
        return max(self.turns, default=0)

    def made(self, step: Step) -> bool:
        """Whether the step was taken in this session, or in one that it was forked from."""
        inherited = any(step.session == origin.session and step.id <= origin.id for origin in self.origins)
        return inherited or step.session == self.id


def newest_entries(journal: Journal) -> Iterator[Entry]:
    """The entries, highest number first. It decodes no more of the journal than is needed."""
    # An Edit that a hook rewrote is journaled again a little later, so the order is only nearly right.
    lines = journal.newest_first(Entry)
    waiting: dict[int, Entry] = {}
    below = float("inf")
    while True:
        batch = list(islice(lines, _LOOK_AHEAD - len(waiting)))
        for entry in batch:
            if entry.number < below:
                waiting.setdefault(entry.number, entry)
        if waiting:
            below = max(waiting)
            yield waiting.pop(below)
        elif not batch:
            return


def turns_with_entries(journal: Journal) -> Iterator[tuple[Turn, int]]:
    """The turns that have entries, newest first, each with their number. It decodes no entry."""
    numbers: dict[int, set[bytes]] = defaultdict(set)
    opening = format.opening(Turn)
    for line in reversed(journal.lines()):
        if match := _ENTRY_HEAD.match(line):
            numbers[int(match[2])].add(match[1])
        elif line.startswith(opening):
            for turn in journal.decode([line]):
                if isinstance(turn, Turn) and turn.number in numbers:
                    yield turn, len(numbers.pop(turn.number))


class Steps:
    """Our own writes in one project. What is undone is a fact about the files, so sessions share it."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._tail = Tail(journal.path)
        self._forget()
        self.catch_up()

    @property
    def stamp(self) -> tuple[int, int]:
        """A value that changes whenever `catch_up` finds something new."""
        return self._tail.stamp

    def catch_up(self) -> None:
        """Replay the lines that were added since the last time. Hold the project's lock."""
        self.journal.check_format()
        new = self._tail.read()
        if new.restarted:
            self._forget()
        for record in self.journal.decode([*new.lines, new.torn]):
            if isinstance(record, Step):
                self.unfinished[record.id] = record
            elif isinstance(record, Ended) and record.step in self.unfinished:
                self._finish(self.unfinished.pop(record.step), set(record.failed))
            elif isinstance(record, Mine):
                self._note_mine(record)

    def _forget(self) -> None:
        self.done: list[Step] = []
        self.unfinished: dict[int, Step] = {}
        self.moves_of: dict[HunkId, list[tuple[Move, Step]]] = defaultdict(list)
        self.moves_on: dict[str, list[tuple[Move, Step]]] = defaultdict(list)  # by path
        self.moved_parts: set[int] = set()
        self.mine: dict[int, frozenset[int]] = {}  # the hunks that the user calls their own, by part
        self._takers: dict[int, Move] = {}  # the moves with `takes` that have not been reversed, by id
        self._pieces: dict[HunkId, set[Piece]] = defaultdict(set)

    def _note_mine(self, record: Mine) -> None:
        for part, index in record.hunks:
            others = self.mine_in(part) - {index}
            self.mine[part] = others if record.cleared else others | {index}

    def mine_in(self, part: int) -> frozenset[int]:
        return self.mine.get(part, frozenset())

    def _finish(self, step: Step, failed: set[str]) -> None:
        if failed:
            moves = tuple(move for move in step.moves if failed.isdisjoint(move.change.paths))
            step = replace(step, moves=moves, redoes=0)
        if step.moves:
            self.done.append(step)
        for move in step.moves:
            self._takers.pop(move.reverses, None)
            if move.takes:
                self._takers[move.change.id] = move
            for path in move.change.paths:
                self.moves_on[path].append((move, step))
            for piece in move.pieces:
                self._pieces[move.part, piece.hunk].add(piece)
            for index in move.touched:
                self.moves_of[move.part, index].append((move, step))
                self.moved_parts.add(move.part)

    def pieces_of(self, part: int, hunks: Iterable[int]) -> frozenset[Piece]:
        """The pieces that these hunks have been split into. One that never was is one piece."""
        return frozenset(
            piece for index in hunks for piece in (Piece(index), *self._pieces.get((part, index), ()))
        )

    def written_away(self) -> set[tuple[int, Piece]]:
        """The pieces, each with its part, that an undo of net lines took out without moving the part."""
        return {piece for move in self._takers.values() for piece in move.takes}

    def moves_with(self, part: int, piece: Piece) -> list[tuple[Move, Step]]:
        return [
            (move, step) for move, step in self.moves_of.get((part, piece.hunk), ()) if move.covers(piece)
        ]

    def was_applied(self, part: int, piece: Piece, moment: int) -> bool:
        """Whether our steps up to this id had left the piece in."""
        earlier = (move for move, step in reversed(self.moves_with(part, piece)) if step.id <= moment)
        return next((move.applies for move in earlier), True)

    def is_rejected(self, part: int, piece: Piece) -> bool:
        """Whether the user undid the piece by name or place, so that no goto brings it back."""
        cancelled = False
        for move, step in reversed(self.moves_with(part, piece)):
            if cancelled:
                cancelled = False
            elif step.verb is Verb.REDO and not move.applies:
                cancelled = True  # it took back the goto before it
            else:
                return step.verb is Verb.UNDO
        return False

    def redo_stack(self, session: Session) -> list[Step]:
        """The session's steps that a plain redo would reverse, the latest first."""
        popped = {step.redoes for step in self.done}
        own = (step for step in reversed(self.done) if session.made(step))
        return [step for step in own if step.verb is not Verb.REDO and step.id not in popped]
