"""Undoing one hunk, against another checkout: `python -m tests.benchmarks.one_hunk CHECKOUT`.

Each checkout records the same edits with its own hooks, into a store of its own, and they take turns.
The slash command is timed as the shim runs it, with a new server each time. Times are medians.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.calls import childrens_cpu
from tests.benchmarks.commands import edit_around_one_hunk
from tests.benchmarks.meter import scratch_projects
from tests.daemon.serving import serving
from tests.play import LAUNCHER

RUNS = 21
TARGETS = {"terminal": 0.7, "slash": 0.4}
# All that an undo needs of the standard library and of packages, and nothing of our own.
BORROWED = "import dataclasses, filelock, json, pathlib, platformdirs, sqlite3, subprocess, symtable, typing"


class Checkout:
    def __init__(self, launcher, play):
        self.launcher, self.play = launcher, play
        self.home = play.root.with_name(f"{play.root.name}-store")
        self.env = {**os.environ, "AGENT_UNDO_HOME": str(self.home), "CLAUDE_PROJECT_DIR": str(play.root)}
        self.timed(["--version"])
        play.send = lambda payload, env_file: self.timed(["hook"], payload)
        edit_around_one_hunk(play)
        self.edited = play.read("big.py")
        shutil.copytree(self.home / "projects", self.home / "kept")

    def timed(self, words, given=b""):
        return timed([self.launcher, *words], input=given, env=self.env, cwd=self.play.root)

    def start_over(self):
        shutil.rmtree(self.home / "projects")
        shutil.copytree(self.home / "kept", self.home / "projects")
        self.play.save("big.py", self.edited)

    def terminal(self):
        return self.timed(["1.1"])

    def slash(self):
        asked = {"session_id": self.play.session, "cwd": str(self.play.root), "args": "1.1"}
        settings = [f"{name}={self.env[name]}" for name in ("AGENT_UNDO_HOME", "CLAUDE_PROJECT_DIR")]
        with serving(self.play, ["env", *settings, self.launcher, "serve"]) as server:
            before = cpu_of(server.process.pid)
            seconds, cpu = self.timed(["slash"], json.dumps(asked).encode())
            return seconds, cpu + cpu_of(server.process.pid) - before


def timed(command, **options):
    began, used = time.perf_counter(), childrens_cpu()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - began, childrens_cpu() - used


def cpu_of(pid):
    """With that of its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def main(other):
    costs = defaultdict(list)
    with scratch_projects(with_head=False) as new_play:
        ours, theirs = (
            Checkout(each, new_play()) for each in (LAUNCHER, Path(other).resolve() / "bin/agent-undo")
        )
        for _ in range(RUNS):
            for way in TARGETS:
                for checkout in (ours, theirs):
                    checkout.start_over()
                    costs[way, checkout].append(getattr(checkout, way)())
                    assert "value_5000 = 5000" in checkout.play.read("big.py")
            costs["floor", ours].append(timed([sys.executable, "-I", "-c", BORROWED]))
    costs["floor", theirs] = costs["terminal", theirs]
    print("| | Measured | CPU | The other checkout | CPU | Ratio | Target |\n|---|--:|--:|--:|--:|--:|--:|")
    met = True
    for way in (*TARGETS, "floor"):
        figures = [
            statistics.median(each) for checkout in (ours, theirs) for each in zip(*costs[way, checkout])
        ]
        ratio, target = figures[0] / figures[2], TARGETS.get(way)
        is_met = not target or ratio <= target
        times = " | ".join(f"{seconds * 1000:.0f} ms" for seconds in figures)
        print(f"| {way} | {times} | {ratio:.2f} | {target or ''}{'' if is_met else ', missed'} |")
        met &= is_met
    return int(not met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
