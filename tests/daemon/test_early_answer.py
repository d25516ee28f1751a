"""A command's last hook is answered ahead of the scan. What happens in between is told apart."""

import contextlib
import signal
import sqlite3
import time

import pytest

from agent_undo.app.hooks import EarlyAnswer
from agent_undo.claude.events import Event
from agent_undo.record import missed
from agent_undo.record.handlers import START_MISSED
from tests.daemon.serving import held, held_for_a_while
from tests.record.staging import (
    commit,
    gaps,
    later,
    listed,
    start,
)


def let_go_after(play, call, act):
    """End a call as the daemon does, with `act` between its hook's answer and the scan."""
    payload = play.payload("PostToolUse", **call, duration_ms=(time.time() - call["began"]) * 1000)
    event = Event("PostToolUse", play.session, time.time(), str(play.root), play.pid, payload=payload)
    play.dispatcher.handle(event, lambda: False, early := EarlyAnswer(act))
    assert early.is_given


@pytest.fixture
def watched(make_play):
    play = make_play(resident=True)
    play.save("a", "one\n")
    play.prompt()
    return play


def test_what_changes_between_a_commands_end_and_its_scan_is_uncertain(watched):
    call = start(watched, "rm a")
    watched.sh("echo two >> a")
    let_go_after(watched, call, lambda: (later(0.5), watched.save("b", "mine\n")))

    assert (listed(watched), gaps(watched)) == ([["a", "b?"]], [""])


def test_a_named_file_beyond_the_project_is_uncertain_too(watched, home):
    (notes := home / "notes.txt").write_text("one\n")
    later()
    call = start(watched, f"echo two >> {notes}")
    watched.sh(f"echo two >> {notes}")
    let_go_after(watched, call, lambda: (later(0.5), notes.write_text("one\ntwo\nmine\n")))

    assert listed(watched) == [[f"{notes}?"]]


@pytest.mark.parametrize("command", ["git branch -D old", "git stash -q; git stash drop", "rm a", "mv a b"])
def test_a_late_scan_leaves_what_has_no_time_of_its_own_certain(watched, command):
    commit(watched)
    watched.sh("git branch old; echo two >> a")
    call = start(watched, command)
    watched.sh(command)
    let_go_after(watched, call, lambda: later(0.2))

    assert {part["uncertain"] for part in watched.parts()} == {False}


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_named_database_is_dated_by_its_log(watched, home, is_saved):
    with contextlib.closing(sqlite3.connect(path := home / "notes.db")) as app:
        app.executescript("PRAGMA journal_mode=wal; CREATE TABLE notes(n); INSERT INTO notes VALUES (1)")
        later()
        call = start(watched, f"sqlite3 {path} 'DELETE FROM notes'")
        app.executescript("DELETE FROM notes")
        save = "INSERT INTO notes VALUES (2)" * is_saved
        let_go_after(watched, call, lambda: (later(0.2), app.executescript(save)))

    assert listed(watched) == [[str(path) + "?" * is_saved]]


def test_a_command_that_was_presumed_over_too_soon_is_listed(watched):
    call = start(watched, "rm a")
    watched.run("list", idle=True)
    watched.sh("rm a")
    let_go_after(watched, call, lambda: None)

    assert (listed(watched), gaps(watched)) == ([["a?"]], [START_MISSED])


def test_a_call_that_another_session_closes_first_is_listed_once(make_play):
    one, other = make_play(resident=True, transcribed=True), make_play()
    one.prompt()
    other.prompt()
    call = start(one, "touch a")
    one.sh("touch a")
    let_go_after(one, call, lambda: (one.result(call), other.bash("true")))
    one.stop()

    assert (listed(one), gaps(one)) == ([["a"]], [""])


def test_a_call_that_ran_ahead_of_its_killed_hook_is_listed_though_its_end_is_plain(watched):
    watched.sh("rm a")
    call = start(watched, "rm a")
    first = watched.payload("PreToolUse", **call)
    unanswered = Event("PreToolUse", watched.session, time.time(), str(watched.root), payload=first)
    watched.dispatcher.notebook.add(unanswered, START_MISSED)
    let_go_after(watched, call, lambda: None)

    assert gaps(watched) == [START_MISSED]


def test_the_next_call_waits_for_a_long_scan_after_a_command(watched, make_play):
    alone = make_play(session=watched.session)
    call = start(watched, "touch b")
    watched.sh("touch b")

    def call_during_the_scan():
        with held_for_a_while(held(alone, urgent=True), lambda: time.sleep(0.01)):
            alone.bash("rm a")

    let_go_after(watched, call, call_during_the_scan)

    assert (listed(watched), gaps(watched)) == ([["b"], ["a"]], ["", ""])


def test_a_command_that_gets_the_lock_ahead_of_the_scan_finds_the_entry(watched):
    call, seen = start(watched, "rm a"), []
    watched.sh("rm a")
    let_go_after(watched, call, lambda: seen.append(listed(watched)))

    assert seen == [listed(watched)] == [[["a"]]]
    assert gaps(watched) == [""]


def test_a_scan_that_a_kill_has_put_off_for_long_leaves_a_gap(watched, monkeypatch):
    call = start(watched, "rm a")
    watched.sh("echo two >> a")
    with pytest.raises(KeyboardInterrupt):
        let_go_after(watched, call, lambda: signal.default_int_handler(signal.SIGINT, None))
    later()
    watched.save("b", "mine\n")
    monkeypatch.setattr("agent_undo.record.unheard.AT_MOST_LATE_BY", 0)

    assert (listed(watched), gaps(watched)) == ([["a"]], ["its end was missed"])
    assert not missed.notes(watched.session)
