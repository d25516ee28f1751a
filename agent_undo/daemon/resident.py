"""The daemon: a recorder that stays in the MCP server, so that a hook only has to forward its input."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import threading
import time
from pathlib import Path

from agent_undo.app.hooks import Abandoned, EarlyAnswer, HookDispatcher, update_indexes
from agent_undo.daemon import quick_commands
from agent_undo.daemon.hook import note_unanswered, respond
from agent_undo.daemon.inbox import Inbox, Letter
from agent_undo.system import files, places, processes, pulse, wire

_LONGEST_PAUSE = 2.0
_NOTES_AGAIN = 0.25


class _Connection:
    """A request that came by the socket, whose hook waits for the answer."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        connection.settimeout(wire.PATIENCE)
        self.request = b"".join(iter(lambda: connection.recv(1 << 20), b""))

    def is_waiting(self) -> bool:
        return self._send(wire.TAKEN)

    def answer(self, reply: bytes) -> bool:
        """Say whether the hook was still there."""
        with self._connection:
            return self._send(reply + wire.DONE)

    def hand_back(self) -> None:
        self._connection.close()

    def _send(self, data: bytes) -> bool:
        try:
            self._connection.sendall(data)
        except OSError:
            return False
        return True


class Daemon:
    def __init__(self) -> None:
        """Open the socket. Raises OSError if there is none to be had; hooks then work alone."""
        quick_commands.load()  # before any hook can find us, and would wait for it
        folder = files.private_folder(Path(wire.socket_folder(str(places.runtime()))))
        self._path = folder / wire.socket_name()
        for other in folder.iterdir():
            pid = other.name.partition("-")[0]
            if pid == str(os.getpid()) or not (pid.isdigit() and processes.is_alive(int(pid))):
                other.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        # A socket's path is limited to about 100 bytes. The server needs no working directory of its own.
        os.chdir(folder)
        self._listener.bind(self._path.name)
        os.chdir("/")
        self._path.chmod(0o600)
        self._listener.listen(128)
        self._doors: list[socket.socket | Inbox] = [self._listener]
        with contextlib.suppress(OSError):
            self._doors.append(Inbox(self._path))
        self._dispatcher = HookDispatcher(in_daemon=True)
        self._busy = threading.Lock()
        self._last_look = 0.0
        self._look_cost = 0.0

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._path.unlink(missing_ok=True)
        self._busy.acquire(timeout=2)  # let the event in hand reach its journal
        self._dispatcher.notebook.write()

    def _run(self) -> None:
        while True:
            try:
                door = self._wait()
                with self._busy, pulse.beating(self._path, urgent=True):
                    if isinstance(door, Inbox):
                        self._serve_letter(door)
                    elif door:
                        self._serve_connection(door)
                    else:
                        self._look()
            except Exception:
                with contextlib.suppress(Exception):
                    self._dispatcher.reset()

    def _wait(self) -> socket.socket | Inbox | None:
        """Wait until a hook calls, and say where. None if an open call or a held note is due first."""
        recorders = [recorder for recorder in self._dispatcher.recorders.values() if recorder.open_calls]
        if not recorders:
            retry = _NOTES_AGAIN if self._dispatcher.notebook.held else None
            return self._first_call(retry)
        calls = [call for recorder in recorders for call in recorder.open_calls]
        watchers = [r.watcher for r in recorders if r.watcher and not r.watcher.trouble]
        age = time.time() - max(call.info.opened for call in calls)
        # A save during a question must be stored before the answer. A long build's files need not be.
        if any(call.is_waiting for call in calls):
            pause = 0.03 if watchers else 0.25
        else:
            pause = min(max(0.25, age / 10), _LONGEST_PAUSE)
        due = self._last_look + max(pause, 5 * self._look_cost) - time.monotonic()
        if (door := self._first_call(max(due, 0))) or not watchers:
            return door
        select.select([*self._doors, *watchers], [], [], _LONGEST_PAUSE)
        return self._first_call(0)

    def _first_call(self, timeout: float | None) -> socket.socket | Inbox | None:
        return next(iter(select.select(self._doors, [], [], timeout)[0]), None)

    def _look(self) -> None:
        began = time.monotonic()
        self._dispatcher.notebook.write()
        self._dispatcher.keep_watch()
        self._last_look = time.monotonic()
        self._look_cost = self._last_look - began

    def _serve_connection(self, listener: socket.socket) -> None:
        with listener.accept()[0] as connection:
            try:
                hook = _Connection(connection)
            except OSError:
                return
            if hook.request:
                self._serve(hook)

    def _serve_letter(self, inbox: Inbox) -> None:
        if letter := inbox.take():
            try:
                if letter.is_command:
                    quick_commands.start(letter)
                else:
                    self._serve(letter)
            except Exception:
                letter.hand_back()
                raise

    def _serve(self, hook: _Connection | Letter) -> None:
        # A hook that has given up on us does the work itself.
        if wire.is_slash_command(hook.request) or not hook.is_waiting():
            return hook.hand_back()
        early = EarlyAnswer(lambda: hook.answer(b""))
        try:
            reply = respond(self._dispatcher, hook.request, hook.is_waiting, early)
        except Abandoned:
            return hook.hand_back()
        if not (early.is_given or hook.answer(reply)):
            note_unanswered(self._dispatcher, hook.request)
        if hook.request.startswith(b"hook"):
            self._dispatcher.finish()
            self._last_look = time.monotonic()
            if roots := self._dispatcher.take_ended_turns():
                threading.Thread(target=update_indexes, args=[roots], daemon=True).start()
        return None
