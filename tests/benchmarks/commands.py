"""Whole commands through bin/agent-undo, beside their targets: `python -m tests.benchmarks.commands [WORD]`.

Each time is the best of three runs. A word picks the cases whose names hold it.
"""

import os
import random
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from agent_undo.model import Change, Kind, State
from agent_undo.patch.hunks import Edit
from agent_undo.store import format
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Part, Turn
from tests.benchmarks.meter import once, row, scratch_projects
from tests.play import numbered

RUNS = 3


def best(play, arguments, writes=True, may_refuse=False):
    """Each run starts from the same files and store: after a redo, the next undo would be an easier one."""
    store, before, costs = Project(str(play.root)).folder, play.tree(), []
    if writes:
        shutil.copytree(store, kept := Path(tempfile.mkdtemp(dir=play.root.parent), "store"))
    for _ in range(RUNS):
        costs.append(cost := once(play, arguments))
        after = play.tree()
        assert cost.status in (0, may_refuse), f"{arguments} exited with {cost.status}"
        assert (after != before) == (writes and not cost.status)
        if after != before:
            for name in after.keys() - before.keys():
                (play.root / name).unlink()
            for folder in (path for path in play.root.iterdir() if path.is_dir() and not os.listdir(path)):
                folder.rmdir()
            for name, (data, _) in before.items():
                play.save(name, data)
            shutil.rmtree(store)
            shutil.copytree(kept, store)
    return min(costs)


def journal_edits(play, files, edits, per_turn):
    """Journals one-line Edits as the recorder would, which is far quicker than playing each."""
    for name, lines in files.items():
        play.save(name, "".join(lines))
    play.prompt()
    with closing(Project(str(play.root))) as project, project.locked():

        def stored(name):
            mode = (play.root / name).stat().st_mode & 0o777
            return State(Kind.FILE, project.objects.put("".join(files[name]).encode()), mode)

        ids = iter(range(first := project.next_id(2 * len(edits)), first + 2 * len(edits)))
        states, records = {name: stored(name) for name in files}, []
        for index, (name, line) in enumerate(edits):
            turn = index // per_turn + 1
            if turn > 1 and not index % per_turn:
                records.append(Turn(turn, next(ids), time.time(), f"prompt {turn}", "", ""))
            files[name][line] = f"written by edit {index}\n"
            before, states[name] = states[name], stored(name)
            part = Part(Change(next(ids), name, before, states[name]), (Edit(line, 1, line, 1),))
            records.append(Entry(index + 1, time.time(), turn, "Edit", f"toolu_{index:024}", (part,)))
        project.journal(play.session).append(b"".join(map(format.encode, records)), 0)
    for name, lines in files.items():
        play.save(name, "".join(lines))
    assert play.run("diff t0 --stat").status == 0  # brings the snapshot up to date


def edit_around_one_hunk(play):
    play.save("big.py", "".join(f"value_{number} = {number}\n" for number in range(10_000)))
    play.prompt()
    play.edit("big.py", "value_5000 = 5000\n", "value_5000 = None\n")
    for number in range(250, 10_000, 490):
        play.edit("big.py", f"value_{number} = {number}\n", f"added_{number} = 0\nvalue_{number} = 1\n")


def one_hunk(new_play):
    edit_around_one_hunk(play := new_play())
    cost = best(play, "1.1")
    yield row("one hunk, 10,000 lines, 20 later versions", cost, "0.3 s", cost.seconds <= 0.3)


def many_files(new_play):
    for name, command in (("changed", "sed -i.b s/number/no./ */*; rm */*.b"), ("deleted", "rm -r ./*")):
        play = new_play()
        for number in range(1000):
            play.save(f"d{number % 40}/f{number}.py", f"# file {number}\n" + "number = 1\n" * 100)
        play.prompt()
        play.bash(command)
        cost = best(play, "1")
        yield row(f"1,000 {name} files", cost, "3 s", cost.seconds <= 3)


def huge_file(new_play):
    chance = random.Random(1)
    shapes = {
        "distinct lines": numbered(100_000).splitlines(keepends=True),
        "one line repeated": ["x\n"] * 100_000,
        "two lines at random": [chance.choice(("0\n", "1\n")) for _ in range(100_000)],
        "a block repeated": [f"line {number % 50}\n" for number in range(100_000)],
    }
    for name, lines in shapes.items():
        for places in (1, 200):
            play = new_play()
            play.save("huge.txt", "".join(lines))
            play.prompt()
            changed = list(lines)
            for author in ("agent", "user"):
                for place in chance.sample(range(len(changed) - 500), places):
                    changed[place : place + 2] = [f"{author} {place}\n"]
                (play.write if author == "agent" else play.save)("huge.txt", "".join(changed))
            cost = max(best(play, "1", may_refuse=True), best(play, "1 --force"))
            met = cost.seconds <= 3 and cost.megabytes <= 300
            yield row(f"100,000 lines, {name}, {places} changed", cost, "3 s, 300 MB", met)


def long_session(new_play):
    for count in (100, 1):
        play = new_play()
        files = {f"f{number}.py": numbered(200).splitlines(keepends=True) for number in range(count)}
        journal_edits(play, files, [(f"f{n % count}.py", n * 7 % 199) for n in range(10_000)], per_turn=20)
        for command in ("turns", "blame f0.py"):
            cost = best(play, command, writes=False)
            yield row(
                f"{command}, 500 turns, 10,000 entries over {count} files", cost, "1 s", cost.seconds < 1
            )


def stacked_edits(new_play):
    for command in ("goto t0", "1 --cascade"):
        costs = []
        for count in (250, 1000):
            play = new_play()
            journal_edits(play, {"a.py": numbered(300).splitlines(keepends=True)}, [("a.py", 99)] * count, 10)
            play.change("a.py", "line number 200\n", "the user's\n")
            costs.append(cost := best(play, command))
            growth = cost.cpu / costs[0].cpu
            target = f"at most 4x: {growth:.1f}x" * (len(costs) > 1)
            yield row(f"{command}, {count:,} stacked edits", cost, target, growth <= 4)


def main(word=""):
    with scratch_projects() as new_play:
        row("start-up alone (--version)", best(new_play(), "--version", writes=False))
        cases = (one_hunk, many_files, huge_file, long_session, stacked_edits)
        results = [met for case in cases if word in case.__name__ for met in case(new_play)]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
