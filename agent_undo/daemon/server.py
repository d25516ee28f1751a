"""The MCP server: JSON-RPC, one message a line. An SDK would take a second to import."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
from typing import Any
from urllib.parse import unquote, urlsplit

from agent_undo import __version__
from agent_undo.app.hooks import cover_added_folders
from agent_undo.daemon.resident import Daemon
from agent_undo.record.missed import reason_for
from agent_undo.ui import tool_list, tools

_PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_ROOTS = "roots"
Message = dict[str, Any]


def serve() -> None:
    server = _Server(os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
    with contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):
            daemon = Daemon()
            cleanup.callback(daemon.stop)
            daemon.start()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        for line in filter(bytes.strip, sys.stdin.buffer):
            if reply := server.receive(line):
                print(json.dumps({"jsonrpc": "2.0", **reply}), flush=True)


class _Server:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._has_roots = False

    def receive(self, line: bytes) -> Message | None:
        try:
            message = json.loads(line)
            method = message.get("method")
            params = dict(message.get("params") or {})
        except (ValueError, AttributeError, TypeError):
            return {"id": None, "error": {"code": -32700, "message": "Not a JSON-RPC message"}}
        if method is None:
            with contextlib.suppress(Exception):  # hooks report a store that does not work
                self._take_roots(message["result"]["roots"])
            return None
        if "id" not in message:
            asks = self._has_roots and method in (
                "notifications/initialized",
                "notifications/roots/list_changed",
            )
            return {"id": _ROOTS, "method": "roots/list"} if asks else None
        try:
            return {"id": message["id"], **self._answer(method, params)}
        except Exception as error:
            return {
                "id": message["id"],
                "error": {"code": -32603, "message": f"agent-undo: {reason_for(error)}"},
            }

    def _answer(self, method: str, params: Message) -> Message:
        if method == "initialize":
            self._has_roots = "roots" in (params.get("capabilities") or {})
            asked = params.get("protocolVersion")
            about = {
                "serverInfo": {"name": "agent-undo", "version": __version__},
                "instructions": tool_list.INSTRUCTIONS,
            }
            version = asked if asked in _PROTOCOLS else _PROTOCOLS[0]
            return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, **about}}
        if method in ("ping", "tools/list"):
            return {"result": {"tools": tool_list.TOOLS} if method == "tools/list" else {}}
        if method != "tools/call":
            return {"error": {"code": -32601, "message": f"Method not found: {method}"}}
        if all(params.get("name") != tool["name"] for tool in tool_list.TOOLS):
            return {"error": {"code": -32602, "message": f"Unknown tool: {params.get('name')}"}}
        call_id = (params.get("_meta") or {}).get("claudecode/toolUseId", "")
        text, failed = tools.call(params["name"], params.get("arguments") or {}, call_id, self._folder)
        return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}

    def _take_roots(self, roots: list[Message]) -> None:
        """The client's roots are its working directory and those that the user added."""
        uris = (urlsplit(root["uri"]) for root in roots)
        cover_added_folders(self._folder, [unquote(uri.path) for uri in uris if uri.scheme == "file"])
