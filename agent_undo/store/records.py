"""What the journals hold."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Union

from agent_undo.model import EDIT_TOOLS, Change
from agent_undo.patch.hunks import Edit, group

_ONE_HUNK = frozenset({0})


class Piece(NamedTuple):
    """Some of a hunk, which an undo by place has split: one edit within it, or all that no other piece is."""

    hunk: int
    edit: Edit | None = None


class Motion(Enum):
    """What moved a branch or HEAD."""

    OTHER = ""
    COMMIT = "commit"  # it only gained commits that were made on the spot
    PULL = "pull"
    SWITCH = "switch"  # to another commit
    ABORT = "abort"  # a merge or the like was given up


@dataclass(frozen=True)
class Part:
    """One file of an entry, or one piece of git's own state."""

    change: Change
    edits: tuple[Edit, ...] = ()  # none for a binary, a link, a rename or a mode
    doubt: str = ""  # why the change may be someone else's
    carried_in: bool = False  # its bytes are older than the call, and came from beyond the snapshot
    copy_of: str = ""  # from this file, if the command copied one
    by_git: bool = False  # a switch, a pull or the removal of a work tree did it, and not the agent's writing
    checked_out: bool = False  # the file followed HEAD to another commit, however that moved
    motion: Motion = Motion.OTHER
    lost: int = 0  # the commits that a ref dropped, or the files whose staging went
    gained: int = 0

    @property
    def hunks(self) -> list[tuple[Edit, ...]]:
        """What can be undone by itself. A change with no lines is one hunk."""
        return self._groups if len(self.edits) > 1 else [self.edits]

    @property
    def all_hunks(self) -> frozenset[int]:
        return frozenset(range(len(self._groups))) if len(self.edits) > 1 else _ONE_HUNK

    @cached_property
    def _groups(self) -> list[tuple[Edit, ...]]:
        return group(self.edits)


@dataclass(frozen=True)
class Entry:
    """One tool call that changed files, or that went unrecorded."""

    number: int
    time: float
    turn: int
    tool: str
    call: str
    parts: tuple[Part, ...]
    label: str = ""
    agent: str = ""
    background: bool = False
    gap: str = ""  # why the call, or some of it, was not recorded
    description: str = ""  # what Claude said that the command is for
    task: str = ""  # what its subagent was sent to do
    lead: str = ""  # what its references start with, if it is read from another session. It is not stored

    @property
    def name(self) -> str:
        return f"{self.lead}{self.number}"

    @property
    def is_edit(self) -> bool:
        return self.tool in EDIT_TOOLS

    def written(self) -> list[Change]:
        """The changes that put contents in a file: all but removals and renames."""
        changes = (part.change for part in self.parts)
        return [each for each in changes if not (each.after.absent or each.source or each.git_item)]

    def ref(self, index: int, hunk: int | None = None) -> str:
        """The shortest way to name a part, or a hunk of it."""
        part = self.name if self.is_edit else f"{self.name}.{index + 1}"
        return part if hunk is None else f"{part}.{hunk + 1}"


def lead_of(session: str) -> str:
    """What a session's references start with in any other session."""
    return f"{session[:8]}:"


@dataclass(frozen=True)
class Header:
    """Opens a journal."""

    session: str
    id: int


@dataclass(frozen=True)
class Origin:
    """The session was forked from another, whose undos up to `id` it can redo."""

    session: str
    id: int


@dataclass(frozen=True)
class Turn:
    number: int
    id: int
    time: float
    prompt: str
    prompt_id: str
    transcript: str


@dataclass(frozen=True)
class Stop:
    turn: int
    id: int


@dataclass(frozen=True)
class Outside:
    """Changes that no call made."""

    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Mark:
    name: str
    turn: int


@dataclass(frozen=True)
class Kept:
    """Hunks that the user reviewed and kept: a part's change id and the hunk's index."""

    hunks: tuple[tuple[int, int], ...]
    pieces: tuple[tuple[int, Piece], ...] = ()  # of hunks that were kept only in part


@dataclass(frozen=True)
class Mine:
    """Hunks that the user says are their own work, and not the agent's."""

    hunks: tuple[tuple[int, int], ...]
    cleared: bool = False  # they take that back


class Verb(Enum):
    UNDO = "undo"
    REDO = "redo"
    GOTO = "goto"
    REWIND = "rewind"
    RECOVER = "recover"

    @property
    def travels(self) -> bool:
        """Whether it moves the code to a turn."""
        return self in (Verb.GOTO, Verb.REWIND)


@dataclass(frozen=True)
class Move:
    """One change of our own. It takes back `reverses`, an earlier change or move."""

    change: Change
    reverses: int = 0
    part: int = 0  # the change id of the entry's part whose hunks this moves, if any
    hunks: tuple[int, ...] = ()
    applies: bool = False  # it puts those hunks back in
    ref: str = ""
    forced: bool = False  # it overwrote later changes, which return only if it is reversed whole
    pieces: tuple[Piece, ...] = ()  # it moves these too, and not the rest of their hunks
    spared: tuple[Piece, ...] = ()  # of `hunks`, it does not move these
    marks: bool = False  # it moves the conflict markers around what other moves forced
    takes: tuple[tuple[int, Piece], ...] = ()  # with no `part`: pieces of any parts that it writes away

    @property
    def touched(self) -> set[int]:
        """The hunks of which it moves anything."""
        return {*self.hunks, *(piece.hunk for piece in self.pieces)}

    def covers(self, piece: Piece) -> bool:
        return piece in self.pieces or (piece.hunk in self.hunks and piece not in self.spared)


@dataclass(frozen=True)
class Step:
    """What one command set out to write."""

    id: int
    verb: Verb
    session: str
    turn: int
    moves: tuple[Move, ...]
    target: str = ""  # the turn of a goto
    why: str = ""
    by_claude: bool = False
    redoes: int = 0  # the step that this one takes off the redo stack


@dataclass(frozen=True)
class Ended:
    """Closes a step. Its moves on the failed paths did not happen."""

    step: int
    failed: tuple[str, ...] = ()


Record = Union[Header, Origin, Turn, Stop, Entry, Outside, Mark, Kept, Step, Ended, Mine]
