"""A project's working state, shared by all of its sessions: the stat cache and the open calls.

One SQLite transaction updates the stat cache and queues the journal lines that say what was found, so a
kill loses no change and counts none twice. History lives in the journals: this file can be made anew.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from agent_undo.store import format, forms
from agent_undo.store.format import Note
from agent_undo.store.journal import TooNew

T = TypeVar("T")
_UNREADABLE = ("no such ", "Could not decode", "unsupported file format")
# No wait for the disk on a call's path. Command lines pass through here, so wipe what is deleted.
_PRAGMAS = ("synchronous = OFF", "journal_mode = TRUNCATE", "secure_delete = ON", "temp_store = MEMORY")
_SCHEMA = f"""
BEGIN;
CREATE TABLE paths (
    folder BLOB, name BLOB, signature TEXT, settled INT, ignored INT,
    kind TEXT, blob TEXT, mode INT, reason TEXT, PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE TABLE folders (path BLOB PRIMARY KEY, digest INT, restless INT) WITHOUT ROWID;
CREATE INDEX restless_folders ON folders (restless) WHERE restless;
CREATE TABLE unindexed (path BLOB);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE closed (call INT UNIQUE, reported INT);
CREATE TABLE outbox (session TEXT, line BLOB);
PRAGMA user_version = {format.FORMAT};
COMMIT;
"""


# What a released state.db lacks. An older version passes over these.
_ADDITIONS = """
BEGIN;
CREATE INDEX IF NOT EXISTS unstored ON paths (reason) WHERE kind = 'unknown';
CREATE TABLE IF NOT EXISTS work_trees (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS git_files (
    tree BLOB, name BLOB, signature TEXT, size INT, mode INT, blob TEXT, gone INT, PRIMARY KEY (tree, name)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS named (
    call TEXT, path BLOB, signature TEXT, state TEXT, folders TEXT, role TEXT, PRIMARY KEY (call, path)
) WITHOUT ROWID;
COMMIT;
"""


class Database:
    def __init__(self, path: Path | None) -> None:
        """Open or create the database. With no path, it lives in memory."""
        if path:
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        self._connection = sqlite3.connect(path or ":memory:", isolation_level=None, check_same_thread=False)
        self.execute = self._connection.execute
        self.execute_many = self._connection.executemany
        version = self.execute("PRAGMA user_version").fetchone()[0]
        if path and version > format.FORMAT:
            raise TooNew(path)
        for pragma in _PRAGMAS:
            self.execute(f"PRAGMA {pragma}")
        if not version:
            self._connection.executescript(_SCHEMA)
        if not self.execute("SELECT 1 FROM sqlite_master WHERE name = 'named'").fetchall():
            with suppress(sqlite3.OperationalError), self._connection:  # a purge works on a full disk
                self._connection.executescript(_ADDITIONS)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A part of a transaction that can fail by itself."""
        self.execute("SAVEPOINT attempt")
        try:
            yield
        except Exception:
            if self._connection.in_transaction:  # SQLite gives up all of it on a full disk
                self.execute("ROLLBACK TO attempt")
            raise
        self.execute("RELEASE attempt")

    def close(self) -> None:
        self._connection.close()

    def load(self, note: Note[T]) -> T | None:
        text = self.text_of(note)
        try:
            return None if text is None else note.form.read(json.loads(text))
        except forms.DAMAGE as error:
            raise damage(f'the note "{note.name}"') from error

    def save(self, note: Note[T], value: T) -> None:
        """Write a note, keeping the keys in it that only a newer version knows."""
        old = self.text_of(note)
        stored = note.form.write(value)
        text = format.dumps(stored)
        if old is not None and text != old:
            with suppress(*forms.DAMAGE):
                text = format.dumps(note.form.keep_unknown(stored, json.loads(old)))
        # Writing what is already there would cost a transaction that has nothing else to write.
        if text != old:
            self.execute("INSERT OR REPLACE INTO notes (name, value) VALUES (?, ?)", (note.name, text))

    def drop(self, note: Note[T]) -> None:
        self.execute("DELETE FROM notes WHERE name = ?", (note.name,))

    def text_of(self, note: Note[T]) -> str | None:
        row = self.execute("SELECT value FROM notes WHERE name = ?", (note.name,)).fetchone()
        return row[0] if row else None


def damage(what: str) -> sqlite3.DatabaseError:
    return sqlite3.DatabaseError(f"state.db is damaged ({what})")


def is_damage(error: BaseException) -> bool:
    """Whether the error says that the file is malformed.

    SQLite raises its base class for that. Its subclasses are mostly about the machine.
    """
    unreadable = isinstance(error, sqlite3.OperationalError) and str(error).startswith(_UNREADABLE)
    return unreadable or type(error) is sqlite3.DatabaseError
