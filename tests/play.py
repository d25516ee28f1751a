"""Plays Claude Code's part on real files: real hook payloads, real git, and the real commands."""

import contextlib
import json
import os
import stat
import subprocess
import time
import uuid
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from agent_undo.app.context import Caller
from agent_undo.app.hooks import HookDispatcher
from agent_undo.daemon import hook
from agent_undo.system import processes
from agent_undo.ui import commands, grammar, lines

LAUNCHER = Path(__file__).resolve().parents[1] / "bin" / "agent-undo"


@dataclass
class Said:
    status: int
    text: str


class Play:
    """One session. With `resident`, one recorder and its watcher serve every hook, as in the server.

    With `transcribed`, prompts and calls are also written to the transcript.
    """

    def __init__(self, root, resident=False, session=None, pid=None, transcribed=False):
        self.root = Path(root)
        self.session = session or str(uuid.uuid4())
        self.pid = os.getpid() if pid is None else pid
        self.dispatcher = HookDispatcher(in_daemon=True) if resident else None
        self.transcript = Path.home() / f"{self.session}.jsonl"
        self.prompt_id = ""
        self.transcribed = transcribed

    # The user

    def save(self, name, data):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)

    def change(self, name, old, new):
        data = (self.root / name).read_bytes()
        assert old.encode() in data
        self.save(name, data.replace(old.encode(), new.encode(), 1))

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def sh(self, command, check=True):
        return subprocess.run(command, shell=True, cwd=self.root, check=check, capture_output=True).stdout

    def run(self, arguments="", **caller):
        """As typed in a terminal. `seen_by_claude=True` and `is_claude=True` make it someone else."""
        front = commands.FrontEnd(Caller(**{"cwd": str(self.root), "session": self.session, **caller}))
        reply = commands.run(grammar.split(arguments), front)
        verbatim = reply.verbatim
        return Said(reply.status, lines.plain(reply.lines) if verbatim is None else os.fsdecode(verbatim))

    def json(self, arguments="list", **caller):
        return json.loads(self.run(f"{arguments} --json", **caller).text)

    def parts(self):
        """Every part, oldest first."""
        return [part for entry in reversed(self.json("list --all")["entries"]) for part in entry["parts"]]

    def cli(self, *arguments, **options):
        """In a process of its own."""
        command = processes.own_command(*arguments)
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, **options)

    def settings(self, **values):
        path = Path(os.environ["AGENT_UNDO_HOME"], "settings.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))

    def tree(self, under="."):
        """Each file's bytes, or link's target, and mode. It leaves out .git unless that is asked for."""
        found = {}
        for folder, folders, names in os.walk(self.root / under):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(folder, name) for name in (*names, *folders)):
                mode = path.lstat().st_mode
                if stat.S_ISLNK(mode) or stat.S_ISREG(mode):
                    data = os.readlink(path) if path.is_symlink() else path.read_bytes()
                    found[str(path.relative_to(self.root))] = data, mode
        return found

    # Claude Code

    def payload(self, event, **fields):
        common = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.root)}
        return {**common, "prompt_id": self.prompt_id, "hook_event_name": event, **fields}

    def hook(self, event, env_file="", **fields):
        return self.send(json.dumps(self.payload(event, **fields)).encode(), env_file=env_file)

    def send(self, payload, env_file=""):
        head = ("hook", repr(time.time()), str(self.root), str(self.pid), str(env_file))
        dispatcher = self.dispatcher or HookDispatcher()
        reply = hook.respond(dispatcher, b"\0".join((*map(os.fsencode, head), payload)))
        dispatcher.finish()
        if not self.dispatcher:
            dispatcher.reset()
        return json.loads(reply or "{}")

    def ask(self, talk, text):
        """Start a turn that the transcript `talk` holds too."""
        talk.ask(text)
        self.prompt_id = talk.prompt_id
        self.hook("UserPromptSubmit", prompt=text)

    def prompt(self, text="go"):
        self.prompt_id = str(uuid.uuid4())
        answer = self.hook("UserPromptSubmit", prompt=text)
        if self.transcribed:
            self.row("user", text, promptId=self.prompt_id)
        return answer

    def stop(self, **fields):
        return self.hook("Stop", **fields)

    def begin(self, tool, arguments, **fields):
        """PreToolUse. Returns the call, for `end` or `result`."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}
        if self.transcribed:
            block = {"type": "tool_use", "id": call["tool_use_id"], "name": tool, "input": arguments}
            self.row("assistant", [block], fields.get("agent_id"))
        self.hook("PreToolUse", **call, **fields)
        return {**call, **fields, "began": time.time()}

    def end(self, call, event="PostToolUse", **fields):
        duration = {"duration_ms": (time.time() - call["began"]) * 1000}
        answer = self.hook(event, **{**call, **duration, **fields})
        if self.transcribed:
            self.result(call, toolUseResult=fields.get("tool_response"), sourceToolAssistantUUID="id")
        return answer

    def result(self, call, **fields):
        """The transcript's row for a call, which is all that tells of a rejected or interrupted one."""
        block = {"type": "tool_result", "tool_use_id": call["tool_use_id"], "content": ""}
        self.row("user", [block], call.get("agent_id") if self.transcribed else None, **fields)

    def row(self, role, content, agent=None, **fields):
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        message = {"role": role, "content": content}
        row = {"type": role, "timestamp": now, "cwd": str(self.root), "message": message, **fields}
        path = (
            self.transcript.with_suffix("") / f"subagents/agent-{agent}.jsonl" if agent else self.transcript
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    @contextlib.contextmanager
    def call(self, tool, arguments, **fields):
        call = self.begin(tool, arguments, **fields)
        yield call
        self.end(call)

    def bash(self, command, **fields):
        with self.call("Bash", {"command": command}, **fields):
            return self.sh(command)

    def write(self, name, data, **fields):
        with self.call("Write", {"file_path": str(self.root / name)}, **fields):
            self.save(name, data)

    def edit(self, name, *old_and_new, **fields):
        """One Edit that replaces each old text by the new one after it."""
        with self.call("Edit", {"file_path": str(self.root / name)}, **fields):
            for old, new in zip(old_and_new[::2], old_and_new[1::2]):
                self.change(name, old, new)


def numbered(count):
    return "".join(f"line number {number}\n" for number in range(1, count + 1))
