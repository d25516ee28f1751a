"""Whatever happens to the files, a scan brings the stat cache to the disk, and tells each step of the way."""

import contextlib
import os
import random
import shutil
import signal
import stat
from pathlib import Path

import pytest

from agent_undo.model import ABSENT, Kind, State
from agent_undo.scan import scanner
from agent_undo.scan.snapshot import Snapshot
from agent_undo.scan.watcher import Watcher
from agent_undo.scan.workers import ScanWorkers
from agent_undo.store import index
from agent_undo.store.objects import name_of
from agent_undo.store.stat_cache import StatCache, join
from agent_undo.system.settings import Settings
from tests.record.staging import later, listed, project_of, unprivileged

NAMES = ["a", "b", "c", "a b", "a-", os.fsdecode(b"\xc3\xa9\n")]


class Churn:
    def __init__(self, root, outside, seed):
        self.root, self.outside, self.chance = root, outside, random.Random(seed)
        self.moves = [self.write] * 3 + [self.rewrite, self.folder, self.folder, self.rename, self.rename]
        self.moves += [self.swap, self.remove, self.link, self.chmod, self.leave_or_return, self.pipe]

    def step(self, move=None):
        with contextlib.suppress(OSError):  # such as a folder moved into itself
            (move or self.chance.choice(self.moves))()

    def some(self, kind=None):
        found = [Path(top, name) for top, folders, names in os.walk(self.root) for name in folders + names]
        fitting = sorted(path for path in found if not kind or kind(path.lstat().st_mode))
        return self.chance.choice(fitting + [self.root] * (kind is stat.S_ISDIR) or [self.root / "none"])

    def place(self):
        return self.some(stat.S_ISDIR) / self.chance.choice(NAMES)

    def cleared(self, path):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        return path

    def write(self):
        self.cleared(self.place()).write_bytes(self.chance.randbytes(self.chance.choice([0, 4, 4])))

    def rewrite(self, path=None):
        path = path or self.some(stat.S_ISREG)
        before = path.stat()
        path.write_bytes(self.chance.randbytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def folder(self):
        (self.cleared(self.place()) / self.chance.choice(NAMES)).mkdir(parents=True)

    def rename(self):
        self.some().rename(self.place())

    def swap(self):
        one, other = self.some(), self.some()
        one.rename(spare := self.root / "spare")
        other.rename(one)
        spare.rename(other)

    def remove(self):
        self.cleared(self.some())

    def link(self):
        self.cleared(self.place()).symlink_to(self.chance.choice([*NAMES, ".", "..", self.root]))

    def hard_link(self):
        source, path = self.some(stat.S_ISREG), self.cleared(self.place())
        os.link(source, path, follow_symlinks=False)
        self.rewrite(path)

    def chmod(self):
        path = self.some(lambda mode: not stat.S_ISLNK(mode))
        path.chmod(self.chance.choice([0o700, 0o755, 0o711]))

    def leave_or_return(self):
        self.outside.rename(self.place()) if os.path.lexists(self.outside) else self.some().rename(
            self.outside
        )

    def pipe(self):
        os.mkfifo(self.cleared(self.place()))


def on_disk(root):
    states = {}
    for top, folders, names in os.walk(root):
        for path in (Path(top, name) for name in folders + names):
            mode, key = path.lstat().st_mode, str(path.relative_to(root))
            if stat.S_ISLNK(mode):
                states[key] = State(Kind.LINK, name_of(os.fsencode(os.readlink(path))))
            elif stat.S_ISREG(mode):
                states[key] = State(Kind.FILE, name_of(path.read_bytes()), stat.S_IMODE(mode))
            elif stat.S_ISDIR(mode):
                states[key] = State(Kind.FOLDER, mode=stat.S_IMODE(mode))
    return states


def in_position(project):
    cache = StatCache(project.db)
    folders = [os.fsdecode(name) for (name,) in project.db.execute("SELECT DISTINCT folder FROM paths")]
    return {join(each, name): row.state for each in folders for name, row in cache.within(each).items()}


def with_blobs(states):
    return {path: state for path, state in states.items() if state.blob}


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr("agent_undo.scan.workers.WORTHWHILE", 0)
    with contextlib.closing(ScanWorkers()) as workers:
        yield workers


@pytest.mark.parametrize("way", ["full", "watched", "scouted"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("AGENT_UNDO_TEST_SEEDS", 4))))
def test_a_scan_brings_the_stat_cache_exactly_to_the_disk(make_play, home, monkeypatch, workers, seed, way):
    # As if every scan came long after the last write, when signatures alone must do.
    if seed % 2:
        monkeypatch.setattr("agent_undo.scan.reader.is_racy", lambda found, now: False)
    if seed % 4 > 1:  # and as if too many files had moved to look each one up
        monkeypatch.setattr("agent_undo.store.stat_cache._MOST_LOOKED_UP", 0)
    play = make_play(git=False)
    churn, project, told = Churn(play.root, home / "outside", seed), project_of(play), {}
    with contextlib.closing(Watcher()) as watcher, contextlib.closing(project), project.locked():
        snapshot = Snapshot(
            project, Settings(), watcher if way == "watched" else None, None if way == "full" else workers
        )
        snapshot.roots.want("")
        for _ in range(40):
            later(0.011 * (seed % 2))
            for _ in range(churn.chance.choice([1, 2, 5, 12])):
                churn.step()
            if churn.chance.random() < 0.2:  # last, since a link that came and went leaves no event
                churn.step(churn.hard_link)
            if churn.chance.random() < 0.2:  # as an undo does, in another process
                some = str(churn.some().relative_to(play.root))
                observations = Snapshot(project, Settings()).scan_around([some]) + snapshot.scan()
            else:
                observations = snapshot.scan()

            for change in (observed.change for observed in observations):
                assert with_blobs({"": told.get(change.path, ABSENT)}) == with_blobs({"": change.before})
                told[change.path] = change.after
            disk = on_disk(play.root)
            assert in_position(project) == disk
            assert with_blobs(told) == with_blobs(disk)
            assert set(StatCache(project.db).digests()) == {"", *(disk.keys() - with_blobs(disk).keys())}
            if churn.chance.random() < 0.2:
                index.update_index(project)

        listing = project.git.run("ls-tree", "-rz", index.write_tree(project)).split(b"\0")[:-1]
        in_tree = {os.fsdecode(line[53:]): line[12:52].decode() for line in listing}
        assert in_tree == {f"project/{path}": state.blob for path, state in with_blobs(disk).items()}


