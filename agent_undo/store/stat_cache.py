"""The stat cache: every covered path as it was last seen."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import chain
from os import fsdecode, fsencode
from typing import NamedTuple

from agent_undo.model import ABSENT, Kind, State
from agent_undo.store.database import Database, damage
from agent_undo.store.format import FolderSkip

FOLDER = "folder"
_MOST_PARAMETERS = 999  # of one statement, before SQLite 3.32
_MOST_LOOKED_UP = 5000  # paths; for more, one reading of them all holds the lock for less
_KINDS = {kind.value: kind for kind in Kind}
_COLUMNS = "signature, settled, ignored, kind, blob, mode, reason"
_TABLES = {
    "paths": f"folder, name, {_COLUMNS}",
    "folders": "path, digest, restless",
    "unindexed": "path",
    "work_trees": "path",
}


class Row(NamedTuple):
    state: State
    signature: str = ""
    racy: bool = False  # the bytes could change again and leave the signature as it is
    ignored: bool = False

    @property
    def is_folder(self) -> bool:
        """Whether it is one, by its signature: a skipped folder's state is unknown."""
        return self.signature.startswith(FOLDER)

    @property
    def size(self) -> int:
        return 0 if self.is_folder or not self.signature else int(self.signature.split()[2])

    @property
    def stamp(self) -> str:
        """A file's `files.stamp` when it was last seen."""
        if self.is_folder or not self.signature:
            return ""
        _, modified, size, inode, *_ = self.signature.split()
        return f"{inode} {size} {modified}"

    def is_skipped(self, why: FolderSkip) -> bool:
        return self.state.reason == why.value

    def skipped(self, why: FolderSkip) -> Row:
        return self._replace(state=State.unknown(why.value))


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and folder != "/" else folder + name


def split(path: str) -> tuple[str, str]:
    folder, slash, name = path.rpartition("/")
    return folder or slash, name


