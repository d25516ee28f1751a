"""What the status line shows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from agent_undo.app.context import Caller, Context, NothingRecorded, reading
from agent_undo.app.views import EntryView, entry_view, is_noise
from agent_undo.record import missed
from agent_undo.record.recorder import Recorder
from agent_undo.scan.roots import UNFINISHED
from agent_undo.store.history import newest_entries
from agent_undo.undo.state import UndoState

_LOCK_TIMEOUT = 5.0


@dataclass(frozen=True)
class Status:
    entry: EntryView | None = None
    stopped: str = ""  # why nothing is being recorded
    uncovered: str = ""  # why commands are not
    starting: bool = False


def status(caller: Caller, resident: Recorder | None = None) -> Status:
    notes = []
    try:
        notes = list(missed.notes(caller.session).values()) if caller.session else []
        if resident and caller.session and resident.project.journal(caller.session).exists():
            with resident.project.locked(_LOCK_TIMEOUT):
                return _of_context(Context(caller, resident, caller.session))
        with reading(caller) as context:
            return _of_context(context)
    except NothingRecorded:
        return Status(stopped=notes[-1].reason if notes else "")
    except Exception as error:
        return Status(stopped=missed.reason_for(error))


def _of_context(context: Context) -> Status:
    recent = islice(newest_entries(context.journal), 20)
    entry = next(
        (e for e in recent if e.gap or not all(is_noise(context, e, p.change) for p in e.parts)), None
    )
    state = UndoState(context.steps)
    view = entry_view(context, state, entry, previews=False) if entry else None
    starting = context.uncovered == UNFINISHED
    return Status(view, uncovered="" if starting else context.uncovered, starting=starting)
