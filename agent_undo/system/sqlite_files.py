"""A SQLite database and its side files as one file: its image.

A user's database is read without SQLite, which would take locks and make files beside it. The layouts are
in SQLite's "Database File Format".
"""

from __future__ import annotations

import hashlib
import os
import sqlite3
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path

from agent_undo.system import copying, files
from agent_undo.system.copying import NO_DEADLINE, open_plain

MAGIC = b"SQLite format 3\0"
WAL = "-wal"
JOURNAL = "-journal"
LOGS = (WAL, JOURNAL)
INDEX = "-shm"  # SQLite builds it anew from the log
SIDES = (*LOGS, INDEX)
_OPENINGS = {
    WAL: (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"),
    JOURNAL: (b"\xd9\xd5\x05\xf9",),
    INDEX: ((3007000).to_bytes(4, sys.byteorder),),
}
_HEADER = 100
_WAL_HEADER = 32
# The journal mode, the change counter, the schema cookie and the writer's version: a backup sets its own.
_VOLATILE = ((18, 20), (24, 28), (40, 44), (92, 100))
_COMPARED_BY_ROW = 4 << 20
_TRY_FOR = 0.5  # seconds, to catch a database between two writes
_WAIT_FOR_A_LOCK = 5.0
_DONE = 101  # SQLITE_DONE


class Unsteady(OSError):
    def __init__(self) -> None:
        super().__init__("it was being written all the time")


def is_database(location: str) -> bool:
    return files.head(location, len(MAGIC)) == MAGIC


def can_take_a_backup(location: str) -> bool:
    """Whether it is a database, or an empty file with no log left of one."""
    return is_database(location) or not (files.head(location, 1) or os.path.lexists(location + WAL))


def database_beside(path: str) -> str:
    """The database that a side file of this name would belong to; empty if it is no such name."""
    return path.rpartition("-")[0] if path.endswith(SIDES) else ""


def files_of(database: str) -> list[str]:
    return [database + suffix for suffix in ("", *SIDES)]


def is_side_file(location: str) -> bool:
    """Whether it belongs to a database, or is what a removed or emptied one left behind."""
    database = database_beside(location)
    if not database:
        return False
    if opening := files.head(database, len(MAGIC)):
        return opening == MAGIC
    suffix = location[len(database) :]
    own = files.head(location, 4)
    return own in _OPENINGS[suffix] or (not own and suffix != JOURNAL)


def lstat(location: str) -> os.stat_result | None:
    """A path's stamps. A database's take in its logs', as a write may change only those."""
    found = files.lstat(location)
    logs = []
    for suffix in LOGS if found and stat.S_ISREG(found.st_mode) else ():
        with suppress(OSError):
            logs.append(os.lstat(location + suffix))
    logs = [log for log in logs if log.st_size]
    if not (found and logs and is_database(location)):
        return found
    fields = list(found)
    fields[stat.ST_SIZE] += sum(log.st_size for log in logs)
    times = ("st_mtime", "st_mtime_ns", "st_ctime", "st_ctime_ns")
    latest = {name: max(getattr(each, name) for each in (found, *logs)) for name in times}
    return os.stat_result(fields, {**latest, **({"st_flags": 0} if hasattr(found, "st_flags") else {})})


def as_units(folder: str, listing: dict[str, os.stat_result]) -> dict[str, os.stat_result]:
    """A folder's entries with each database as one."""
    sides = [name for name in listing if name.endswith(SIDES) and stat.S_ISREG(listing[name].st_mode)]
    units = dict(listing) if sides else listing
    for name in sides:
        if is_side_file(f"{folder}/{name}"):
            del units[name]
            database = database_beside(name)
            if database in units and (found := lstat(f"{folder}/{database}")):
                units[database] = found
    return units


def copy_image(source: int, location: str, target: str, deadline: float = NO_DEADLINE) -> None:
    """Write the open database, with all that was committed to it, as one new file."""
    last_try = time.monotonic() + _TRY_FOR
    try:
        while not _copy_files(source, location, target, deadline):
            _remove(files_of(target))
            if time.monotonic() > last_try:
                raise Unsteady
        if any(os.path.exists(target + suffix) for suffix in LOGS):
            # The first read replays a log or rolls a journal back. A damaged database stays as it is.
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(target)) as copy:
                copy.execute("PRAGMA synchronous = OFF")
                copy.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        _remove(files_of(target)[1:])


