"""Which changes someone has erased, by returning their file to a state that it had before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Optional

from agent_undo.model import Change, State

_Stack = Optional[tuple[int, "_Stack"]]  # the ids of the changes that a file holds, newest on top
_Event = tuple[Change, bool]  # a change, and whether it is one of those asked about


def erased(changes: Mapping[int, Change], outside: Iterable[Change], now: Mapping[str, State]) -> set[int]:
    """The ids of the `changes` that their files no longer hold, given the `outside` reverts and `now`."""
    by_path: dict[str, list[_Event]] = defaultdict(list)
    events = [*((each, False) for each in outside), *((each, True) for each in changes.values())]
    for change, is_recorded in sorted(events, key=lambda event: event[0].id):
        for side in change.by_path():
            by_path[side.path].append((side, is_recorded))
    held = set()
    for path, chain in by_path.items():
        stack = _replay(chain, now.get(path))
        while stack:
            change_id, stack = stack
            held.add(change_id)
    return changes.keys() - held


def _replay(chain: list[_Event], now: State | None) -> _Stack:
    """What one file holds in the end. When it jumps to an earlier state, it holds what it held then."""
    stacks: dict[State | None, _Stack] = {}
    stack: _Stack = None
    for change, is_recorded in chain:
        if change.before.known:
            stack = stacks.setdefault(_key(change.before), stack)
        if is_recorded:
            stack = (change.id, stack)
            stacks[_key(change.after)] = stack
        else:
            stack = stacks.setdefault(_key(change.after), stack)
    if now and now.known:
        return stacks.get(_key(now), stack)
    return stack


def _key(state: State) -> State | None:
    return state if state.known else None
