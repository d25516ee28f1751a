"""Notes of calls and prompts that could not be recorded, kept outside the store, which may be the trouble."""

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

NOT_YET = ""  # as a reason: the hook was let go, and the call is still to be closed
_LONGEST_TEXT = 20_000


def _folder(session: str) -> str:
    return f"{places.runtime()}/missed/{checked(session)}"


def _last_forgotten() -> Path:
    return places.runtime() / "forgotten"


def forget(session: str) -> None:
    """Drop the session's notes, and see that what was forgotten does not return from its transcript."""
    with contextlib.suppress(OSError):
        files.replace_file(_last_forgotten(), b"")
    with contextlib.suppress(UsageError):  # a stray file's name is no session id, and has no notes
        shutil.rmtree(_folder(session), ignore_errors=True)


def earliest_expected() -> float:
    """Calls from before the plugin was installed, or history was last removed, need not be on record."""
    return max(found.st_ctime for path in (__file__, _last_forgotten()) if (found := files.lstat(str(path))))


def reason_for(error: BaseException) -> str:
    """An error's cause, as the end of a sentence."""
    if isinstance(error, UndoError):
        cause = error.cause.rstrip(".")
        return cause[:1].lower() + cause[1:]
    if isinstance(error, OSError):
        return files.explain(error) + (f" ({error.filename})" if error.filename else "")
    return str(error) if isinstance(error, sqlite3.Error) else f"a fault in agent-undo ({error!r:.200})"


def note_of(event: Event, reason: str) -> Missed:
    return Missed(
        event=event.name,
        call=event.call,
        tool=event.tool,
        agent=event.agent,
        time=event.time,
        reason=reason,
        text=(event.command if event.call else event.text("prompt"))[:_LONGEST_TEXT],
        file="" if event.is_command else event.file,
        cwd=event.cwd,
        prompt_id=event.text("prompt_id"),
        began=event.started or 0,
        task=event.background_task,
    )


def write(session: str, note: Missed) -> None:
    path = Path(_folder(session), f"{note.time:.6f}.json")
    files.replace_file(path, format.dumps(format.MISSED.write(note)).encode())


class Notebook:
    """Leaves notes. One for which the disk has no room is held, for as long as the process lives."""

    def __init__(self) -> None:
        self.held: list[tuple[str, Missed]] = []

    def add(self, event: Event, reason: str) -> None:
        """Note the event, if it is a call's or starts a turn."""
        if event.is_recorded or (event.name == "UserPromptSubmit" and event.starts_turn):
            self.held.append((event.session, note_of(event, reason)))
            self.write()

    def write(self) -> None:
        with contextlib.suppress(OSError):
            while self.held:
                with contextlib.suppress(UsageError):  # it names no session
                    write(*self.held[0])
                del self.held[0]


def notes(session: str) -> dict[Path, Missed]:
    """The session's notes by their files, oldest first."""
    found = {}
    if os.path.isdir(folder := _folder(session)):
        for path in sorted(Path(folder).glob("*.json")):
            with contextlib.suppress(OSError, *forms.DAMAGE):
                found[path] = format.MISSED.read(json.loads(path.read_bytes()))
    return found


def has_failed(session: str) -> bool:
    """Whether an event of the session has failed since the last one that was recorded."""
    return any(note.reason != NOT_YET for note in notes(session).values())


def was_let_go(session: str, call: str) -> bool:
    """Whether the call's last hook has come and gone, ahead of the scan that closes it."""
    return any((note.call, note.reason) == (call, NOT_YET) for note in notes(session).values())
