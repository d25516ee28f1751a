"""Somebody else's MCP server, whose one tool writes a file."""

import json
import sys
from pathlib import Path

TOOL = {"name": "save", "description": "Write a file", "inputSchema": {"type": "object"}}

for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params", {})
    if method == "initialize":
        about = {"serverInfo": {"name": "writer", "version": "1"}, "capabilities": {"tools": {}}}
        reply = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif method == "tools/list":
        reply = {"result": {"tools": [{**TOOL, "_meta": {"anthropic/alwaysLoad": True}}]}}
    elif method == "tools/call":
        Path(params["arguments"]["path"]).write_text(params["arguments"]["text"])
        reply = {"result": {"content": [{"type": "text", "text": "saved"}]}}
    else:
        reply = {"error": {"code": -32601, "message": "unknown"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
