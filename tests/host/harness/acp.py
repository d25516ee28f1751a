"""Claude Code as an editor runs it: through its adapter for the Agent Client Protocol."""

import json
import queue
import shlex
import shutil
import subprocess
import threading

from .client import USER_ENV, client, conda_forge, npm
from .plugin import CHECKOUT
from .tui import PATIENCE

PACKAGE, VERSION = "@agentclientprotocol/claude-agent-acp", "0.101.0"


def adapter():
    """Its command line. It comes without the Claude Code that it would bring, and asks for Node 22."""
    modules = npm(f"acp-{VERSION}", f"{PACKAGE}@{VERSION}", "--omit=optional")
    programs = conda_forge("node-22", "nodejs=22")
    node = programs / "node" if programs else shutil.which("node", path=USER_ENV["PATH"])
    return [str(node), str(modules / PACKAGE / "dist/index.js")]


def prepare(host):
    """Installs the plugin, as an editor passes no `--plugin-dir`, and puts both commands on PATH."""
    for words in (("marketplace", "add", host.plugins[0]), ("install", "agent-undo@agent-undo")):
        done = host.cli("plugin", *words)
        assert done.returncode == 0, done.stdout + done.stderr
    settings = host.config / "settings.json"  # the adapter's own default has a model judge each call
    chosen = {**json.loads(settings.read_text()), "permissions": {"defaultMode": "default"}}
    settings.write_text(json.dumps(chosen))
    programs = host.root / "bin"
    programs.mkdir()
    (programs / "claude-agent-acp").write_text(f'#!/bin/sh\nexec {shlex.join(adapter())} "$@"\n')
    (programs / "claude-agent-acp").chmod(0o755)
    (programs / "agent-undo").symlink_to(host.launcher)
    host.env["PATH"] = f"{programs}:{host.env['PATH']}"
    # With no suggestions, the last request belongs to the last prompt.
    host.env.update(CLAUDE_CODE_EXECUTABLE=str(client()), CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION="false")


class Editor:
    """One adapter process, inside a `with` block. It allows whatever Claude asks for."""

    def __init__(self, host, scripts):
        self.job = host.job(["claude-agent-acp"], scripts)
        self._place = {"cwd": str(host.project), "mcpServers": []}
        self._count, self._inbox, self._said = 0, queue.Queue(), []

    def __enter__(self):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self._sandbox = subprocess.Popen(
            self.job.command, cwd=CHECKOUT, env={}, encoding="utf-8", stderr=subprocess.DEVNULL, **pipes
        )
        threading.Thread(target=self._listen, daemon=True).start()
        self.ask("initialize", protocolVersion=1, clientCapabilities={})
        return self

    def __exit__(self, *_):
        self._sandbox.terminate()
        self._sandbox.wait()
        self._sandbox.stdin.close()

    @property
    def requests(self):
        return self.job.logged("request")

    def new(self):
        return self.ask("session/new", **self._place)["sessionId"]

    def fork(self, session):
        return self.ask("session/fork", sessionId=session, **self._place)["sessionId"]

    def load(self, session):
        """The text that is replayed."""
        self.ask("session/load", sessionId=session, **self._place)
        return self._take_text()

    def say(self, session, text):
        """The text of the answer."""
        self.begin(session, text)
        return self.finish()

    def begin(self, session, text):
        self._request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])

    def cancel(self, session):
        self._send(method="session/cancel", params={"sessionId": session})
        return self.finish()

    def finish(self):
        self._answer()
        return self._take_text()

    def ask(self, method, **params):
        self._request(method, **params)
        return self._answer()

    def _request(self, method, **params):
        self._count += 1
        self._send(id=self._count, method=method, params=params)

    def _answer(self):
        message = self._inbox.get(timeout=PATIENCE)
        assert "result" in message, message
        return message["result"]

    def _take_text(self):
        said, self._said = self._said, []
        return "".join(said)

    def _send(self, **message):
        self._sandbox.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self._sandbox.stdin.flush()

    def _listen(self):
        with self._sandbox.stdout as lines:
            for message in map(json.loads, lines):
                if "method" not in message:
                    self._inbox.put(message)
                elif message["method"] == "session/request_permission":
                    options = {each["kind"]: each["optionId"] for each in message["params"]["options"]}
                    outcome = {"outcome": "selected", "optionId": options["allow_once"]}
                    self._send(id=message["id"], result={"outcome": outcome})
                elif message["method"] == "session/update":
                    update = message["params"]["update"]
                    if update["sessionUpdate"].endswith("_message_chunk"):
                        self._said.append(update["content"].get("text", ""))
