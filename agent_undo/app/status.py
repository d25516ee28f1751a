"""What the status line shows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from agent_undo.app.context import Cache, Caller, Context, NothingRecorded, reading
from agent_undo.app.controls import Controls, controls
from agent_undo.app.views import EntryView, entry_view, is_noise
from agent_undo.record import missed, outbox
from agent_undo.record.recorder import Recorder
from agent_undo.store.history import newest_entries
from agent_undo.store.notes import RootState
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Motion
from agent_undo.undo.state import undo_state
from agent_undo.undo.targets import paths_in

_LOCK_TIMEOUT = 5.0
_MOST_CACHES = 4
_MOST_PASSED_OVER = 20


class Behind(Exception):
    """The newest entry may be with the background still, so the daemon cannot show it."""


@dataclass(frozen=True)
class Status:
    entry: EntryView | None = None
    stopped: str = ""  # why nothing is being recorded
    uncovered: str = ""  # why commands are not
    starting: bool = False
    controls: Controls | None = None


def status(
    caller: Caller,
    resident: Recorder | None = None,
    caches: dict[str, Cache] | None = None,
    with_label: bool = True,
    with_controls: bool = False,
) -> Status:
    """The newest entry, or why nothing is recorded. The daemon passes its recorder, and `caches` to keep."""
    notes = []
    try:
        notes = list(missed.notes(caller.session).values()) if caller.session else []
        if resident and caller.session and resident.project.journal(caller.session).exists():
            with resident.project.locked(_LOCK_TIMEOUT, urgent=True):
                resident.deliver()
                if outbox.is_behind(resident.project):
                    raise Behind
                cache = None if caches is None else _cache_for(resident.project, caller.session, caches)
                return _of_context(
                    Context(caller, resident, caller.session, cache), with_label, with_controls
                )
        with reading(caller, hurried=True) as context:
            return _of_context(context, with_label, with_controls)
    except Behind:
        raise
    except NothingRecorded:
        return Status(stopped=notes[-1].reason if notes else "")
    except Exception as error:
        return Status(stopped=missed.reason_for(error))


def _cache_for(project: Project, session: str, caches: dict[str, Cache]) -> Cache:
    """The session's cache. The one that was used longest ago makes room for it."""
    caches[session] = caches.pop(session) if session in caches else Cache(project, session)
    if len(caches) > _MOST_CACHES:
        del caches[next(iter(caches))]
    return caches[session]


def _of_context(context: Context, with_label: bool, with_controls: bool) -> Status:
    recent = islice(newest_entries(context.journal), _MOST_PASSED_OVER)
    entry = next((entry for entry in recent if _is_worth_showing(context, entry)), None)
    view = None
    if entry:
        # The line shows no label, and to check one for secrets means reading the private files.
        entry = entry if with_label else replace(entry, label="", description="", task="")
        view = entry_view(context, undo_state(context, paths_in([entry])), entry, previews=False)
    starting = context.root_state is RootState.SNAPSHOTTING
    uncovered = "" if starting else context.uncovered
    return Status(view, "", uncovered, starting, controls(context) if with_controls else None)


def _is_worth_showing(context: Context, entry: Entry) -> bool:
    parts = (part for part in entry.parts if part.motion is not Motion.COMMIT)
    return bool(entry.gap) or not all(is_noise(context, entry, part.change) for part in parts)