def _copy_files(source: int, location: str, target: str, deadline: float) -> bool:
    """Copy a database and then its logs. False if a writer got in between."""
    log_began = files.head(location + WAL, _WAL_HEADER)
    copying.copy(source, target, deadline)
    for suffix in LOGS:
        with suppress(FileNotFoundError), open_plain(location + suffix) as log:
            if os.fstat(log.fileno()).st_size:
                copying.copy(log.fileno(), target + suffix, deadline)
    if log_began:
        # Until the log starts over, it has every page that a checkpoint wrote under our reading.
        return log_began == files.head(location + WAL, _WAL_HEADER) == files.head(target + WAL, _WAL_HEADER)
    with open_plain(target) as copy:
        pairs = zip_longest(copying.chunks(source, deadline), copying.chunks(copy.fileno()))
        return all(theirs == ours for theirs, ours in pairs)


def _remove(locations: Iterable[str]) -> None:
    for location in locations:
        with suppress(FileNotFoundError):
            os.unlink(location)


def digest_of_rows(image: str) -> str:
    """A hash of an image that a backup of it shares."""
    digest = hashlib.sha256()
    with open_plain(image) as file:
        header = bytearray(file.read(_HEADER))
        for start, end in _VOLATILE:
            header[start:end] = bytes(end - start)
        digest.update(header)
        while chunk := file.read(copying.CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def _open_image(image: str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(_as_uri(image), uri=True))


def _as_uri(image: str) -> str:
    return f"{Path(image).as_uri()}?immutable=1"


def rows_gone(old: str, new: str) -> dict[str, tuple[int, int]]:
    """For each table of one image, how many rows it had, and how many the other no longer has as they were.

    Of large images only the counts are compared.
    """
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT LIKE 'sqlite_%'"
    is_small = os.path.getsize(old) <= _COMPARED_BY_ROW
    found = {}
    with suppress(sqlite3.Error), _open_image(old) as database:
        names = [name for (name,) in database.execute(tables)]
        with suppress(sqlite3.Error):  # then no table is left
            database.execute("ATTACH ? AS new", (_as_uri(new),))
        for name in names:
            quoted = '"{}"'.format(name.replace('"', '""'))
            [(had,)] = database.execute(f"SELECT count(*) FROM main.{quoted}")
            missing = f"SELECT count(*) FROM (SELECT * FROM main.{quoted} EXCEPT SELECT * FROM new.{quoted})"
            fewer = f"SELECT max(0, {had} - count(*)) FROM new.{quoted}"
            try:
                gone = max(
                    database.execute(query).fetchone()[0] for query in (fewer, missing)[: 1 + is_small]
                )
            except sqlite3.Error:
                gone = max(had, 1)
            found[name] = had, gone
    return found


def restore(image: str, location: str, once_locked: Callable[[], None]) -> None:
    """Give a database the image's rows, in one transaction of SQLite's own.

    `once_locked` is called when nobody else can write, and may raise to leave all as it was. Closing any
    file of the database within it would drop this process's locks.
    """
    deadline = time.monotonic() + _WAIT_FOR_A_LOCK
    due = [once_locked]

    def after_a_step(status: int, remaining: int, total: int) -> None:
        if status == sqlite3.SQLITE_OK:
            while due:
                due.pop()()
        elif status != _DONE and time.monotonic() > deadline:
            raise OSError("another process keeps the database locked")

    try:
        with _open_image(image) as source, closing(sqlite3.connect(location, timeout=1)) as target:
            pages = source.execute("PRAGMA page_count").fetchone()[0]
            if pages < 2:  # one step would both lock and commit
                due.pop()()
            source.backup(target, pages=max(1, pages // 2), progress=after_a_step, sleep=0.01)
    except sqlite3.Error as error:
        raise OSError(
            f"SQLite could not write to it ({error}). Stop the app that has it open, and try again"
        ) from None
