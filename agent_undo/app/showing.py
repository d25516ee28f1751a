"""`show` and `diff`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from agent_undo.app import references
from agent_undo.app.context import Caller, Context, Remarks, reading
from agent_undo.app.references import Filter
from agent_undo.app.views import kind_of_change, kind_of_file, lines_of
from agent_undo.errors import Refused
from agent_undo.model import Change, Kind
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit, group, revert
from agent_undo.store import diffs
from agent_undo.store.lineage import lineages
from agent_undo.store.objects import Damaged
from agent_undo.undo import timeline
from agent_undo.undo.obstacles import DAMAGED
from agent_undo.undo.plan import private_paths
from agent_undo.undo.state import Target, UndoState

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


@dataclass(frozen=True)
class Diff:
    session: str
    files: tuple[FileDiff, ...]
    remarks: Remarks
    gaps: tuple[str, ...] = ()
    patch: bytes | None = None


def show(caller: Caller, refs: Sequence[str], stat: bool = False, patch: bool = False) -> Diff:
    """What the agent did in these entries, parts or turns."""
    with reading(caller) as context:
        session = context.session
        targets = references.select(context, refs, Filter())
        entries = [entry for ref in refs for entry in references.entries_of(session, ref)]
        paths = {path for target in targets for path in target.part.change.paths}
        state = context.undo_state(session.entries.values(), paths)
        files = tuple(of_target(context, state, target, stat or patch) for target in targets)
        gaps = tuple(f"#{entry.number} was not fully recorded: {entry.gap}" for entry in entries if entry.gap)
        exported = _patch(context, _in_rounds(context, targets)) if patch else None
        return Diff(session.id, files, context.remarks(), gaps, exported)


def diff(caller: Caller, start: str, end: str | None, stat: bool = False, patch: bool = False) -> Diff:
    """How the files differ between two turns' ends, or one and now, whoever changed them."""
    with reading(caller) as context:
        context.look_everywhere()
        session = context.session
        line = timeline.Timeline(session, UndoState(context.steps))
        moments = [line.moment(references.turn_number(session, word)) for word in (start, end) if word]
        first, last = (*moments, timeline.NOW)[:2]
        known = lineages(context.project, context.steps, session.id, since=min(first, last))
        touched = timeline.between(known, first, last, context.privacy.hides)
        changes = [change for change in touched if change.before != change.after or change.unrecorded]
        exported = _patch(context, [changes]) if patch else None
        return Diff(
            session.id, of_changes(context, changes, stat or patch), context.remarks(), patch=exported
        )


def of_changes(context: Context, changes: Sequence[Change], stat: bool = False) -> tuple[FileDiff, ...]:
    edits = diffs.edits_of(context.project.objects, changes)
    return tuple(_file(context, change, own, group(own), stat) for change, own in zip(changes, edits))


def of_target(context: Context, state: UndoState, target: Target, stat: bool) -> FileDiff:
    entry, part, chosen = target.entry, target.part, sorted(target.hunks)
    undone = state.undone(part)
    shown = _file(context, part.change, part.edits, [part.hunks[index] for index in chosen], stat)
    hunks = (
        replace(hunk, ref=entry.ref(target.index, index), undone=index in undone)
        for hunk, index in zip(shown.hunks, chosen)
    )
    return replace(
        shown,
        ref=entry.ref(target.index),
        doubt=part.doubt,
        undone=target.hunks <= undone,
        hunks=tuple(hunks),
    )


def _file(
    context: Context, change: Change, edits: Sequence[Edit], hunks: Collection[tuple[Edit, ...]], stat: bool
) -> FileDiff:
    modes = [
        f"{state.mode:o}" if state.kind in (Kind.FILE, Kind.FOLDER) else ""
        for state in (change.before, change.after)
    ]
    added, removed = (sum(edit[column] for hunk in hunks for edit in hunk) for column in (3, 1))
    kinds = kind_of_change(change), kind_of_file(change, edits)
    shown = FileDiff("", change.path, *kinds, change.source, modes[0], modes[1], added, removed)
    if change.unrecorded or context.withholds(change):
        return replace(shown, note=f"not recorded: {change.unrecorded}" if change.unrecorded else PRIVATE)
    try:
        for verb, state in (("points", change.after), ("pointed", change.before)):
            if state.kind is Kind.LINK and not change.source:
                target = text.decode(context.project.objects.get(state.blob))
                return replace(shown, note=f"it {verb} to {target}")
        if stat or not (added or removed):
            return shown
        old, new = lines_of(context, change.before), lines_of(context, change.after)
    except Damaged:
        return replace(shown, note=DAMAGED)
    return replace(shown, hunks=tuple(_hunk(old, new, hunk) for hunk in hunks))


