"""`last`: the newest change that is still applied, so that typing it again walks back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from agent_undo.app.context import Context
from agent_undo.app.earlier import earlier_sessions
from agent_undo.app.views import is_dropped, is_noise
from agent_undo.errors import Refused
from agent_undo.store import sessions
from agent_undo.store.records import Entry, Motion, Part, lead_of
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import paths_in, whole_parts

LAST = "last"
_BATCH = 20
_MOST_REMEMBERED = 500


def last_applied(
    context: Context, removes_new_files: bool = False, among: Collection[int] | None = None
) -> Entry:
    """The entry that `last` names.

    One with only new files or unrecorded changes left is named once, so that the user hears of it.
    """
    with context.project.locked():
        passed = set(sessions.load(context.project, context.session.id).walked_past)
    entries = [entry for _, entry in sorted(context.session.entries.items(), reverse=True)]
    entries = [entry for entry in entries if among is None or entry.number in among]
    while entries:
        batch, entries = entries[:_BATCH], entries[_BATCH:]
        state = context.look_and_judge(paths_in(batch))
        for entry in batch:
            parts = _applied(context, state, entry)
            if any(_can_go(context, part, removes_new_files) for part in parts):
                return entry
            is_told = entry.number in passed or not all(map(state.is_untouched, entry.parts))
            if (parts or (entry.gap and not entry.parts)) and not is_told:
                return entry
    earlier = None if context.session.entries else next(earlier_sessions(context), None)
    if earlier:
        hint = f"For the session before it: /agent-undo {lead_of(earlier)}{LAST}"
        raise Refused("This session has changed no files yet.", hint)
    raise Refused("No change is left to take back.", "/agent-undo lists the changes.")


def walk_past(context: Context, entry: Entry) -> bool:
    """Have the next `last` go on, if nothing in the entry can go by itself. Returns whether it will."""
    state = context.look_and_judge(paths_in([entry]))
    if any(_can_go(context, part, False) for part in _applied(context, state, entry)):
        return False
    noted = sessions.load(context.project, context.session.id)
    passed = (*noted.walked_past[-_MOST_REMEMBERED:], entry.number)
    sessions.save(context.project, replace(noted, walked_past=passed))
    return True


def _applied(context: Context, state: UndoState, entry: Entry) -> list[Part]:
    """The entry's parts that are in the files, less commits, logs and caches."""
    own = state.agents_own(whole_parts([entry]))
    parts = (target.part for target in own if not target.hunks <= state.undone(target.part))
    return [
        part
        for part in parts
        if part.motion is not Motion.COMMIT and not is_noise(context, entry, part.change)
    ]


def _can_go(context: Context, part: Part, removes_new_files: bool) -> bool:
    change = part.change
    if change.unrecorded or is_dropped(context, change):
        return False
    return removes_new_files or not change.before.absent or bool(change.git_item)
