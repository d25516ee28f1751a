"""The net effect of some of the agent's strokes on a file: what its lines would be without them."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from agent_undo.patch import text
from agent_undo.patch.evidence import distinctive
from agent_undo.patch.hunks import Edit, compare
from agent_undo.undo.strokes import Line, Source, Stroke


@dataclass
class NetEdit:
    """Some lines and what they were. Edits with the same strokes are kept or undone together."""

    start: int  # in the file as it is, from 0
    count: int
    old: list[bytes]
    strokes: dict[Stroke, None] = field(default_factory=dict)  # a set, in order
    within: Sequence[Edit] = ()  # where `old` and its lines differ, if that is not everywhere
    is_formatted: bool = False  # someone has formatted its lines, and `old` has not followed

    @property
    def end(self) -> int:
        return self.start + self.count

    @property
    def doubt(self) -> str:
        return next((each.author.part.doubt for each in self.strokes if each.author.part.doubt), "")


class Net:
    def __init__(self, counts: Callable[[Stroke], bool], text_of: Callable[[Source], list[bytes]]) -> None:
        """Only the strokes that `count` are taken away."""
        self._counts = counts
        self._text_of = text_of
        self._seen: set[Source] = set()

    def edits(self, authors: Sequence[Line], lines: Sequence[bytes]) -> list[NetEdit]:
        edits = self._raw(authors[: len(lines) + 1], len(lines))
        for edit in edits:
            _end_lines(edit, is_last=edit is edits[-1] and edit.end == len(lines))
        changed = [edit for edit in edits if edit.old != lines[edit.start : edit.end]]
        changed = [edit for run in _runs(changed) for edit in _tied(run, lines)]
        _tie_moves(changed, lines)
        _share_strokes([*edits, *changed])
        _adopt_moot(edits, changed)
        return changed

    def _raw(self, authors: Sequence[Line], count: int) -> list[NetEdit]:
        edits: list[NetEdit] = []
        last: Source | None = None
        for number, line in enumerate(authors):
            for deletion in filter(self._is_in, line.deleted):
                edits.append(self._edit(number, deletion))
                last = None
            source = line.source if line.source and number < count and self._is_in(line.source) else None
            if source and source is not last:
                edits.append(self._edit(number, source))
            if source:
                edits[-1].count += 1
                edits[-1].strokes.update(dict.fromkeys(filter(self._counts, line.writers)))
            last = source
        return edits

    def _is_in(self, source: Source) -> bool:
        """Whether to look behind it. A formatter's lines count if it formatted lines that do."""
        stroke = source.stroke
        if stroke and (self._counts(stroke) or not stroke.is_layout):
            return self._counts(stroke)
        return any(self._counts(writer) for line in source.lines for writer in line.writers)

    def _edit(self, start: int, source: Source) -> NetEdit:
        """An edit with the lines behind a source. They are given once, however many lines share it."""
        edit = NetEdit(start, 0, [])
        stack: list[Source | bytes] = [source]
        while stack:
            item = stack.pop()
            if isinstance(item, bytes):
                edit.old.append(item)
                continue
            if item.stroke and self._counts(item.stroke):
                edit.strokes[item.stroke] = None
            else:
                edit.is_formatted = True
            if item not in self._seen:
                self._seen.add(item)
                stack += reversed(list(self._behind(item)))
        return edit

    def _behind(self, source: Source) -> Iterator[Source | bytes]:
        texts = None
        for index, line in enumerate(source.lines):
            yield from filter(self._is_in, line.deleted)
            if line.source and self._is_in(line.source):
                yield line.source
            else:
                texts = self._text_of(source) if texts is None else texts
                yield from texts[index : index + 1]


def without(edits: Sequence[NetEdit], lines: Sequence[bytes]) -> tuple[list[bytes], list[list[Edit]]]:
    """The file without the edits, and for each of them the line edits that lead from that to the file."""
    bom = BOM_UTF8 if lines and lines[0].startswith(BOM_UTF8) else b""
    bare = [lines[0].removeprefix(bom), *lines[1:]] if lines else []
    old: list[bytes] = []
    found = []
    done = 0
    for edit in edits:
        old += bare[done : edit.start]
        inner = edit.within or [Edit(0, len(edit.old), 0, edit.count)]
        found.append([Edit(len(old) + a, b, edit.start + c, d) for a, b, c, d in inner])
        if edit.old and old and not old[-1].endswith(text.LF):
            old[-1] += text.prevailing_ending(b"".join(old))
        # A byte order mark is the file's, and no line's. It goes only if adding it was the edit.
        if edit.old and not old:
            if edit.old[0].startswith(BOM_UTF8):
                bom = BOM_UTF8
            elif edit.count and not edit.start and edit.old[0] == bare[0]:
                bom = b""
        old += (line.removeprefix(BOM_UTF8) for line in edit.old)
        done = edit.end
    old += bare[done:]
    return [bom + old[0], *old[1:]] if old else [], found


