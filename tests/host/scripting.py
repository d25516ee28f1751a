"""Shorthands for scripts, and for reading what came of them."""

import json
import re
import time

from tests.host.harness import ALLOW, tool
from tests.host.harness.tui import PATIENCE

UNDO_TOOL = "mcp__plugin_agent-undo_undo__undo"
HISTORY_TOOL = "mcp__plugin_agent-undo_undo__history"
WITH_UNDO = (*ALLOW, "mcp__plugin_agent-undo_undo")


def bash(command, **more):
    return tool("Bash", command=command, **more)


def edit(host, name, old, new, **more):
    """Two turns, since older clients edit only what they have read."""
    path = host.path(name)
    return [
        tool("Read", file_path=path),
        tool("Edit", file_path=path, old_string=old, new_string=new, **more),
    ]


def entries(host, *arguments):
    """Oldest first."""
    done = host.undo("list", "--all", "--json", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["entries"][::-1]


def changed(host, *arguments):
    """For each entry, its paths and whether each is uncertain."""
    return [
        {part["path"]: part["uncertain"] for part in entry["parts"]} for entry in entries(host, *arguments)
    ]


def conversation(requests):
    """All that the model was last sent, as one string."""
    return json.dumps(next(request for request in reversed(requests) if request.get("tools"))["messages"])


def answers(result):
    return [json.dumps(block["content"]) for block in result.tool_results]


def new_session(text):
    return re.search(r"resume\s+([0-9a-f-]{36})", text)[1]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def until_first_turn_ends(host):
    """Claude's last words are on the screen before the turn's end is recorded."""
    [journal] = host.home.glob(".local/share/agent-undo/projects/*/sessions/*.jsonl")
    until(lambda: b'"type":"stop"' in journal.read_bytes())
