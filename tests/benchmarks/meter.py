"""The time and memory of one whole command, in a scratch home."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.play import LAUNCHER, Play

# A child's peak memory starts at its parent's, so a small process starts the command.
METER = """
import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
seconds = time.perf_counter() - began
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(seconds, used.ru_utime + used.ru_stime, megabytes, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    status: float


def once(play, arguments, launcher=LAUNCHER):
    command = [sys.executable, "-I", "-S", "-c", METER, launcher, *arguments.split()]
    return Cost(*map(float, subprocess.check_output(command, cwd=play.root).split()))


def row(name, cost, target="", met=True):
    verdict = ("met" if met else "MISSED") if target else ""
    name += ", refused" * bool(cost.status)
    print(
        f"{name:58}{cost.seconds:7.3f}{cost.cpu:7.3f}{cost.megabytes:6.0f}  {target:24}{verdict}", flush=True
    )
    return met


@contextlib.contextmanager
def scratch_projects(with_head=True):
    """Prints the table's head, and gives a function that starts a session in a new project."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve() / "home"
        home.mkdir()
        for name in [
            name for name in os.environ if name.startswith(("CLAUDE", "AGENT_UNDO", "XDG_", "GIT_"))
        ]:
            del os.environ[name]
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        os.environ.update(HOME=str(home), AGENT_UNDO_HOME=str(home / "store"), PATH=path)
        subprocess.run([LAUNCHER, "--version"], check=True, capture_output=True)  # sets itself up

        def new_play():
            play = Play(tempfile.mkdtemp(dir=home.parent))
            play.sh("git init -q")
            return play

        if with_head:
            print(f"{'':58}{'s':>7}{'CPU s':>7}{'MB':>6}  target")
        yield new_play
