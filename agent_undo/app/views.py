"""Entries as people and programs see them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from agent_undo.app import contents
from agent_undo.app.context import Context
from agent_undo.app.excerpts import first_difference
from agent_undo.model import Change, GitKind, Kind
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit
from agent_undo.patch.notebook import view as cells
from agent_undo.store import rebuildable
from agent_undo.store.history import HunkId
from agent_undo.store.objects import Dropped
from agent_undo.store.records import Entry, Motion, Part, lead_of
from agent_undo.system.repository import SYMBOLIC
from agent_undo.undo.state import UndoState, undo_state
from agent_undo.undo.targets import Target, paths_of

_PREVIEWED_FILES = 12
_PREVIEW_LENGTH = 200


@dataclass(frozen=True)
class HunkView:
    ref: str
    line: int  # where it starts in the file as the call left it, from 1
    removed: int
    added: int
    preview: str
    undone: bool
    kept: bool
    partly_undone: bool = False
    cell: int | None = None  # the first that it changed in a notebook, from 1; the counts are then of sources
    old: str = ""  # the first lines that differ; either is empty where lines were only added or removed
    new: str = ""
    mine: bool = False  # the user calls it their own
    is_found: bool = True  # it holds the text that was searched for


@dataclass(frozen=True)
class GitView:
    """A change to git's own state."""

    what: str  # repository, module, branch, tag, head, stash, work_tree or staged
    name: str  # a ref's short name, a stash entry's message, or where a work tree lay
    tree: str  # the work tree that it belongs to; empty for the project
    old: str  # a commit, a branch's name, or a work tree's place; empty if there was none
    new: str
    motion: Motion = Motion.OTHER
    lost: int = 0  # commits, or staged files
    gained: int = 0


@dataclass(frozen=True)
class PartView:
    """A file of a command, or a hunk of an Edit."""

    ref: str
    path: str
    change: str  # see `kind_of_change`
    kind: str  # text, binary, link, folder or unknown
    source: str
    undone: bool
    reverted: bool  # it was put back by something other than agent-undo
    uncertain: bool
    doubt: str
    unrecorded: str
    ignored: bool
    noise: bool
    kept: bool
    hunks: tuple[HunkView, ...]  # none where there are no lines to pick from
    dropped: bool = False  # the size cap took its contents, as `unrecorded` then says
    replaces: bool = False  # it is a rename that overwrote another file
    partly_undone: bool = False  # an undo by place has taken some of a hunk
    git: GitView | None = None
    outside: bool = False  # it lies beyond the project, and is undone only by name
    is_data: bool = False  # a command changed it, and it is ignored and no secret
    mine: bool = False


@dataclass(frozen=True)
class EntryView:
    ref: str
    tool: str
    turn: int
    time: float
    label: str
    agent: str
    background: bool
    gap: str
    is_edit: bool
    undone: bool
    parts: tuple[PartView, ...]
    description: str = ""
    task: str = ""  # of its subagent


def git_view(change: Change, part: Part | None = None) -> GitView | None:
    item = change.git_item
    if item is None:
        return None
    old, new = (
        side.value.removeprefix(SYMBOLIC + GitKind.BRANCH.value) for side in (change.before, change.after)
    )
    name = (old or new) if item.kind in (GitKind.STASH, GitKind.WORK_TREE) else item.name
    if item.kind is GitKind.STASH:
        old, new = ("" if side.absent else item.name for side in (change.before, change.after))
    view = GitView(item.kind.name.lower(), name, item.tree, old, new)
    return replace(view, motion=part.motion, lost=part.lost, gained=part.gained) if part else view


def kind_of_change(change: Change) -> str:
    if change.source:
        return "renamed"
    if change.before.absent or change.after.absent:
        return "created" if change.before.absent else "deleted"
    if change.git_item:
        return "changed"
    same = (change.before.kind, change.before.blob) == (change.after.kind, change.after.blob)
    return "mode" if same and change.before.known else "changed"


def kind_of_file(change: Change, edits: Sequence[Edit]) -> str:
    state = change.before if change.after.absent else change.after
    if change.git_item:
        return str(Kind.GIT.value)
    if state.kind is not Kind.FILE:
        return str(state.kind.value)
    has_no_lines = not edits and change.before.blob != change.after.blob and not change.unrecorded
    return "binary" if has_no_lines and change.before.kind is not Kind.LINK else "text"


def entry_view(
    context: Context,
    state: UndoState,
    entry: Entry,
    kept: Collection[HunkId] = (),
    previews: bool = True,
    needle: str = "",
    indexes: Collection[int] | None = None,
) -> EntryView:
    """The entry. Only the parts at `indexes` get previews, which pick the lines that hold the `needle`."""
    wanted = range(len(entry.parts)) if indexes is None else indexes
    previewed = wanted if previews and len(wanted) <= _PREVIEWED_FILES else ()
    parts = tuple(
        _part_view(context, state, entry, index, kept, index in previewed, needle)
        for index in range(len(entry.parts))
    )
    if entry.is_edit and parts:
        parts = _hunks_as_parts(entry, parts[0])
    return EntryView(
        ref=entry.name,
        tool=entry.tool,
        turn=entry.turn,
        time=entry.time,
        label=contents.label_of(context, entry),
        agent=entry.agent,
        background=entry.background,
        gap=entry.gap,
        is_edit=entry.is_edit,
        undone=bool(parts) and all(part.undone for part in parts),
        parts=parts,
        description=contents.prose(context, entry.description),
        task=contents.prose(context, entry.task),
    )


