"""A store that release c8d38f7 wrote, and the commands whose answers are pinned against it."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from agent_undo.system import processes
from tests.play import Play

FIXTURES = Path(__file__).with_name("c8d38f7")
RECORDED_IN = "/mnt"
MAIN = "11111111-1111-4111-8111-111111111111"
FORK = "22222222-2222-4222-8222-222222222222"
QUEUED = "33333333-3333-4333-8333-333333333333"  # all of its records are still in the outbox

# Each runs on a fresh copy of the store. A semicolon separates commands.
CASES = (
    "list; list --all; list --pending; list --file cart.py; list --turn t2; list --grep TAX",
    "list --agent helper; review; statusline",
    f"list --all --session {FORK}; turns --session {QUEUED}",
    "show 1; show 2 --stat; show 1.2 --patch; show t2; show 3",
    "turns; diff t1; diff t0 t2 --stat; diff t0 --patch; blame cart.py; blame cart.py:20",
    "1.2 --dry-run; 1.2 --why old; list; redo; redo 1.1",
    "2; 2 --delete-created; redo",
    "4; 4 --cascade; 6; 6 --force",
    "redo; redo; redo",
    "t4; t4 --uncertain",
    "goto t1; goto t1 --partial; goto t0 --exact; turns",
    "recover lost.txt --to found.txt; recover cart.py --at t1 --to old.py; recover nothing",
    "keep 2; mark done; mark first t1",
    "resume; rewind t3 --dry-run; rewind t3 --conversation; fork t3 --partial; summarize t1",
    "99; nonsense; list --nonsense",
    "sessions; sessions --all; gc; doctor; demo",
    "help; help undo; --version",
    "statusline --install; statusline --uninstall",
    f"purge {FORK}; purge --project; purge --all; list",
)
# These answer with sizes, versions and prose, so only their keys and types are pinned.
BY_SHAPE = ("sessions", "gc", "doctor", "demo", "purge", "--version")
SUMMARIZER = """#!/bin/sh
echo '{"type": "result", "result": "A summary."}'
"""


class Released:
    """A copy of the project, its store and its transcript, moved into this folder."""

    def __init__(self, folder):
        self.folder, self.began = folder, time.time()
        self.root, self.home = folder / "project", folder / "home"
        archive = FIXTURES / "store.tar.gz"
        subprocess.run(["tar", "-xpm", "--no-same-owner", "-f", archive, "-C", folder], check=True)
        (recorded,) = (self.home / "store/projects").iterdir()
        digest = hashlib.sha256(bytes(self.root)).hexdigest()[:12]
        self.store = recorded.rename(recorded.with_name(f"project-{digest}"))
        (self.store / "root").write_bytes(bytes(self.root))
        self.env = {
            "HOME": str(self.home),
            "AGENT_UNDO_HOME": str(self.home / "store"),
            "PATH": str(self._programs()),
            "CLAUDE_CODE_SESSION_ID": MAIN,
        }
        subprocess.run(["git", "init", "-q"], cwd=self.root, env=self.env, check=True, capture_output=True)

    def _programs(self):
        """A folder to be all of PATH, so that no client but the stand-in can be found."""
        folder = self.folder / "bin"
        folder.mkdir()
        for name in ("git", "sh", "rm"):
            (folder / name).symlink_to(shutil.which(name))
        (folder / "claude").write_text(SUMMARIZER)
        (folder / "claude").chmod(0o755)
        return folder

    def run(self, *arguments, stdin=""):
        command = processes.own_command(*arguments)
        return subprocess.run(
            command, cwd=self.root, env=self.env, input=stdin, capture_output=True, text=True
        )

    def answers(self, case):
        """Each command's exit status and JSON, and the files that they leave."""
        answers = {}
        for number, typed in enumerate(case.split("; "), 1):
            if typed == "resume":
                self._resume()
                continue
            done = self.run(*shlex.split(typed), "--json")
            assert done.stderr == ""
            answer = self._comparable(typed.split()[0], json.loads(done.stdout))
            answers[f"{number}. {typed}"] = {"status": done.returncode, "json": answer}
        return {**answers, "files": self._files()}

    def tools(self):
        """The type of each argument of each of Claude's tools."""
        done = self.run("serve", stdin='{"id": 1, "method": "tools/list"}\n')
        return {
            tool["name"]: {name: each["type"] for name, each in tool["inputSchema"]["properties"].items()}
            for tool in json.loads(done.stdout)["result"]["tools"]
        }

    def _resume(self):
        """Tell the store where the transcript lies now."""
        payload = {
            "hook_event_name": "SessionStart",
            "source": "resume",
            "session_id": MAIN,
            "cwd": str(self.root),
            "transcript_path": str(self.home / f"{MAIN}.jsonl"),
        }
        assert self.run("hook", stdin=json.dumps(payload)).stdout == ""

    def _files(self):
        files = []
        for path, (data, mode) in sorted(Play(self.root).tree().items()):
            is_link = isinstance(data, str)
            files.append(f"{path} -> {data}" if is_link else f"{path} {mode:o} {_short_hash(data)}")
        return files

    def _comparable(self, command, answer):
        if command in BY_SHAPE:
            return _shape(answer)
        if command == "help":
            return {"commands": {name: _usage(each) for name, each in answer["commands"].items()}}
        return self._steady(answer)

    def _steady(self, value):
        """Without what differs from run to run: the present time, this folder and new sessions' ids."""
        if isinstance(value, dict):
            return {key: self._steady(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._steady(each) for each in value]
        if isinstance(value, float) and value >= self.began:
            return "now"
        if isinstance(value, str) and value not in (MAIN, FORK, QUEUED):
            return re.sub(r"^[0-9a-f-]{36}$", "a new session", value.replace(str(self.folder), RECORDED_IN))
        return value


def _short_hash(data):
    return hashlib.sha256(data).hexdigest()[:12]


def _shape(value):
    if isinstance(value, dict):
        return {key: _shape(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_shape(value[0])] if value and isinstance(value[0], dict) else "list"
    return type(value).__name__


def _usage(command):
    """A command may gain flags, and its help may be reworded."""
    return {**_shape(command), "flags": dict.fromkeys(command["flags"].split(), True)}


def as_released(value, released):
    """A value without the keys that were added since the release."""
    if isinstance(value, dict) and isinstance(released, dict):
        return {key: as_released(value[key], released[key]) for key in released if key in value}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return [as_released(each, other) for each, other in zip(value, released)]
    return value


def pinned(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


def pin(name, value):
    """Write a dictionary of dictionaries, one inner key a line."""
    members = []
    for key, inner in value.items():
        lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in inner.items())
        members.append(f" {json.dumps(key)}: {{\n{lines}\n }}")
    (FIXTURES / f"{name}.json").write_text("{\n" + ",\n".join(members) + "\n}\n")
