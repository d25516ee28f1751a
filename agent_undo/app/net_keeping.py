"""Keeping lines of the net view, which may be only some of a hunk."""

from __future__ import annotations

from collections.abc import Sequence, Set

from agent_undo.app import places
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.lines import AuthoredFile
from agent_undo.app.net_scope import REVIEW, Scope
from agent_undo.app.references import Place
from agent_undo.store import format
from agent_undo.store.records import Kept
from agent_undo.undo.authorship import StrokeId


def keep_places(context: Context, at: Sequence[Place]) -> int:
    """Keep what the net view shows at these places. Returns the number of hunks."""
    chosen: set[StrokeId] = set()
    shown: set[StrokeId] = set()
    for place in at:
        file = AuthoredFile(context, place.path, "keep")
        scope = Scope(context, context.look_and_judge([file.key]), REVIEW)
        chosen.update(stroke.id for stroke in places.net_strokes_at(context, scope, file, [place]))
        shown.update(stroke.id for edit in scope.edits_in(file) for stroke in edit.strokes)
    return _keep(context, chosen, shown)


def keep_shown(caller: Caller, chosen: Set[StrokeId], shown: Set[StrokeId]) -> int:
    """Keep some of the strokes that a net view shows."""
    with writing(caller) as context:
        return _keep(context, chosen, shown)


def _keep(context: Context, chosen: Set[StrokeId], shown: Set[StrokeId]) -> int:
    """A hunk of which the view has no more to show is kept whole."""
    unfinished = {(part, piece.hunk) for part, piece in shown - chosen}
    touched = {(part, piece.hunk) for part, piece in chosen}
    pieces = tuple((part, piece) for part, piece in chosen if (part, piece.hunk) in unfinished)
    context.journal.append(format.encode(Kept(tuple(sorted(touched - unfinished)), pieces)), 0)
    return len(touched)
