"""One throwaway machine: a home, a project, and an environment built from nothing."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from .client import client
from .job import Job
from .plugin import CHECKOUT
from .result import Result
from .tui import Tui

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
KEY = "dummy-key-for-the-scripted-model"
ALLOW = ("Bash", "Read", "Edit", "Write", "NotebookEdit", "Agent")
GITCONFIG = "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"


class Host:
    """`python` goes first on PATH. The default has the plugin's packages, as no index is in reach."""

    def __init__(self, plugins=(), *, root=None, git=True, env=None, settings=None, python=sys.executable):
        self.root = Path(root or tempfile.mkdtemp(prefix="host-")).resolve()
        self.home, self.project = self.root / "home", self.root / "project"
        self.config, self.plugins = self.home / ".claude", list(plugins)
        for folder in (self.config, self.project, self.root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "PATH": f"{Path(python).parent}:{client().parent}:{SYSTEM_PATH}",
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "ANTHROPIC_API_KEY": KEY,
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **(env or {}),
        }
        first_run_answers = {
            "hasCompletedOnboarding": True,
            "bypassPermissionsModeAccepted": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.config / ".claude.json").write_text(json.dumps(first_run_answers))
        (self.config / "settings.json").write_text(json.dumps(settings or {}))
        (self.home / ".gitconfig").write_text(GITCONFIG)
        if git:
            self.sh("git init -q && git commit -q --allow-empty -m init")

    def path(self, name):
        return str(self.project / name)

    def read(self, name):
        return (self.project / name).read_bytes().decode()

    def write(self, name, data):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_bytes(data.encode() if isinstance(data, str) else data)

    def sh(self, command):
        return subprocess.check_output(command, shell=True, cwd=self.project, env=self.env, text=True)

    def transcript(self, session_id):
        return next(self.config.glob(f"projects/*/{session_id}.jsonl"))

    def undo(self, *args, stdin="", scripts=None, timeout=120):
        """`agent-undo ARGS`, as typed in a terminal in the project."""
        return self.job([self.launcher, *args], scripts).run(stdin, timeout)

    @property
    def launcher(self):
        return Path(self.plugins[0] if self.plugins else CHECKOUT) / "bin" / "agent-undo"

    def cli(self, *argv, scripts=None, stdin="", timeout=120):
        """Any `claude ...` command line."""
        job = self.job([client(), *argv], scripts)
        done = job.run(stdin, timeout)
        return Result(
            done.returncode, done.stdout, done.stderr, *map(job.logged, ("request", "arrived", "busy"))
        )

    def run(
        self,
        prompt,
        turns=(),
        *,
        subagents=None,
        resume=None,
        mode="default",
        allow=ALLOW,
        args=(),
        timeout=120,
    ):
        """One `claude -p` run. `subagents` maps text in a subagent's prompt to that agent's turns."""
        argv = ["-p", "--output-format", "stream-json", "--verbose", *self._flags(resume, mode, allow), *args]
        scripts = {prompt: list(turns), **(subagents or {})}
        return self.cli(*argv, scripts=scripts, stdin=prompt, timeout=timeout)

    def tui(self, scripts=None, *, resume=None, mode="default", allow=ALLOW, args=(), size=(120, 50)):
        """The interactive client. `scripts` maps text in a prompt to the turns that answer it."""
        return Tui(self.job([client(), *self._flags(resume, mode, allow), *args], scripts), size)

    def job(self, argv, scripts=None):
        return Job(self.root, argv, env=self.env, cwd=self.project, scripts=scripts)

    def _flags(self, resume, mode, allow):
        flags = [word for plugin in self.plugins for word in ("--plugin-dir", plugin)]
        flags += ["--allowedTools", ",".join(allow)] if allow else []
        flags += ["--resume", resume] if resume else []
        return flags + (["--permission-mode", mode] if mode else [])
