"""The daemon: a recorder that stays in the MCP server, so that a hook only has to forward its input."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import threading
import time
from pathlib import Path

from agent_undo.app.hooks import Abandoned, HookDispatcher, update_indexes
from agent_undo.daemon.hook import note_unanswered, respond
from agent_undo.system import files, places, processes, pulse, wire

_LONGEST_PAUSE = 2.0
_NOTES_AGAIN = 0.25


class Daemon:
    def __init__(self) -> None:
        """Open the socket. Raises OSError if there is none to be had; hooks then work alone."""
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
                called = self._wait()
                with self._busy, pulse.beating(self._path, urgent=True):
                    if called:
                        self._serve()
                    else:
                        self._look()
            except Exception:
                with contextlib.suppress(Exception):
                    self._dispatcher.reset()

    def _wait(self) -> bool:
        """Wait until a hook calls (True), or until an open call or a held note is due (False)."""
        recorders = [recorder for recorder in self._dispatcher.recorders.values() if recorder.open_calls]
        if not recorders:
            retry = _NOTES_AGAIN if self._dispatcher.notebook.held else None
            return bool(select.select([self._listener], [], [], retry)[0])
        calls = [call for recorder in recorders for call in recorder.open_calls]
        watchers = [r.watcher for r in recorders if r.watcher and not r.watcher.trouble]
        age = time.time() - max(call.info.opened for call in calls)
        # A save during a question must be stored before the answer. A long build's files need not be.
        if any(call.is_waiting for call in calls):
            pause = 0.03 if watchers else 0.25
        else:
            pause = min(max(0.25, age / 10), _LONGEST_PAUSE)
        due = self._last_look + max(pause, 5 * self._look_cost) - time.monotonic()
        if select.select([self._listener], [], [], max(due, 0))[0]:
            return True
        if not watchers:
            return False
        sources = [self._listener.fileno(), *(watcher.fileno() for watcher in watchers)]
        return sources[0] in select.select(sources, [], [], _LONGEST_PAUSE)[0]

    def _look(self) -> None:
        began = time.monotonic()
        self._dispatcher.notebook.write()
        self._dispatcher.keep_watch()
        self._last_look = time.monotonic()
        self._look_cost = self._last_look - began

    def _serve(self) -> None:
        with self._listener.accept()[0] as connection:
            try:
                connection.settimeout(wire.PATIENCE)
                request = b"".join(iter(lambda: connection.recv(1 << 20), b""))
            except OSError:
                return
            # A hook that has given up on us does the work itself.
            if not (request and _send(connection, wire.TAKEN)):
                return
            try:
                reply = respond(self._dispatcher, request, lambda: _send(connection, wire.TAKEN))
            except Abandoned:
                return
            if not _send(connection, reply + wire.DONE):
                note_unanswered(self._dispatcher, request)
        if request.startswith(b"hook"):
            self._dispatcher.finish()
            self._last_look = time.monotonic()
            if roots := self._dispatcher.take_ended_turns():
                threading.Thread(target=update_indexes, args=[roots], daemon=True).start()


def _send(connection: socket.socket, data: bytes) -> bool:
    """Send it, and say whether the hook was still there."""
    try:
        connection.sendall(data)
    except OSError:
        return False
    return True
