"""A text file's net hunks, and the lines within them that can be kept or undone by themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent_undo.app import contents, places, showing
from agent_undo.app.context import Context
from agent_undo.app.excerpts import first_difference
from agent_undo.app.lines import AuthoredFile
from agent_undo.app.net_scope import Scope, span_of
from agent_undo.app.references import Place
from agent_undo.app.showing import FileDiff
from agent_undo.model import ABSENT, Change
from agent_undo.patch.hunks import Edit, are_apart
from agent_undo.store.lineage import was_ignored
from agent_undo.undo import net
from agent_undo.undo.net import NetEdit
from agent_undo.undo.strokes import StrokeId


@dataclass(frozen=True)
class NetLines:
    """The least that can be kept or undone by itself."""

    place: Place  # with the file's recorded name
    strokes: frozenset[StrokeId]
    edits: tuple[Edit, ...]
    old: str  # the first lines that differ
    new: str
    kept: bool
    doubt: str


@dataclass(frozen=True)
class NetFile:
    diff: FileDiff
    change: Change
    hunks: tuple[tuple[NetLines, ...], ...] = ()  # none where the file is kept or undone by `diff.ref`
    kept: bool = False  # in that case
    old: bytes | None = None  # otherwise, the file without the agent's work


def of_file(context: Context, scope: Scope, file: AuthoredFile, old_mode: int) -> Iterator[NetFile]:
    edits = scope.edits_in(file)
    if not edits:
        return
    old, line_edits = net.without(edits, file.lines)
    data = file.joined(old)
    is_new = net.is_creation(edits, old)
    before = ABSENT if is_new else replace(file.now, mode=old_mode)
    change = Change(0, file.key, before, file.now, ignored=was_ignored(file.links))
    private = contents.file_at(file.key, change.ignored)
    is_shown = bool(contents.reveal(context, private, lambda: True, data=data + b"\n" + file.data))
    lines = [
        _lines(scope, file, edit, own, old if is_shown else None) for edit, own in zip(edits, line_edits)
    ]
    hunks = _grouped(lines)
    shown = FileDiff(
        ref="",
        path=file.key,
        change="created" if is_new else "changed",
        kind="text",
        source="",
        old_mode="" if is_new else f"{old_mode:o}",
        new_mode=f"{file.now.mode:o}",
        added=sum(edit.new_count for own in line_edits for edit in own),
        removed=sum(edit.old_count for own in line_edits for edit in own),
        note="" if is_shown else showing.PRIVATE,
        doubt=next((each.doubt for each in lines if each.doubt), ""),
        hunks=tuple(_hunk(context, file, old, hunk) for hunk in hunks) if is_shown else (),
    )
    yield NetFile(shown, change, hunks, old=data)


def place_of(hunk: Sequence[NetLines]) -> Place:
    spans = [lines.place for lines in hunk]
    return replace(spans[0], first=min(each.first for each in spans), last=max(each.last for each in spans))


def _lines(
    scope: Scope, file: AuthoredFile, edit: NetEdit, edits: list[Edit], old: list[bytes] | None
) -> NetLines:
    strokes = frozenset(stroke.id for stroke in edit.strokes)
    was, now = ("", "") if old is None else first_difference((old, file.lines), edits)
    return NetLines(
        place=Place(file.key, *span_of(edit, file)),
        strokes=strokes,
        edits=tuple(edits),
        old=was,
        new=now,
        kept=all(map(scope.is_kept, strokes)),
        doubt=edit.doubt,
    )


def _hunk(
    context: Context, file: AuthoredFile, old: list[bytes], hunk: Sequence[NetLines]
) -> showing.HunkDiff:
    shown = showing.hunk_diff(old, file.lines, _joined([edit for lines in hunk for edit in lines.edits]))
    place = place_of(hunk)
    return replace(shown, ref=places.typed(context, file.key, place.first, place.last))


def _grouped(lines: Sequence[NetLines]) -> tuple[tuple[NetLines, ...], ...]:
    hunks: list[list[NetLines]] = []
    for each in lines:
        if not hunks or are_apart(hunks[-1][-1].edits[-1], each.edits[0]):
            hunks.append([])
        hunks[-1].append(each)
    return tuple(map(tuple, hunks))


def _joined(edits: Sequence[Edit]) -> tuple[Edit, ...]:
    """Edits that touch, as one, so that a diff gives all of their old lines and then the new."""
    joined: list[Edit] = []
    for edit in edits:
        if joined and joined[-1].old_lines.stop == edit.old_start:
            last = joined.pop()
            edit = last._replace(
                old_count=last.old_count + edit.old_count, new_count=last.new_count + edit.new_count
            )
        joined.append(edit)
    return tuple(joined)
