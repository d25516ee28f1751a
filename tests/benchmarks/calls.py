"""The time that recording adds to one tool call, in the real client: python -m tests.benchmarks.calls

A call's time is the gap between two requests to the scripted model. The time added is the median gap with
the plugin (every hook, the server and the shim) less the median gap with no plugin. Runs are interleaved.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import projects
from tests.host.harness import Host, copy_plugin, pause, tool

WARM_UP = 4
THINKING = 0.1  # a model takes seconds; this lets what follows an answer finish, as it would then


def gaps(host, plugin, calls):
    """In milliseconds."""
    host.plugins = [plugin] if plugin else []
    result = host.run("go", [[pause(THINKING), call] for call in calls], timeout=900)
    assert not any(block.get("is_error") for block in result.tool_results), result.tool_results
    times = [time for time, request in zip(result.arrivals, result.requests) if request.get("tools")]
    return [(end - start - THINKING) * 1000 for start, end in zip(times, times[1:])][WARM_UP:], result


def three_files(size):
    return "for f in " + " ".join(projects.name(size * n // 4) for n in (1, 2, 3)) + "; do echo x >> $f; done"


def baseline(host, size, count):
    """`git add -A` and `write-tree` on a copy of the index, before and after, then `diff-tree`."""
    env = {**host.env, "GIT_INDEX_FILE": str(host.root / "index")}
    shutil.copy2(host.project / ".git/index", env["GIT_INDEX_FILE"])

    def git(*arguments):
        began = time.perf_counter()
        output = subprocess.check_output(["git", *arguments], cwd=host.project, env=env, text=True)
        spent[-1] += (time.perf_counter() - began) * 1000
        return output.strip()

    spent = []
    for _ in range(count + WARM_UP):
        spent.append(0)
        before = git("add", "-A") or git("write-tree")
        host.sh(three_files(size))
        git("diff-tree", "-r", "-p", before, git("add", "-A") or git("write-tree"))
    return spent[WARM_UP:]


def idle_hooks(folder):
    """A plugin whose PreToolUse and PostToolUse hooks start Python, as ours do, and do nothing."""
    for name in (".claude-plugin", "hooks"):
        (folder / name).mkdir(parents=True)
    (folder / ".claude-plugin/plugin.json").write_text('{"name": "idle"}')
    (folder / "hook").write_text(f"#!/bin/sh\nexec {Path(sys.executable).resolve()} -I -S -c pass\n")
    (folder / "hook").chmod(0o755)
    hook = [{"hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hook", "args": []}]}]
    (folder / "hooks/hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": hook, "PostToolUse": hook}}))
    return folder


def edits(host, count):
    path, mark = host.path(projects.name(0)), time.time_ns()
    calls = (
        tool("Edit", file_path=path, old_string="value_50 =", new_string=f"# {mark} {n}\nvalue_50 =")
        for n in range(count)
    )
    return [tool("Read", file_path=path), *calls]


def recorded(host, plugin, calls, expected):
    found, result = gaps(host, plugin, calls)
    listed = json.loads(host.undo("list", "--all", "--json", "--session", result.session_id).stdout)[
        "entries"
    ]
    assert len(listed) == expected and not any(entry["gap"] for entry in listed), "calls went unrecorded"
    return found


def measure(root, size, count, rounds):
    plugin, idle = copy_plugin(root / "plugin"), idle_hooks(root / "idle")
    host = Host(root=root, env={"AGENT_UNDO_HOME": str(root / "store")})
    projects.fill(host.project, size, host.env)
    commands = [tool("Bash", command=three_files(size))] * (count + WARM_UP)
    gaps(host, plugin, commands[:1])  # set-up and the first snapshot
    times = {
        name: [] for name in ("baseline", "bash", "watcher", "no watcher", "edit", "idle", "recorded edit")
    }
    for _ in range(rounds):
        times["baseline"] += baseline(host, size, count)
        times["bash"] += gaps(host, None, commands)[0]
        for name in ("no watcher", "watcher"):
            (root / "store/settings.json").write_text(json.dumps({"watcher": name == "watcher"}))
            times[name] += recorded(host, plugin, commands, len(commands))
        times["edit"] += gaps(host, None, edits(host, len(commands)))[0]
        times["idle"] += gaps(host, idle, edits(host, len(commands)))[0]
        times["recorded edit"] += recorded(host, plugin, edits(host, len(commands)), len(commands))
    return {name: statistics.median(values) for name, values in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[5000, 50000])
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    options, met = parser.parse_args(), []
    print("| Added to a call | Ratio | Target | |\n|---|--:|--:|---|")
    for size in options.files:
        with tempfile.TemporaryDirectory(prefix="calls-") as root:
            ms = measure(Path(root), size, options.calls, options.rounds)
        for name, target in (("watcher", 0.1 if size >= 50000 else 0.6), ("no watcher", 1.0)):
            added = ms[name] - ms["bash"]
            what = f"Bash, {size:,} files, {name}: {added:.0f} ms against git's {ms['baseline']:.0f} ms"
            met.append(projects.report(what, added / ms["baseline"], target))
        added, idle = ms["recorded edit"] - ms["edit"], ms["idle"] - ms["edit"]
        what = f"Edit, {size:,} files: {added:.0f} ms against {idle:.0f} ms for two idle hooks"
        met.append(projects.report(what, added / idle, 1.5))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
