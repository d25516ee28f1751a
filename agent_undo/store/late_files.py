"""Files that a scan had no time to store.

Each has a stand-in for its state, which holds the stamps that the scan saw. It is replaced by the real
state before a record reaches a journal. Hold the project's lock.
"""

from __future__ import annotations

from os import fsdecode, fsencode

from agent_undo.model import Kind, State
from agent_undo.store.database import Database
from agent_undo.system.copying import NO_TIME

_OPENING = f"{NO_TIME}; its stamps were "
Late = tuple[str, State]  # a path and its stand-in
# Made on first use, since a released store lacks it. `kind` is null until the file has been read.
_TABLE = """CREATE TABLE IF NOT EXISTS late (
    path BLOB, stamps TEXT, kind TEXT, blob TEXT, mode INT, reason TEXT, UNIQUE (path, stamps)
)"""


def stand_in(signature: str) -> State:
    return State.unknown(_OPENING + signature)


def is_stand_in(state: State) -> bool:
    return state.reason.startswith(_OPENING)


def has_stand_in(text: bytes) -> bool:
    return _OPENING.encode() in text


class LateFiles:
    def __init__(self, database: Database) -> None:
        self._db = database

    def __bool__(self) -> bool:
        made = self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'late'").fetchall()
        return bool(made and self._db.execute("SELECT 1 FROM late LIMIT 1").fetchall())

    def add(self, path: str, state: State) -> None:
        self._db.execute(_TABLE)
        self._db.execute("INSERT OR REPLACE INTO late (path, stamps) VALUES (?, ?)", _key(path, state))

    def unread(self, most: int) -> list[Late]:
        """The next files to read, in the order that the scans had them."""
        query = "SELECT path, stamps FROM late WHERE kind IS NULL ORDER BY rowid LIMIT ?"
        rows = self._db.execute(query, (most,)) if self else ()
        return [(fsdecode(path), stand_in(stamps)) for path, stamps in rows]

    def resolve(self, path: str, late: State, real: State) -> None:
        """Note what a stand-in stood for, unless another process has done so."""
        query = "UPDATE late SET kind=?, blob=?, mode=?, reason=? WHERE path=? AND stamps=? AND kind IS NULL"
        self._db.execute(_TABLE)  # the project may have been purged meanwhile
        self._db.execute(query, (real.kind.value, real.blob, real.mode, real.reason, *_key(path, late)))

    def resolved(self) -> dict[Late, State]:
        query = "SELECT path, stamps, kind, blob, mode, reason FROM late WHERE kind IS NOT NULL"
        return {
            (fsdecode(path), stand_in(stamps)): State(Kind(kind), blob, mode, reason)
            for path, stamps, kind, blob, mode, reason in (self._db.execute(query) if self else ())
        }

    def clear(self) -> None:
        self._db.execute("DELETE FROM late")


def _key(path: str, state: State) -> tuple[bytes, str]:
    return fsencode(path), state.reason.removeprefix(_OPENING)
