"""What a tool call waits for a part of ours that does not answer: python -m tests.benchmarks.stalls

In the real client, a call's time is the gap between two requests to the scripted model. The time added is
that gap less the median gap with no plugin. Linux only.
"""

import argparse
import contextlib
import fcntl
import os
import signal
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks import projects
from tests.host.harness import Host, copy_plugin, pause, tool
from tests.host.scripting import entries, until

THINKING = 0.5
BREAK = 2  # before the first measured call, for the trouble to begin in


def server_of(store):
    (socket,) = store.glob("runtime/sockets/*/*")
    return int(socket.name.partition("-")[0])


@contextlib.contextmanager
def stopped_server(store):
    os.kill(pid := server_of(store), signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@contextlib.contextmanager
def held_lock(store):
    (project,) = store.glob("projects/*")
    with open(store / "locks" / f"{project.name}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


TROUBLES = {
    "The server is stopped": [stopped_server],
    "The lock is held": [held_lock],
    "Both": [held_lock, stopped_server],
}


def gaps(root, plugin, troubles, count):
    """Each call's time in seconds, with these troubles lasting from the first to the last."""
    store = root / "store"
    host = Host([plugin] if plugin else [], root=root, env={"AGENT_UNDO_HOME": str(store)})
    calls = [[pause(THINKING), tool("Bash", command=f"touch {number}")] for number in range(count)]
    script = [
        [pause(BREAK), tool("Bash", command="touch begun")],
        [pause(BREAK), tool("Read", file_path=host.path("begun"))],
        *calls,
        [pause(0), tool("Read", file_path=host.path("begun"))],
        [pause(BREAK), tool("Bash", command="touch over")],
    ]
    with ThreadPoolExecutor() as pool:
        run = pool.submit(host.run, "go", script, timeout=900)
        until((host.project / "begun").exists)
        time.sleep(BREAK / 2)
        with contextlib.ExitStack() as stack:
            for trouble in troubles:
                stack.enter_context(trouble(store))
            (log,) = root.glob("job-*/requests.jsonl")
            while log.read_bytes().count(b"\n") < count + 3 and not run.done():
                time.sleep(0.1)
        result = run.result()
    if plugin:
        listed = {entry["label"] for entry in entries(host)}
        assert listed >= {f"touch {number}" for number in range(count)}, "calls went unlisted"
    times = [when for when, request in zip(result.arrivals, result.requests) if request.get("tools")]
    return [end - start - THINKING for start, end in zip(times, times[1:])][2 : 2 + count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=6)
    count, met = parser.parse_args().calls, []
    print("| Added to a call | Measured | Target | |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory(prefix="stalls-") as folder:
        plugin = copy_plugin(Path(folder, "plugin"))
        plain = statistics.median(gaps(Path(folder, "plain"), None, [], count))
        for number, (name, troubles) in enumerate(TROUBLES.items()):
            first, *later = gaps(Path(folder, str(number)), plugin, troubles, count)
            met.append(projects.report(f"{name}: the first call", first - plain, 1, " s"))
            met.append(projects.report(f"{name}: the slowest later call", max(later) - plain, 1, " s"))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
