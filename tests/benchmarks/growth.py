"""What grows with the project and with the session: python -m tests.benchmarks.growth

Whole processes through bin/agent-undo, with the server running. Linux only, as it reads /proc.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agent_undo.scan.roots import FIRST_WAIT
from tests.benchmarks import projects
from tests.play import LAUNCHER, Play


class Launched(Play):
    def send(self, payload, env_file=""):
        done = subprocess.run(
            [LAUNCHER, "hook"], input=payload, cwd=self.root, capture_output=True, check=True
        )
        assert not done.stdout, done.stdout


@contextlib.contextmanager
def project(size):
    with tempfile.TemporaryDirectory(prefix="growth-") as scratch:
        root = Path(scratch).resolve() / "project"
        root.mkdir()
        (root.parent / ".gitconfig").write_text("[user]\nname=t\nemail=t@example.invalid\n")
        os.environ.clear()
        os.environ.update(HOME=scratch, CLAUDE_PROJECT_DIR=str(root), AGENT_UNDO_HOME=f"{scratch}/store")
        os.environ.update(PATH=f"{Path(sys.executable).parent}:{os.defpath}")
        subprocess.run(["git", "init", "-q"], cwd=root, check=True, capture_output=True)
        projects.fill(root, size, None)
        subprocess.run([LAUNCHER, "--version"], check=True, capture_output=True)
        with subprocess.Popen([LAUNCHER, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            server.stdin.write(b'{"id": 1, "method": "ping"}\n')
            server.stdin.flush()
            server.stdout.readline()
            yield root, server.pid


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def call(play, number=0):
    play.bash(f"echo {time.time_ns()} >> {projects.name(number)}")


def first_snapshot(size, target):
    with project(size) as (root, server):
        play = Launched(root)
        spent = seconds(lambda: (play.hook("SessionStart"), play.begin("Bash", {"command": "true"})))
        play.stop()
        yield projects.report(f"First snapshot, {size:,} files, until a call may run", spent, target, " s")
        if size < 50000 or spent >= FIRST_WAIT:  # past that wait, calls go unrecorded
            return
        for number in range(20):
            play.prompt()
            call(play, number)
            play.stop()
        assert len(play.parts()) == 20
        time.sleep(3)
        status = dict(line.split(":") for line in Path(f"/proc/{server}/status").read_text().splitlines())
        yield projects.report(
            "Peak memory of the server there", int(status["VmHWM"].split()[0]) / 1024, 80, " MB"
        )
        before = cpu_time(server)
        time.sleep(10)
        yield projects.report("Its CPU time in 10 idle seconds", (cpu_time(server) - before) / 1e6, 0, " ms")


def cpu_time(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def long_session():
    """Two sessions of one project, measured in turn so that noise hits both alike."""
    with project(200) as (root, _):
        plays = {count: Launched(root) for count in (100, 10000)}
        for count, play in plays.items():
            filler = Play(root, resident=True, session=play.session)
            for number in range(count):
                if number % 20 == 0:
                    filler.prompt()
                with filler.call("Edit", {"file_path": str(root / projects.name(number % 200))}):
                    filler.change(projects.name(number % 200), "value_50 =", f"# {number}\nvalue_50 =")
            filler.dispatcher.reset()

        def command(play, *arguments):
            given = json.dumps({"session_id": play.session}).encode()
            assert subprocess.run([LAUNCHER, *arguments], input=given, cwd=root, capture_output=True).stdout

        actions = {
            "A call": call,
            "`list`": lambda play: command(play, "list", "--session", play.session),
            "The status line": lambda play: command(play, "statusline"),
        }
        for name, action in actions.items():
            runs = [
                [seconds(lambda play=play, act=action: act(play)) for play in plays.values()]
                for _ in range(21)
            ]
            short, long = (statistics.median(column) * 1000 for column in zip(*runs))
            what = f"{name} at entry 10,000 ({long:.0f} ms) against entry 100 ({short:.0f} ms)"
            yield projects.report(what, long / short, 1.5)


def status_line_after_large_steps():
    """The steps' journal grows by about 1 MB with each undo or redo of this command."""
    with project(3000) as (root, _):
        play = Launched(root)
        play.prompt()
        play.bash("git ls-files -z | xargs -0 sed -i 1d")

        def command(*arguments):
            given = json.dumps({"session_id": play.session}).encode()
            done = subprocess.run(
                [LAUNCHER, *arguments], input=given, cwd=root, capture_output=True, check=True
            )
            return done.stdout

        def status_line():
            assert b"3,000 files" in command("statusline")
            return statistics.median(seconds(lambda: command("statusline")) for _ in range(21)) * 1000

        before = status_line()
        for arguments in ("1", "redo") * 2:
            command(arguments, "--session", play.session)
        after = status_line()
        what = f"The status line after 4 steps of 3,000 files ({after:.0f} ms) against none ({before:.0f} ms)"
        yield projects.report(what, after / before, 1.5)


def main():
    print("| | Measured | Target | |\n|---|--:|--:|---|")
    met = [*first_snapshot(5000, 2), *first_snapshot(50000, 15), *long_session()]
    return not all([*met, *status_line_after_large_steps()])


if __name__ == "__main__":
    sys.exit(main())
