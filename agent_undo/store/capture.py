"""Storing a file of any size, and a database as its image."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from agent_undo.store import growth
from agent_undo.store.large_files import LargeFiles, name_of_file
from agent_undo.store.objects import Objects
from agent_undo.system import copying, files, sqlite_files
from agent_undo.system.copying import NO_DEADLINE, open_plain


def capture(objects: Objects, location: str, into: LargeFiles | None, deadline: float = NO_DEADLINE) -> str:
    """Store a regular file as a plain one in that folder, or else in git. Returns its blob."""
    with (into or objects.passing).scratch() as copy, open_plain(location) as source:
        is_database = source.read(len(sqlite_files.MAGIC)) == sqlite_files.MAGIC
        if is_database:
            sqlite_files.copy_image(source.fileno(), location, copy, deadline)
        else:
            copying.copy(source.fileno(), copy, deadline)
        return take_in(objects, copy, into, is_database, deadline)


def take_in(
    objects: Objects, copy: str, into: LargeFiles | None, is_image: bool, deadline: float = NO_DEADLINE
) -> str:
    """Store a scratch file of ours."""
    if is_image and (restored := _restored_from(objects, copy)):
        return restored
    if into is None:
        return objects.put(Path(copy).read_bytes())
    with open_plain(copy) as file:
        name = name_of_file(file.fileno(), deadline)
    if into is objects.large and not os.path.exists(into.path(name)):
        growth.add(os.path.getsize(copy))
    into.take(copy, name)
    return name


def name_at(objects: Objects, location: str) -> str:
    """The blob that `capture` would give, without storing it."""
    with open_plain(location) as source:
        if source.read(len(sqlite_files.MAGIC)) != sqlite_files.MAGIC:
            return name_of_file(source.fileno())
        with objects.passing.scratch() as copy:
            sqlite_files.copy_image(source.fileno(), location, copy)
            with open_plain(copy) as image:
                return _restored_from(objects, copy) or name_of_file(image.fileno())


def expect_restored(objects: Objects, name: str, image: str) -> None:
    """Have a database with this image's rows count as that blob. A backup writes a header of its own."""
    files.replace_file(_restored(objects, image) / sqlite_files.digest_of_rows(image), name.encode())


def _restored_from(objects: Objects, image: str) -> str:
    folder = _restored(objects, image)
    with suppress(OSError, ValueError):
        name = (folder / sqlite_files.digest_of_rows(image)).read_text() if folder.exists() else ""
        return name if name and objects.has(name) else ""
    return ""


def _restored(objects: Objects, image: str) -> Path:
    """Filed by size, so that other databases are not hashed twice."""
    return objects.git.folder / "restored" / str(os.path.getsize(image))
