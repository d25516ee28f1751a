"""Whatever happens during a write, each file is wholly old or new, and the reply says which."""

import errno
import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
from itertools import count

import pytest

from agent_undo.store.objects import name_of
from agent_undo.store.project import Project
from agent_undo.system import files
from agent_undo.undo import transaction
from agent_undo.undo.writing import Writer
from tests.play import numbered
from tests.undo.checks import (
    FOLDER,
    disk,
    does,
    leftovers,
    refuses,
    shape,
    start,
    suggestion,
    undone,
    unprivileged,
)

TEXT = numbered(30)
WRITING_CALLS = ("fsync", "replace", "link", "unlink", "mkdir", "rmdir", "fchmod", "symlink")


@pytest.fixture
def edited(play):
    play.save("src/a.py", TEXT)
    play.save("b.py", "b\n")
    play.prompt()
    play.edit("src/a.py", "number 5\n", "five\n")
    return play


def at_call(monkeypatch, number, act):
    """Acts just before the transaction's nth system call that writes. Returns how many it made."""
    calls, apply = [], transaction.apply

    def counted(real):
        def call(*arguments, **options):
            if not calls or not real.__name__ == calls[-1] == "fsync":  # a run of flushes is one step
                calls.append(real.__name__)
                if len(calls) == number:
                    act()
            return real(*arguments, **options)

        return call

    def watched(*arguments):
        with monkeypatch.context() as patch:
            for name in WRITING_CALLS:
                patch.setattr(os, name, counted(getattr(os, name)))
            apply(*arguments)

    monkeypatch.setattr(transaction, "apply", watched)
    return calls


def before(monkeypatch, stage, act):
    """Acts once, before the first file reaches this stage."""
    real, pending = getattr(Writer, stage), [act]

    def delayed(writer):
        if pending:
            pending.pop()()
        real(writer)

    monkeypatch.setattr(Writer, stage, delayed)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize(
    ("fault", "command"), [(kill, "goto t1"), (fill_disk, "goto t1"), (fill_disk, "t2 --delete-created")]
)
def test_a_fault_at_any_step_leaves_whole_files_and_a_second_run_finishes(
    edited, monkeypatch, fault, command
):
    play = edited
    play.save("gone/c.py", "c\n")
    play.sh("chmod 750 gone")
    play.prompt()
    old = shape(play)
    play.edit("b.py", "b", "agent")
    play.bash("mv b.py z.py; rm -r gone; echo more >> src/a.py; ln -s z.py link")
    new = shape(play)

    def run(number):
        calls = at_call(monkeypatch, number, fault)
        return play.run(command), len(calls)

    for number in count(1):
        said, calls = start(lambda number=number: run(number))() or (None, number)
        if calls < number:
            break
        stray = leftovers(play)
        now = {path: state for path, state in shape(play).items() if path not in stray}
        paths = {path for path, (data, *_) in {**old, **new}.items() if data != FOLDER}
        assert all(now.get(path) in (old.get(path), new.get(path)) for path in paths), number
        assert "b.py" in now or "z.py" in now
        if said:
            assert (said.status == 0) == (now == old), (number, said)
            assert command.startswith("t") or now in (old, new), (number, said)
        listing = play.json()
        assert not leftovers(play)
        assert said or now in (old, new) or listing["remarks"]["interrupted"]
        assert len(listing["entries"]) == 3
        play.run(command)
        assert shape(play) == old, number
        play.run("redo 2 3")
        assert shape(play) == new, number
    assert number > 10
    assert said.status == 0


def test_what_redo_needs_is_durable_before_a_file_is_replaced(edited, monkeypatch):
    edited.change("src/a.py", "five", "mine")
    project, flushed, at_swap = Project(str(edited.root)), set(), set()
    blob = project.objects.loose(name_of(edited.read("src/a.py").encode()))
    fsync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), flushed.add(os.fstat(file).st_ino)))
    before(monkeypatch, "commit", lambda: at_swap.update(flushed))
    assert edited.run("1 --force").status == 0
    needed = (blob, blob.parent, project.steps.path, project.steps.path.parent, edited.root / "src/a.py")
    assert [path for path in needed if path.stat().st_ino not in at_swap] == []


def test_a_file_over_the_size_limit_fails_alone(play):
    play.save("big.txt", "x\n" * 500_000)
    play.save("small.txt", "small\n")
    play.prompt()
    play.bash("rm big.txt small.txt")

    def limited(command):
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        return play.run(command)

    said = start(lambda: limited("goto t0"))()
    assert (said.status, play.tree()) == (1, {})
    said = start(lambda: limited("1"))()
    assert (said.status, list(play.tree())) == (1, ["small.txt"])
    assert "Cannot undo 1.1 in big.txt: file too large" in said.text
    does(play, "1", {"big.txt": "x\n" * 500_000})


