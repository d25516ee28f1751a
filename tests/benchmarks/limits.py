"""Very many, very large and very deep files: python -m tests.benchmarks.limits [CASE...]

Whole processes through bin/agent-undo, with the server running. The cases are the functions in `CASES`.
"""

import json
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from agent_undo.system import files, places
from agent_undo.system.locks import is_held
from tests.benchmarks import projects
from tests.benchmarks.growth import Launched, project, seconds
from tests.play import LAUNCHER, numbered

MIB = 2**20


def command(play, *arguments):
    return subprocess.run(
        [LAUNCHER, *arguments, "--session", play.session], cwd=play.root, capture_output=True
    )


def added_to(play, line):
    """The seconds that a command's two hooks take."""
    began = time.perf_counter()
    with play.call("Bash", {"command": line}):
        own = seconds(lambda: play.sh(line))
    return time.perf_counter() - began - own


def started(root):
    """A session whose first snapshot is over."""
    play = Launched(root)
    play.hook("SessionStart")
    play.prompt()
    while json.loads(command(play, "list", "--json").stdout)["remarks"]["uncovered"]:
        time.sleep(0.5)
    return play


@contextmanager
def sampled(measure, every):
    """The times and results of `measure`, called in a thread for as long as the block runs."""
    samples = []
    over = threading.Event()

    def sample():
        while not over.wait(every):
            samples.append((time.perf_counter(), measure()))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


@contextmanager
def longest_hold(what, verdicts):
    """Reports for how long the project's lock was held at a stretch."""
    (lock,) = places.store().glob("locks/*.lock")
    with sampled(lambda: is_held(lock), 0.005) as samples:
        yield
    free = [samples[0][0], *(when for when, held in samples if not held), samples[-1][0]]
    longest = max(later - earlier for earlier, later in zip(free, free[1:]))
    verdicts.append(projects.report(f"Longest hold of the lock by {what}", longest, 1, " s"))


def formatter():
    count = 20000
    with project(count) as (root, _):
        play = started(root)
        play.settings(long_command_seconds=600)
        added = added_to(play, "git ls-files -z | xargs -0 sed -i s/compute/Compute/")
        yield projects.report(f"Added to a command that changes {count:,} files", added, 8, " s")
        verdicts = []
        with longest_hold("the process that finishes storing them", verdicts):
            (journal,) = places.store().glob("projects/*/sessions/*.jsonl")
            began = time.perf_counter()
            while b'"parts"' not in journal.read_bytes():
                time.sleep(0.1)
            print(f"| From the reply to the finished entry | {time.perf_counter() - began:.2f} s | | |")
            time.sleep(0.1)
        yield from verdicts
        print(f"| Its undo | {seconds(lambda: command(play, '1')):.2f} s | | |")
        left = play.sh("git status --porcelain").count(b"\n")
        yield projects.report("Files that the undo left changed", left, 0)
        verdicts = []
        with longest_hold("`gc` afterwards", verdicts):
            subprocess.run([LAUNCHER, "gc"], check=True, capture_output=True)
        yield from verdicts


def next_command():
    with project(20000) as (root, _):
        play = started(root)
        play.bash("git ls-files -z | xargs -0 sed -i 1d")
        began = time.perf_counter()
        with play.call("Bash", {"command": "rm -r pkg*"}):
            waited = time.perf_counter() - began
            play.sh("rm -r pkg*")
        yield projects.report("The wait of a command that follows at once, and removes them", waited, 8, " s")
        lost = sum(bool(part["unrecorded"]) for part in play.parts())
        yield projects.report("Changes of the two that are not recorded", lost, 0)


def cap():
    with project(20) as (root, _):
        Launched(root).settings(max_store_mib=30)
        play = started(root)
        with sampled(lambda: files.disk_usage(places.store() / "projects") / MIB, 0.05) as samples:
            for _ in range(23):
                play.bash("head -c 5242880 /dev/urandom > data")
                time.sleep(1)  # the model's turn
            play.stop()
            time.sleep(5)
        yield projects.report(
            "The store after 23 versions of 5 MiB, under a cap of 30", samples[-1][1], 30, " MiB"
        )
        print(f"| Its peak on the way | {max(size for _, size in samples):.0f} MiB | | |")
        yield command(play, "23").returncode == 0


def depth():
    for levels in (25, 100, 400):
        with project(20) as (root, _):
            play = started(root)
            added = added_to(play, f"mkdir -p {'d/' * levels} && echo 1 > {'d/' * levels}a")
            added += seconds(play.stop)
            yield projects.report(f"Added to a turn that makes {levels} nested folders", added, 1, " s")


def large_file():
    changes = {
        "appends to 15 MB of text": "echo more >> dump",
        "rewrites 15 MB of random bytes": "head -c 15000000 /dev/urandom > dump",
    }
    for what, line in changes.items():
        with project(20) as (root, _):
            Path(root, "dump").write_text(numbered(900_000)[:15_000_000])
            play = started(root)
            added = statistics.median(added_to(play, line) for _ in range(9))
            yield projects.report(f"Added to a command that {what}", added, 0.5, " s")
            yield command(play, "9").returncode == 0


CASES = {case.__name__: case for case in (formatter, next_command, cap, depth, large_file)}


def main():
    print("| | Measured | Target | |\n|---|--:|--:|---|")
    met = [verdict for name in sys.argv[1:] or CASES for verdict in CASES[name]()]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
