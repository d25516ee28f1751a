"""The MCP server and the hook script, started as Claude Code starts them."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.play import LAUNCHER

TOOL = "mcp__plugin_agent-undo_undo__undo"


class Server:
    def __init__(self, play, process):
        self.play, self.process = play, process

    def send(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        return self.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))

    def call(self, name="undo", mode="default", **arguments):
        ticket = self.play.begin(TOOL, arguments, permission_mode=mode)["tool_use_id"]
        return self.call_with(ticket, name, arguments)

    def call_with(self, ticket, name, arguments):
        meta = {"claudecode/toolUseId": ticket}
        result = self.ask("tools/call", name=name, arguments=arguments, _meta=meta)["result"]
        return result["content"][0]["text"], result["isError"]


@contextlib.contextmanager
def serving(play, command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=play.root, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            server = Server(play, process)
            assert server.ask("initialize", protocolVersion="2025-06-18")["result"]["capabilities"]
            yield server
        finally:
            process.kill()


def launch(play, monkeypatch):
    """Hooks go through the launcher and the hook script, as in Claude Code."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.defpath}")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(play.root))

    def send(payload, env_file=""):
        done = subprocess.run([LAUNCHER, "hook"], input=payload, cwd=play.root, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    play.send = send
    return play
