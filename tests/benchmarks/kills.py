"""The server is killed at each step of a call in turn: python -m tests.benchmarks.kills

Each time, the call must have one entry, and undoing it must give the old bytes. The steps run from its
first hook to the delivery of its entry; tests/daemon/mortal.py says what they are.
"""

import itertools
import os
import sys
import time
from collections import Counter

import pytest

from tests.benchmarks.meter import scratch_projects
from tests.daemon.mortal import mortal_server
from tests.daemon.serving import launch
from tests.record.staging import end_batch, entries, listed


def outcome(play, tool, step):
    """What became of the call; None if it has fewer steps."""
    play.save("a", "one\n")
    arguments = {"command": "echo two >> a"} if tool == "Bash" else {"file_path": str(play.root / "a")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAUDE_PID", str(os.getpid()))
        with mortal_server(launch(play, patch)) as (server, doom):
            play.prompt()
            time.sleep(0.1)
            doom(step)
            with play.call(tool, arguments) as call:
                play.sh("echo two >> a")
            end_batch(play, call)
            time.sleep(0.1)
            if server.process.poll() is None:
                return None
    if listed(play) != [["a"]] or play.run("1.1").status or play.read("a") != "one\n":
        return f"FAULT at step {step}: {listed(play)}"
    return entries(play)[0]["gap"] or "one exact entry"


def main():
    faults = 0
    with scratch_projects(with_head=False) as new_play:
        for tool in ("Bash", "Edit"):
            outcomes = (outcome(new_play(), tool, step) for step in itertools.count())
            for what, count in Counter(itertools.takewhile(bool, outcomes)).items():
                print(f"{count:5} {tool}: {what}", flush=True)
                faults += what.startswith("FAULT")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
