"""From all that was seen during a call to its parts: one for each file, and git's own state."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from agent_undo.model import ABSENT, Change, GitKind, State
from agent_undo.store.calls import Claim
from agent_undo.store.objects import name_of
from agent_undo.store.records import Part

ONLY_MOVED = "it was only moved"  # as a reason: such a change counts only as one end of a move
_EMPTY = name_of(b"")


def parts_of(claims: list[Claim]) -> tuple[Part, ...]:
    return in_order(_pair_unstored(_pair_renames([part for part in _merge(claims) if _differs(part)])))


def in_order(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The files that scans see, then those that were only named, then git's own state."""

    def place(part: Part) -> tuple[int, bytes, int]:
        change = part.change
        if item := change.git_item:
            name = item.tree if item.kind is GitKind.STASH else change.path
            return 2 + item.kind.rank, os.fsencode(name), change.id
        return int(change.beyond), os.fsencode(change.path), change.id

    return tuple(sorted(parts, key=place))


def continues(old: Claim, new: Claim) -> bool:
    """Whether two claims on a file join: not across another's change, nor the shared with the own."""
    return old.change.after == new.change.before and old.rivals == new.rivals


def _merge(claims: list[Claim]) -> list[Part]:
    by_path: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        new = claim.change
        chain = by_path[claim.change.path]
        if chain and continues(chain[-1], claim):
            old = chain[-1].change
            joined = replace(old, after=new.after, ignored=old.ignored or new.ignored)
            if new.before.absent != new.after.absent:
                folders = new.folders if old.before.absent == new.before.absent else ()
                joined = replace(joined, folders=folders)
            chain[-1] = replace(claim, change=joined, doubt=chain[-1].doubt or claim.doubt)
        else:
            chain.append(claim)
    return [Part(claim.change, doubt=claim.doubt) for chain in by_path.values() for claim in chain]


def _differs(part: Part) -> bool:
    return part.change.before != part.change.after or not part.change.before.known


def _pair_renames(parts: list[Part]) -> list[Part]:
    """Join a file that went and one that came with the same bytes and mode.

    New names pair before those that were overwritten, and in each round namesakes pair first.
    """
    settled: dict[int, Part] = dict(enumerate(parts))
    for arrives, by_name in product((_is_new, _overwrites), (True, False)):
        gone: dict[object, list[int]] = defaultdict(list)
        for index, part in reversed(settled.items()):
            if part.change.after.absent and part.change.before.blob:
                gone[_likeness(part, part.change.before, by_name)].append(index)
        for index, part in list(settled.items()) if gone else ():
            came = part.change
            alike = gone.get(_likeness(part, came.after, by_name)) if arrives(came) else None
            # All empty files are alike, so only their names can pair them.
            if alike and (by_name or came.after.blob != _EMPTY):
                went = settled.pop(alike.pop()).change
                settled[index] = replace(part, change=as_rename(went, came))
    return list(settled.values())


def _pair_unstored(parts: list[Part]) -> list[Part]:
    """Join a path that went and one that came by their stamps, where the bytes are not stored."""
    settled = {part.change.id: part for part in parts}
    unstored = (part.change for part in parts if not part.change.before.known and not part.change.source)
    gone = {each.before.stamp: each for each in unstored if each.before.stamp not in ("", each.after.stamp)}
    for part in parts:
        came = part.change
        went = gone.get(came.after.stamp) if came.before.known and not came.source else None
        # A stored file that came from beyond the snapshot is for `arrivals` to trace.
        if went is None or (came.after.known and went.before.reason == ONLY_MOVED):
            continue
        del gone[came.after.stamp]
        first, second = sorted((went.id, came.id))
        successor = settled.pop(went.id)
        del settled[came.id]
        settled[first] = replace(
            part, change=replace(as_rename(went, replace(came, after=went.before)), id=first)
        )
        if not went.after.absent:  # a new file has taken the old name
            settled[second] = replace(successor, change=replace(went, id=second, before=ABSENT))
    return [part for part in settled.values() if part.change.unrecorded != ONLY_MOVED]


def as_rename(went: Change, came: Change) -> Change:
    """The one change that a file's going and its coming are."""
    return replace(
        came,
        before=went.before,
        source=went.path,
        replaced=came.before,
        folders=went.folders + came.folders,
        ignored=came.ignored or (went.ignored and not went.beyond),
        beyond=went.beyond and came.beyond,
    )


def _is_new(change: Change) -> bool:
    return change.before.absent


def _overwrites(change: Change) -> bool:
    old = change.before.blob
    return bool(old) and change.after.blob not in (old, _EMPTY)


def _likeness(part: Part, state: State, by_name: bool) -> tuple[State, str, bool, str]:
    return state, part.doubt, part.change.beyond, os.path.basename(part.change.path) if by_name else ""
