"""A plan is data: what would be written, what would be left, and why."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from agent_undo.model import Change, RenameGraph, State
from agent_undo.patch.outcome import Conflict
from agent_undo.patch.reason import Reason
from agent_undo.store.records import Entry, Motion, Move, Part, Piece


@dataclass(frozen=True)
class Options:
    cascade: bool = False
    force: bool = False
    uncertain: bool = False
    delete_created: bool = False
    exact: bool = False  # where the lines cannot be followed, take the recorded file whole
    markers: bool = False
    git: bool = False  # a goto moves git's own state too


@dataclass(frozen=True)
class Revert:
    """Take back `origin`: an entry's change, or the move that last took these hunks out or put them in."""

    origin: Change
    ref: str = ""
    part: Part | None = None
    pieces: frozenset[Piece] = frozenset()
    applies: bool = False
    whole: bool = True  # these are all of the origin's pieces
    applied: frozenset[Piece] = frozenset()  # the part's pieces that are in the file now
    every: frozenset[Piece] = frozenset()  # and all that it has
    latest: Change | None = None  # our last move in the part, if that has split a hunk
    by_place: bool = False
    marks: bool = False  # its origin wrote or removed conflict markers
    literal: bool = False  # the files are just as the origin left them, so it is run backwards

    @property
    def removes_new_file(self) -> bool:
        is_new = bool(self.part and self.part.change.before.absent)
        return is_new and not self.applies and self.applied <= self.pieces


class Cause(Enum):
    CREATED = "created"
    CREATED_AND_CHANGED = "created-and-changed"
    ALREADY = "already"
    REVERTED = "reverted"
    UNCERTAIN = "uncertain"
    UNRECORDED = "unrecorded"
    CONFLICT = "conflict"
    IN_THE_WAY = "in-the-way"
    HARD_LINK = "hard-link"
    SAME_FILE = "same-file"
    CANNOT = "cannot"
    LAST_COPY = "last-copy"
    CANCELS_OUT = "cancels-out"
    CHECKPOINTED = "checkpointed"
    COMMITTED = "committed"  # a ref only gained commits
    SAME_CALL = "same-call"  # it goes with git's state, which was refused
    NOT_ASKED = "not-asked"  # a goto leaves it
    MINE = "mine"  # the user has called it their own

    @property
    def is_refusal(self) -> bool:
        keeps_a_new_file = self in (Cause.CREATED, Cause.CREATED_AND_CHANGED, Cause.LAST_COPY)
        is_as_meant = self in (Cause.COMMITTED, Cause.NOT_ASKED, Cause.MINE)
        return not (
            keeps_a_new_file or is_as_meant or self in (Cause.ALREADY, Cause.REVERTED, Cause.CANCELS_OUT)
        )

    @property
    def is_conflict(self) -> bool:
        """Whether it holds up the rest of its file. What went unrecorded does not: no try would do better."""
        return self.is_refusal and self not in (Cause.UNRECORDED, Cause.CHECKPOINTED)


@dataclass(frozen=True)
class Blocker:
    """A later change that lies on the lines. With no reference, it was made outside Claude."""

    ref: str = ""
    turn: int = 0
    session: str = ""  # only if it is another's
    is_undo: bool = False
    part: int = 0
    hunks: frozenset[int] = frozenset()
    uncertain: bool = False
    are_markers: bool = False


class FileConflict(Enum):
    """Why a change with no lines to follow cannot be undone."""

    CHANGED = "the file has changed since"
    GONE = "the file is gone"
    LAST_COPY = "it holds the last copy of something"
    DATABASE = "a database would not match its side files"
    MOVED_ON = "it has moved on since"
    REPOSITORY = "a repository stands there now"


@dataclass(frozen=True)
class Skipped:
    """Something that the plan leaves as it is."""

    ref: str
    path: str
    cause: Cause
    detail: str = ""
    blockers: tuple[Blocker, ...] = ()  # newest first
    reason: Reason | FileConflict | None = None  # of a conflict
    conflict: Conflict | None = None  # its lines
    ignored: bool = False
    needs_consent: bool = False
    can_mark: bool = False  # it is a conflict between two texts
    motion: Motion = Motion.OTHER  # of a ref that a goto leaves


class CannotRevert(Exception):
    """One revert cannot be done. The planner fills in the reference and the path."""

    def __init__(self, cause: Cause, detail: str = "", blockers: Iterable[Blocker] = ()) -> None:
        super().__init__(detail)
        self.skipped = Skipped("", "", cause, detail, tuple(blockers))


