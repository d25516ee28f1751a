"""Carries a change over one step at which the line rules lose it: a rename, a new neighbour, a formatter."""

from __future__ import annotations

from typing import NamedTuple

from agent_undo.patch import renames, syntax
from agent_undo.patch.align import Alignment
from agent_undo.patch.attachment import leaves_an_orphan
from agent_undo.patch.blocks import find_block
from agent_undo.patch.budget import Budget, TooLargeError
from agent_undo.patch.document import Document
from agent_undo.patch.follow import Found
from agent_undo.patch.guard import obstacles
from agent_undo.patch.languages import Language
from agent_undo.patch.layout import Layout
from agent_undo.patch.outcome import Note, Remark
from agent_undo.patch.text import is_text
from agent_undo.patch.tokens import LARGEST
from agent_undo.patch.trail import change_between, trace
from agent_undo.patch.write import Swap, overlap, undo_hunk, write

_SUFFIXES = {Language.PYTHON: ".py", Language.JSON: ".json"}


class Carried(NamedTuple):
    data: bytes  # the later version, less the change
    notes: tuple[Note, ...]


def carry(after: bytes, wanted: bytes, now: bytes, language: Language | None, leap: bool) -> Carried | None:
    """Do to `now` what turns `after` into `wanted`. In a `leap`, other versions lay between the two."""
    if not all(len(data) <= LARGEST and is_text(data) for data in (after, wanted, now)):
        return None
    try:
        change = change_between(Document(after), Document(wanted), Budget())
        renamed = renames.carry(change, after, wanted, now, language)
        carried = _placed(renamed.after, renamed.wanted, now, language, leap)
    except TooLargeError:
        return None
    if carried is None or _breaks(carried.data, wanted, now, language):
        return None
    if leaves_an_orphan(renamed.after, Document(now), Document(carried.data)):
        return None
    return Carried(carried.data, (*carried.notes, *renamed.notes))


def _placed(after: bytes, wanted: bytes, now: bytes, language: Language | None, leap: bool) -> Carried | None:
    change, trail = trace([after, now], wanted)
    current = Document(now)
    reasons = obstacles(change, trail[-1], current)
    lost = [change.hunks[number] for number in reasons]
    if not leap:
        step = Alignment(change.after, current, Budget())
        swaps = []
        for number, (hunk, position) in enumerate(zip(change.hunks, trail[-1])):
            if number not in reasons and isinstance(position, Found):
                swaps.append(undo_hunk(change, hunk, current, hunk.at(position.start)))
            elif block := find_block(change, hunk, step):
                swaps.append(Swap(block, []))
            else:
                break
        if len(swaps) == len(change.hunks) and not overlap(swaps):
            return Carried(write(change, current, swaps), (Note(Remark.BLOCK),) if lost else ())
    data = language and Layout(change, after, wanted, now, language).undo(lost, strict=leap)
    return None if data is None else Carried(data, (Note(Remark.LAYOUT),))


def _breaks(result: bytes, wanted: bytes, now: bytes, language: Language | None) -> bool:
    """Whether the result does not parse, though both of the versions that it is made of do."""
    if language not in _SUFFIXES:
        return False
    return all(syntax.broke(_SUFFIXES[language], source, result) for source in (now, wanted))
