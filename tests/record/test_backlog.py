"""What a hook has no time for is finished after its reply, and ends as it would have with time enough."""

import os
import threading
import time
from contextlib import closing

import pytest

from agent_undo.record import outbox
from agent_undo.scan.backlog import CHANGED_AGAIN, Backlog
from agent_undo.scan.reader import Reader
from agent_undo.store.history import Session
from agent_undo.store.late_files import LateFiles
from agent_undo.store.objects import LARGE, name_of
from agent_undo.system.locks import is_held, locked
from tests.play import numbered
from tests.record.staging import entries, later, listed, project_of

FORMAT = "for name in src/*; do echo formatted >> $name; done"


@pytest.fixture
def no_time(monkeypatch):
    """Every file is left for later, even one that was written a moment ago."""
    monkeypatch.setattr("agent_undo.scan.snapshot.TIMEOUT", -1)
    monkeypatch.setattr("agent_undo.scan.reader.is_racy", lambda found, now: False)


@pytest.fixture
def late(either, jobs, no_time):
    for name in "abc":
        either.save(f"src/{name}", f"{name}\n")
    either.prompt()
    later(0.02)
    return either


def journaled(play):
    """Each entry's paths as the journal has them now. A command would finish the work first."""
    session = Session.load(project_of(play).journal(play.session))
    return [[part.change.path for part in entry.parts] for entry in session.entries.values()]


def origins(play):
    session = Session.load(project_of(play).journal(play.session))
    parts = (part for entry in session.entries.values() for part in entry.parts)
    return [(part.carried_in, part.copy_of, part.change.replaced) for part in parts]


def told(play):
    keys = ("path", "change", "source", "unrecorded")
    return [tuple(part[key] for key in keys) for part in play.parts()]


def test_an_undo_right_after_the_reply_takes_back_all_that_there_was_no_time_to_store(late, jobs):
    before = late.tree()
    late.bash(FORMAT)
    after = late.tree()

    assert (journaled(late), jobs) == ([], [("finish-storing", str(late.root))])
    assert (late.run("1").status, late.tree()) == (0, before)
    assert (late.run("redo").status, late.tree()) == (0, after)


def test_the_background_process_finishes_the_entry_by_itself(play, no_time):
    play.save("src/a", "a\n")
    play.prompt()
    play.bash(FORMAT)
    deadline = time.monotonic() + 60
    while not journaled(play) and time.monotonic() < deadline:
        later()

    assert journaled(play) == [["src/a"]]
    assert told(play) == [("src/a", "changed", "", "")]


def test_a_second_command_does_not_overwrite_what_the_first_left_to_store(late):
    before = late.tree()
    late.bash(FORMAT)
    between = late.tree()
    late.bash("rm -r src")

    assert (late.run("2").status, late.tree()) == (0, between)
    assert (late.run("1").status, late.tree()) == (0, before)


def test_your_own_unstored_save_is_stored_before_a_command_removes_it(late):
    late.save("src/a", "mine\n")
    late.bash("rm src/a")

    assert (late.run("1").status, late.read("src/a")) == (0, "mine\n")


def test_an_edit_of_a_late_file_stores_it_first_and_waits_its_turn(late):
    late.bash(FORMAT)
    late.edit("src/b", "formatted", "edited")

    assert journaled(late) == []
    assert listed(late) == [["src/a", "src/b", "src/c"], ["src/b"]]
    assert (late.run("2").status, late.read("src/b")) == (0, "b\nformatted\n")


def test_a_save_before_a_late_file_is_read_is_never_taken_for_the_commands(late):
    late.bash(FORMAT)
    late.save("src/b", "mine\n")

    assert [part["unrecorded"] for part in late.parts()] == ["", CHANGED_AGAIN, ""]
    assert CHANGED_AGAIN in late.run("1").text
    assert [late.read(f"src/{name}") for name in "abc"] == ["a\n", "mine\n", "c\n"]


def test_a_late_file_that_cannot_be_looked_at_holds_up_no_record(late):
    late.bash(FORMAT)
    late.sh("rm -r src; ln -s src src")

    assert [part["unrecorded"] for part in late.parts()] == [CHANGED_AGAIN] * 3