def is_creation(edits: Sequence[NetEdit], old: Sequence[bytes]) -> bool:
    """Whether there would be no file without the edits. `old` are its lines without them."""
    return not old and any(stroke.author.part.change.before.absent for stroke in strokes_of(edits))


def strokes_of(edits: Sequence[NetEdit]) -> list[Stroke]:
    """Each once, though edits that go together share theirs."""
    groups = {id(edit.strokes): edit.strokes for edit in edits}
    return [stroke for group in groups.values() for stroke in group]


def _end_lines(edit: NetEdit, is_last: bool) -> None:
    """A line that once ended the file with no newline needs one, where others now follow it."""
    for index, line in enumerate(edit.old[:-1] if is_last else edit.old):
        if not line.endswith(text.LF):
            edit.old[index] = line + text.LF


def _runs(edits: list[NetEdit]) -> Iterator[list[NetEdit]]:
    """The edits in groups that have no line between them."""
    run: list[NetEdit] = []
    for edit in edits:
        if run and run[-1].end < edit.start:
            yield run
            run = []
        run.append(edit)
    if run:
        yield run


def _tied(run: list[NetEdit], lines: Sequence[bytes]) -> list[NetEdit]:
    """The run as one edit, if lines that one step removed another has written again.

    Undone apart, those steps would leave the lines twice, or not at all.
    """
    old = [line for edit in run for line in edit.old]
    new = list(lines[run[0].start : run[-1].end])
    strokes = {stroke: None for edit in run for stroke in edit.strokes}
    is_one_step = len({stroke.author.part.change.id for stroke in strokes}) < 2
    if old == new:
        return []
    if is_one_step or not {line for line in old if line.strip()} & set(new):
        return run
    is_formatted = any(edit.is_formatted for edit in run)
    return [NetEdit(run[0].start, len(new), old, strokes, _exact(old, new), is_formatted)]


def _tie_moves(edits: list[NetEdit], lines: Sequence[bytes]) -> None:
    """Give a deletion the strokes of the one place where its lines were written again.

    To undo that place alone would remove their only copy.
    """
    runs = list(_runs(edits))
    if len(runs) < 2:
        return
    keys = list(map(_key, lines))
    copies = Counter(keys)
    added = [{key: edit for edit in run for key in keys[edit.start : edit.end] if key} for run in runs]
    homes = {key: home for home in added for key in home if copies[key] == 1}
    for run, own in zip(runs, added):
        for deletion in (edit for edit in run if not edit.count):
            gone = list(filter(None, map(_key, deletion.old)))
            home = next((homes[key] for key in gone if key in homes), own)
            if home is not own and _is_paste(gone, home, copies):
                for key in filter(home.__contains__, gone):
                    home[key].strokes[next(iter(deletion.strokes))] = None


def _is_paste(gone: Sequence[bytes], added: Collection[bytes], copies: Counter[bytes]) -> bool:
    """Whether the deleted lines stand among the added ones. New code has a `return None` by chance."""
    shared = [key for key in gone if key in added]
    if len(shared) == len(gone):
        return distinctive(shared) or len(shared) == len(added)
    return distinctive(shared) and sum(copies[key] == 1 for key in shared) > 1


def _key(line: bytes) -> bytes:
    return line.removeprefix(BOM_UTF8).strip()


def _share_strokes(edits: list[NetEdit]) -> None:
    """Give edits that have a stroke in common all of each other's, as with the two ends of a move."""
    groups: dict[Stroke, dict[Stroke, None]] = {}
    for edit in edits:
        met = {id(group): group for stroke in edit.strokes if (group := groups.get(stroke))}
        largest = max(met.values(), key=len, default={})
        for strokes in (*met.values(), edit.strokes):
            if strokes is not largest:
                largest.update(strokes)
                groups.update(dict.fromkeys(strokes, largest))
    for edit in edits:
        edit.strokes = groups[next(iter(edit.strokes))] if edit.strokes else {}


def _adopt_moot(edits: list[NetEdit], changed: list[NetEdit]) -> None:
    """Give strokes that come to nothing to an edit of the same hunk. Kept in half, they would show."""
    groups = {id(edit.strokes): edit.strokes for edit in changed}
    by_hunk = {(stroke.id[0], stroke.hunk): group for group in groups.values() for stroke in group}
    moot = [edit.strokes for edit in edits if id(edit.strokes) not in groups]
    for strokes in moot:
        hunks = [(stroke.id[0], stroke.hunk) for stroke in strokes]
        if group := next(filter(None, map(by_hunk.get, hunks)), None):
            group.update(strokes)
            for hunk in hunks:
                by_hunk.setdefault(hunk, group)


def _exact(old: list[bytes], new: list[bytes]) -> Sequence[Edit]:
    """The edits between the two; none if they would pass over a change of line endings."""
    edits = compare(b"".join(old), b"".join(new))
    gone = {line for edit in edits for line in edit.old_lines}
    came = {line for edit in edits for line in edit.new_lines}
    kept = [line for number, line in enumerate(old) if number not in gone]
    return edits if kept == [line for number, line in enumerate(new) if number not in came] else ()
