"""Times an undo in a file of 10,000 lines, by the line rules alone and with each second try.

python -m tests.benchmarks.second_tries
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from agent_undo.patch.line_rules import by_lines
from agent_undo.patch.outcome import Undone
from agent_undo.patch.reverse import take_back
from agent_undo.patch.tokens import tokens_of

LINES = 10_000
TARGET = 1.0  # seconds that a second try may add
RUNS = 7
PROBE = b"def probe(pending_orders):\n    checked = len(pending_orders)\n    return %s\n\n\n"
OLD = PROBE % b"[pending_orders, checked]"
NEW = PROBE % b"{'orders': pending_orders, 'checked': checked, 'more': None}"
BLOCK = b"def %s(value):\n    record(value, '%s')\n    return value\n\n\n"


def halves():
    """Whole modules of the standard library, half of the lines on each side."""
    modules = sorted(Path(statistics.__file__).parent.glob("[a-z]*.py"))
    sides = [b"", b""]
    for module in (each.read_bytes() for each in modules):
        side = sides[0].count(b"\n") >= LINES // 2
        if (
            b"__future__" not in module
            and sides[side].count(b"\n") < LINES // 2
            and module.count(b"\n") < 900
        ):
            sides[side] += module + b"\n\n"
    return sides


def formatted(data):
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length", "60", "-"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def seconds(undo, *arguments):
    times = []
    for _ in range(RUNS):
        tokens_of.cache_clear()
        began = time.perf_counter()
        outcome = undo(*arguments)
        times.append(time.perf_counter() - began)
    return statistics.median(times), isinstance(outcome, Undone)


def main():
    top, bottom = halves()
    before, after = top + OLD + bottom, top + NEW + bottom
    theirs, mine = BLOCK % (b"theirs", b"theirs"), BLOCK % (b"mine", b"mine")
    cases = {
        "an edit far away": ([after, b"# mine\n" + after], before),
        "a block beside it": ([top + theirs + bottom, top + theirs + mine + bottom], top + bottom),
        "a formatter": ([after, formatted(after)], before),
        "a rename": ([after, after.replace(b"pending_orders", b"open_orders")], before),
        "a formatter and a conflict": ([after, formatted(after.replace(b"'more'", b"'mine'"))], before),
    }
    print(f"{len(after.splitlines()):,} lines, median of {RUNS}.\n")
    print("| Later change | Line rules | With second tries | Undone |\n|---|--:|--:|---|")
    added = []
    for name, (versions, wanted) in cases.items():
        plain, _ = seconds(by_lines, versions, wanted)
        full, is_undone = seconds(take_back, versions, wanted, "a.py")
        added.append(full - plain)
        print(f"| {name} | {plain * 1000:.0f} ms | {full * 1000:.0f} ms | {'yes' if is_undone else 'no'} |")
    return int(max(added) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
