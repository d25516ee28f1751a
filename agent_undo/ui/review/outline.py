"""The rows on the left: turns, entries, files and hunks, or the timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from agent_undo.app.net_lines import NetFile, NetLines
from agent_undo.app.reviewing import Overview
from agent_undo.app.travel import Turns
from agent_undo.app.views import EntryView, HunkView, PartView
from agent_undo.claude.events import tool_title
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import entries, history
from agent_undo.ui.wording.phrases import clock, count, shorten

_LONGEST_TITLE = 200
_NO_PROMPT = "(prompt not seen)"


class Status(Enum):
    """A row's mark. A row takes on the first of these that a row under it has."""

    UNCERTAIN = "?"
    PENDING = "●"
    UNRECORDED = "!"
    KEPT = "✓"
    UNDONE = "✗"
    HERE = "▶"
    PICKED = "◆"
    NONE = " "


class NetPart(NamedTuple):
    """What a row of the net view stands for."""

    name: str
    file: NetFile
    lines: tuple[NetLines, ...] = ()  # none where the row goes by its references
    hunk: str = ""  # the reference of the one to stand out
    is_line: bool = False


class Row(NamedTuple):
    key: str  # its reference, which no refresh changes
    depth: int
    title: str
    status: Status
    refs: tuple[str, ...] = ()  # what a key acts on: only what was there when the row was made
    shows: tuple[str, ...] = ()  # the diff on the right
    pending: tuple[str, ...] = ()
    stat: tuple[int, int] | None = None  # lines added and removed
    about: tuple[Line, ...] = ()  # said above the diff
    entry: int = 0
    path: str = ""  # follows the title, and is cut at its start
    net: NetPart | None = None  # in the net view, in place of `shows`

    @property
    def is_pending_leaf(self) -> bool:
        return self.pending == (self.key,)


class Outline:
    def __init__(self, rows: Iterable[Row] = (), pending: Iterable[str] = ()) -> None:
        self.rows = list(rows)
        self.pending = frozenset(pending)
        self.places = {row.key: place for place, row in enumerate(self.rows)}

    def get(self, key: str) -> Row | None:
        return self.rows[self.places[key]] if key in self.places else None


class Outliner:
    """Remembers each entry's rows, so that a refresh of a long session makes only the new ones."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[EntryView, list[Row]]] = {}

    def changes(self, overview: Overview) -> Outline:
        by_turn: dict[int, list[list[Row]]] = defaultdict(list)
        for entry in overview.entries:
            if entry.ref not in self._made or self._made[entry.ref][0] is not entry:
                self._made[entry.ref] = entry, _entry_rows(entry)
            by_turn[entry.turn].append(self._made[entry.ref][1])
        rows: list[Row] = []
        for turn, groups in sorted(by_turn.items(), reverse=True):
            prompt = overview.prompts.get(turn) or _NO_PROMPT
            heads = [group[0] for group in groups]
            refs = tuple(head.key for head in reversed(heads))
            title = shorten(prompt, _LONGEST_TITLE)
            row = Row(f"t{turn}", 0, f"t{turn} {title}", Status.NONE, refs, refs, about=_quoted(prompt))
            rows.append(over(row._replace(entry=heads[0].entry), heads))
            rows += (row for group in groups for row in group)
        return Outline(rows, (ref for row in rows if not row.depth for ref in row.pending))


def timeline(turns: Turns) -> Outline:
    rows = []
    for turn in reversed(turns.turns):
        status = Status.UNDONE if turn.undone == "wholly" else Status.NONE
        names = "".join(f" [{name}]" for name in turn.names)
        title = f"{turn.ref}{names} {shorten(turn.prompt, _LONGEST_TITLE) or _NO_PROMPT}"
        summary = history.turn_summary(turn) if turn.entries else "no files changed"
        about = (*_quoted(turn.prompt or _NO_PROMPT), Line(f"{clock(turn.time)}  {summary}", Style.DIM))
        stat = (turn.added, turn.removed) if turn.entries else None
        rows.append(Row(turn.ref, 0, title, status, shows=turn.entries, stat=stat, about=about))
    rows.append(
        Row("t0", 0, "t0 the session's start", Status.NONE, about=(Line("Before the first prompt."),))
    )
    return Outline(row._replace(status=Status.HERE) if row.key == turns.current else row for row in rows)


def _quoted(prompt: str) -> tuple[Line, ...]:
    return tuple(Line(f"> {line}", Style.TITLE) for line in prompt.strip().split("\n"))


def _entry_rows(entry: EntryView) -> list[Row]:
    own = (entry.ref,)
    number = int(entry.ref)
    rows = [row for part in entry.parts if not part.noise for row in _part_rows(entry, part)]
    if noise := [part for part in entry.parts if part.noise]:
        refs = tuple(part.ref for part in noise)
        undone = all(part.undone for part in noise)
        status = Status.UNDONE if undone else Status.NONE
        title = count(len(noise), "ignored file")
        rows.append(Row(f"{entry.ref} ignored", 2, title, status, refs, refs, entry=number))
    path = entry.parts[0].path if entry.is_edit and entry.parts else ""
    purpose = "" if path else shorten(entry.description or entry.label, _LONGEST_TITLE)
    title = f"#{entry.ref} {tool_title(entry.tool)} {purpose}"
    about = Line(entries.entry_title(entry), Style.WARNING if entry.gap else Style.DIM)
    status = Status.UNRECORDED if entry.gap else Status.NONE
    head = Row(entry.ref, 1, title, status, own, own, about=(about,), entry=number, path=path)
    return [over(head, [row for row in rows if row.depth == 2]), *rows]


def _part_rows(entry: EntryView, part: PartView) -> Iterator[Row]:
    shows = (entry.ref if entry.is_edit else part.ref,)
    about = (Line(entries.flags(part).strip(), Style.WARNING),) if part.reverted else ()

    def leaf(view: PartView | HunkView, depth: int, title: str, stat: tuple[int, int] | None) -> Row:
        status = _status(part, view)
        own = (view.ref,)
        pending = own if status in (Status.PENDING, Status.UNCERTAIN) else ()
        return Row(view.ref, depth, title, status, own, shows, pending, stat, about, int(entry.ref))

    depth = 2 if entry.is_edit else 3
    hunks = [leaf(hunk, depth, _hunk_title(hunk), (hunk.added, hunk.removed)) for hunk in part.hunks]
    if not hunks:
        lead, named = entries.part_title_pieces(part)
        yield leaf(part, 2, lead, None)._replace(path=named)
    elif not entry.is_edit:
        yield over(leaf(part, 2, f"{part.ref} ", None)._replace(status=Status.NONE, path=part.path), hunks)
    yield from hunks


def _hunk_title(hunk: HunkView) -> str:
    mark = "(partly undone) " if hunk.partly_undone else ""
    return f"{hunk.ref} {mark}{hunk.preview or f'line {hunk.line}'}"


def _status(part: PartView, view: PartView | HunkView) -> Status:
    if view.undone:
        return Status.UNDONE
    if part.unrecorded:
        return Status.UNRECORDED
    if view.kept or view.mine:
        return Status.KEPT
    return Status.UNCERTAIN if part.uncertain else Status.PENDING


def over(row: Row, children: Sequence[Row]) -> Row:
    present = [row.status, *(child.status for child in children)]
    status = next(status for status in Status if status in present)
    return row._replace(status=status, pending=tuple(ref for child in children for ref in child.pending))
