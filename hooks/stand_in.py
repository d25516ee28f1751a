"""The MCP server until set-up succeeds, as Claude Code leaves a server that fails alone for 15 minutes.

It lists the same tools, answers each call with the reason why they cannot work yet, and tries set-up
again. Then the real server takes over its process and its connection.
"""

from __future__ import annotations

import contextlib
import os
import select
import subprocess
import sys
import time

import launch

from agent_undo.daemon import protocol

LAUNCHER = ["/bin/sh", f"{launch.ROOT}/bin/agent-undo"]
FIRST_PAUSE = 2  # Seconds, as are the next two.
LONGEST_PAUSE = 60
TICK = 0.25


class SetUp:
    """Attempts at set-up, one at a time, with a growing pause between them."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self._attempt: subprocess.Popen[bytes] | None = None
        self._pause = FIRST_PAUSE
        self._due = time.monotonic()
        self._lacked_packages = not launch.folders("core")

    def try_now(self) -> None:
        if not self._attempt:
            nowhere = subprocess.DEVNULL
            command = [*LAUNCHER, "--version"]
            self._attempt = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=subprocess.PIPE)

    def has_succeeded(self) -> bool:
        """Whether the real server can start. It also starts the next attempt, if that is due."""
        if self._lacked_packages and launch.folders("core"):
            return True  # A hook, a command or another session may have installed them.
        if self._attempt and self._attempt.poll() is not None:
            complaint = self._attempt.communicate()[1].decode(errors="replace").strip()
            if self._attempt.returncode == 0:
                return True
            self.problem = complaint.removeprefix("agent-undo: ") or self.problem
            self._attempt = None
            self._due = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
        if time.monotonic() >= self._due:
            self.try_now()
        return False

    def close(self) -> None:
        if self._attempt:
            self._attempt.kill()  # An install is a process of its own, and goes on.
            self._attempt.wait()


def serve_until_set_up(set_up: SetUp, connection: protocol.Connection) -> bool:
    """Answer the client. False if it leaves first."""
    unfinished = b""
    while True:
        has_input = select.select([sys.stdin], [], [], TICK)[0]
        # Input is read with no buffer, and a line is never left half read, so that the server misses nothing.
        if not unfinished and set_up.has_succeeded():
            return True
        if has_input:
            received = os.read(sys.stdin.fileno(), 1 << 16)
            if not received:
                connection.receive(unfinished)
                return False
            *lines, unfinished = (unfinished + received).split(b"\n")
            for line in lines:
                connection.receive(line)


def main() -> None:
    def refuse(tool: str, arguments: protocol.Message, call_id: str) -> tuple[str, bool]:
        set_up.try_now()
        advice = "Nothing was changed. Tell the user; this tool works as soon as set-up succeeds."
        return f"agent-undo is not recording: {set_up.problem} {advice}", True

    connection = protocol.Connection(refuse, has_roots=bool(os.environ.pop(protocol.HAS_ROOTS, "")))
    with contextlib.closing(SetUp(sys.argv[1])) as set_up:
        if not serve_until_set_up(set_up, connection):
            return
    environment = {**os.environ, protocol.HAS_ROOTS: "1" if connection.has_roots else ""}
    os.execve(LAUNCHER[0], [*LAUNCHER, "serve"], environment)
