"""`show` and `diff`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from agent_undo.app import contents, references
from agent_undo.app.context import Caller, Context, Remarks, reading
from agent_undo.app.references import Filter
from agent_undo.app.views import GitView, git_view, is_dropped, kind_of_change, kind_of_file
from agent_undo.errors import Refused
from agent_undo.model import Change, Kind, State
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit, group, revert
from agent_undo.patch.notebook import view as cells
from agent_undo.store import diffs
from agent_undo.store.editor_files import without_editors_own
from agent_undo.store.history import Session
from agent_undo.store.lineage import lineages
from agent_undo.store.objects import Damaged, Dropped
from agent_undo.store.records import Entry
from agent_undo.undo import timeline
from agent_undo.undo.state import UndoState, undo_state
from agent_undo.undo.targets import Target, paths_of

_CONTEXT = 3
PRIVATE = "its contents are private"


@dataclass(frozen=True)
class HunkDiff:
    ref: str
    old_start: int  # as in a unified diff
    old_count: int
    new_start: int
    new_count: int
    lines: tuple[str, ...]  # each starts with " ", "-", "+" or "\"
    undone: bool = False
    partly_undone: bool = False
    cell: int | None = None  # of a notebook, from 1; the lines and their ranges are then those of its source


@dataclass(frozen=True)
class FileDiff:
    ref: str
    path: str
    change: str
    kind: str
    source: str
    old_mode: str
    new_mode: str
    added: int
    removed: int
    note: str = ""  # why no lines are shown
    doubt: str = ""
    undone: bool = False
    hunks: tuple[HunkDiff, ...] = ()
    replaces: bool = False  # a rename overwrote a file here, and the hunks lead from that file to this one
    git: GitView | None = None


@dataclass(frozen=True)
class Diff:
    session: str
    files: tuple[FileDiff, ...]
    remarks: Remarks
    gaps: tuple[str, ...] = ()
    patch: bytes | None = None
    since: str = ""  # of the agent's net effect: a turn, or "review"


def show(caller: Caller, refs: Sequence[str], stat: bool = False, patch: bool = False) -> Diff:
    """What the agent did in these entries, parts or turns."""
    with reading(caller) as context:
        context, refs = references.resolve(context, refs)
        session = context.session
        targets = references.select(context, refs, Filter())
        entries = [entry for ref in refs for entry in references.entries_of(session, ref)]
        state = context.look_and_judge(paths_of(target.part for target in targets))
        files = tuple(of_target(context, state, target, stat or patch) for target in targets)
        gaps = tuple(map(gap_in, (entry for entry in entries if entry.gap)))
        exported = as_patch(context, _in_rounds(context, targets)) if patch else None
        return Diff(session.id, files, context.remarks(), gaps, exported)


def diff(caller: Caller, start: str, end: str | None, stat: bool = False, patch: bool = False) -> Diff:
    """How the files differ between two turns' ends, or one and now, whoever changed them."""
    with reading(caller) as context:
        context, (start, *ends) = references.resolve(context, [start, end] if end else [start])
        context.look_everywhere()
        session = context.session
        line = timeline.Timeline(session, undo_state(context, ()))
        first, last = _moments(line, session, start, next(iter(ends), None))
        known = lineages(context.project, context.steps, session.id, since=min(first, last))
        touched = timeline.between(without_editors_own(known), first, last)
        changes = [change for change in touched if change.before != change.after or change.unrecorded]
        exported = as_patch(context, [changes]) if patch else None
        return Diff(
            session.id, of_changes(context, changes, stat or patch), context.remarks(), patch=exported
        )


def _moments(line: timeline.Timeline, session: Session, start: str, end: str | None) -> tuple[int, int]:
    turns = references.turn_range(session, start) if end is None else None
    if turns:
        return line.moment(max(turns[0] - 1, 0)), line.moment(turns[-1])
    first = line.moment(references.turn_number(session, start))
    return first, line.moment(references.turn_number(session, end)) if end else timeline.NOW


def gap_in(entry: Entry) -> str:
    return f"{references.signed(entry.name)} was not fully recorded: {entry.gap}"


