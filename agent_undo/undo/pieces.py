"""A part's lines with only some of its pieces in them."""

from __future__ import annotations

from collections.abc import Collection

from agent_undo.patch.hunks import Edit, cut, revert
from agent_undo.store.records import Part, Piece


def edits_by_piece(part: Part, pieces: Collection[Piece]) -> dict[Edit, Piece]:
    """The part's edits in order, cut where these pieces lie, each with the piece that it belongs to."""
    named = {piece.edit: piece for piece in pieces if piece.edit}
    return {
        each: named.get(each, Piece(index))
        for index, hunk in enumerate(part.hunks)
        for edit in hunk
        for each in cut(edit, named)
    }


def with_only(
    part: Part, sides: tuple[bytes, bytes], kept: Collection[Piece], every: Collection[Piece]
) -> bytes:
    """The file as it would be had the change made only these pieces. Raises ValueError if they do not fit."""
    edits = edits_by_piece(part, every)
    return revert(*sides, list(edits), {edit for edit, piece in edits.items() if piece not in kept})
