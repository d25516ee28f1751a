"""Picking some of what the net view shows, to keep or to undo."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from agent_undo.app import places
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.lines import AuthoredFile
from agent_undo.app.net_history import Histories
from agent_undo.app.net_scope import REVIEW, Scope, span_of
from agent_undo.app.references import Place
from agent_undo.errors import Refused
from agent_undo.store import format
from agent_undo.store.records import Kept
from agent_undo.undo.net import NetEdit, strokes_of
from agent_undo.undo.strokes import Stroke, StrokeId

_SEE_THE_DIFF = "See /agent-undo diff --agent-only"


@dataclass(frozen=True)
class Picked:
    file: AuthoredFile
    places: Sequence[Place]
    edits: Sequence[NetEdit]
    every: Sequence[NetEdit]  # that the file has

    @property
    def strokes(self) -> list[Stroke]:
        return strokes_of(self.edits)


def at_places(context: Context, at: Sequence[Place], since: str) -> list[Picked]:
    found = []
    for path, own in places.by_path(context, at).items():
        file, every = _edits_in(context, path, since)
        hit = [edit for place in own for edit in _edits_at(context, file, every, place)]
        found.append(_picked(file, own, hit, every))
    return found


def as_shown(
    context: Context, chosen: Mapping[Place, Set[StrokeId]], shown: Set[StrokeId], since: str
) -> list[Picked]:
    """The edits that a view showed with these strokes. Their lines may have moved since."""
    found = []
    for path in dict.fromkeys(place.path for place in chosen):
        file, every = _edits_in(context, path, since)
        own = {place: ids for place, ids in chosen.items() if place.path == path}
        ids = set().union(*own.values())
        hit = [edit for edit in every if any(stroke.id in ids for stroke in edit.strokes)]
        picked = _picked(file, list(own), hit, every)
        if not hit or any(stroke.id not in shown for stroke in picked.strokes):
            raise Refused(f"Those lines of {path} have changed since they were shown.", "Look at them again.")
        is_in_place = all(any(touches(edit, file, place) for edit in hit) for place in own)
        spans = [Place(path, *span_of(edit, file)) for edit in hit]
        found.append(picked if is_in_place else replace(picked, places=spans))
    return found


def keep(context: Context, chosen: Set[StrokeId], shown: Set[StrokeId]) -> int:
    """Keep some of the strokes that a view shows. A hunk of which it has no more is kept whole."""
    unfinished = {(part, piece.hunk) for part, piece in shown - chosen}
    touched = {(part, piece.hunk) for part, piece in chosen}
    pieces = tuple((part, piece) for part, piece in chosen if (part, piece.hunk) in unfinished)
    context.journal.append(format.encode(Kept(tuple(sorted(touched - unfinished)), pieces)), 0)
    return len(touched)


def keep_places(context: Context, at: Sequence[Place]) -> int:
    """Returns the number of hunks."""
    picks = at_places(context, at, REVIEW)
    shown = {stroke.id for each in picks for stroke in strokes_of(each.every)}
    return keep(context, {stroke.id for each in picks for stroke in each.strokes}, shown)


def keep_shown(caller: Caller, chosen: Set[StrokeId], shown: Set[StrokeId]) -> int:
    with writing(caller) as context:
        return keep(context, chosen, shown)


def _edits_in(context: Context, path: str, since: str) -> tuple[AuthoredFile, list[NetEdit]]:
    scope = Scope(context, context.look_and_judge([path]), since)
    links = Histories(context, scope, [path]).of(path).links
    file = AuthoredFile(context, context.project.locate(path), "review", links)
    if file.is_notebook:
        raise Refused(f"{path} is a notebook, which the net view names by references.", _SEE_THE_DIFF)
    return file, scope.edits_in(file)


def _edits_at(context: Context, file: AuthoredFile, every: Sequence[NetEdit], place: Place) -> list[NetEdit]:
    """The edits of these lines, and deletions between them. If there is none, deletions next to them."""
    file.check(place.first)
    touched = [edit for edit in every if touches(edit, file, place)]
    if not touched:
        where = places.typed(context, file.key, place.first, place.last)
        raise Refused(f"No new work of the agent's stands at {where}.", _SEE_THE_DIFF)
    spans = ((edit, *span_of(edit, file)) for edit in touched)
    return [
        edit for edit, first, last in spans if edit.count or place.first <= first <= last <= place.last
    ] or touched


def touches(edit: NetEdit, file: AuthoredFile, place: Place) -> bool:
    first, last = span_of(edit, file)
    return first <= place.last and place.first <= last


def _picked(
    file: AuthoredFile, at: Sequence[Place], hit: Iterable[NetEdit], every: Sequence[NetEdit]
) -> Picked:
    groups = {id(edit.strokes) for edit in hit}
    return Picked(file, at, [edit for edit in every if id(edit.strokes) in groups], every)
