"""Is it undone? The journals say what was done, and the files say which of it someone has erased since."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from agent_undo.model import Change, State
from agent_undo.store.coverage import Coverage
from agent_undo.store.growing_journal import GrowingJournal
from agent_undo.store.history import HunkId, Steps
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Move, Outside, Part, Piece, Step, Verb
from agent_undo.system.sqlite_files import database_beside
from agent_undo.undo.current import CurrentFiles
from agent_undo.undo.databases import checkpointed
from agent_undo.undo.erasure import erased
from agent_undo.undo.outside_reverts import outside_reverts
from agent_undo.undo.plan import Revert
from agent_undo.undo.refills import refills
from agent_undo.undo.settled_markers import turned_down
from agent_undo.undo.targets import Target, hunks_of


class UndoState:
    """Which hunks are in the files now, and the reverts that would change that. Get one from `undo_state`."""

    def __init__(self, steps: Steps, erased: set[int], moves: Iterable[Move]) -> None:
        self.steps = steps
        self._erased = erased
        self._last_moves: dict[tuple[int, Piece, int], Move | None] = {}
        # The parts that were put back outside agent-undo.
        self.reverted_outside = {change for change in erased if change not in steps.moved_parts}
        moved = {(move.part, piece) for move in moves for piece in steps.pieces_of(move.part, move.touched)}
        self.reverted_outside.update(part for part, piece in moved if self._was_erased(part, piece))

    def holds(self, part: int, piece: Piece) -> bool:
        """Whether the piece is in the file."""
        move = self._last_move(part, piece)
        return move.applies if move else part not in self._erased

    def is_applied(self, hunk: HunkId) -> bool:
        """Whether any of the hunk is in the file."""
        return any(self.holds(hunk[0], piece) for piece in self.steps.pieces_of(hunk[0], [hunk[1]]))

    def is_partly_undone(self, hunk: HunkId) -> bool:
        pieces = self.steps.pieces_of(hunk[0], [hunk[1]]) if hunk in self.steps.moves_of else ()
        return len({self.holds(hunk[0], piece) for piece in pieces}) > 1

    def is_untouched(self, part: Part) -> bool:
        return part.change.id not in self.steps.moved_parts and part.change.id not in self._erased

    def undone(self, part: Part) -> frozenset[int]:
        """The indexes of the part's hunks of which nothing is in the file."""
        own = part.change.id
        if own not in self.steps.moved_parts:
            return part.all_hunks if own in self._erased else frozenset()
        return frozenset(index for index in part.all_hunks if not self.is_applied((own, index)))

    def agents_own(self, targets: Iterable[Target]) -> Iterator[Target]:
        """The targets, less what the user calls their own."""
        for target in targets:
            mine = self.steps.mine_in(target.part.change.id)
            if not mine:
                yield target
            elif target.hunks - mine:
                yield target.without(mine)

    def pieces(self, target: Target) -> frozenset[Piece]:
        return target.pieces or self.steps.pieces_of(target.part.change.id, target.hunks)

    def reverts_for(self, target: Target, applies: bool) -> list[Revert]:
        """The reverts that take the target's pieces out, or put them in, where they are not so already."""
        part = target.part
        own, chosen = part.change.id, self.pieces(target)
        every = self.steps.pieces_of(own, part.all_hunks) | chosen
        last = {piece: self._last_move(own, piece) for piece in every}
        applied = frozenset(piece for piece in every if self.holds(own, piece))
        due = chosen - applied if applies else chosen & applied
        moves = [move.change for move in last.values() if move and move.change.rewrites_file]
        latest = max(moves, key=lambda change: change.id, default=None)
        if part.change.before.absent and due == applied:
            last = dict.fromkeys(every, last[Piece(0)])  # a new file goes at once, however it was split
        by_origin: dict[int, tuple[Move | None, set[Piece]]] = {}
        for piece in due:
            move = last[piece]
            by_origin.setdefault(move.change.id if move else 0, (move, set()))[1].add(piece)
        for move, pieces in by_origin.values():
            if move and (move.forced or move.change.after.absent):
                pieces.update(piece for piece in every if last[piece] is move and move.covers(piece))
        reverts: list[Revert] = []
        for _, (move, pieces) in sorted(by_origin.items(), reverse=True):
            revert = Revert(
                origin=_origin(part, move, applies),
                ref=target.ref(hunks_of(pieces)),
                part=part,
                pieces=frozenset(pieces),
                applies=applies,
                whole=pieces == (set(filter(move.covers, every)) if move else every),
                applied=applied,
                every=every,
                latest=latest if len(every) > len(part.hunks) and not reverts else None,
                by_place=target.by_place,
            )
            reverts.append(revert)
            applied ^= pieces
        return reverts

    def _was_erased(self, part: int, piece: Piece) -> bool:
        """Whether our last move put the piece in, and it is out all the same."""
        moves = self.steps.moves_with(part, piece)
        return bool(moves) and moves[-1][0].applies and not self.holds(part, piece)

    def _last_move(self, part: int, piece: Piece) -> Move | None:
        """The newest of our moves on the piece that still holds."""
        made = self.steps.moves_with(part, piece)
        key = (part, piece, len(made))  # a step may be added after this state was worked out
        if key not in self._last_moves:
            self._last_moves[key] = self._last_of(made)
        return self._last_moves[key]

    def _last_of(self, made: Iterable[tuple[Move, Step]]) -> Move | None:
        moves: list[tuple[Move, Step]] = []
        for move, step in made:
            if move.change.id in self._erased:
                continue
            if moves and _cancel(*moves[-1], move, step):
                moves.pop()
            else:
                moves.append((move, step))
        return moves[-1][0] if moves else None


