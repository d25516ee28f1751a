"""Which of the agent's work a net view is about: all that is not yet reviewed, or all since a turn."""

from __future__ import annotations

from agent_undo.app import references
from agent_undo.app.context import Context
from agent_undo.app.lines import AuthoredFile
from agent_undo.store.lineage import Author, Link
from agent_undo.store.records import Kept, Motion, Piece
from agent_undo.undo.net import Net, NetEdit
from agent_undo.undo.state import UndoState
from agent_undo.undo.strokes import Stroke, StrokeId
from agent_undo.undo.targets import Target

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
        self._written_away = state.steps.written_away()
        self._counted: dict[Stroke, bool] = {}

    def is_kept(self, stroke: StrokeId) -> bool:
        part, piece = stroke
        return (part, piece.hunk) in self._kept_hunks or stroke in self._kept_pieces

    def holds(self, author: Author, piece: Piece) -> bool:
        """Whether the piece is the agent's own writing, within the scope, and in the file."""
        part = author.part
        if not self.reaches(author) or piece.hunk in author.mine:
            return False
        if self.turn is None and self.is_kept((part.change.id, piece)):
            return False
        return self.state.holds(part.change.id, piece) and (part.change.id, piece) not in self._written_away

    def counts(self, stroke: Stroke) -> bool:
        if stroke not in self._counted:
            self._counted[stroke] = self.holds(stroke.author, Piece(stroke.hunk, stroke.edit))
        return self._counted[stroke]

    def reaches(self, author: Author) -> bool:
        """Whether the part is the agent's own writing since the start, be it kept or undone."""
        is_own = author.session == self._session and not author.part.by_git
        return is_own and author.entry.turn > (self.turn or 0)

    def target_of(self, link: Link) -> Target | None:
        """What stands of the link's part, if any of it is within the scope."""
        author = link.author
        if author is None or author.part.motion is Motion.COMMIT:
            return None
        pieces = self.state.steps.pieces_of(link.whole.id, author.part.all_hunks)
        hunks = frozenset(piece.hunk for piece in pieces if self.holds(author, piece))
        return Target(author.entry, author.index, hunks) if hunks else None

    def edits_in(self, file: AuthoredFile) -> list[NetEdit]:
        return Net(self.counts, file.replay.text_of).edits(file.authors, file.lines)


def span_of(edit: NetEdit, file: AuthoredFile) -> tuple[int, int]:
    """The edit's first and last line, from 1. For a deletion they are the lines around it."""
    if edit.count:
        return edit.start + 1, edit.end
    return max(edit.start, 1), max(min(edit.start + 1, len(file.lines)), 1)
