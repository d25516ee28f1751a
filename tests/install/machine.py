"""A user's machine on which the plugin has never run."""

import fcntl
import json
import subprocess
import uuid

from tests.host.harness import copy_plugin
from tests.install import pythons


class Machine:
    def __init__(self, root, python):
        self.home, self.project = root / "my home", root / "project"
        self.runtime = self.home / ".cache/agent-undo"
        self.plugin = copy_plugin(root / "the plugin")
        self.launcher = self.plugin / "bin/agent-undo"
        self.programs = pythons.programs_without_python(root / "programs")
        self.python, self.wheels = pythons.bare(python, root / "venv"), pythons.wheels(python)
        self.env = {"HOME": str(self.home), "TMPDIR": str(root), "CLAUDE_CODE_SESSION_ID": str(uuid.uuid4())}
        self.set_path(self.python.parent)
        self.set_index(self.wheels)
        subprocess.run(["git", "init", "-q", self.project], env=self.env, check=True)

    def set_path(self, *folders):
        self.env["PATH"] = ":".join(map(str, [*folders, self.programs]))

    def set_index(self, links):
        pythons.set_index(self.home, links)

    def start(self, *args, **options):
        options = {**dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE), **options}
        command = [self.launcher, *args]
        return subprocess.Popen(command, cwd=self.project, env=self.env, encoding="utf-8", **options)

    def run(self, *args, stdin="", **options):
        with self.start(*args, **options) as child:
            out, err = child.communicate(stdin, timeout=120)
        return subprocess.CompletedProcess(args, child.returncode, out, err)

    def hook(self, event, **fields):
        """The hook's answer. Whatever happens, it must exit with 0."""
        payload = {
            "hook_event_name": event,
            "session_id": self.env["CLAUDE_CODE_SESSION_ID"],
            "transcript_path": str(self.home / "transcript.jsonl"),
            "cwd": str(self.project),
            **fields,
        }
        done = self.run("hook", stdin=json.dumps(payload, ensure_ascii=False) + "\n")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "{}")

    def slash(self):
        return self.hook("UserPromptExpansion", command_name="agent-undo:agent-undo", command_args="")

    def bash(self, command):
        """A Bash call between its two hooks. Returns what they told the user."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        before = self.hook("PreToolUse", **call)
        subprocess.run(command, shell=True, cwd=self.project, check=True)
        after = self.hook("PostToolUse", **call, tool_response={}, duration_ms=1000)
        return [answer["systemMessage"] for answer in (before, after) if "systemMessage" in answer]

    def wait_for_install(self):
        """Until the install that a hook has begun, if any, is over."""
        for file in self.home.glob("**/core.lock"):
            with open(file) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)

    def records(self):
        """Whether a call is listed that is made once a session's start has set things up."""
        self.hook("SessionStart", source="startup")
        self.wait_for_install()
        name = f"é-{uuid.uuid4().hex}"
        self.bash(f"echo text >{name}")
        listed = self.run("list", "--json")
        assert listed.returncode == 0, listed.stderr
        return any(part["path"] == name for e in json.loads(listed.stdout)["entries"] for part in e["parts"])

    def installed(self, package="unidiff"):
        return list(self.runtime.glob(f"*/{package}"))