class InConflict(CannotRevert):
    def __init__(
        self,
        reason: Reason | FileConflict,
        blockers: Iterable[Blocker],
        lines: Conflict | None = None,
        can_mark: bool = False,
    ) -> None:
        super().__init__(Cause.CONFLICT, reason.value, blockers)
        self.skipped = replace(self.skipped, reason=reason, conflict=lines, can_mark=can_mark)


class SetAside(CannotRevert):
    def __init__(self, skipped: Skipped) -> None:
        super().__init__(skipped.cause, skipped.detail)
        self.skipped = skipped


class Concern(Enum):
    ADJACENT = "adjacent"
    MOVED = "moved"
    SYNTAX = "syntax"
    FORCED = "forced"
    FORCED_WHOLE = "forced-whole"
    RESPELLED = "respelled"
    MARKERS = "markers"
    WIDENED = "widened"
    COMMITTED = "committed"
    STILL_OPEN = "still-open"
    ABORTED = "aborted"
    NO_BRANCH = "no-branch"
    # As in `Remark`:
    BLOCK = "block"
    LAYOUT = "layout"
    RENAMED = "renamed"
    STALE_NAME = "stale-name"
    STALE_OUTPUT = "stale-output"


@dataclass(frozen=True)
class Caution:
    """Something that was done, and is worth a look."""

    path: str
    concern: Concern
    detail: str = ""
    line: int = 0  # where `lines` start, from 0
    lines: tuple[bytes, ...] = ()
    taken: int | None = None  # how many of the user's lines force took
    spans: tuple[tuple[int, int], ...] = ()  # the lines meant: each first and last, from 1
    cells: tuple[int, ...] = ()  # or a notebook's cells, from 1


@dataclass(frozen=True)
class Reverted:
    change: Change
    rebased: Sequence[State] = ()
    cautions: Sequence[Caution] = ()
    forced: bool = False


@dataclass
class Plan:
    moves: list[Move] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    options: Options = Options()

    @property
    def refused(self) -> bool:
        return any(item.cause.is_refusal for item in self.skipped)

    def give_up(self, paths: Collection[str]) -> None:
        """Drop all moves on these files: one is done whole or not at all, under both names of a rename."""
        lost = linked(self.moves, paths)
        told = {(item.ref, item.path) for item in self.skipped}
        for move in self.moves:
            if move.change.path in lost and (move.ref, move.change.path) not in told:
                self.skipped.append(
                    Skipped(move.ref, move.change.path, Cause.SAME_FILE, ignored=move.change.ignored)
                )
        self.moves = [move for move in self.moves if move.change.path not in lost]
        self.cautions = [caution for caution in self.cautions if caution.path not in lost]

    def refuse(self, reasons: dict[str, Skipped]) -> None:
        """Give up these paths, each for its reason."""
        by_path = {path: move for move in reversed(self.moves) for path in move.change.paths}
        for path, item in reasons.items():
            self.skipped.append(replace(item, ref=by_path[path].ref, ignored=by_path[path].change.ignored))
        self.give_up(reasons)


def gaps_in(entries: Iterable[Entry]) -> list[Skipped]:
    """What these calls may have changed beside their parts. An Edit with its part has no other."""
    open_ended = (entry for entry in entries if entry.gap and not (entry.is_edit and entry.parts))
    return [Skipped(entry.name, "", Cause.UNRECORDED, entry.gap) for entry in open_ended]


def writes_of(moves: Iterable[Move]) -> dict[str, Change]:
    """What the moves come to for each path."""
    writes: dict[str, Change] = {}
    for move in moves:
        for side in move.change.by_path():
            first = writes.get(side.path, side)
            writes[side.path] = replace(
                side,
                before=first.before,
                ignored=first.ignored or side.ignored,
                folders=tuple(dict((*first.folders, *side.folders)).items()),
            )
    return {
        path: write for path, write in writes.items() if write.before != write.after or is_unstored(write)
    }


def is_unstored(write: Change) -> bool:
    """Whether it is one end of a move without the bytes."""
    stamps = [side.stamp for side in (write.before, write.after) if not side.known]
    return any(stamps) and stamps[1:] != stamps[:1]


def linked(moves: Iterable[Move], paths: Collection[str]) -> set[str]:
    """These paths, and all that renames tie to them."""
    return RenameGraph(move.change for move in moves).around(paths)
