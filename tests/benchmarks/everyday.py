"""Scores undos after everyday work beside `git merge-file` and wiggle, and fails if it misses a target.

python -m tests.benchmarks.everyday [--tuning] [--count 250] [--seed 1]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from agent_undo.patch.outcome import Remark, Undone
from agent_undo.patch.reverse import take_back
from tests.benchmarks.everyday_cases import KINDS, generate, judge
from tests.benchmarks.packages import HELD_OUT, TUNING

TARGETS = {"neighbour": 0.98, "formatter": 0.92, "rename": 0.70}
LABELS = {
    "neighbour": "a block added beside it",
    "formatter": "a formatter",
    "rename": "a rename",
    "retouched": "a formatter, then a space typed in its string",
}
MERGERS = {"`git merge-file`": ["git", "merge-file", "-p"], "wiggle": ["wiggle", "--merge", "--words"]}


def agent_undo(case):
    """The result, and whether it came with a warning of a stale name."""
    outcome = take_back([case.after, case.now], case.before, case.path)
    if not isinstance(outcome, Undone):
        return None, False
    return outcome.data, any(note.remark is Remark.STALE_NAME for note in outcome.notes)


def merged(command, folder, case):
    for name in ("now", "after", "before"):
        Path(folder, name).write_bytes(getattr(case, name))
    done = subprocess.run([*command, "now", "after", "before"], cwd=folder, capture_output=True)
    return done.stdout if done.returncode == 0 else None, False


def verdicts(cases, tool, suffix):
    results, warnings = zip(*map(tool, cases))
    judged = judge(cases, results, suffix)
    return [
        "warned" if verdict == "stale" and warned else verdict for verdict, warned in zip(judged, warnings)
    ]


def cell(counts):
    bad = counts["wrong"] + counts["stale"]
    return f"{counts['right']} / {counts['refused'] + counts['warned']} / {f'**{bad}**' if bad else 0}"


def share(counts):
    return counts["right"] / max(sum(counts.values()), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--tuning", action="store_true", help="use the packages that the rules were shaped on"
    )
    parser.add_argument("--count", type=int, default=250, help="the most cases of a kind from a package")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if not shutil.which("wiggle"):
        return "Install wiggle first."
    scores = defaultdict(lambda: defaultdict(Counter))
    with tempfile.TemporaryDirectory() as folder:
        tools = {"agent-undo": agent_undo} | {
            name: partial(merged, it, folder) for name, it in MERGERS.items()
        }
        for package in TUNING if args.tuning else HELD_OUT:
            cases = generate(package, args.count, args.seed)
            for name, tool in tools.items():
                for case, verdict in zip(cases, verdicts(cases, tool, package.suffix)):
                    scores[name][case.kind][verdict] += 1
                    scores[name][case.kind, package.name][verdict] += 1
            ours = (f"{kind} {cell(scores['agent-undo'][kind, package.name])}" for kind in KINDS)
            print(f"{package.name}: {', '.join(ours)}", flush=True)
    ours = scores["agent-undo"]
    print("\nCells are right / refused, or done with a warning / wrong, or stale with no warning.\n")
    print("| After the edit | Cases | " + " | ".join(tools) + " |\n|---" + "|--:" * (len(tools) + 1) + "|")
    for kind in KINDS:
        cells = " | ".join(cell(scores[name][kind]) for name in tools)
        print(f"| {LABELS[kind]} | {sum(ours[kind].values())} | {cells} |")
    print(f"\nDone with a warning: {ours['rename']['warned']}.")
    print(", ".join(f"{kind} {share(ours[kind]):.1%}" for kind in TARGETS))
    misses = [
        f"under {target:.0%} for {kind}" for kind, target in TARGETS.items() if share(ours[kind]) < target
    ]
    misses += [f"a wrong result for {kind}" for kind in KINDS if ours[kind]["wrong"] or ours[kind]["stale"]]
    return "Missed: " + "; ".join(misses) if misses else 0


if __name__ == "__main__":
    sys.exit(main())
