"""The time that recording adds to one tool call, in the real client: python -m tests.benchmarks.calls

A call's time is the gap between two requests to the scripted model. The time added is the median gap with
the plugin (every hook, the server and the shim) less the median gap with no plugin. CPU time is the whole
machine's, so it counts what is done behind a call too. Runs are interleaved.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import projects
from tests.host.harness import Host, copy_plugin, pause, tool

WARM_UP = 4
THINKING = 0.1  # a model takes seconds; this lets what follows an answer finish, as it would then
IN_A_ROW = 5
# What the client pays to have the shim tell a resident process of a call, before that does any work.
EXCHANGES = """
let token
async function ask($, e) {
  await $.process.send({ token, text: JSON.stringify(e) + '\\n' })
  await $.process.read({ token })
}
export const register = (on) => {
  on('session.start', async ($, e, next) => {
    ;({ token } = await $.process.open({ argv: ['cat'] }))
    return next(e)
  })
  on('tool.run', async ($, e, next) => {
    await ask($, [e, await Promise.all([$.session.id(), $.session.cwd(), $.session.info()])])
    const result = await next(e)
    await ask($, result)
    return result
  })
}
"""


class Sample(NamedTuple):
    """In milliseconds."""

    walls: list  # of each call
    cpu: float  # for a call, on average


def gaps(host, plugin, turns):
    host.plugins = [plugin] if plugin else []
    result = host.run("go", [[pause(THINKING), *calls] for calls in turns], timeout=900)
    assert not any(block.get("is_error") for block in result.tool_results), result.tool_results
    moments = zip(result.arrivals, result.busy, result.requests)
    times, busy = zip(*[(time, cpu) for time, cpu, request in moments if request.get("tools")][WARM_UP:])
    share = 1000 / len(turns[-1])
    walls = [(end - start - THINKING) * share for start, end in zip(times, times[1:])]
    return Sample(walls, (busy[-1] - busy[0]) * share / len(walls)), result


def three_files(size):
    return "for f in " + " ".join(projects.name(size * n // 4) for n in (1, 2, 3)) + "; do echo x >> $f; done"


def baseline(host, size, count):
    """`git add -A` and `write-tree` on a copy of the index, before and after, then `diff-tree`."""
    env = {**host.env, "GIT_INDEX_FILE": str(host.root / "index")}
    shutil.copy2(host.project / ".git/index", env["GIT_INDEX_FILE"])

    def git(*arguments):
        began, used = time.perf_counter(), childrens_cpu()
        output = subprocess.check_output(["git", *arguments], cwd=host.project, env=env, text=True)
        walls[-1] += (time.perf_counter() - began) * 1000
        cpus[-1] += (childrens_cpu() - used) * 1000
        return output.strip()

    walls, cpus = [], []
    for _ in range(count + WARM_UP):
        walls.append(0)
        cpus.append(0)
        before = git("add", "-A") or git("write-tree")
        host.sh(three_files(size))
        git("diff-tree", "-r", "-p", before, git("add", "-A") or git("write-tree"))
    return Sample(walls[WARM_UP:], statistics.mean(cpus[WARM_UP:]))


def childrens_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def idle_plugin(folder, script, with_batch=False, shim=""):
    """A plugin whose hooks run this line of shell before and after each call."""
    for name in (".claude-plugin", "hooks"):
        (folder / name).mkdir(parents=True)
    (folder / ".claude-plugin/plugin.json").write_text('{"name": "idle"}')
    (folder / "hook").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "hook").chmod(0o755)
    hook = {"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hook", "args": []}
    config = {"hooks": {name: [{"hooks": [hook]}] for name in ("PreToolUse", "PostToolUse")}}
    if with_batch:
        config["hooks"]["PostToolBatch"] = [{"hooks": [{**hook, "async": True}]}]
    if shim:
        (folder / "hooks/shim.js").write_text(shim)
        config["modules"] = ["./shim.js"]
    (folder / "hooks/hooks.json").write_text(json.dumps(config))
    return folder


def edits(host, count):
    path, mark = host.path(projects.name(0)), time.time_ns()
    calls = (
        tool("Edit", file_path=path, old_string="value_50 =", new_string=f"# {mark} {n}\nvalue_50 =")
        for n in range(count)
    )
    return [[call] for call in (tool("Read", file_path=path), *calls)]


def recorded(host, plugin, turns, watcher=True):
    (host.root / "store/settings.json").write_text(json.dumps({"watcher": watcher}))
    sample, result = gaps(host, plugin, turns)
    listing = host.undo("list", "--all", "--json", "--session", result.session_id).stdout
    entries = json.loads(listing)["entries"]
    assert len(entries) == sum(call["name"] != "Read" for calls in turns for call in calls)
    assert not any(entry["gap"] or part["uncertain"] for entry in entries for part in entry["parts"])
    return sample


def measure(root, size, count, rounds):
    """Each run's wall and CPU time for a call, by name."""
    plugin, no_shim = copy_plugin(root / "plugin"), copy_plugin(root / "no-shim", shim=False)
    pythons = idle_plugin(root / "pythons", f"exec {Path(sys.executable).resolve()} -I -S -c pass")
    shells = idle_plugin(root / "shells", "exit", with_batch=True)
    exchanges = idle_plugin(root / "exchanges", "exit", with_batch=True, shim=EXCHANGES)
    host = Host(root=root, env={"AGENT_UNDO_HOME": str(root / "store")})
    projects.fill(host.project, size, host.env)
    command, turns = tool("Bash", command=three_files(size)), count + WARM_UP
    commands, rows = [[command]] * turns, [[command] * IN_A_ROW] * (count // IN_A_ROW + WARM_UP)
    gaps(host, plugin, commands[: WARM_UP + 1])  # set-up and the first snapshot
    runs = {
        "git": lambda: baseline(host, size, count),
        "bash": lambda: gaps(host, None, commands)[0],
        "watcher": lambda: recorded(host, plugin, commands),
        "no shim": lambda: recorded(host, no_shim, commands),
        "no watcher": lambda: recorded(host, plugin, commands, watcher=False),
        "shells": lambda: gaps(host, shells, commands)[0],
        "exchanges": lambda: gaps(host, exchanges, commands)[0],
        "bash in a row": lambda: gaps(host, None, rows)[0],
        "in a row": lambda: recorded(host, plugin, rows),
        "no watcher, in a row": lambda: recorded(host, plugin, rows, watcher=False),
        "edit": lambda: gaps(host, None, edits(host, turns))[0],
        "pythons": lambda: gaps(host, pythons, edits(host, turns))[0],
        "recorded edit": lambda: recorded(host, plugin, edits(host, turns)),
    }
    samples = defaultdict(list)
    for _ in range(rounds):
        for name, run in runs.items():
            samples[name].append(run())
    return {
        name: (
            statistics.median(wall for sample in found for wall in sample.walls),
            statistics.median(sample.cpu for sample in found),
        )
        for name, found in samples.items()
    }


def report(size, times):
    """Prints the rows for one size, and returns whether their targets are met."""

    def added(name, without):
        return [with_it - bare for with_it, bare in zip(times[name], times[without])]

    is_large, git = size >= 50000, times["git"]
    rows = (
        ("Bash", added("watcher", "bash"), git, 0.06 if is_large else 0.35),
        ("Bash, no shim", added("no shim", "bash"), git, None if is_large else 0.7),
        ("Bash, no watcher", added("no watcher", "bash"), git, 0.6 if is_large else 1.0),
        ("Edit", added("recorded edit", "edit"), added("pythons", "edit"), 0.7),
        (f"Bash, {IN_A_ROW} in one message", added("in a row", "bash in a row"), git, None),
        ("The same, no watcher", added("no watcher, in a row", "bash in a row"), git, None),
        ("Floor: three shells that exit", added("shells", "bash"), git, None),
        ("Those, and two exchanges of a shim with `cat`", added("exchanges", "bash"), git, None),
    )
    print(f"\n| {size:,} files | Added | CPU | Baseline | CPU | Ratio | Target |\n|---{'|--:' * 6}|")
    met = True
    for what, cost, base, target in rows:
        ratio = cost[0] / base[0]
        is_met = target is None or ratio <= target
        figures = " | ".join(f"{ms:.0f} ms" for ms in (*cost, *base))
        print(
            f"| {what} | {figures} | {ratio:.3f} | {target or ''}{'' if is_met else ', missed'} |", flush=True
        )
        met &= is_met
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[5000, 50000])
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    options, met = parser.parse_args(), []
    for size in options.files:
        with tempfile.TemporaryDirectory(prefix="calls-") as root:
            met.append(report(size, measure(Path(root), size, options.calls, options.rounds)))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
