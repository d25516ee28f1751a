"""What was saved of the paths that open commands name. Hold the project's lock."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Mapping
from enum import Enum
from typing import NamedTuple

from agent_undo.model import State
from agent_undo.store import format
from agent_undo.store.database import Database
from agent_undo.store.stat_cache import Row

_SPARE = ""  # as a call: kept only so that the file need not be copied again


class Role(Enum):
    SAVED = "saved"  # or tried to be
    WALKED = "walked"  # a folder, whose entries have rows of their own
    MOVED = "moved"  # known by its stamp alone
    TARGET = "target"  # where something may be moved to


class NamedFile(NamedTuple):
    row: Row
    role: Role = Role.SAVED
    folders: tuple[tuple[str, int], ...] = ()  # those above it that were named, and their modes


class NamedFiles:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, call: str) -> dict[str, NamedFile]:
        query = "SELECT path, signature, state, folders, role FROM named WHERE call = ?"
        found = {}
        for path, signature, state, folders, role in self._db.execute(query, (_key(call),)):
            row = Row(format.STATE.read(json.loads(state)), signature)
            found[os.fsdecode(path)] = NamedFile(row, Role(role), tuple(map(tuple, json.loads(folders))))
        return found

    def copies(self) -> dict[tuple[str, str], State]:
        """What is stored for any call, by path and signature."""
        rows = self._db.execute("SELECT path, signature, state FROM named WHERE state LIKE '%blob%'")
        return {(os.fsdecode(path), own): format.STATE.read(json.loads(state)) for path, own, state in rows}

    def put(self, call: str, named: Mapping[str, NamedFile]) -> None:
        query = (
            "INSERT OR REPLACE INTO named (call, path, signature, state, folders, role) VALUES (?,?,?,?,?,?)"
        )
        for path, (row, role, folders) in named.items():
            state = format.dumps(format.STATE.write(row.state))
            self._db.execute(
                query, (_key(call), os.fsencode(path), row.signature, state, json.dumps(folders), role.value)
            )

    def close(self, call: str) -> None:
        """Keep a finished call's copies for the next ones."""
        query = "UPDATE OR REPLACE named SET call = ? WHERE call = ? AND state LIKE '%blob%'"
        self._db.execute(query, (_SPARE, _key(call)))
        self._db.execute("DELETE FROM named WHERE call = ?", (_key(call),))

    def end_turn(self, open_calls: Collection[str], lasts: Callable[[str], bool], room: float) -> None:
        """Forget all but the open calls' rows, and the copies that may last, up to `room` bytes."""
        for (call,) in self._db.execute(
            "SELECT DISTINCT call FROM named WHERE call != ?", (_SPARE,)
        ).fetchall():
            if call not in open_calls:
                self.close(call)
        for path, named in self.of(_SPARE).items():
            if lasts(path) and named.row.size <= room:
                room -= named.row.size
            else:
                self._db.execute("DELETE FROM named WHERE call = ? AND path = ?", (_SPARE, os.fsencode(path)))


def _key(call: str) -> str:
    """SQLite takes only valid text, and a payload may hold any."""
    return call.encode(errors="replace").decode()
