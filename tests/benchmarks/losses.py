"""What keeping ignored data and the repository costs: python -m tests.benchmarks.losses

One project with 1 GiB of ignored data and a `.git` of 500 MB is recorded by two servers, each with a store of
its own, and calls go to them in turns. The baseline has the three `save_` settings off, or is the checkout
that `--against` names. Whole processes. Linux only, as it reads /proc.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import projects
from tests.benchmarks.growth import seconds
from tests.play import LAUNCHER, Play

MIB = 1 << 20
DATA = ((4000, 16 << 10), (180, 2 * MIB), (3, 190 * MIB))  # how many files, of what size
OFF = {"save_ignored": False, "save_named": False, "save_git": False}


class Served(Play):
    def __init__(self, root, launcher, store, settings):
        super().__init__(root)
        self.launcher, self.store = launcher, store
        self.env = {**os.environ, "AGENT_UNDO_HOME": str(store)}
        shutil.rmtree(store, ignore_errors=True)
        store.mkdir()
        (store / "settings.json").write_text(json.dumps(settings))
        self.launch("--version")

    def launch(self, *arguments, stdin=b""):
        command = [self.launcher, *arguments]
        return subprocess.run(
            command, input=stdin, env=self.env, cwd=self.root, capture_output=True, check=True
        ).stdout

    def send(self, payload, env_file=""):
        assert not self.launch("hook", stdin=payload)

    @contextlib.contextmanager
    def server(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([self.launcher, "serve"], env=self.env, **pipes) as server:
            server.stdin.write(b'{"id": 1, "method": "ping"}\n')
            server.stdin.flush()
            server.stdout.readline()
            yield server.pid

    def first_snapshot(self):
        """Until a command that only reads may run, which waits for the tracked files alone."""
        return seconds(lambda: (self.hook("SessionStart"), self.begin("Bash", {"command": "ls"})))

    def settle(self):
        """Until the background has stored everything."""
        while b"not been stored" in (said := self.doctor()) or self.is_storing():
            time.sleep(0.5)
        return said

    def doctor(self):
        return subprocess.run(
            [self.launcher, "doctor"], env=self.env, cwd=self.root, capture_output=True
        ).stdout

    def is_storing(self):
        lines = (path.read_bytes() for path in Path("/proc").glob("[0-9]*/cmdline") if path.exists())
        with contextlib.suppress(OSError):
            return any(os.fsencode(self.root) in line and b"agent_undo" in line for line in lines)
        return True


def fill(root, files):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    (root / ".gitignore").write_text("data/\nnode_modules/\n")
    projects.fill(root, files, None)
    (root / "history").mkdir()
    for number in range(100):
        (root / f"history/{number}").write_bytes(os.urandom(5_000_000))
    git = "git -c core.compression=0 -c gc.auto=0"
    for step in ("add -A", "commit -qm in", "rm -qr history", "commit -qm out", "repack -qad --window=0"):
        subprocess.run(f"{git} {step}", shell=True, cwd=root, check=True)
    for kind, (count, size) in enumerate(DATA):
        for number in range(count):
            path = root / f"data/{kind}/{number // 200}/{number}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(os.urandom(size))


def ordinary(number):
    return f"echo {number} | sed 's/$/ more/' >> {projects.name(number % 3)}; python3 -c pass"


def call(play, command):
    """The time of a call's two hooks."""
    began = time.perf_counter()
    opened = play.begin("Bash", {"command": command})
    spent = time.perf_counter() - began
    play.sh(command)
    spent += seconds(lambda: play.end(opened))
    time.sleep(0.15)
    return spent


def measure(root, against, options):
    def pair(**settings):
        baseline = (against / "bin/agent-undo", {}) if against else (LAUNCHER, OFF)
        sides = {"ours": (LAUNCHER, {}), "baseline": baseline}
        return [
            Served(root, launcher, root.parent / name, {**own, **settings})
            for name, (launcher, own) in sides.items()
        ]

    first = [[], []]
    for _ in range(options.rounds):
        for play, times in zip(pair(), first):
            with play.server():
                times.append(play.first_snapshot())
                play.settle()
    ours, theirs = map(statistics.median, first)
    yield projects.report(f"First snapshot: {ours:.2f} s against {theirs:.2f} s", ours / theirs, 1)

    yield from waiting(pair()[0])
    for watcher in (False, True):
        plays = pair(watcher=watcher)
        with plays[0].server() as server, plays[1].server():
            storing = seconds(lambda: (plays[0].first_snapshot(), plays[0].settle()))  # noqa: B023
            plays[1].first_snapshot()
            assert b"Not covered" not in plays[0].settle()
            times = [[call(play, ordinary(number)) for play in plays] for number in range(options.calls)]
            ours, theirs = (statistics.median(side) * 1000 for side in zip(*times))
            what = f"A call, {'with the' if watcher else 'no'} watcher: {ours:.0f} ms against {theirs:.0f} ms"
            yield projects.report(what, ours / theirs, 1.1)
            if watcher:
                yield from installing(plays)
                yield from losing(plays[0], server, storing)


def installing(plays):
    times = [[], []]
    for _ in range(11):
        for play, own in zip(plays, times):
            own.append(call(play, "mkdir -p node_modules/a; cd node_modules/a; seq 5000 | xargs touch"))
            play.sh("rm -r node_modules")
            for each in plays:
                call(each, "ls")
    ours, theirs = (statistics.median(own) * 1000 for own in times)
    yield projects.report(
        f"Installing 5,000 files: {ours:.0f} ms against {theirs:.0f} ms", ours / theirs, 1.1
    )


def waiting(play):
    with play.server():
        play.first_snapshot()
        yield projects.report("The first command's wait for the data", call(play, ordinary(0)), 2, " s")
        play.settle()
        play.sh("cp -r data ../outside")
        yield projects.report(
            "A command that names 1 GiB outside", call(play, "python3 -c pass ../outside"), 2, " s"
        )
        play.sh("rm -r ../outside")


def losing(play, server, storing):
    print(f"| Until all is stored | {storing:.1f} s | | |")
    for name, command in (("list", "list"), ("The status line", "statusline")):
        print(f"| {name} | {min(seconds(lambda: play.launch(command)) for _ in range(3)):.2f} s | | |")  # noqa: B023
    play.bash("sh -c 'rm -rf $(echo dat)a $(echo .gi)t'")
    ref = json.loads(play.launch("list", "--json"))["entries"][0]["ref"]
    print(f"| Undoing the removal of both | {seconds(lambda: play.launch(ref)):.1f} s | | |")
    play.sh("git fsck --connectivity-only")
    assert sum(path.is_file() for path in (play.root / "data").rglob("*")) == sum(count for count, _ in DATA)
    status = dict(line.split(":") for line in Path(f"/proc/{server}/status").read_text().splitlines())
    yield projects.report("The server's peak memory", int(status["VmHWM"].split()[0]) / 1024, 100, " MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--calls", type=int, default=61)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="losses-") as scratch:
        root = Path(scratch).resolve() / "project"
        root.mkdir()
        (root.parent / ".gitconfig").write_text("[user]\nname=t\nemail=t@example.invalid\n")
        os.environ.clear()
        os.environ.update(HOME=scratch, CLAUDE_PROJECT_DIR=str(root))
        os.environ.update(PATH=f"{Path(sys.executable).parent}:{os.defpath}")
        fill(root, options.files)
        print("| | Measured | Target | |\n|---|--:|--:|---|")
        return not all(list(measure(root, options.against and options.against.resolve(), options)))


if __name__ == "__main__":
    sys.exit(main())
