"""Background jobs of which one process at a time is enough."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent_undo.system import files, processes
from agent_undo.system.locks import is_held

_START_UP = 3.0  # seconds that a process may take to reach its lock


@dataclass(frozen=True)
class BackgroundJob:
    """A job that runs under `lock`. After it lets go, it looks once more for work that came meanwhile."""

    lock: Path
    arguments: tuple[str, ...]

    def request(self) -> None:
        """Start it, unless it runs or is about to. If that fails, the next request tries again."""
        with suppress(OSError):
            if not self.is_under_way():
                files.replace_file(self._marker, b"")
                processes.start_in_background(*self.arguments)

    def is_under_way(self) -> bool:
        asked = files.lstat(str(self._marker))
        return bool(asked and 0 <= time.time() - asked.st_mtime < _START_UP) or is_held(self.lock)

    def acknowledge(self) -> None:
        """Say that the process has its lock."""
        self._marker.unlink(missing_ok=True)

    @property
    def _marker(self) -> Path:
        return self.lock.with_name(f"{self.lock.name}-asked")
