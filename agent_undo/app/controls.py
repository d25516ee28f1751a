"""What the client can offer beside each call and each turn.

It is asked after every call, so it goes by the journals alone. Pressing a button checks the files.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from agent_undo.app.context import Context
from agent_undo.app.views import is_noise
from agent_undo.store.history import newest_entries
from agent_undo.store.records import Entry, Motion, Part, Turn
from agent_undo.undo.timeline import NOW

_RECENT = 200  # entries


@dataclass(frozen=True)
class Work:
    """What a call or a turn changed, and how much of that stands."""

    refs: tuple[str, ...]
    files: tuple[str, ...]
    added: int
    removed: int
    can_undo: bool
    can_redo: bool
    new_files: tuple[str, ...]  # that stand
    is_partly_unrecorded: bool


@dataclass(frozen=True)
class Controls:
    session: str
    calls: Mapping[str, Work]  # by the call's id
    turns: Mapping[int, Work]
    turn_of: Mapping[str, int]  # each call's
    open_calls: frozenset[str]
    steps_file: str  # it grows with every undo, wherever that is typed


def controls(context: Context) -> Controls:
    last_turn = next((turn.number for turn in context.journal.newest_first(Turn)), 0)
    by_call: dict[str, list[Entry]] = defaultdict(list)
    by_turn: dict[int, list[Entry]] = defaultdict(list)
    cut_at = 0
    for count, entry in enumerate(newest_entries(context.journal)):
        if count >= _RECENT and entry.turn < last_turn:
            cut_at = entry.turn
            break
        by_turn[entry.turn].append(entry)
        if count < _RECENT:
            by_call[entry.call].append(entry)
    calls = {call: _work(context, own, [entry.name for entry in own]) for call, own in by_call.items()}
    turns = {turn: _work(context, own, [f"t{turn}"]) for turn, own in by_turn.items() if turn > cut_at}
    open_calls = frozenset(call.info.id for call in context.recorder.open_calls)
    turn_of = {entry.call: turn for turn, own in by_turn.items() for entry in own}
    return Controls(
        context.journal.session, calls, turns, turn_of, open_calls, str(context.project.steps.path)
    )


def _work(context: Context, entries: Sequence[Entry], refs: Sequence[str]) -> Work:
    parts = [part for entry in entries for part in _worth_undoing(context, entry)]
    files = [part for part in parts if not part.change.git_item]
    standing = []
    can_redo = False
    for part in (part for part in parts if not part.change.unrecorded):
        applied = _applied(context, part)
        can_redo |= False in applied
        if True in applied:
            standing.append(part.change)
    new = {change.path for change in standing if change.before.absent and not change.git_item}
    return Work(
        refs=tuple(reversed(refs)),
        files=tuple(sorted({part.change.path for part in files})),
        added=sum(edit.new_count for part in files for edit in part.edits),
        removed=sum(edit.old_count for part in files for edit in part.edits),
        can_undo=any(not change.before.absent or change.git_item for change in standing),
        can_redo=can_redo,
        new_files=tuple(sorted(new)),
        is_partly_unrecorded=any(each.gap for each in entries)
        or any(part.change.unrecorded for part in parts),
    )


def _worth_undoing(context: Context, entry: Entry) -> Iterator[Part]:
    for part in entry.parts:
        is_mine = part.all_hunks <= context.steps.mine_in(part.change.id)
        if not (is_mine or part.motion is Motion.COMMIT or is_noise(context, entry, part.change)):
            yield part


def _applied(context: Context, part: Part) -> set[bool]:
    """For the part's pieces, whether our own steps have left them in."""
    steps, own = context.steps, part.change.id
    if own not in steps.moved_parts:
        return {True}
    pieces = steps.pieces_of(own, part.all_hunks - steps.mine_in(own))
    return {steps.was_applied(own, piece, NOW) for piece in pieces}
