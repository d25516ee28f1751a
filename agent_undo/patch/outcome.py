"""What an attempt to undo a change in a file comes to."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from agent_undo.patch.reason import Reason


class Place(NamedTuple):
    """Restored lines in the result, counted from 0. If moved or adjacent, their meaning may have changed."""

    start: int
    count: int  # type: ignore[assignment]  # hides tuple.count
    moved: bool
    adjacent: bool


class Remark(Enum):
    """What a second try did, or could not do."""

    BLOCK = "block"
    LAYOUT = "layout"
    RENAMED = "renamed"
    STALE_NAME = "stale-name"
    STALE_OUTPUT = "stale-output"


class Note(NamedTuple):
    remark: Remark
    detail: str = ""


class Undone(NamedTuple):
    data: bytes
    places: tuple[Place, ...]
    # Each version with the same hunks undone; None where one of them cannot be.
    rebased: Callable[[], list[bytes | None]]
    notes: tuple[Note, ...] = ()


class Conflict(NamedTuple):
    """The first hunk that cannot be undone. Lines keep their endings and are counted from 0."""

    reason: Reason
    step: int  # the version in which the hunk was finally lost
    span: tuple[int, int]  # its lines in the version before that one, the end excluded
    before: tuple[bytes, ...] = ()
    after: tuple[bytes, ...] = ()
    now: tuple[bytes, ...] = ()
    line: int | None = None  # where `now` starts in the current version
    cell: int | None = None  # in a notebook, the cell that holds `now`


class Sides(NamedTuple):
    """The last version less all that can safely be undone, with its conflicts settled in two ways."""

    kept: bytes  # the later lines win
    forced: bytes  # the wanted lines win
    is_whole: bool = False  # no place could be found, so these are the two files as they were given
