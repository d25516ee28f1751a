"""What a key acts on in the net view: the picked lines, or else the selected row."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.app.net_lines import NetLines, place_of
from agent_undo.app.references import Place
from agent_undo.ui.review.feed import Feed
from agent_undo.ui.review.outline import NetPart, Row
from agent_undo.ui.wording.phrases import some
from agent_undo.undo.strokes import StrokeId


@dataclass(frozen=True)
class Chosen:
    name: str
    strokes: dict[Place, frozenset[StrokeId]]
    refs: tuple[str, ...]  # of what has no lines to pick from
    pending: tuple[str, ...]  # the rows that are settled with it
    shown: frozenset[StrokeId]  # all that the view has
    unkept: frozenset[StrokeId]


def pick(feed: Feed, row: Row) -> None:
    """Pick a line, or let it go. On a hunk, open its lines."""
    cursor = feed.net
    if row.net and row.net.is_line:
        feed.picked ^= {row.key}
    else:
        cursor.unfold()
    below = cursor.outline.rows[cursor.outline.places[row.key] + 1 :][:1]
    if below and below[0].depth >= min(row.depth + 1, 2):
        cursor.select(below[0].key)


def chosen(feed: Feed, row: Row, everything: bool = False) -> Chosen | None:
    every = feed.net.outline.rows
    files = [each for each in every if not each.depth]
    rows = files if everything else [each for each in every if each.key in feed.picked] or [row]
    parts = [each.net for each in rows if each.net]
    if not parts:
        return None
    strokes: dict[Place, frozenset[StrokeId]] = {}
    for part in parts:
        for hunk in [part.lines] if part.is_line else _hunks_in(part):
            place = place_of(hunk)
            strokes[place] = strokes.get(place, frozenset()).union(*(lines.strokes for lines in hunk))
    shown = [lines for each in files if each.net for lines in each.net.lines]
    return Chosen(
        name="everything" if everything else some([part.name for part in parts]),
        strokes=strokes,
        refs=tuple(ref for each in rows for ref in each.refs),
        pending=tuple(key for each in rows for key in each.pending),
        shown=frozenset().union(*(lines.strokes for lines in shown)),
        unkept=frozenset().union(*(lines.strokes for lines in shown if not lines.kept)),
    )


def _hunks_in(part: NetPart) -> list[tuple[NetLines, ...]]:
    own = set(map(id, part.lines))
    return [hunk for hunk in part.file.hunks if id(hunk[0]) in own]