def views_of(context: Context, targets: Iterable[Target], most: int) -> tuple[EntryView, ...]:
    """The newest entries of these targets, newest first, each with only the hunks that are named."""
    by_entry: dict[tuple[str, int], list[Target]] = defaultdict(list)
    for target in sorted(targets, key=lambda target: -target.part.change.id):
        by_entry[target.session, target.entry.number].append(target)
    views = []
    for own in list(by_entry.values())[:most]:
        entry = replace(own[0].entry, lead=lead_of(own[0].session)) if own[0].session else own[0].entry
        state = undo_state(context, paths_of(target.part for target in own))
        view = entry_view(context, state, entry, indexes={target.index for target in own})
        refs = {entry.ref(target.index, hunk) for target in own for hunk in (None, *target.hunks)}
        parts = (
            replace(part, hunks=tuple(hunk for hunk in part.hunks if hunk.ref in refs))
            for part in view.parts
            if part.ref in refs
        )
        views.append(replace(view, parts=tuple(parts)))
    return tuple(views)


def _hunks_as_parts(entry: Entry, file: PartView) -> tuple[PartView, ...]:
    if not file.hunks:
        return (replace(file, ref=f"{entry.name}.1"),)
    return tuple(
        replace(
            file,
            ref=hunk.ref,
            undone=hunk.undone,
            kept=hunk.kept,
            mine=hunk.mine,
            partly_undone=hunk.partly_undone,
            hunks=(hunk,),
        )
        for hunk in file.hunks
    )


def _part_view(
    context: Context,
    state: UndoState,
    entry: Entry,
    index: int,
    kept: Collection[HunkId],
    previews: bool,
    needle: str,
) -> PartView:
    part = entry.parts[index]
    change = part.change
    undone = state.undone(part)
    dropped = is_dropped(context, change)
    mine = context.steps.mine_in(change.id)
    hunks = []
    if change.rewrites_file and part.edits:
        sides = contents.sides_for_a_list(context, change) if previews else None
        by_cell = cells.by_hunk(change.path, sides, part.hunks) if sides else None
        for number, edits in enumerate(part.hunks):
            old, new = first_difference(sides, edits, needle) if sides and not by_cell else ("", "")
            hunk = HunkView(
                ref=entry.ref(index, number),
                line=edits[0].new_start + 1,
                removed=sum(edit.old_count for edit in edits),
                added=sum(edit.new_count for edit in edits),
                preview=_preview(sides, edits) if sides and not by_cell else "",
                undone=number in undone,
                kept=(change.id, number) in kept,
                partly_undone=state.is_partly_undone((change.id, number)),
                old=old,
                new=new,
                mine=number in mine,
                is_found=bool(old or new or by_cell) or not (needle and sides),
            )
            hunks.append(_of_cells(hunk, by_cell[number]) if by_cell else hunk)
    return PartView(
        ref=entry.ref(index),
        path=change.path,
        change=kind_of_change(change),
        kind=kind_of_file(change, part.edits),
        source=change.source,
        undone=len(undone) == len(part.hunks),
        reverted=change.id in state.reverted_outside,
        uncertain=bool(part.doubt),
        doubt=part.doubt,
        unrecorded=change.unrecorded or (Dropped.reason if dropped else ""),
        ignored=change.ignored,
        noise=is_noise(context, entry, change),
        kept=bool(kept) and all((change.id, number) in kept for number in part.all_hunks),
        hunks=tuple(hunks),
        dropped=dropped,
        replaces=not change.replaced.absent,
        partly_undone=any(state.is_partly_undone((change.id, number)) for number in part.all_hunks),
        git=git_view(change, part),
        outside=change.beyond,
        is_data=_is_data(context, entry, change),
        mine=part.all_hunks <= mine,
    )


def is_dropped(context: Context, change: Change) -> bool:
    """Whether the size cap took contents that an undo of this change needs. To move a file takes none."""
    blobs = (change.before.blob, change.after.blob)
    needed = (*blobs, change.replaced.blob) if blobs[0] != blobs[1] else (change.replaced.blob,)
    return any(map(context.project.objects.is_dropped, (*needed, *change.before.holds)))


def is_noise(context: Context, entry: Entry, change: Change) -> bool:
    """Whether a command only added an ignored file, or wrote a log or a cache. Lost data is never noise."""
    if not _is_data(context, entry, change) or change.after.absent or change.source:
        return False
    return change.before.absent or rebuildable.is_file(change.path)


def _is_data(context: Context, entry: Entry, change: Change) -> bool:
    if not change.ignored or entry.is_edit or change.beyond:
        return False
    return change.path not in context.privacy.secret_names


def _of_cells(hunk: HunkView, changes: Sequence[cells.CellChange]) -> HunkView:
    first = next((change for change in changes if change.edits), next(iter(changes), None))
    if first is None:
        return replace(hunk, preview=f"({cells.NO_CELL})")
    edits = [edit for change in changes for edit in change.edits]
    old, new = first_difference((first.old, first.new), first.edits)
    return replace(
        hunk,
        old=old,
        new=new,
        cell=first.number,
        removed=sum(edit.old_count for edit in edits),
        added=sum(edit.new_count for edit in edits),
        preview=_preview((first.old, first.new), first.edits) or f"({first.what})",
    )


def _preview(sides: contents.Sides, edits: Sequence[Edit]) -> str:
    """A hunk's first new line with text in it, else its first old one."""
    old, new = sides
    added = (line for edit in edits for line in new[edit.new_start : edit.new_start + edit.new_count])
    removed = (line for edit in edits for line in old[edit.old_start : edit.old_start + edit.old_count])
    first = next((line for line in chain(added, removed) if line.strip()), b"")
    return text.readable(first).strip()[:_PREVIEW_LENGTH]
