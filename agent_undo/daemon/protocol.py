"""MCP over JSON-RPC, one line at a time. An SDK would take a second to import.

The stand-in in hooks/ speaks it before set-up, so this needs the standard library alone.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from agent_undo import __version__
from agent_undo.ui import tool_list

HAS_ROOTS = "AGENT_UNDO_CLIENT_HAS_ROOTS"  # set by the stand-in, for the server that takes its place
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_ROOTS_ARE_NEW = ("notifications/initialized", "notifications/roots/list_changed")

Message = dict[str, Any]
# From a tool's name, its arguments and the call's id, to the answer and whether that is an error.
CallTool = Callable[[str, Message, str], tuple[str, bool]]


class RequestFailed(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """Answers a client on standard output. `take_roots` is given the folders that the client works in."""

    def __init__(
        self,
        call_tool: CallTool,
        take_roots: Callable[[list[str]], None] | None = None,
        has_roots: bool = False,
    ) -> None:
        self.has_roots = has_roots
        self._call_tool = call_tool
        self._take_roots = take_roots
        self._numbers = itertools.count(1)

    def receive(self, line: bytes) -> None:
        if not line.strip():
            return
        try:
            parsed = json.loads(line)
        except (ValueError, RecursionError):
            _send(_error(None, PARSE_ERROR, "Not JSON"))
            return
        if isinstance(parsed, list) and parsed:
            _send([reply for reply in map(self._reply_to, parsed) if reply])
        else:
            _send(self._reply_to(parsed))

    def ask_for_roots(self) -> None:
        if self.has_roots and self._take_roots:
            _send({"jsonrpc": "2.0", "id": f"roots-{next(self._numbers)}", "method": "roots/list"})

    def _reply_to(self, message: Any) -> Message | None:
        if not isinstance(message, dict):
            return _error(None, INVALID_REQUEST, "A message must be an object")
        if "method" not in message and ("result" in message or "error" in message):
            if self._take_roots:
                self._take_roots(_folders_in(message.get("result")))
            return None
        request_id, method, params = message.get("id"), message.get("method"), message.get("params")
        if "id" in message and type(request_id) not in (str, int):
            return _error(None, INVALID_REQUEST, "An id must be a string or an integer")
        if not isinstance(method, str):
            return _error(request_id, INVALID_REQUEST, "method must be a string")
        if params is not None and not isinstance(params, (dict, list)):
            return _error(request_id, INVALID_REQUEST, "params must be an object")
        if request_id is None:
            if method in _ROOTS_ARE_NEW:
                self.ask_for_roots()
            return None
        try:
            result = self._result(method, _object(message, "params"))
        except RequestFailed as failure:
            return _error(request_id, failure.code, str(failure))
        return {"jsonrpc": "2.0", "id": request_id, "result": result}

    def _result(self, method: str, params: Message) -> Message:
        if method == "initialize":
            return self._initialize(params)
        if method == "ping":
            return {}
        if method == "tools/list":
            return {"tools": tool_list.TOOLS}
        if method == "tools/call":
            return self._call(params)
        raise RequestFailed(METHOD_NOT_FOUND, f"Method not found: {method}")

    def _initialize(self, params: Message) -> Message:
        self.has_roots = "roots" in _object(params, "capabilities")
        asked = params.get("protocolVersion")
        return {
            "protocolVersion": asked if asked in _VERSIONS else _VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "agent-undo", "version": __version__},
            "instructions": tool_list.INSTRUCTIONS,
        }

    def _call(self, params: Message) -> Message:
        if all(params.get("name") != tool["name"] for tool in tool_list.TOOLS):
            raise RequestFailed(INVALID_PARAMS, f"Unknown tool: {params.get('name')}")
        call_id = str(_object(params, "_meta").get("claudecode/toolUseId", ""))
        text, failed = self._call_tool(params["name"], _object(params, "arguments"), call_id)
        return {"content": [{"type": "text", "text": text}], "isError": failed}


def _object(holder: Message, name: str) -> Message:
    """An optional member that must be an object."""
    value = holder.get(name)
    if value is not None and not isinstance(value, dict):
        raise RequestFailed(INVALID_PARAMS, f"{name} must be an object")
    return value or {}


def _folders_in(result: Any) -> list[str]:
    """The folders in an answer to `roots/list`; none if it is malformed."""
    try:
        uris = [urlsplit(root["uri"]) for root in result["roots"]]
    except (AttributeError, KeyError, TypeError, ValueError):
        return []
    return [unquote(uri.path) for uri in uris if uri.scheme == "file"]


def _error(request_id: object, code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def _send(reply: Message | list[Message] | None) -> None:
    if reply:
        print(json.dumps(reply), flush=True)
