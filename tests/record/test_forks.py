import json
import subprocess
import sys

import pytest

from agent_undo.record import handlers
from tests.record.staging import entries, listed


@pytest.fixture
def parent(play):
    play.save("a", "a\n")
    play.prompt()
    with play.call("Bash", {"command": "echo 1 >> a"}) as call:
        play.sh("echo 1 >> a")
    play.result(call)
    return play


def copy_transcript(parent, child):
    child.transcript.write_bytes(parent.transcript.read_bytes())


def numbers(play):
    return [(entry["ref"], entry["turn"]) for entry in entries(play)]


def test_a_fork_inherits_entries_and_both_agree_on_what_is_undone(parent, make_play):
    child = make_play()
    copy_transcript(parent, child)
    child.hook("SessionStart", source="fork")
    child.prompt()
    child.bash("echo b > b")

    assert numbers(child) == [("1", 1), ("2", 2)]
    assert child.run("1").status == 0
    assert [part["undone"] for part in parent.parts()] == [True]


def test_entries_made_before_the_parent_was_known_are_numbered_on(parent, make_play):
    child = make_play()
    child.hook("SessionStart", source="fork")
    child.prompt()
    child.bash("echo b > b")
    copy_transcript(parent, child)
    child.bash("echo c > c")

    assert listed(child) == [["a"], ["b"], ["c"]]
    assert numbers(child) == [("1", 1), ("2", 2), ("3", 2)]
    assert child.json("list")["entries"] == entries(child)[::-1]


def test_a_fork_inherits_once_though_the_event_failed_afterwards(parent, make_play, monkeypatch):
    child = make_play()
    child.hook("SessionStart", source="fork")
    copy_transcript(parent, child)
    with monkeypatch.context() as patch:
        patch.setitem(handlers.HANDLERS, "Stop", lambda books, event: 1 / 0)
        assert "not recording" in json.dumps(child.stop())
    child.prompt()
    child.bash("echo b > b")

    assert numbers(child) == [("1", 1), ("2", 2)]


def test_the_parent_is_found_on_the_clients_command_line(parent, make_play):
    command = [sys.executable, "-c", "print(flush=True); input()", "--resume", parent.session]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        child = make_play(pid=client.pid)
        child.hook("SessionStart", source="fork")
        client.communicate(b"\n")

    assert listed(child) == [["a"]]


def test_resume_finds_the_list_and_clear_starts_a_new_one(parent, make_play):
    parent.hook("SessionEnd", reason="clear")
    cleared = make_play()
    cleared.hook("SessionStart", source="clear")
    parent.hook("SessionStart", source="resume")
    parent.prompt()
    parent.bash("echo b > b")

    assert (numbers(cleared), numbers(parent)) == ([], [("1", 1), ("2", 2)])
