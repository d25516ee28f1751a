"""With no watcher, a few small processes share the search for changed folders. Threads would take turns."""

from __future__ import annotations

import marshal
import os
import select
import subprocess
from contextlib import suppress

from agent_undo.system.processes import own_command
from agent_undo.system.wire import BEAT

WORTHWHILE = 100  # folders
_MOST = 4


class ScanWorkers:
    """Processes that compare folders with their digests. They start on first use."""

    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []

    def differing(self, folders: list[tuple[str, int]]) -> list[int] | None:
        """The indexes of the (folder, digest) pairs that no longer match. None if the caller must look."""
        if len(folders) < WORTHWHILE:
            return None
        try:
            return self._ask(folders)
        except (OSError, EOFError, ValueError):
            self.close()
            return None

    def close(self) -> None:
        while self._processes:
            with suppress(OSError), self._processes.pop() as process:
                process.kill()

    def _ask(self, folders: list[tuple[str, int]]) -> list[int]:
        count = min(os.cpu_count() or 1, _MOST)
        pipe = subprocess.PIPE
        while len(self._processes) < count:
            self._processes.append(subprocess.Popen(own_command("scout"), stdin=pipe, stdout=pipe, cwd="/"))
        for first, process in enumerate(self._processes):
            assert process.stdin
            _check_running(process)
            share = marshal.dumps(folders[first::count])
            process.stdin.write(b"%d\n%s" % (len(share), share))
            process.stdin.flush()
        found = []
        for first, process in enumerate(self._processes):
            assert process.stdout
            while not select.select([process.stdout], [], [], BEAT)[0]:
                _check_running(process)
            answer = process.stdout.readline()
            if not answer.endswith(b"\n"):
                raise EOFError
            found += [first + count * int(index) for index in answer.split()]
        return found


def _check_running(process: subprocess.Popen[bytes]) -> None:
    """Raise EOFError if it has been stopped, or has ended."""
    if os.waitpid(process.pid, os.WNOHANG | os.WUNTRACED)[0]:
        raise EOFError
