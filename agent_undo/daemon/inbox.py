"""Where bin/agent-undo leaves a request without starting Python. See system/letters.py."""

from __future__ import annotations

import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from agent_undo.scan.reader import STAMPS_LAG, rounding
from agent_undo.system import files, letters, places, processes, wire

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
        self._launcher = int(path.name)
        self._taken = Path(f"{path}{letters.TAKEN_BY}")
        self._reply = Path(f"{path}{letters.REPLY}")
        with path.open("rb") as file:
            written = os.fstat(file.fileno()).st_mtime
            verb, *values, payload, _ = file.read().split(b"\0")
        self.payload = payload
        self.is_command = verb.decode() == wire.COMMAND
        self.request = wire.request(verb.decode(), written, payload, dict(zip(_VARIABLES, values)))
        self._taken.symlink_to(socket)
        self._reply.unlink(missing_ok=True)  # of a killed launcher that had the same process id

    def is_waiting(self) -> bool:
        return self._path.exists() and processes.is_alive(self._launcher)

    def answer(self, reply: bytes) -> bool:
        """Say whether the launcher was still there."""
        try:
            if reply:
                self._reply.write_bytes(reply)
        except OSError:
            if not self.is_command:  # which must not run twice
                self.hand_back()
                return True
        is_there = processes.is_alive(self._launcher)
        try:
            self._path.unlink()
        except FileNotFoundError:
            is_there = False
        if is_there:
            self._wake()
        else:
            self._reply.unlink(missing_ok=True)
        self._taken.unlink(missing_ok=True)
        return is_there

    def hand_back(self) -> None:
        """Leave the work to the launcher's own Python."""
        with suppress(OSError):
            if self.is_waiting():
                os.truncate(self._path, 0)
                self._wake()
            else:
                self._path.unlink()
        self._taken.unlink(missing_ok=True)

    def _wake(self) -> None:
        # Should the process id have passed to another program, that one ignores this signal.
        with suppress(OSError):
            os.kill(self._launcher, signal.SIGURG)


class Inbox:
    def __init__(self, socket: Path) -> None:
        """Open one for the Claude Code that started us. Raises OSError if there is none to be had."""
        if _SERVES not in os.environ:
            raise OSError("the launcher did not start this server")
        self._socket = socket
        self._folder = files.private_folder(places.runtime() / "inbox" / str(os.getppid()))
        for inbox in filter(_is_left_over, self._folder.parent.iterdir()):
            shutil.rmtree(inbox, ignore_errors=True)
        for letter in filter(_is_left_over, self._folder.iterdir()):
            letter.unlink(missing_ok=True)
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
            name = str(int(os.read(self._rings, letters.RING)))
            return Letter(self._folder / name, self._socket)
        except (OSError, ValueError):
            return None


def _is_left_over(path: Path) -> bool:
    return path.stem.isdigit() and not processes.is_alive(int(path.stem))


def _check_clock(just_written: Path) -> None:
    """Refuse a disk that dates files badly. The shell has no clock, so a request's file dates the event."""
    stamp = just_written.stat().st_mtime
    if rounding(stamp) or abs(time.time() - stamp) > STAMPS_LAG:
        raise OSError("this disk's times are not the clock's")
