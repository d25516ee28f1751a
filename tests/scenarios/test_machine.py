"""Any mix of the agent's work, the user's saves, undos, redos and gotos.

Every line is written once, so the files themselves show what was lost, doubled or wrongly listed.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.record.full_disk import can_mount, own_disk

# These make a longer search.
EXAMPLES = int(os.environ.get("AGENT_UNDO_TEST_EXAMPLES", "8"))
STEPS = int(os.environ.get("AGENT_UNDO_TEST_STEPS", "30"))
SEED = int(os.environ.get("AGENT_UNDO_TEST_SEED", "1"))

SECRET = "sk9Zq7Lw2Xv"
picks = st.integers(0, 999)
names = st.sampled_from(["a", "d/b", "d/c", "e"])
splices = st.lists(st.tuples(picks, st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=2)


def pick(choices, number):
    return sorted(choices)[number % len(choices)]


def lines_in(files):
    return Counter(line for data, _ in files.values() for line in data.decode().splitlines(keepends=True))


def is_users(line):
    return line.startswith("user")


class Session(RuleBasedStateMachine):
    def __init__(self, play, disk, tally):
        super().__init__()
        self.play, self.disk, self.tally, self.numbers = play, disk, tally, count()
        for name in ("a", "d/b"):
            play.save(name, "".join(self.fresh("base", 14)))
        play.save(".env", f"TOKEN={SECRET}Rt5\nPASSWORD={SECRET}Hb8\n")
        self.has_repository = False
        self.base = self.files()
        self.steady = set(self.lines())  # not the agent's lines, and never yet off the disk
        self.shared = set()  # lines that the agent copied, or brought back by a command of its own
        self.entries, self.turn = 0, 1
        self.written = {}  # the lines that each hunk or new file brought
        self.snapshots = {0: self.files()}  # as each turn stopped
        self.left = {0: self.files(), 1: self.files()}  # as the agent's last call of each turn left them
        self.stashed = set()  # the turns that ended between a stash and its pop
        self.once_stashed = set()  # the lines that a stash has taken
        self.undisturbed = True
        self.unchecked = False  # what is undone may have changed since the list was last read
        play.prompt()
        tally["sequences"] += 1

    def teardown(self):
        self.play.dispatcher.reset()
        shutil.rmtree(self.play.root)
        shutil.rmtree(Path(os.environ["AGENT_UNDO_HOME"], "projects"))

    def fresh(self, author, how_many):
        return [f"{author} {next(self.numbers)}\n" for _ in range(how_many)]

    def files(self):
        return self.play.tree()

    def lines(self):
        return lines_in(self.files())

    def splice(self, name, author, changes):
        lines = self.play.read(name).splitlines(keepends=True)
        for place, removed, added in changes:
            at = place % (len(lines) + 1)
            gone = [line for line in lines[at : at + removed] if author == "user" or not is_users(line)]
            lines = [line for line in lines if line not in gone]
            lines[at:at] = new = self.fresh(author, added if gone else added or 1)
            self.steady.update(filter(is_users, new))
            self.steady -= set(gone)
        self.play.save(name, "".join(lines))

    # The agent

    @contextlib.contextmanager
    def call(self, tool="Bash", **arguments):
        before = self.files()
        with self.play.call(tool, arguments or {"command": "make"}):
            yield
        if self.files() != before:
            self.recorded(lines_in(before))

    def recorded(self, earlier):
        self.entries += 1
        self.left[self.turn] = self.files()
        lines = self.lines()
        self.steady &= lines.keys()
        self.shared.update(line for line, times in lines.items() if times > 1)
        for file in self.play.json(f"show {self.entries}")["files"]:
            for hunk in file["hunks"]:
                ref = hunk["ref"] if file["change"] == "changed" else file["ref"]
                added = {f"{line[1:]}\n" for line in hunk["lines"] if line.startswith("+agent")}
                self.written[ref] = added - earlier.keys()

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
        with self.call("Edit", file_path=str(self.play.root / name)) if by_edit else self.call():
            self.splice(name, "agent", changes)

    @rule(name=names)
    def agent_creates_or_deletes(self, name):
        with self.call():
            if name in self.files():
                (self.play.root / name).unlink()
            else:
                self.play.save(name, "".join(self.fresh("agent", 3)))

    @precondition(files)
    @rule(which=picks, name=names, copies=st.booleans())
    def agent_moves_or_copies_onto_any_name(self, which, name, copies):
        source = pick(self.files(), which)
        if source != name and self.play.read(source):
            with self.call():
                (self.play.root / "d").mkdir(exist_ok=True)
                (shutil.copyfile if copies else os.rename)(self.play.root / source, self.play.root / name)

    @precondition(files)
    @rule(which=picks, by_user=st.booleans())
    def someone_changes_a_mode(self, which, by_user):
        path = self.play.root / pick(self.files(), which)
        self.undisturbed &= not by_user
        with contextlib.nullcontext() if by_user else self.call():
            path.chmod(path.stat().st_mode ^ 0o111)

    @rule(waits=st.booleans())
    def agent_stashes_and_pops(self, waits):
        if not self.has_repository:
            self.commit_the_base()
        steady, before = set(self.steady), self.files()
        with self.call(command="git stash"):
            self.play.sh("git stash")
        for name, file in before.items() ^ self.files().items():
            self.shared.update(lines_in({name: file}))
        self.once_stashed.update(lines_in(before) - self.lines())
        if waits:
            self.stashed.add(self.turn)
            self.next_turn()
        with self.call(command="git stash pop"):
            self.play.sh("git stash pop", check=False)
        # What git holds may go, as when a checkout is undone.
        self.steady |= {line for line in steady if is_users(line)}

    def commit_the_base(self):
        self.has_repository = True
        self.play.sh("git init -q --template=")
        files = (
            f"M 644 inline {name}\ndata {len(data)}\n{data.decode()}" for name, (data, _) in self.base.items()
        )
        commit = "commit refs/heads/main\ncommitter t <t@example.invalid> 1 +0000\ndata 0\n"
        tracked = "".join(file for file in files if SECRET not in file)
        self.play.sh(f"printf '%s' '{commit}{tracked}' | git fast-import && git reset -q")

    @precondition(lambda self: self.disk and self.files())
    @rule(which=picks, changes=splices, deletes=st.booleans())
    def agent_works_on_a_full_disk(self, which, changes, deletes):
        self.next_turn()  # which takes in the user's saves
        before = self.files()
        name = pick(before, which)
        with self.disk.full(), self.play.call("Bash", {"command": "make"}):
            if deletes:
                (self.play.root / name).unlink()
            else:
                self.splice(name, "agent", changes)
        self.next_turn()
        entries = self.play.json("list --all")["entries"]
        assert len(entries) == self.entries + 1
        assert self.files() == before or name in [part["path"] for part in entries[0]["parts"]]
        self.recorded(lines_in(before))
        # A save from just before the call is among its uncertain parts, which the user may name.
        for part in entries[0]["parts"]:
            self.steady -= lines_in(
                {name: file for name, file in before.items() if name == part["path"]}
            ).keys()
        self.undisturbed = False

    # The user

    @precondition(files)
    @rule(which=picks, changes=splices)
    def user_saves(self, which, changes):
        self.splice(pick(self.files(), which), "user", changes)
        self.undisturbed = False
        self.unchecked = True

    def run(self, command):
        """As a slash command, which Claude sees."""
        before = self.files()
        text = self.play.run(f"{command} --json", seen_by_claude=True).text
        said, after = json.loads(text), self.files()
        assert SECRET not in text
        assert said["status"] in (0, 1), said
        assert said.get("done") or after == before, said
        assert not (said.get("held_back") and said["done"])
        self.unchecked |= bool(said.get("done"))
        self.tally["commands that wrote"] += bool(said.get("done"))
        return said, before

    def step(self, command, and_back):
        said, before = self.run(command)
        reached = self.files()
        if and_back and said.get("done"):
            if "--force" not in command and "--exact" not in command:
                # A stash that is redone takes its lines again, as any deletion does.
                redoes = any(done["applied"] for done in said["done"])
                excused = self.once_stashed & self.shared if redoes else set()
                assert self.steady - excused <= lines_in(reached).keys(), said
            again = self.run("redo")[0]
            assert (again["status"], self.files()) == (0, before), again
        elif "--force" in command or any(done["applied"] for done in said.get("done", ())):
            self.settle_for_what_is_left(before)
        return said, reached

    def settle_for_what_is_left(self, before):
        """Force may take any line. A deletion that is redone takes those that had a copy at the time."""
        self.steady &= self.lines().keys()
        self.shared.update(self.lines() - lines_in(before))

    def ref(self, which):
        return pick({*self.written, *map(str, range(1, self.entries + 1)), f"t{self.turn}"}, which)

    @precondition(lambda self: self.entries)
    @rule(which=picks, flags=st.sampled_from(["", "--cascade", "--delete-created"]), and_back=st.booleans())
    def undo(self, which, flags, and_back):
        self.undisturbed &= and_back
        self.step(f"undo {self.ref(which)} {flags}", and_back)

    @precondition(lambda self: self.entries)
    @rule(which=picks, and_back=st.booleans())
    def undo_by_force(self, which, and_back):
        self.undisturbed &= and_back
        self.step(f"undo {self.ref(which)} --force", and_back)

    @precondition(lambda self: self.entries and self.files())
    @rule(which=picks, line=picks, more=st.integers(0, 6), and_back=st.booleans())
    def undo_by_place(self, which, line, more, and_back):
        name = pick(self.files(), which)
        lines = self.play.read(name).splitlines()
        written = [number for number, text in enumerate(lines, 1) if text.startswith("agent")] or [1]
        first = pick(written, line)
        self.undisturbed &= and_back
        self.step(f"undo {name}:{first}-{first + more}", and_back)

    @precondition(lambda self: self.entries)
    @rule(which=picks)
    def mark_conflicts_and_think_again(self, which):
        self.step(f"undo {self.ref(which)} --markers", and_back=True)

    @rule(which=picks, partial=st.booleans(), and_back=st.booleans())
    def goto(self, which, partial, and_back):
        turn = which % (self.turn + 1)
        said, reached = self.step(f"goto t{turn} {'--partial' * partial}", and_back)
        if turn in self.stashed and any("last copy" in left["detail"] for left in said["left"]):
            self.undisturbed &= and_back or not said["done"]
        else:
            assert not self.undisturbed or reached == self.left[turn], said

    @rule(which=picks, flag=st.sampled_from(["--force", "--exact"]))
    def overrule_and_think_again(self, which, flag):
        turn = which % (self.turn + 1)
        said, reached = self.step(f"goto t{turn} {flag}", and_back=True)
        assert flag == "--force" or reached == self.snapshots.get(turn, reached), said

    @rule(which=picks, named=st.booleans())
    def redo(self, which, named):
        self.undisturbed = False
        self.run(f"redo {which % self.entries + 1}" if named and self.entries else "redo")
        self.steady -= self.shared - self.lines().keys()

    @precondition(lambda self: self.entries)
    @rule(
        which=picks, form=st.sampled_from(["show {}", "show {} --patch", "{} --dry-run", "list", "diff t0"])
    )
    def claude_looks(self, which, form):
        said = self.play.run(form.format(which % self.entries + 1), seen_by_claude=True, is_claude=True)
        assert SECRET not in said.text

    # What always holds

    @invariant()
    def no_line_of_the_users_is_lost_and_none_is_doubled(self):
        self.tally["steps"] += 1
        lines = self.lines()
        assert self.steady <= lines.keys()
        assert {line for line, times in lines.items() if times > 1} <= self.shared

    @precondition(lambda self: self.entries and self.unchecked)
    @invariant()
    def the_list_is_true_and_the_status_line_and_turns_agree(self):
        self.unchecked = False
        newest = self.play.json("statusline")["entry"]
        entries = self.play.json("list --all")["entries"]
        lines = self.lines().keys() - self.shared
        by_turn = {}
        for entry in entries:
            for each in pieces(entry):
                assert not each["undone"] or self.written.get(each["ref"], set()).isdisjoint(lines), each
                by_turn.setdefault(entry["turn"], set()).update(
                    (each["undone"], each["undone"] or each["partly_undone"])
                )
        assert [each["undone"] for each in pieces(newest)] == [each["undone"] for each in pieces(entries[0])]
        for turn in self.play.json("turns")["turns"]:
            listed = by_turn.get(turn["number"], set())
            assert turn["undone"] == ("partly" if len(listed) == 2 else "wholly" * (listed == {True}))


def pieces(entry):
    return [each for part in entry["parts"] for each in part["hunks"] or [part]]


def test_no_line_of_the_users_is_ever_lost(make_play, home):
    tally = Counter()
    with own_disk(home / "store") if can_mount() else contextlib.nullcontext() as disk:

        @seed(SEED)
        def session():
            root = Path(tempfile.mkdtemp(dir=home.parent))
            return Session(make_play(root, git=False, resident=True, transcribed=True), disk, tally)

        run_state_machine_as_test(
            session,
            settings=settings(
                max_examples=EXAMPLES,
                stateful_step_count=STEPS,
                database=None,
                deadline=None,
                suppress_health_check=list(HealthCheck),
            ),
        )
    print(dict(tally))
    assert tally["commands that wrote"]
