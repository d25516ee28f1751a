"""Undoes a change in a file that has moved on: by the line rules, with a second try where they refuse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_undo.patch.notebook import cells
from agent_undo.patch.outcome import Conflict, Place, Undone
from agent_undo.patch.reason import Reason
from agent_undo.patch.relay import Relay

__all__ = ["Conflict", "Place", "Reason", "Reversed", "reverse", "take_back"]


class Reversed(NamedTuple):
    """`Undone`, without the notes."""

    data: bytes
    places: tuple[Place, ...]
    rebased: Callable[[], list[bytes | None]]


def reverse(versions: Sequence[bytes], wanted: bytes, path: str = "") -> Reversed | Conflict:
    """Does to the last version what would turn the first into `wanted`: all of it, or nothing."""
    outcome = take_back(versions, wanted, path)
    return Reversed(outcome.data, outcome.places, outcome.rebased) if isinstance(outcome, Undone) else outcome


def take_back(versions: Sequence[bytes], wanted: bytes, path: str = "") -> Undone | Conflict:
    """Like `reverse`, with notes on how it was done. The file's path tells its language."""
    merge = cells.merge_of(path, versions[0], wanted, versions[-1])
    return merge.undo() if merge else Relay(versions, wanted, path).run()