def _hunk(old: list[bytes], new: list[bytes], edits: tuple[Edit, ...]) -> HunkDiff:
    first, last = edits[0], edits[-1]
    above, below = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_start - last.old_count)
    lines: list[str] = []
    at = first.old_start - above
    for edit in edits:
        lines += _marked(" ", old[at : edit.old_start])
        at = edit.old_start + edit.old_count
        gone, came = old[edit.old_start : at], new[edit.new_start : edit.new_start + edit.new_count]
        # A change of line endings would otherwise look like no change at all.
        endings = {line.endswith(text.CRLF) for line in (*gone, *came) if line.endswith(text.LF)}
        lines += (*_marked("-", gone, len(endings) > 1), *_marked("+", came, len(endings) > 1))
    lines += _marked(" ", old[at : at + below])
    old_count = at + below - first.old_start + above
    new_count = last.new_start + last.new_count + below - first.new_start + above
    old_start, new_start = (
        first.old_start - above + bool(old_count),
        first.new_start - above + bool(new_count),
    )
    return HunkDiff("", old_start, old_count, new_start, new_count, tuple(lines))


def _marked(sign: str, lines: list[bytes], show_endings: bool = False) -> Iterator[str]:
    for line in lines:
        yield sign + text.readable(line) + ("\r" if show_endings and line.endswith(text.CRLF) else "")
        if not line.endswith(text.LF):
            yield "\\ No newline at end of file"


def _in_rounds(context: Context, targets: Sequence[Target]) -> list[list[Change]]:
    """One round holds each file once. A file's successive changes join, if nobody came between."""
    rounds: list[dict[str, Change]] = []
    depth: dict[str, int] = defaultdict(int)
    changes = sorted((_only(context, target) for target in targets), key=lambda change: change.id)
    private = private_paths(changes, context.withholds)
    for side in (side for change in changes for side in change.by_path()):
        path, level = side.path, depth[side.path]
        last = rounds[level - 1][path] if level else None
        if last and last.after == side.before:
            rounds[level - 1][path] = replace(last, after=side.after)
            continue
        rounds += [{}] * (level == len(rounds))
        rounds[level][path] = replace(side, ignored=path in private)
        depth[path] += 1
    return [list(each.values()) for each in rounds]


def _only(context: Context, target: Target) -> Change:
    part, objects = target.part, context.project.objects
    if target.hunks == part.all_hunks:
        return part.change
    others = {edit for index in part.all_hunks - target.hunks for edit in part.hunks[index]}
    data = revert(
        objects.get(part.change.before.blob), objects.get(part.change.after.blob), part.edits, others
    )
    return replace(part.change, after=replace(part.change.after, blob=objects.put(data)))


def _patch(context: Context, rounds: Sequence[Sequence[Change]]) -> bytes:
    usable = [
        [each for each in changes if not (each.unrecorded or context.withholds(each))] for changes in rounds
    ]
    if any(rounds) and not any(usable):
        raise Refused("There is nothing that a patch may hold: the files are private or were not recorded.")
    # Git skips what comes before the first file, so the patch can say what it lacks.
    lacking = {each.path for changes in rounds for each in changes} - {e.path for own in usable for e in own}
    notes = "".join(
        f"# Left out, as it is private or was not recorded: {path!a}\n" for path in sorted(lacking)
    )
    renames = len(usable) == 1  # git applies a rename to the file on disk, not to an earlier round's
    patch = b"".join(
        diffs.as_patch(context.project.objects, changes, renames) for changes in usable if changes
    )
    return notes.encode() + patch