def test_workers_name_only_the_folders_that_changed(play, workers):
    for name in NAMES:
        play.save(f"{name}/{name}", "old\n")
    later(0.1)
    play.prompt()
    with contextlib.closing(project_of(play)) as project, project.locked():
        folders = [(project.locate(path), digest) for path, digest in StatCache(project.db).digests().items()]
    quiet = workers.differing(folders)
    play.save("b/b", "new\n")

    assert (len(folders), quiet) == (len(NAMES) + 1, [])
    assert [folders[index][0] for index in workers.differing(folders)] == [str(play.root / "b")]


@pytest.mark.skipif(not os.path.exists("/proc/thread-self/children"), reason="it finds the workers in /proc")
def test_a_killed_worker_costs_no_change_and_is_replaced(make_play):
    def own_workers():
        children = Path("/proc/thread-self/children").read_text().split()
        return [
            int(pid) for pid in children if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"scout\0")
        ]

    play = make_play(resident=True)
    play.settings(watcher=False)
    for number in range(120):
        play.save(f"{number}/a", "old\n")
    play.prompt()
    first = own_workers()
    with play.call("Bash", {"command": "make"}):
        play.save("7/a", "new\n")
        os.kill(first[0], signal.SIGKILL)
    play.bash("echo new > 8/b")

    assert listed(play) == [["7/a"], ["8/b"]]
    assert len(set(own_workers()) - set(first)) == len(first)


def test_a_write_through_a_hard_link_outside_the_project_is_seen(either, home):
    either.save("src/a", "a\n")
    os.link(either.root / "src/a", home / "twin")
    either.prompt()
    either.bash(f"echo 1 >> {home}/twin")

    assert listed(either) == [["src/a"]]


def test_files_in_a_folder_that_becomes_readable_were_not_created(either):
    either.save("locked/a", "a\n")
    (either.root / "locked").chmod(0)
    with unprivileged():
        either.prompt()
        either.bash("chmod 755 locked")
        either.bash("echo 1 >> locked/a")

    assert [(part["path"], part["change"]) for part in either.parts()] == [("locked/a", "changed")]


def test_files_in_a_folder_that_becomes_unreadable_were_not_deleted(either):
    either.save("src/a", "a\n")
    either.prompt()
    with unprivileged():
        either.bash("chmod 0 src")
        either.bash("chmod 755 src")

    assert [(part["path"], part["change"]) for part in either.parts()] == [("src", "mode")] * 2


def test_an_unreadable_file_is_unknown_and_not_absent(either):
    either.save("a", "a\n")
    either.prompt()
    with unprivileged():
        either.bash("chmod 0 a")

    assert [part["unrecorded"] for part in either.parts()] == ["it could not be read (permission denied)"]


def test_an_edit_of_a_file_that_took_a_folders_place_leaves_no_stale_rows(either):
    either.save("a/inner", "inner\n")
    either.prompt()
    either.sh("rm -r a; echo file > a")
    either.edit("a", "file", "edited")
    either.bash("rm a; mkdir a; echo new > a/inner")

    changes = [(part["path"], part["change"]) for part in either.parts()]
    assert changes == [("a", "changed"), ("a", "deleted"), ("a/inner", "created")]


def test_what_the_watcher_told_a_failed_scan_is_not_lost(make_play, monkeypatch):
    play = make_play(resident=True)
    play.prompt()
    with play.call("Bash", {"command": "make"}):
        play.save("a", "built\n")
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(scanner.Scanner, "scan", lambda *arguments: 1 / 0)
            play.dispatcher.keep_watch()

    assert listed(play) == [["a"]]
