"""Scores the reverse patch beside `git merge-file` and `patch -R`, and fails if it misses a target.

python -m tests.benchmarks.accuracy --count 21000 --seed 1
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from agent_undo.patch.reverse import Reversed, reverse
from tests.benchmarks.cases import KINDS, generate, standard_library

MUST_SUCCEED_TARGET = 0.98
MOVED_TARGET = 0.70

LABELS = {
    "far": "far away",
    "near": "1-3 lines away",
    "adjacent": "on the next line",
    "above": "lines added above",
    "copy": "copy pasted",
    "move": "block moved",
    "decoy": "only a look-alike left",
    "rewrite": "lines rewritten",
    "delete": "lines deleted",
    "overwrite": "region overwritten",
    "restored": "changed, then restored",
    "crlf": "LF to CRLF",
    "reindent": "re-indented",
    "mixed": "several of these",
}


class Score:
    """One tool's verdicts. Open cases, whose bytes fit more than one history, are counted apart."""

    def __init__(self):
        self.by_kind = {kind: Counter() for kind in KINDS}
        self.must_succeed = Counter()
        self.open = Counter()
        self.wrong = []

    def add(self, case, result):
        verdict = case.judge(result)
        if case.expect == "open":
            self.open[verdict] += 1
            return
        self.by_kind[case.kind][verdict] += 1
        if case.expect == "exact":
            self.must_succeed[verdict] += 1
        if verdict == "wrong":
            self.wrong.append(case.name)

    def misses(self):
        misses = [f"wrong result for {name}" for name in self.wrong]
        if share(self.must_succeed) < MUST_SUCCEED_TARGET:
            misses.append(f"under {MUST_SUCCEED_TARGET:.0%} of the must-succeed cases")
        if share(self.by_kind["move"]) < MOVED_TARGET:
            misses.append(f"under {MOVED_TARGET:.0%} of the moved blocks")
        return misses


def share(verdicts):
    return verdicts["correct"] / max(sum(verdicts.values()), 1)


def agent_undo(case):
    result = reverse(case.versions[1:], case.wanted, case.path)
    return result.data if isinstance(result, Reversed) else None


class OtherTools:
    """Runs the usual tools in a scratch folder, with their default options."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def merge_file(self, case):
        self._lay_out(case)
        merged = self._run("git", "merge-file", "-p", "now", "after", "wanted")
        return merged.stdout if merged.returncode == 0 else None

    def patch(self, case):
        self._lay_out(case)
        diff = self._run("diff", "-u", "wanted", "after").stdout
        patched = self._run("patch", "-R", "--force", "-r", "rejects", "now", stdin=diff)
        return (self.folder / "now").read_bytes() if patched.returncode == 0 else None

    def _lay_out(self, case):
        for name, data in ("now", case.versions[-1]), ("after", case.versions[1]), ("wanted", case.wanted):
            (self.folder / name).write_bytes(data)

    def _run(self, *command, stdin=b""):
        return subprocess.run(command, cwd=self.folder, env=self.env, input=stdin, capture_output=True)


def table(scores):
    def row(label, cell):
        return f"| {label} | " + " | ".join(cell(score) for score in scores.values()) + " |"

    def counts(verdicts, bad="wrong"):
        wrong = f"**{verdicts[bad]}**" if verdicts[bad] else "0"
        return f"{verdicts['correct']} / {verdicts['refused']} / {wrong}"

    lines = ["| Later change | " + " | ".join(scores) + " |", "|---" + "|--:" * len(scores) + "|"]
    lines += [row(LABELS[kind], lambda score, kind=kind: counts(score.by_kind[kind])) for kind in KINDS]
    lines += [
        row("**all**", lambda score: counts(sum(score.by_kind.values(), Counter()))),
        row("**must-succeed cases done**", lambda score: f"{share(score.must_succeed):.1%}"),
        row("**moved blocks done**", lambda score: f"{share(score.by_kind['move']):.1%}"),
        row("open cases, not scored", lambda score: counts(score.open, bad="unscored").replace("*", "")),
    ]
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    paths = standard_library()
    with tempfile.TemporaryDirectory() as folder:
        others = OtherTools(folder)
        tools = {"agent-undo": agent_undo, "`git merge-file`": others.merge_file, "`patch -R`": others.patch}
        scores = {name: Score() for name in tools}
        for case in generate(paths, args.count, args.seed):
            for name, tool in tools.items():
                scores[name].add(case, tool(case))
    print(f"{args.count} cases, seed {args.seed}, on the library of Python {platform.python_version()}.")
    print("Cells are correct / refused / wrong.\n")
    print(table(scores))
    misses = scores["agent-undo"].misses()
    for miss in misses:
        print(f"Missed: {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
