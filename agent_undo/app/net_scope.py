"""Which of the agent's work a net view is about: all that is not yet reviewed, or all since a turn."""

from __future__ import annotations

from agent_undo.app import references
from agent_undo.app.context import Context
from agent_undo.app.lines import AuthoredFile
from agent_undo.store.lineage import Author
from agent_undo.store.records import Kept, Piece
from agent_undo.undo.authorship import Stroke, StrokeId
from agent_undo.undo.net import Net, NetEdit
from agent_undo.undo.state import UndoState

REVIEW = "review"


class Scope:
    def __init__(self, context: Context, state: UndoState, since: str) -> None:
        """`since` is a turn, or REVIEW."""
        self.state = state
        self.turn = None if since == REVIEW else references.turn_number(context.session, since)
        self._session = context.journal.session
        records = list(context.journal.read_only(Kept))
        self._kept_hunks = {hunk for record in records for hunk in record.hunks}
        self._kept_pieces = {piece for record in records for piece in record.pieces}
        self._counted: dict[Stroke, bool] = {}

    def is_kept(self, stroke: StrokeId) -> bool:
        part, piece = stroke
        return (part, piece.hunk) in self._kept_hunks or stroke in self._kept_pieces

    def holds(self, author: Author, piece: Piece) -> bool:
        """Whether the piece is the agent's own writing, within the scope, and in the file."""
        part = author.part
        if author.session != self._session or piece.hunk in author.mine or part.by_git:
            return False
        if self.turn is None and self.is_kept((part.change.id, piece)):
            return False
        return author.entry.turn > (self.turn or 0) and self.state.holds(part.change.id, piece)

    def counts(self, stroke: Stroke) -> bool:
        if stroke not in self._counted:
            self._counted[stroke] = self.holds(stroke.author, Piece(stroke.hunk, stroke.edit))
        return self._counted[stroke]

    def edits_in(self, file: AuthoredFile) -> list[NetEdit]:
        return Net(self.counts, file.replay.text_of).edits(file.authors, file.lines)


def span_of(edit: NetEdit, file: AuthoredFile) -> tuple[int, int]:
    """The edit's first and last line, from 1. For a deletion they are the lines around it."""
    if edit.count:
        return edit.start + 1, edit.end
    return max(edit.start, 1), max(min(edit.start + 1, len(file.lines)), 1)
