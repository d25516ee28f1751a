"""Finding a change among 10,000 entries: `python -m tests.benchmarks.finding CHECKOUT`.

The list is timed in turns with that of another checkout, on the same store. Each time is a median.
"""

import statistics
import sys
from pathlib import Path

from tests.benchmarks.commands import journal_edits
from tests.benchmarks.meter import Cost, once, row, scratch_projects
from tests.play import LAUNCHER, numbered

ENTRIES, FILES, RUNS = 10_000, 100, 61


def median(costs):
    return Cost(*map(statistics.median, zip(*costs)))


def main(other):
    launchers = LAUNCHER, Path(other).resolve() / "bin/agent-undo"
    with scratch_projects() as new_play:
        play = new_play()
        files = {f"f{number}.py": numbered(200).splitlines(keepends=True) for number in range(FILES)}
        journal_edits(play, files, [(f"f{n % FILES}.py", n * 7 % 199) for n in range(ENTRIES)], per_turn=20)
        pairs = [[once(play, "list", launcher) for launcher in launchers] for _ in range(RUNS + 1)]
        ours, theirs = map(median, zip(*pairs[1:]))
        row("list, in the other checkout", theirs)
        ratio = statistics.median(one.seconds / other.seconds for one, other in pairs[1:])
        met = row("list", ours, f"no slower: {ratio:.2f}x", ratio <= 1)
        for command in ("list --grep 5000", "list --file f7.py", "last --dry-run", "diff --agent-only"):
            row(command, median([once(play, command) for _ in range(3)]))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
