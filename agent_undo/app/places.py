"""`PATH:LINE` and `PATH:FROM-TO`: from lines as they stand now to the pieces of changes that made them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent_undo.app.context import Context
from agent_undo.app.lines import AuthoredFile
from agent_undo.app.references import Place
from agent_undo.errors import Refused
from agent_undo.store.records import Piece
from agent_undo.system import quoting
from agent_undo.undo.pieces import edits_by_piece
from agent_undo.undo.plan import Caution, Concern
from agent_undo.undo.state import UndoState
from agent_undo.undo.strokes import Stroke
from agent_undo.undo.targets import Target, hunks_of, of_author


@dataclass
class Selection:
    targets: list[Target] = field(default_factory=list)
    typed: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the places, by their file's path
    cautions: list[Caution] = field(default_factory=list)


def select(context: Context, places: Sequence[Place]) -> Selection:
    selection = Selection()
    for path, own in by_path(context, places).items():
        state = context.look_and_judge([path])
        file = AuthoredFile(context, own[0].path, "undo")
        strokes = {stroke for place in own for stroke in _strokes_at(context, state, file, place)}
        selection.targets += targets_of(context, strokes)
        selection.typed[path] = tuple(typed(context, path, place.first, place.last) for place in own)
        if spans := _beyond(file, own, strokes):
            selection.cautions.append(Caution(path, Concern.WIDENED, spans=spans))
    return selection


def by_path(context: Context, places: Sequence[Place]) -> dict[str, list[Place]]:
    found: dict[str, list[Place]] = defaultdict(list)
    for place in dict.fromkeys(places):
        found[context.key(place.path)].append(place)
    return found


def typed(context: Context, path: str, first: int, last: int) -> str:
    """How the caller would type a place."""
    lines = f"{first}" if first == last else f"{first}-{last}"
    return quoting.quote(f"{context.relative(path)}:{lines}")


def _strokes_at(context: Context, state: UndoState, file: AuthoredFile, place: Place) -> list[Stroke]:
    """What the agent did to these lines, and between them. If nothing, what it deleted next to them."""
    file.check(place.first)
    lines = file.authors[place.first - 1 : min(place.last, len(file.lines))]

    def standing(strokes: Iterable[Stroke]) -> list[Stroke]:
        return [
            each for each in strokes if state.holds(each.author.part.change.id, Piece(each.hunk, each.edit))
        ]

    within = standing(
        stroke for n, line in enumerate(lines) for stroke in (*line.writers, *line.above * bool(n))
    )
    beside = standing((*lines[0].above, *file.authors[place.first - 1 + len(lines)].above))
    found = [stroke for stroke in within if not stroke.is_layout] or within or beside
    if found:
        return found
    where = f"line {place.first}" if len(lines) == 1 else f"lines {place.first} to {place.last}"
    if file.is_incomplete:
        raise Refused(f"Old versions of {file.key} were dropped, so it is not known who wrote {where}.")
    raise Refused(
        f"Nothing that the agent did stands at {where} of {file.key}.",
        f"To see its lines: /agent-undo blame {context.typed(file.key)}",
    )


def targets_of(context: Context, strokes: Iterable[Stroke]) -> Iterator[Target]:
    by_part: dict[int, list[Stroke]] = defaultdict(list)
    for stroke in strokes:
        by_part[stroke.author.part.change.id].append(stroke)
    for own in by_part.values():
        whole = of_author(own[0].author, context.home.journal.session)
        pieces = _pieces(context, whole, {Piece(stroke.hunk, stroke.edit) for stroke in own})
        yield replace(whole.only(pieces), by_place=True)


def _pieces(context: Context, target: Target, chosen: set[Piece]) -> frozenset[Piece]:
    """The chosen pieces as they are journaled: those that leave nothing of their hunk are its rest."""
    part, hunks = target.part, hunks_of(chosen)
    known = context.steps.pieces_of(part.change.id, hunks)
    unfinished = {piece.hunk for piece in edits_by_piece(part, known | chosen).values() if not piece.edit}
    return frozenset(
        piece if piece in known or piece.hunk in unfinished else Piece(piece.hunk) for piece in chosen
    )


def _beyond(
    file: AuthoredFile, places: Sequence[Place], strokes: Collection[Stroke]
) -> tuple[tuple[int, int], ...]:
    """The lines outside the places that go along, since one edit made them and lines within."""
    spans: list[tuple[int, int]] = []
    for number, line in enumerate(file.authors, 1):
        is_named = any(place.first <= number <= place.last for place in places)
        if not is_named and any(stroke in strokes for stroke in line.writers):
            first = spans.pop()[0] if spans and spans[-1][1] == number - 1 else number
            spans.append((first, number))
    return tuple(spans)