FULL_DISK = """
import contextlib, os, sys
from pathlib import Path
from tests.play import Play

disk = Path(sys.argv[1])
if sys.argv[2] == "store too":
    os.environ["AGENT_UNDO_HOME"] = str(disk / "store")
play = Play(disk / "project")
for name in "abc":
    play.save(name, name * 20_000 + "\\n")
old = play.tree()
play.prompt()
play.bash("for name in a b c; do echo more >> $name; done")
new, statuses = play.tree(), set()
for room in (0, 4, 8, 16, 32, 48, 64, 88, 112, 200):
    with open(disk / "filler", "wb", 0) as filler, contextlib.suppress(OSError):
        while filler.write(bytes(4096)):
            pass
    os.truncate(disk / "filler", max(0, (disk / "filler").stat().st_size - room * 1024))
    said, now = play.run("1"), play.tree()
    assert now.keys() == old.keys() and all(now[name] in (old[name], new[name]) for name in now), said
    assert (said.status == 0) == (now == old) and ("undid" in said.text) == (now != new), said
    statuses.add(said.status)
    (disk / "filler").unlink()
    assert [part["undone"] for part in play.parts()] == [now[name] == old[name] for name in "abc"]
    play.run("1")
    assert play.tree() == old
    assert play.run("redo 1").status == 0
assert 0 in statuses and len(statuses) > 1
"""