class StatCache:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, path: str) -> Row | None:
        query = f"SELECT {_COLUMNS} FROM paths WHERE folder = ? AND name = ?"
        found = self._db.execute(query, _key(path)).fetchone()
        return _row(*found) if found else None

    def within(self, folder: str) -> dict[str, Row]:
        """The rows of a folder's entries, by name."""
        query = f"SELECT name, {_COLUMNS} FROM paths WHERE folder = ?"
        return {fsdecode(name): _row(*rest) for name, *rest in self._db.execute(query, (fsencode(folder),))}

    def listings(self) -> list[tuple[str, str, bool]]:
        """Each folder, its entries' names joined by slashes, and whether it holds an ignored file."""
        names = "CAST(group_concat(name, '/') AS BLOB)"
        query = f"SELECT folder, {names}, max(ignored AND kind != 'folder') FROM paths GROUP BY folder"
        found = self._db.execute(query)
        return [(fsdecode(folder), fsdecode(names), bool(ignored)) for folder, names, ignored in found]

    def holding(self, blobs: Collection[str]) -> dict[str, str]:
        """The paths that hold one of these blobs, each with its blob."""
        wanted = set(blobs)
        query = "SELECT folder, name, blob FROM paths WHERE blob "
        if len(wanted) <= _MOST_PARAMETERS:
            found = self._db.execute(f"{query} IN ({','.join('?' * len(wanted))})", tuple(wanted))
        else:
            found = self._db.execute(f"{query} != ''")
        return {
            join(fsdecode(folder), fsdecode(name)): blob for folder, name, blob in found if blob in wanted
        }

    def skipped_folders(self, why: FolderSkip) -> list[str]:
        found = self._db.execute("SELECT folder, name FROM paths WHERE reason = ?", (why.value,))
        return [join(fsdecode(folder), fsdecode(name)) for folder, name in found]

    def waiting(self, most: int = -1) -> dict[str, Row]:
        """The ignored files and folders that are yet to be stored."""
        return self._rows("kind = 'unknown' AND reason = ? LIMIT ?", FolderSkip.WAITING.value, most)

    def ignored(self) -> dict[str, Row]:
        return self._rows("ignored")

    def everything(self) -> dict[str, Row]:
        return self._rows("1")

    def unstored(self) -> dict[str, Row]:
        return self._rows("kind = 'unknown'")

    def ignored_folders(self) -> dict[str, Row]:
        return self._rows(f"ignored AND signature LIKE '{FOLDER}%'")

    def ignored_totals(self) -> tuple[int, int]:
        """How many ignored paths there are, and the bytes of those that are stored."""
        count = size = 0
        for signature, blob in self._db.execute("SELECT signature, blob FROM paths WHERE ignored"):
            count += 1
            size += Row(ABSENT, signature).size if blob else 0
        return count, size

    def _rows(self, condition: str, *values: object) -> dict[str, Row]:
        found = self._db.execute(f"SELECT folder, name, {_COLUMNS} FROM paths WHERE {condition}", values)
        return {join(fsdecode(folder), fsdecode(name)): _row(*rest) for folder, name, *rest in found}

    def put(self, path: str, row: Row, old: Row | None = None) -> None:
        state = row.state
        values = (
            row.signature,
            not row.racy,
            row.ignored,
            state.kind.value,
            state.blob,
            state.mode,
            state.reason,
        )
        query = f"INSERT OR REPLACE INTO paths (folder, name, {_COLUMNS}) VALUES (?,?,?,?,?,?,?,?,?)"
        self._db.execute(query, (*_key(path), *values))
        if old is None or old.state != state:
            self._db.execute("INSERT INTO unindexed (path) VALUES (?)", (fsencode(path),))

    def drop(self, path: str) -> None:
        self._db.execute("DELETE FROM paths WHERE folder = ? AND name = ?", _key(path))
        self._db.execute("INSERT INTO unindexed (path) VALUES (?)", (fsencode(path),))

    def digest(self, folder: str) -> int | None:
        """A folder's digest: None if it is not covered, and 0 if it must be compared name by name."""
        found = self._db.execute("SELECT digest FROM folders WHERE path = ?", (fsencode(folder),)).fetchone()
        return found[0] if found else None

    def digests(self) -> dict[str, int]:
        return {
            fsdecode(path): digest for path, digest in self._db.execute("SELECT path, digest FROM folders")
        }

    def cover(self, folder: str, digest: int, always_scan: bool = False) -> None:
        """Store a folder's digest. `always_scan` is for one that can change with no event."""
        query = "INSERT OR REPLACE INTO folders (path, digest, restless) VALUES (?,?,?)"
        self._db.execute(query, (fsencode(folder), digest, always_scan))

    def distrust(self, folder: str) -> None:
        """Have the next scan compare this folder name by name."""
        self._db.execute("UPDATE folders SET digest = 0 WHERE path = ?", (fsencode(folder),))

    def distrust_all(self) -> None:
        self._db.execute("UPDATE folders SET digest = 0")

    def uncover(self, folder: str) -> None:
        for table in ("folders", "work_trees"):
            self._db.execute(f"DELETE FROM {table} WHERE path = ?", (fsencode(folder),))

    def forget(self, folder: str) -> None:
        """Drop all below this folder."""
        self.uncover(folder)
        for name, row in self.within(folder).items():
            self.drop(join(folder, name))
            if row.state.kind is Kind.FOLDER:
                self.forget(join(folder, name))

    def note_work_tree(self, folder: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO work_trees (path) VALUES (?)", (fsencode(folder),))

    def work_trees(self) -> list[str]:
        """The covered folders in which a `.git` was seen."""
        return [fsdecode(path) for (path,) in self._db.execute("SELECT path FROM work_trees")]

    def always_scan(self) -> list[str]:
        return [fsdecode(path) for (path,) in self._db.execute("SELECT path FROM folders WHERE restless")]

    def blobs(self) -> set[str]:
        return {blob for (blob,) in self._db.execute("SELECT blob FROM paths WHERE blob != ''")}

    def unindexed(self, everything: bool) -> tuple[int, Iterable[tuple[str, State | None]]]:
        """A receipt for `indexed`, and at least what moved since the git index was last brought up to date.

        A path's last state counts. To go through them is most of the work, and needs no lock.
        """
        receipt = self._db.execute("SELECT max(rowid) FROM unindexed").fetchone()[0] or 0
        moved = [] if everything else self._db.execute("SELECT path FROM unindexed").fetchall()
        paths = (fsdecode(path) for (path,) in moved)
        if not everything and len(moved) <= _MOST_LOOKED_UP:
            return receipt, [(path, row.state if (row := self.get(path)) else None) for path in set(paths)]
        stored = self._db.execute(f"SELECT folder, name, {_COLUMNS} FROM paths WHERE blob != ''").fetchall()
        states = (
            (join(fsdecode(folder), fsdecode(name)), _row(*rest).state) for folder, name, *rest in stored
        )
        return receipt, chain(((path, None) for path in paths), states)

    def indexed(self, receipt: int) -> None:
        self._db.execute("DELETE FROM unindexed WHERE rowid <= ?", (receipt,))

    def absorb(self, other: StatCache) -> None:
        """Take in a first snapshot. Paths that an Edit has met in the meantime keep their newer rows."""
        theirs = set(other._db.execute("SELECT path FROM folders"))
        edited = theirs.intersection(self._db.execute("SELECT DISTINCT folder FROM paths"))
        for table, columns in _TABLES.items():
            rows = other._db.execute(f"SELECT {columns} FROM {table}")
            places = ",".join("?" for _ in columns.split(","))
            self._db.execute_many(f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({places})", rows)
        self._db.execute_many("UPDATE folders SET digest = 0 WHERE path = ?", edited)

    def clear(self) -> None:
        for table in _TABLES:
            self._db.execute(f"DELETE FROM {table}")


def _key(path: str) -> tuple[bytes, bytes]:
    folder, name = split(path)
    return fsencode(folder), fsencode(name)


def _row(signature: str, settled: int, ignored: int, kind: str, blob: str, mode: int, reason: str) -> Row:
    if kind not in _KINDS:
        raise damage("a path's kind")
    return Row(State(_KINDS[kind], blob, mode, reason), signature, not settled, bool(ignored))