@dataclass
class Memo:
    """The last answer and what it rested on, for a reader that asks again and again."""

    files: CurrentFiles = field(default_factory=CurrentFiles)
    question: object = None
    now: dict[str, State] = field(default_factory=dict)
    answer: UndoState | None = None


class Sources(Protocol):
    """What `undo_state` reads. A command's context is one."""

    project: Project
    coverage: Coverage
    journal: GrowingJournal
    steps: Steps
    memo: Memo


def undo_state(context: Sources, paths: Iterable[str]) -> UndoState:
    """What is undone in these files, judged by all of the session's changes to them, under any name."""
    memo = context.memo
    asked = frozenset(paths)
    question = (asked, context.journal.stamp(), context.steps.stamp)
    if memo.answer and question == memo.question and _now(context, memo.now) == memo.now:
        return memo.answer
    evidence = _gather(context, asked)
    now = _now(context, evidence.paths)
    changes = {**evidence.recorded, **{key: move.change for key, move in evidence.moves.items()}}
    reverts = [
        *outside_reverts(context.project, evidence.recorded.values(), evidence.outside, now),
        *refills(context.project, changes.values(), evidence.outside, evidence.recoveries, now),
    ]
    gone = erased(changes, reverts, now)
    gone -= checkpointed((changes[each] for each in gone), evidence.outside, now)
    gone.update(
        turned_down(context.project.objects, context.steps, [*changes.values(), *evidence.outside], now)
    )
    memo.question = question
    memo.now = now
    memo.answer = UndoState(context.steps, gone, evidence.moves.values())
    return memo.answer


def _now(context: Sources, paths: Iterable[str]) -> dict[str, State]:
    return context.memo.files.states(context.project, context.coverage, paths)


@dataclass
class _Evidence:
    paths: set[str] = field(default_factory=set)
    recorded: dict[int, Change] = field(default_factory=dict)  # by id, like the moves
    moves: dict[int, Move] = field(default_factory=dict)
    outside: list[Change] = field(default_factory=list)
    recoveries: list[Change] = field(default_factory=list)


def _gather(context: Sources, paths: Iterable[str]) -> _Evidence:
    """Every change to these paths, and to those that renames and our own moves lead to from them."""
    steps = context.steps
    # A recovered file is a jump to an old state, like one made outside.
    recoveries = {step.id for step in steps.done if step.verb is Verb.RECOVER}
    evidence = _Evidence()
    fresh = set(paths)
    while fresh:
        evidence.paths |= fresh
        reached: set[str] = set()
        for record in context.journal.mentioning(fresh):
            if isinstance(record, Outside):
                evidence.outside += (change for change in record.changes if change.path in fresh)
            elif isinstance(record, Entry):
                for part in record.parts:
                    if not fresh.isdisjoint(part.change.paths):
                        evidence.recorded[part.change.id] = part.change
                        reached.update(_paths_of_part(steps, part))
        for path in fresh:
            for move, step in steps.moves_on.get(path, ()):
                if step.id not in recoveries and step.redoes not in recoveries:
                    evidence.moves[move.change.id] = move
                    reached.update(move.change.paths)
                else:
                    evidence.recoveries.append(move.change)
        reached.update(filter(None, map(database_beside, fresh)))
        fresh = reached - evidence.paths
    evidence.recorded = dict(sorted(evidence.recorded.items()))
    return evidence


def _paths_of_part(steps: Steps, part: Part) -> list[str]:
    """The part's paths, and those at which our moves found its file after another session renamed it."""
    paths = list(part.change.paths)
    if part.change.id in steps.moved_parts:
        for index in part.all_hunks:
            paths += (move.change.path for move, _ in steps.moves_of.get((part.change.id, index), ()))
    return paths


def _origin(part: Part, move: Move | None, applies: bool) -> Change:
    """The change to take back: our last move, else the agent's change, or whatever erased that."""
    if move:
        return move.change
    change = part.change
    if not applies:
        return change
    # A negative id sorts these last, and the oldest change first.
    return replace(change.inverse(), id=-change.id)


def _cancel(first: Move, first_step: Step, second: Move, second_step: Step) -> bool:
    """Whether two moves come to nothing, as when a plain redo finds the file as its step left it.

    A forced move and its reversal always do: the lines that the reversal returned are not the agent's.
    """
    if second.reverses != first.change.id or second.forced:
        return False
    is_exact = replace(first.change.inverse(), id=second.change.id) == second.change
    return first.forced or (is_exact and second_step.redoes == first_step.id)
