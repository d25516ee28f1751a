"""The ways in which a reply reaches the conversation, each through its real entry point."""

import io
import json
import os
from contextlib import redirect_stdout
from unittest import mock

from agent_undo.ui import slash, tools


def hook(play, typed):
    fields = {"command_name": "agent-undo:agent-undo", "command_args": typed}
    return play.hook("UserPromptExpansion", prompt=f"/agent-undo {typed}", **fields)["reason"]


def shim(play, typed):
    asked = json.dumps({"cwd": str(play.root), "session_id": play.session, "args": typed})
    stdin = io.TextIOWrapper(io.BytesIO(asked.encode()))
    with mock.patch("sys.stdin", stdin), redirect_stdout(io.StringIO()) as answer:
        slash.answer_shim()
    return json.loads(answer.getvalue())["text"]


def tool(play, typed, **arguments):
    arguments = {"ref": typed, **arguments}
    call = play.begin("mcp__plugin_agent-undo_undo__undo", arguments)
    with mock.patch.dict(os.environ, CLAUDE_CODE_SESSION_ID=play.session):
        text, _ = tools.call("undo", arguments, call["tool_use_id"], str(play.root))
    return text


def unfenced(text):
    """What the shim's answer holds between its fences; any other text as it is."""
    lines = text.strip("\n").split("\n")
    return "\n".join(lines[1:-1]) if lines[0].startswith("```") else text


FRONTS = [hook, shim, tool]
