"""Any mix of the agent's work, the user's saves, undos, redos and gotos.

Every line is written once, so the files themselves show what was lost, doubled or wrongly listed.
"""

import os
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

EXAMPLES = int(os.environ.get("AGENT_UNDO_TEST_EXAMPLES", "8"))  # more make a longer search
picks = st.integers(0, 999)
splices = st.lists(st.tuples(picks, st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=2)


def pick(choices, number):
    return sorted(choices)[number % len(choices)]


class Session(RuleBasedStateMachine):
    def __init__(self, play):
        super().__init__()
        self.play, self.numbers = play, count()
        for name in ("a", "d/b"):
            play.save(name, "".join(self.fresh("base", 14)))
        self.users, self.entries, self.turn = set(), 0, 1
        self.written = {}  # the lines that each hunk or new file brought
        self.snapshots = {0: self.files()}  # as each turn stopped
        self.left = {0: self.files(), 1: self.files()}  # as the agent's last call of each turn left them
        self.undisturbed = True
        play.prompt()

    def fresh(self, author, how_many):
        return [f"{author} {next(self.numbers)}\n" for _ in range(how_many)]

    def files(self):
        return {name: data.decode() for name, (data, _) in self.play.tree().items()}

    def lines(self):
        return Counter(line for text in self.files().values() for line in text.splitlines(keepends=True))

    def splice(self, name, author, changes):
        lines = self.play.read(name).splitlines(keepends=True)
        for place, removed, added in changes:
            at = place % (len(lines) + 1)
            gone = [line for line in lines[at : at + removed] if author == "user" or line not in self.users]
            lines = [line for line in lines if line not in gone]
            lines[at:at] = self.fresh(author, added if gone else added or 1)
            self.users -= set(gone)
        self.users.update(line for line in lines if line.startswith("user"))
        self.play.save(name, "".join(lines))

    def recorded(self):
        self.entries += 1
        self.left[self.turn] = self.files()
        shown = self.play.json(f"show {self.entries}")["files"]
        for file in shown:
            for hunk in file["hunks"]:
                ref = hunk["ref"] if file["change"] == "changed" else f"{self.entries}.1"
                self.written[ref] = {f"{line[1:]}\n" for line in hunk["lines"] if line.startswith("+agent")}

    def run(self, command):
        before = self.files()
        said = self.play.json(command)
        assert said["status"] in (0, 1), said
        assert said.get("done") or self.files() == before, said
        assert not (said.get("held_back") and said["done"])
        return said, before

    @rule()
    def next_turn(self):
        self.play.stop()
        self.play.prompt()
        self.snapshots[self.turn] = self.left[self.turn + 1] = self.files()
        self.turn += 1

    @precondition(files)
    @rule(which=picks, changes=splices, by_edit=st.booleans())
    def agent_changes(self, which, changes, by_edit):
        name = pick(self.files(), which)
        before = self.play.read(name)
        tool = (
            ("Edit", {"file_path": str(self.play.root / name)}) if by_edit else ("Bash", {"command": "make"})
        )
        with self.play.call(*tool):
            self.splice(name, "agent", changes)
        if self.play.read(name) != before:
            self.recorded()

    @rule(which=picks, name=st.sampled_from(["a", "d/b", "d/c", "e"]), remove=st.booleans())
    def agent_creates_deletes_or_renames(self, which, name, remove):
        files = self.files()
        if name in files and not self.users.isdisjoint(files[name].splitlines(keepends=True)):
            return
        with self.play.call("Bash", {"command": "make"}):
            (self.play.root / "d").mkdir(exist_ok=True)
            if name in files:
                (self.play.root / name).unlink()
            elif remove and any(files.values()):
                source = pick([each for each in files if files[each]], which)
                (self.play.root / source).rename(self.play.root / name)
            else:
                self.play.save(name, "".join(self.fresh("agent", 3)))
        self.recorded()

    @precondition(files)
    @rule(which=picks, changes=splices)
    def user_saves(self, which, changes):
        self.splice(pick(self.files(), which), "user", changes)
        self.undisturbed = False

    @precondition(lambda self: self.entries)
    @rule(which=picks, flags=st.sampled_from(["", "--cascade", "--delete-created"]), and_back=st.booleans())
    def undo(self, which, flags, and_back):
        refs = {*self.written, *map(str, range(1, self.entries + 1)), f"t{self.turn}"}
        self.undisturbed &= and_back
        self.step(f"undo {pick(refs, which)} {flags}", and_back)

    @rule(which=picks, partial=st.booleans(), and_back=st.booleans())
    def goto(self, which, partial, and_back):
        turn = which % (self.turn + 1)
        reached = self.step(f"goto t{turn} {'--partial' * partial}", and_back)
        assert not self.undisturbed or reached == self.left[turn]

    @rule(which=picks, flag=st.sampled_from(["--force", "--exact"]))
    def overrule_and_think_again(self, which, flag):
        turn = which % (self.turn + 1)
        reached = self.step(f"goto t{turn} {flag}", and_back=True)
        assert flag == "--force" or reached == self.snapshots.get(turn, reached)

    @rule(which=picks, named=st.booleans())
    def redo(self, which, named):
        self.undisturbed = False
        self.run(f"redo {which % self.entries + 1}" if named and self.entries else "redo")

    def step(self, command, and_back):
        said, before = self.run(command)
        reached = self.files()
        if and_back and said.get("done"):
            again = self.run("redo")[0]
            assert (again["status"], self.files()) == (0, before), again
        return reached

    @invariant()
    def no_line_of_the_users_is_lost_and_none_is_doubled(self):
        lines = self.lines()
        assert self.users <= lines.keys()
        assert max(lines.values(), default=1) == 1

    @invariant()
    def what_is_listed_as_undone_is_absent(self):
        lines = self.lines()
        for each in (each for part in self.play.parts() for each in part["hunks"] or [part]):
            assert not each["undone"] or self.written.get(each["ref"], set()).isdisjoint(lines), each


def test_no_line_of_the_users_is_ever_lost(make_play, home):
    def session():
        return Session(make_play(Path(tempfile.mkdtemp(dir=home.parent)), git=False))

    run_state_machine_as_test(
        session,
        settings=settings(
            max_examples=EXAMPLES,
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
