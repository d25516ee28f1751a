"""Time and memory to fork a 100 MB transcript: `python -m tests.benchmarks.fork`."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple
from pathlib import Path

from agent_undo.claude.branching import Prompt, find_cut, write_branch
from tests.claude.conversation import Conversation, new_id

SIZE = 100_000_000
MAX_SECONDS, MAX_MEGABYTES = 2.5, 170
LINE = 'print("caf\N{LATIN SMALL LETTER E WITH ACUTE} \N{ROCKET}")  # one line of a source file\n'
SHAPES = {  # calls in a turn, and lines in each result
    "many small rows": (50, 1),
    "typical rows": (10, 100),
    "few huge rows": (1, 200_000),
    "one giant row": (1, 2_000_000),
}


def build(folder, calls, lines):
    chat = Conversation(folder)
    while not chat.prompts or chat.path.stat().st_size < SIZE:
        chat.ask("carry on")
        for _ in range(calls):
            call_id = "toolu_" + new_id()[:24]
            chat.call(call_id)
            chat.result(call_id, LINE * lines)
        chat.reply("done")
    chat.turn("last")
    return chat


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux ru_maxrss starts at the parent's peak
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def fork(transcript):
    """The child's part: keep all turns but the last, which is the most work."""
    prompts = [Prompt(*fields) for fields in json.load(sys.stdin)]
    began = time.perf_counter()
    cut = find_cut(transcript, prompts, len(prompts) - 1)
    path = write_branch(cut, new_id())
    print(
        json.dumps([time.perf_counter() - began, peak_megabytes(), len(cut.kept), Path(path).stat().st_size])
    )


def main():
    missed = False
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            chat = build(Path(folder), *shape)
            command = [sys.executable, "-m", "tests.benchmarks.fork", str(chat.path)]
            prompts = json.dumps([astuple(prompt) for prompt in chat.prompts])
            seconds, megabytes, rows, size = json.loads(
                subprocess.check_output(command, input=prompts.encode())
            )
        print(f"{name:16} {rows:7} rows {size / 1e6:4.0f} MB {seconds:6.2f} s {megabytes:4.0f} MB peak")
        missed = missed or seconds > MAX_SECONDS or megabytes > MAX_MEGABYTES
    print(f"{'OVER' if missed else 'within'} the budget of {MAX_SECONDS} s and {MAX_MEGABYTES} MB")
    return int(missed)


if __name__ == "__main__":
    sys.exit(fork(sys.argv[1]) if sys.argv[1:] else main())