def of_changes(context: Context, changes: Sequence[Change], stat: bool = False) -> tuple[FileDiff, ...]:
    edits = diffs.edits_of(context.project.objects, changes)
    return tuple(_file(context, change, own, group(own), stat) for change, own in zip(changes, edits))


def of_target(context: Context, state: UndoState, target: Target, stat: bool) -> FileDiff:
    entry = target.entry
    part = target.part
    chosen = sorted(target.hunks)
    undone = state.undone(part)
    if overwriting := contents.overwriting(part.change):
        [shown] = of_changes(context, [overwriting], stat)
        shown = replace(shown, change=kind_of_change(part.change), source=part.change.source, replaces=True)
        hunks = [replace(hunk, undone=bool(undone)) for hunk in shown.hunks]
    else:
        shown = _file(context, part.change, part.edits, [part.hunks[index] for index in chosen], stat)
        hunks = [
            replace(
                hunk,
                ref=entry.ref(target.index, index),
                undone=index in undone,
                partly_undone=state.is_partly_undone((part.change.id, index)),
            )
            for hunk, index in zip(shown.hunks, chosen)
        ]
    return replace(
        shown,
        ref=entry.ref(target.index),
        doubt=part.doubt,
        undone=target.hunks <= undone,
        git=git_view(part.change, part),
        hunks=tuple(hunks),
    )


def _file(
    context: Context, change: Change, edits: Sequence[Edit], hunks: Collection[tuple[Edit, ...]], stat: bool
) -> FileDiff:
    shown = FileDiff(
        ref="",
        path=change.path,
        change=kind_of_change(change),
        kind=kind_of_file(change, edits),
        source=change.source,
        old_mode=_mode(change.before),
        new_mode=_mode(change.after),
        added=sum(edit.new_count for hunk in hunks for edit in hunk),
        removed=sum(edit.old_count for hunk in hunks for edit in hunk),
    )
    shown = replace(shown, git=git_view(change))
    if change.unrecorded:
        return replace(shown, note=f"not recorded: {change.unrecorded}")
    if is_dropped(context, change):
        return replace(shown, note=Dropped.reason)
    if shown.git:
        return shown
    # Counts show nothing of what a file holds, and reading thousands of files for them would be slow.
    data = b"" if stat and Kind.LINK not in (change.before.kind, change.after.kind) else None
    try:
        revealed = contents.reveal(
            context, change, lambda: _with_contents(context, shown, change, hunks, stat), data=data
        )
    except Damaged as error:
        return replace(shown, note=error.reason)
    return revealed or replace(shown, note=PRIVATE)


def _mode(state: State) -> str:
    return f"{state.mode:o}" if state.kind in (Kind.FILE, Kind.FOLDER) else ""


def _with_contents(
    context: Context, shown: FileDiff, change: Change, hunks: Collection[tuple[Edit, ...]], stat: bool
) -> FileDiff:
    for verb, state in (("points", change.after), ("pointed", change.before)):
        if state.kind is Kind.LINK and not change.source:
            target = text.decode(context.project.objects.get(state.blob))
            return replace(shown, note=f"it {verb} to {target}")
    if stat or not (shown.added or shown.removed):
        return shown
    old, new = contents.sides(context, change)
    if by_cell := cells.by_hunk(change.path, (old, new), hunks):
        return replace(shown, hunks=tuple(map(_of_cells, by_cell)))
    return replace(shown, hunks=tuple(hunk_diff(old, new, hunk) for hunk in hunks))


def _of_cells(changes: Sequence[cells.CellChange]) -> HunkDiff:
    """A hunk of a notebook, as the sources of the cells that it changed."""
    if not changes:
        return HunkDiff("", 0, 0, 0, 0, (f"\\ {cells.NO_CELL}",))
    lines: list[str] = []
    shown = []
    for change in sorted(changes, key=lambda change: (change.number, not change.edits)):
        if change.what != "changed" or lines:
            lines.append(f"\\ cell {change.number}: {change.what}")
        if change.edits:
            shown.append(hunk_diff(change.old, change.new, tuple(change.edits)))
            lines += shown[-1].lines
    first = shown[0] if shown else HunkDiff("", 0, 0, 0, 0, ())
    return replace(first, lines=tuple(lines), cell=min(change.number for change in changes))


