"""The net view's rows: files, their hunks as they stand, and the lines of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from agent_undo.app.net_lines import NetFile, NetLines, place_of
from agent_undo.app.references import Place
from agent_undo.app.reviewing import NetOverview
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.review.cursor import Cursor
from agent_undo.ui.review.outline import NetPart, Outline, Row, Status, over
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import count

_VERBS = {"created": "new ", "deleted": "deleted ", "renamed": "renamed to ", "mode": "mode of "}


def net_outline(overview: NetOverview) -> Outline:
    rows = [row for file in overview.files for row in _file_rows(file)]
    if overview.gaps:
        about = tuple(Line(f"{gap}.", Style.WARNING) for gap in overview.gaps)
        title = f"{count(len(overview.gaps), 'call')} not fully recorded"
        rows.append(Row("gaps", 0, title, Status.UNRECORDED, about=about))
    return Outline(rows, (key for row in rows if not row.depth for key in row.pending))


def follow(cursor: Cursor, outline: Outline) -> None:
    """Load a new outline. If the selected row has been kept or undone, what came after it takes its place."""
    old = cursor.outline
    cursor.folded.update(row.key for row in outline.rows if _has_lines(row) and row.key not in old.places)
    cursor.load(outline)
    if cursor.row or not outline.rows:
        return
    place = old.places.get(cursor.key, 0)
    later = [row for row in old.rows[place:][:2] if row.key in outline.places and row.net and row.net.is_line]
    while place and old.rows[place].depth > 1:
        place -= 1
    due = [row for row in outline.rows if row.is_pending_leaf]
    after = (row for row in due if outline.places[row.key] >= place - 1)
    cursor.select((later or [next(after, due[-1] if due else outline.rows[0])])[0].key)


def _has_lines(row: Row) -> bool:
    return bool(row.depth == 1 and row.net and row.net.lines[1:])


def _file_rows(file: NetFile) -> Iterator[Row]:
    diff = file.diff
    stat = diff.added, diff.removed
    verb = _VERBS.get(diff.change, "")
    if not file.hunks:
        key = f"{diff.path}\0{diff.ref}"
        status = Status.UNRECORDED if file.change.unrecorded else _status(file.kept, diff.doubt)
        name = git.title(diff.git, diff.change) if diff.git else diff.path
        row = Row(key, 0, "" if diff.git else verb, status, tuple(diff.ref.split()), path=name, stat=stat)
        yield _counted(row._replace(net=NetPart(name, file)))
        return
    refs = [hunk.ref for hunk in diff.hunks] or [""] * len(file.hunks)
    keys = _Keys()
    groups = [list(_hunk_rows(file, hunk, ref, keys)) for hunk, ref in zip(file.hunks, refs)]
    part = NetPart(diff.path, file, tuple(lines for hunk in file.hunks for lines in hunk))
    head = Row(diff.path, 0, verb, Status.NONE, path=diff.path, stat=stat, net=part)
    yield over(head, [group[0] for group in groups])
    yield from (row for group in groups for row in group)


def _hunk_rows(file: NetFile, hunk: Sequence[NetLines], ref: str, keys: _Keys) -> Iterator[Row]:
    place = place_of(hunk)
    telling = next((lines for lines in hunk if lines.old or lines.new), hunk[0])
    status = _status(all(lines.kept for lines in hunk), any(lines.doubt for lines in hunk))
    part = NetPart(_name(place), file, tuple(hunk), ref)
    title = f"{place.first}: {telling.new or telling.old}"
    yield _counted(Row(keys.next("hunk", hunk[0]), 1, title, status, stat=_stat(hunk), net=part))
    for lines in hunk if hunk[1:] else ():
        part = NetPart(_name(lines.place), file, (lines,), ref, is_line=True)
        title = f"{lines.place.first}: {lines.new or lines.old}"
        status = Status.KEPT if lines.kept else Status.NONE
        yield Row(keys.next("line", lines), 2, title, status, stat=_stat([lines]), net=part)


class _Keys:
    """Names rows by a stroke, since line numbers change with every undo above them."""

    def __init__(self) -> None:
        self._given: Counter[str] = Counter()

    def next(self, kind: str, lines: NetLines) -> str:
        part, piece = max(lines.strokes, key=lambda stroke: (stroke[0], stroke[1].hunk, stroke[1].edit or ()))
        key = f"{lines.place.path}\0{kind} {part} {piece.hunk} {piece.edit}"
        self._given[key] += 1  # the two ends of a move have the same strokes
        return f"{key} {self._given[key]}"


def _name(place: Place) -> str:
    return f"{place.path}:{place.first}" + f"-{place.last}" * (place.last > place.first)


def _stat(hunk: Sequence[NetLines]) -> tuple[int, int]:
    edits = [edit for lines in hunk for edit in lines.edits]
    return sum(edit.new_count for edit in edits), sum(edit.old_count for edit in edits)


def _status(is_kept: bool, doubt: object) -> Status:
    if is_kept:
        return Status.KEPT
    return Status.UNCERTAIN if doubt else Status.PENDING


def _counted(row: Row) -> Row:
    return row._replace(pending=(row.key,)) if row.status is not Status.KEPT else row
