"""One run of a program in the sandbox, seen from outside."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from .plugin import CHECKOUT

NO_SANDBOX = 97


class Job:
    def __init__(self, parent, argv, *, env, cwd, scripts):
        self.folder = Path(tempfile.mkdtemp(prefix="job-", dir=parent))
        self.argv = [str(word) for word in argv]
        spec = {"argv": self.argv, "env": env, "cwd": str(cwd), "scripts": scripts or {}}
        (self.folder / "spec.json").write_text(json.dumps(spec))
        # To be run in the checkout.
        self.command = [sys.executable, "-ES", "-m", "tests.host.harness.sandbox", str(self.folder)]

    def run(self, stdin, timeout):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        text = {"encoding": "utf-8", "errors": "replace"}
        with subprocess.Popen(self.command, cwd=CHECKOUT, env={}, **pipes, **text) as sandbox:
            try:
                out, err = sandbox.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                sandbox.terminate()
                out, err = sandbox.communicate()
                raise TimeoutError(f"{self.argv} ran for over {timeout} s:\n{out}\n{err}") from None
            finally:
                sandbox.terminate()
        if sandbox.returncode == NO_SANDBOX:
            raise RuntimeError(err)
        return subprocess.CompletedProcess(self.argv, sandbox.returncode, out, err)

    def logged(self, field):
        log = self.folder / "requests.jsonl"
        # What follows the last newline is still being written.
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [json.loads(line)[field] for line in lines]
