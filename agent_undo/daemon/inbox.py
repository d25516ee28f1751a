"""Where bin/agent-undo leaves a request without starting Python. system/wire.py describes the exchange."""

from __future__ import annotations

import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from agent_undo.scan.reader import STAMPS_LAG, rounding
from agent_undo.system import files, places, processes, wire

_SERVES = "AGENT_UNDO_SERVES"  # the launcher's word for its plugin folder, store and project
_VARIABLES = (  # in the launcher's order
    b"CLAUDE_PROJECT_DIR",
    b"CLAUDE_PID",
    b"CLAUDE_ENV_FILE",
    b"CLAUDE_CODE_SESSION_ATTENDED",
    b"CLAUDE_CODE_ENTRYPOINT",
)


class Letter:
    """A request in the inbox, whose launcher waits for the answer."""

    def __init__(self, path: Path, socket: Path) -> None:
        """Take it. Raises OSError or ValueError if it has been withdrawn, or is not whole."""
        self._path = path
        self._taken = Path(f"{path}{wire.TAKEN_BY}")
        self._reply = Path(f"{path}{wire.REPLY}")
        with path.open("rb") as file:
            written = os.fstat(file.fileno()).st_mtime
            verb, *values, payload, _ = file.read().split(b"\0")
        self.request = wire.request(verb.decode(), written, payload, dict(zip(_VARIABLES, values)))
        for leftover in (self._taken, self._reply):  # of a killed launcher that had the same process id
            leftover.unlink(missing_ok=True)
        self._taken.symlink_to(socket)

    def is_waiting(self) -> bool:
        return self._path.exists() and processes.is_alive(int(self._path.name))

    def answer(self, reply: bytes) -> bool:
        """Say whether the launcher was still there."""
        try:
            if reply:
                self._reply.write_bytes(reply)
        except OSError:
            self.hand_back()
            return True
        try:
            self._path.unlink()
            self._wake()
        except OSError:
            self._reply.unlink(missing_ok=True)
            return False
        finally:
            self._taken.unlink(missing_ok=True)
        return True

    def hand_back(self) -> None:
        """Leave the work to the launcher's own Python."""
        with suppress(OSError):
            os.truncate(self._path, 0)
            self._wake()
        self._taken.unlink(missing_ok=True)

    def _wake(self) -> None:
        # Should the process id have passed to another program, that one ignores this signal.
        os.kill(int(self._path.name), signal.SIGURG)


class Inbox:
    def __init__(self, socket: Path) -> None:
        """Open one for the Claude Code that started us. Raises OSError if there is none to be had."""
        if _SERVES not in os.environ:
            raise OSError("the launcher did not start this server")
        self._socket = socket
        self._folder = files.private_folder(places.runtime() / "inbox" / str(os.getppid()))
        for other in self._folder.parent.iterdir():
            if not (other.name.isdigit() and processes.is_alive(int(other.name))):
                shutil.rmtree(other, ignore_errors=True)
        self._bell = self._folder / "bell"
        self._pulse = self._folder / "pulse"
        for earlier in (self._pulse, self._bell):
            earlier.unlink(missing_ok=True)
        os.mkfifo(self._bell, 0o600)
        serves = self._folder / "serves"
        files.replace_file(serves, os.fsencode(os.environ[_SERVES]) + b"\n")
        _check_clock(serves)
        os.utime(serves, (wire.GIVEN_UP + 1, wire.GIVEN_UP + 1))  # the launcher compares the pulse with it
        # Open for writing too, or it would read as ended whenever no launcher has it open.
        self._rings = os.open(self._bell, os.O_RDWR | os.O_NONBLOCK)
        self._pulse.symlink_to(socket)

    def fileno(self) -> int:
        return self._rings

    def take(self) -> Letter | None:
        """The next request; None if its launcher has given up on us."""
        try:
            name = str(int(os.read(self._rings, wire.RING)))
            return Letter(self._folder / name, self._socket)
        except (OSError, ValueError):
            return None


def _check_clock(just_written: Path) -> None:
    """Refuse a disk that dates files badly. The shell has no clock, so a request's file dates the event."""
    stamp = just_written.stat().st_mtime
    if rounding(stamp) or abs(time.time() - stamp) > STAMPS_LAG:
        raise OSError("this disk's times are not the clock's")
