"""The MCP server, which answers Claude's tools and holds the daemon."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import sys

from agent_undo.app.hooks import cover_added_folders
from agent_undo.daemon import protocol
from agent_undo.daemon.resident import Daemon
from agent_undo.record.missed import reason_for
from agent_undo.ui import tools


def serve() -> None:
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    connection = protocol.Connection(
        functools.partial(_call_tool, folder),
        functools.partial(_take_roots, folder),
        has_roots=bool(os.environ.pop(protocol.HAS_ROOTS, "")),
    )
    # Return on SIGTERM too, since `main` decides how the process ends.
    with contextlib.suppress(SystemExit), contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):
            daemon = Daemon()
            cleanup.callback(daemon.stop)
            daemon.start()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        connection.ask_for_roots()  # if the stand-in took the handshake
        for line in sys.stdin.buffer:
            connection.receive(line)


def _call_tool(folder: str, tool: str, arguments: protocol.Message, call_id: str) -> tuple[str, bool]:
    try:
        return tools.call(tool, arguments, call_id, folder)
    except Exception as error:
        raise protocol.RequestFailed(protocol.INTERNAL_ERROR, f"agent-undo: {reason_for(error)}") from error


def _take_roots(folder: str, roots: list[str]) -> None:
    """The client's roots are its working directory and those that the user added."""
    with contextlib.suppress(Exception):  # hooks report a store that does not work
        cover_added_folders(folder, roots)
