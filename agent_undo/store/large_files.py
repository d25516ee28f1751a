"""Blobs that are kept as plain files, so that they can share the original's blocks and need little memory."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent_undo.system import copying, files
from agent_undo.system.copying import NO_DEADLINE


def name_of_file(source: int, deadline: float = NO_DEADLINE) -> str:
    """The name that git would give an open file's bytes."""
    digest = hashlib.sha1(b"blob %d\0" % os.fstat(source).st_size, usedforsecurity=False)
    for chunk in copying.chunks(source, deadline):
        digest.update(chunk)
    return digest.hexdigest()


class LargeFiles:
    """A folder of blobs, each under its name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def names(self) -> set[str]:
        with suppress(FileNotFoundError):
            return {name for name in os.listdir(self.folder) if not name.startswith(files.TEMP_PREFIX)}
        return set()

    def sizes(self) -> dict[str, int]:
        return {name: found.st_size for name in self.names() if (found := files.lstat(self.path(name)))}

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """A path for a new file, which goes at the end unless it was taken in."""
        path = files.private_folder(self.folder) / files.temp_name()
        try:
            yield str(path)
        finally:
            path.unlink(missing_ok=True)

    def take(self, location: str, name: str) -> None:
        """Move a file of ours in."""
        files.private_folder(self.folder)
        os.replace(location, self.path(name))

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            Path(self.path(name)).unlink(missing_ok=True)
