"""The calls that are over."""

from __future__ import annotations

import hashlib

from agent_undo.store.database import Database

_REMEMBERED = 1000


class Closed:
    """The latest calls that are over. A hook whose server died on it says the same thing twice."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def __contains__(self, call_id: str) -> bool:
        return self._find(call_id) is not None

    def was_reported(self, call_id: str) -> bool:
        """Whether the call's own hook closed it. One that was only presumed over may have more to tell."""
        return bool(self._find(call_id))

    def add(self, call_id: str, reported: bool) -> None:
        reported = reported or self.was_reported(call_id)
        added = self._db.execute(
            "INSERT OR REPLACE INTO closed (call, reported) VALUES (?, ?)", (_short(call_id), reported)
        )
        self._db.execute("DELETE FROM closed WHERE rowid <= ?", ((added.lastrowid or 0) - _REMEMBERED,))

    def _find(self, call_id: str) -> int | None:
        found = self._db.execute("SELECT reported FROM closed WHERE call = ?", (_short(call_id),)).fetchone()
        return found[0] if found else None


def _short(call_id: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii(call_id).encode()).digest()[:7], "big")