def hunk_diff(old: list[bytes], new: list[bytes], edits: tuple[Edit, ...]) -> HunkDiff:
    first, last = edits[0], edits[-1]
    above = min(_CONTEXT, first.old_start)
    below = min(_CONTEXT, len(old) - last.old_start - last.old_count)
    lines: list[str] = []
    at = first.old_start - above
    for edit in edits:
        lines += _marked(" ", old[at : edit.old_start])
        at = edit.old_start + edit.old_count
        gone = old[edit.old_start : at]
        came = new[edit.new_start : edit.new_start + edit.new_count]
        # A change of line endings would otherwise look like no change at all.
        endings = {line.endswith(text.CRLF) for line in (*gone, *came) if line.endswith(text.LF)}
        lines += _marked("-", gone, show_endings=len(endings) > 1)
        lines += _marked("+", came, show_endings=len(endings) > 1)
    lines += _marked(" ", old[at : at + below])
    old_start, old_count = _unified_range(first.old_start - above, at + below)
    new_start, new_count = _unified_range(first.new_start - above, last.new_start + last.new_count + below)
    return HunkDiff("", old_start, old_count, new_start, new_count, tuple(lines))


def _unified_range(start: int, end: int) -> tuple[int, int]:
    """A start and a count as a unified diff has them: from 1, and an empty range after the line it names."""
    return (start + 1 if end > start else start), end - start


def _marked(sign: str, lines: list[bytes], show_endings: bool = False) -> Iterator[str]:
    for line in lines:
        yield sign + text.readable(line) + ("\r" if show_endings and line.endswith(text.CRLF) else "")
        if not line.endswith(text.LF):
            yield "\\ No newline at end of file"


def _in_rounds(context: Context, targets: Sequence[Target]) -> list[list[Change]]:
    """Sort the changes into rounds that hold each file once. Successive ones join, if nobody came between."""
    rounds: list[dict[str, Change]] = []
    depth: dict[str, int] = defaultdict(int)
    changes = sorted((_only(context, target) for target in targets), key=lambda change: change.id)
    for side in (side for change in changes for side in change.by_path()):
        path = side.path
        level = depth[side.path]
        last = rounds[level - 1][path] if level else None
        if last and last.after == side.before:
            rounds[level - 1][path] = replace(last, after=side.after, ignored=last.ignored or side.ignored)
            continue
        if level == len(rounds):
            rounds.append({})
        rounds[level][path] = side
        depth[path] += 1
    return [list(each.values()) for each in rounds]


def _only(context: Context, target: Target) -> Change:
    """The target's change, as it would be with only the chosen hunks."""
    part, objects = target.part, context.project.objects
    if target.hunks == part.all_hunks:
        return part.change
    others = {edit for index in part.all_hunks - target.hunks for edit in part.hunks[index]}
    data = revert(
        objects.get(part.change.before.blob), objects.get(part.change.after.blob), part.edits, others
    )
    return replace(part.change, after=replace(part.change.after, blob=objects.put(data)))


def as_patch(context: Context, rounds: Sequence[Sequence[Change]]) -> bytes:
    usable: list[list[Change]] = []
    lacking: dict[str, str] = {}  # why, by path
    for changes in rounds:
        usable.append([])
        for change in changes:
            if any(context.project.objects.is_dropped(side.blob) for side in (change.before, change.after)):
                lacking[change.path] = Dropped.reason
            elif change.git_item or any(
                map(context.project.objects.is_too_large_to_read, (change.before.blob, change.after.blob))
            ):
                lacking[change.path] = "no patch can hold it"
            elif not change.unrecorded and contents.reveal(context, change, lambda: True):
                usable[-1].append(change)
            else:
                lacking[change.path] = "it is private or was not recorded"
    if lacking and not any(usable):
        if Dropped.reason in lacking.values():
            raise Dropped
        raise Refused("There is nothing that a patch may hold: the files are private or were not recorded.")
    # Git skips what comes before the first file, so the patch can say what it lacks.
    notes = [f"# Left out, as {why}: {path!a}\n" for path, why in sorted(lacking.items())]
    renames = len(usable) == 1  # git applies a rename to the file on disk, not to an earlier round's
    patches = [diffs.as_patch(context.project.objects, changes, renames) for changes in usable if changes]
    return "".join(notes).encode() + b"".join(patches)