@pytest.mark.parametrize("where", ["project", "store too"])
def test_a_really_full_disk_loses_nothing(home, request, where):
    (home.parent / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"'
    inside = ["unshare", "-Urm", "sh", "-c", mount, str(home.parent / "disk")]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("no tmpfs can be mounted here")
    command = [*inside, sys.executable, "-c", FULL_DISK, inside[-1], where]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("stage", ["stage", "check", "commit"])
def test_a_save_after_the_plan_survives(edited, monkeypatch, stage):
    before(monkeypatch, stage, lambda: edited.change("src/a.py", "number 20", "mine"))
    said = edited.run("1")
    assert (said.status, undone(edited), leftovers(edited)) == (1, set(), [])
    assert "it was saved while" in said.text
    does(edited, "1", {"src/a.py": TEXT.replace("number 20", "mine")})


def test_a_save_while_the_last_check_reads_the_file_survives(edited, monkeypatch):
    def read_then_save(*arguments):
        data = read(*arguments)
        monkeypatch.setattr(files, "read", read)
        edited.save("src/a.py", "mine\n")
        return data

    read = files.read
    before(monkeypatch, "commit", lambda: monkeypatch.setattr(files, "read", read_then_save))
    assert (edited.run("1").status, edited.read("src/a.py")) == (1, "mine\n")


def test_a_file_made_after_the_plan_is_not_restored_over(edited, monkeypatch):
    edited.bash("rm b.py")
    before(monkeypatch, "commit", lambda: edited.save("b.py", "mine\n"))
    assert (edited.run("2").status, edited.read("b.py")) == (1, "mine\n")


def test_a_goto_that_meets_a_save_midway_puts_the_other_files_back(edited, monkeypatch):
    edited.bash("mv b.py c.py")
    before(monkeypatch, "commit", lambda: edited.save("src/a.py", "mine\n"))
    said = edited.run("goto t0")
    assert (said.status, sorted(edited.tree()), undone(edited)) == (1, ["c.py", "src/a.py"], set())
    assert "nothing was changed" in said.text


def test_an_edit_during_an_undo_survives_and_stays_the_agents(edited, monkeypatch):
    call = edited.begin("Edit", {"file_path": str(edited.root / "src/a.py")})
    assert edited.run("1").status == 0
    edited.change("src/a.py", "number 20", "twenty")
    edited.end(call)
    assert edited.read("src/a.py") == TEXT.replace("number 20", "twenty")
    does(edited, "2", {"src/a.py": TEXT})


def test_undos_at_the_same_time_all_hold_and_none_is_done_twice(edited):
    edited.edit("src/a.py", "number 15\n", "fifteen\n")
    edited.edit("src/a.py", "number 25\n", "")
    waits = [start(lambda ref=ref: edited.run(ref).status) for ref in "1233"]
    assert sorted(wait() for wait in waits) == [0, 0, 0, 1]
    assert edited.read("src/a.py") == TEXT


@pytest.mark.parametrize(
    ("swap", "back"),
    [
        ("mv src/a.py real; ln -s ../real src/a.py", "mv real src/a.py"),
        ("mv src real; ln -s real src", "rm src; mv real src"),
        ("mv src real; echo text > src", "rm src; mv real src"),
        ("mv src/a.py real; mkdir src/a.py", "rmdir src/a.py; mv real src/a.py"),
        ("mv src/a.py real; mkfifo src/a.py", "mv real src/a.py"),
    ],
)
def test_another_kind_of_thing_is_neither_followed_nor_replaced(edited, swap, back):
    edited.sh(swap)
    assert "--force" not in refuses(edited, "1", "is now a")
    refuses(edited, "1 --force")
    edited.sh(back)
    does(edited, "1", {"src/a.py": TEXT})


def test_a_parent_that_becomes_a_link_after_the_plan_is_not_followed(edited, monkeypatch):
    before(monkeypatch, "stage", lambda: edited.sh("mv src real; ln -s real src"))
    assert (edited.run("1").status, leftovers(edited)) == (1, [])
    assert "five" in edited.read("real/a.py")


def test_a_private_file_is_never_more_readable(play, monkeypatch):
    play.save("key", "old\n")
    play.save("vault/key", "gone\n")
    play.sh("chmod 600 key; chmod 700 vault")
    play.prompt()
    play.bash("echo new > key; rm -r vault")
    modes = set()

    def looking(real):
        def call(*arguments, **options):
            modes.update(path.stat().st_mode for path in play.root.iterdir() if path.name != ".git")
            return real(*arguments, **options)

        return call

    for name in WRITING_CALLS:
        monkeypatch.setattr(os, name, looking(getattr(os, name)))
    assert play.run("1").status == 0
    assert set(map(stat.S_IMODE, modes)) == {0o600, 0o700}


def test_a_mode_that_the_user_set_later_survives(edited):
    edited.bash("chmod 755 b.py; echo more >> b.py")
    edited.sh("chmod 600 b.py src/a.py")
    does(edited, "1 2", {"b.py": "b\n", "src/a.py": TEXT})
    assert {stat.S_IMODE(mode) for _, mode in edited.tree().values()} == {0o600}


def test_a_mode_comes_back_in_place(edited):
    edited.sh("ln b.py .git/twin")
    untouched = disk(edited)
    edited.bash("chmod 755 b.py")
    assert edited.run("2").status == 0
    assert disk(edited) == untouched


def test_a_hard_linked_file_is_split_only_by_force(edited):
    edited.sh("ln src/a.py twin.py")
    does(edited, suggestion(refuses(edited, "1", "hard links")), {"src/a.py": TEXT})
    edited.bash("mv b.py c.py")
    edited.sh("ln c.py other.py")
    does(edited, suggestion(refuses(edited, "2", "hard links")), {"b.py": "b\n", "c.py": None})


def test_a_read_only_file_is_undone_and_an_unwritable_folder_is_named(edited):
    edited.sh("chmod 444 src/a.py; chmod 555 src")
    unprivileged(lambda: refuses(edited, "1", "the folder src is not writable"))
    edited.sh("chmod 755 src; chmod 0 src/a.py")
    assert "permission denied" in unprivileged(lambda: edited.run("1").text)
    edited.sh("chmod 444 src/a.py")
    unprivileged(lambda: does(edited, "1", {"src/a.py": TEXT}))
    assert stat.S_IMODE(edited.tree()["src/a.py"][1]) == 0o444


@pytest.mark.parametrize("damage", ["missing", "garbage", "another's"])
def test_a_damaged_copy_is_refused(edited, damage):
    edited.bash("rm b.py")
    objects = Project(str(edited.root)).objects
    for data in (TEXT.encode(), b"b\n"):
        other = objects.loose(objects.put(b"other\n")).read_bytes()
        objects.loose(name_of(data)).unlink()
        if damage != "missing":
            objects.loose(name_of(data)).write_bytes(other if damage == "another's" else b"garbage")
    for command in ("1", "2", "1 --force", "goto t0 --exact", "recover b.py"):
        refuses(edited, command, "missing or damaged")
    assert "missing or damaged" in edited.run("show 1").text
    objects.put(b"b\n")
    does(edited, "2", {"b.py": "b\n"})


def test_a_file_whose_past_is_unknown_is_never_deleted(play):
    play.settings(max_file_mib=0.001, save_named=False)
    play.save("big", "x" * 2000)
    play.prompt()
    play.bash("echo small > big")
    play.prompt()
    play.bash("head -c 2000 /dev/zero > big")
    play.bash("rm big")
    play.write("big", "anew\n")
    refuses(play, "1 --delete-created --force", "not recorded")
    refuses(play, "3 4", "not recorded", "stays")


@pytest.mark.parametrize(
    "path", ["../out/x", "link/x", ".git/hooks/x", "src/../.git/x", ".GIT/x", "{root}/.git/x", "a\0b", ""]
)
def test_a_journal_cannot_send_a_write_astray(edited, path):
    outside = edited.root.parent / "out"
    outside.mkdir()
    edited.sh("ln -s ../out link")
    edited.prompt()
    edited.prompt()
    edited.bash("rm b.py")
    journal = Project(str(edited.root)).journal(edited.session).path
    forged = json.dumps(path.format(root=edited.root))
    journal.write_text(journal.read_text().replace('"path":"b.py"', f'"path":{forged}'))
    for command in ("2 --force", "goto t2 --force"):
        refuses(edited, command)
    assert list(outside.iterdir()) == []


def test_an_open_step_in_a_forged_journal_changes_nothing_under_git(edited):
    edited.bash("mv b.py c.py")
    edited.run("2")
    edited.save(".git/b.py", "b\n")
    steps = Project(str(edited.root)).steps.path
    opened = "".join(steps.read_text().splitlines(keepends=True)[:-1])
    steps.write_text(opened.replace('"path":"b.py"', '"path":".git/b.py"'))
    untouched = edited.tree(".git")
    assert "interrupted" in edited.run().text
    assert edited.tree(".git") == untouched