@pytest.mark.parametrize(
    "command",
    [
        "mv src lib",
        "mv src/a src/b",
        "touch src/*",
        "touch src/a; chmod +x src/b; rm src/c; ln -s a src/d",
        "cp src/a copy; echo more >> src/a",
        "mv ../outside src/new",
        "mv ../outside src/a",
        "cp ../outside src/new",
        "mv $(echo ../out*) src/new",
    ],
)
def test_late_files_give_the_parts_that_time_enough_would_have(make_play, home, jobs, request, command):
    def parts_after_it(play):
        for name in ("src/a", "src/b", "src/c", "../outside"):
            play.save(name, f"{name}\n")
        play.prompt()
        later()
        play.bash(command)
        play.bash("echo next > next")
        listing = told(play), origins(play)
        return listing, play.run("goto t0").status, play.tree(), (play.root / "../outside").exists()

    expected = parts_after_it(make_play(root=home.parent / "one"))
    request.getfixturevalue("no_time")

    assert parts_after_it(make_play(root=home.parent / "other")) == expected
    assert jobs


def test_a_file_that_was_seen_twice_during_a_call_is_one_part(make_play, jobs, no_time):
    play = make_play(resident=True)
    play.save("a", "old\n")
    play.prompt()
    with play.call("Bash", {"command": "make"}):
        play.save("a", "half way\n")
        play.dispatcher.keep_watch()
        with closing(project_of(play)) as project:
            outbox.finish(project)
        play.save("a", "all of the way\n")

    assert told(play) == [("a", "changed", "", "")]
    assert (play.run("1").status, play.read("a")) == (0, "old\n")


def test_a_fork_waits_for_its_parents_late_entry(late, make_play):
    with late.call("Bash", {"command": FORMAT}) as call:
        late.sh(FORMAT)
    late.result(call)
    child = make_play()
    child.transcript.write_bytes(
        late.transcript.read_bytes() + b'{"promptId":"%s"}\n' % late.prompt_id.encode()
    )
    child.hook("SessionStart", source="fork")

    assert listed(child) == [["src/a", "src/b", "src/c"]]


def test_a_clean_up_keeps_what_an_unfinished_entry_needs(late):
    before = late.tree()
    late.bash(FORMAT)
    late.bash("rm -r src")
    assert journaled(late) == []

    assert late.cli("gc").returncode == 0
    assert (late.run("goto t0").status, late.tree()) == (0, before)


def test_nothing_is_left_of_the_backlog_afterwards(late):
    late.bash(FORMAT)
    late.run("list")

    with closing(project_of(late)) as project, project.locked():
        assert not LateFiles(project.db)
    assert b"stamps" not in project.journal(late.session).raw()


@pytest.mark.parametrize("command", ["list", "1"])
@pytest.mark.parametrize(("owner", "step"), [(Reader, "state"), (outbox, "completed_line")])
def test_the_slow_steps_leave_the_lock_free_for_tool_calls(late, monkeypatch, command, owner, step):
    late.bash(FORMAT)
    real = getattr(owner, step)
    held = []

    def watched(*arguments):
        held.append(is_held(project_of(late).lock_file("lock")))
        return real(*arguments)

    monkeypatch.setattr(owner, step, watched)
    late.run(command)

    assert held[:1] == [False]


def test_two_processes_that_take_over_from_a_stopped_one_journal_the_entry_once(late, monkeypatch):
    late.bash(FORMAT)
    both = threading.Barrier(2, timeout=30)
    real = Backlog._read_all

    def together(*arguments):
        both.wait()
        return real(*arguments)

    def finish():
        with closing(project_of(late)) as project:
            outbox.finish(project)

    monkeypatch.setattr(Backlog, "_read_all", together)
    other = threading.Thread(target=finish)
    with locked(project_of(late).lock_file("finish"), 0):  # by a third that is stopped, and is not waited for
        other.start()
        finish()
        other.join()

    assert project_of(late).journal(late.session).raw().count(b'"type":"entry"') == 1
    assert [part["unrecorded"] for part in late.parts()] == [""] * 3


def test_a_large_file_is_compared_and_compressed_after_the_reply(either, jobs):
    old = numbered(LARGE // 17).encode()
    either.save("dump.sql", old)
    either.prompt()
    either.bash("echo more >> dump.sql")
    stored = project_of(either).objects.loose(name_of(old + b"more\n"))

    assert (journaled(either), os.path.getsize(stored) > LARGE) == ([], True)
    ((part,),) = (entry["parts"] for entry in entries(either))
    assert [(hunk["added"], hunk["removed"]) for hunk in part["hunks"]] == [(1, 0)]
    assert os.path.getsize(stored) < LARGE / 2
    assert (either.run("1").status, either.read("dump.sql").encode()) == (0, old)


def test_an_ordinary_call_starts_no_background_process(either, jobs):
    either.save("src/a", "a\n")
    either.prompt()
    either.bash(FORMAT)

    assert (journaled(either), jobs) == ([["src/a"]], [])
