"""Notes of calls that could not be recorded, kept outside the store, which may be the trouble."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sqlite3
from pathlib import Path

from agent_undo.claude.events import Event
from agent_undo.errors import UndoError, UsageError
from agent_undo.store import format, forms
from agent_undo.store.notes import Missed
from agent_undo.store.project import checked
from agent_undo.system import files, places


def _folder(session: str) -> str:
    return f"{places.runtime()}/missed/{checked(session)}"


def forget(session: str) -> None:
    with contextlib.suppress(UsageError):  # a stray file's name is no session id, and has no notes
        shutil.rmtree(_folder(session), ignore_errors=True)


def reason_for(error: BaseException) -> str:
    """An error's cause, as the end of a sentence."""
    if isinstance(error, UndoError):
        cause = error.cause.rstrip(".")
        return cause[:1].lower() + cause[1:]
    if isinstance(error, OSError):
        return files.explain(error) + (f" ({error.filename})" if error.filename else "")
    return str(error) if isinstance(error, sqlite3.Error) else f"a fault in agent-undo ({error!r:.200})"


def leave_note(event: Event, reason: str) -> None:
    note = Missed(event.name, event.call, event.tool, event.agent, event.time, reason)
    with contextlib.suppress(OSError, UndoError):
        path = Path(_folder(event.session), f"{event.time:.6f}.json")
        files.replace_file(path, format.dumps(format.MISSED.write(note)).encode())


def notes(session: str) -> dict[Path, Missed]:
    """The session's notes by their files, oldest first."""
    found = {}
    if os.path.isdir(folder := _folder(session)):
        for path in sorted(Path(folder).glob("*.json")):
            with contextlib.suppress(OSError, *forms.DAMAGE):
                found[path] = format.MISSED.read(json.loads(path.read_bytes()))
    return found
