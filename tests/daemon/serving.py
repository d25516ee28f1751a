"""The MCP server and the hook script, started as Claude Code starts them."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from agent_undo.system import places, wire
from tests.host.scripting import until
from tests.play import LAUNCHER
from tests.record.staging import project_of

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


def socket_folder():
    return str(next(places.runtime().glob("sockets/*")))


def let_server_finish():
    """A hook has its answer ahead of a command's scan, and of delivery. The next request comes after both."""
    until(lambda: wire.ask(socket_folder(), wire.request("ping", time.time(), b"")))


def stop(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)  # a signal takes a moment to reach every thread


@contextlib.contextmanager
def held(play, **options):
    with contextlib.closing(project_of(play)) as project, project.locked(**options):
        yield


@contextlib.contextmanager
def held_for_a_while(hold, work):
    """Another thread has the lock for longer than a hook waits for a silent holder."""
    taken = threading.Event()

    def run():
        with hold:
            taken.set()
            deadline = time.monotonic() + 2 * wire.PATIENCE
            while time.monotonic() < deadline:
                work()

    (thread := threading.Thread(target=run)).start()
    taken.wait()
    yield
    thread.join()
