"""Which changes someone has erased, by returning their file to a state that it had before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Optional

from agent_undo.model import Change, State

_Stack = Optional[tuple[int, "_Stack"]]  # the ids of the changes that a file holds, newest on top


def erased(
    changes: Mapping[int, Change], outside: Mapping[int, Change], now: Mapping[str, State]
) -> set[int]:
    """The ids of the `changes` that their files no longer hold, given the `outside` reverts and `now`."""
    by_path: dict[str, list[Change]] = defaultdict(list)
    for _, change in sorted({**outside, **changes}.items()):
        for side in change.by_path():
            by_path[side.path].append(side)
    held = set()
    for path, chain in by_path.items():
        stack = _replay(chain, changes, now.get(path))
        while stack:
            change_id, stack = stack
            held.add(change_id)
    return changes.keys() - held


def _replay(chain: list[Change], recorded: Mapping[int, Change], now: State | None) -> _Stack:
    """What one file holds in the end. When it jumps to an earlier state, it holds what it held then."""
    stacks: dict[tuple[str, int] | None, _Stack] = {}
    stack: _Stack = None
    for change in chain:
        if change.before.known:
            stack = stacks.setdefault(_key(change.before), stack)
        if change.id in recorded:
            stack = (change.id, stack)
            stacks[_key(change.after)] = stack
        else:
            stack = stacks.setdefault(_key(change.after), stack)
    if now and now.known:
        return stacks.get(_key(now), stack)
    return stack


def _key(state: State) -> tuple[str, int] | None:
    return (state.blob, state.mode) if state.known else None
