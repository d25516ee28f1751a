"""A file's stamps lag the clock, so a call's own change can look older than the call."""

import time

import pytest

from tests.play import numbered
from tests.record.staging import (
    approve,
    arm_start_signal,
    ask,
    end_batch,
    interrupt,
    later,
    listed,
    round_stamps_down,
    signal_start,
    start,
)


@pytest.fixture
def lagging(either, monkeypatch):
    round_stamps_down(monkeypatch)
    either.save("a", numbered(20))
    either.save("src/b", "b\n")
    either.prompt()
    either.bash("true")  # waits out the first snapshot
    return either


@pytest.mark.parametrize("agent", ["", "other"])
@pytest.mark.parametrize("command", ["echo more >> a", "rm a", "mv a c"])
def test_a_command_right_after_an_edit_keeps_its_change_to_that_file(lagging, command, agent):
    lagging.edit("a", "line number 5", "five")
    edited = lagging.tree()
    lagging.bash(command, agent_id=agent)

    assert lagging.run("2").status == 0
    assert lagging.tree() == edited


def test_an_edit_right_after_another_is_not_taken_for_its_formatter(lagging):
    calls = []
    for old, new in (("line number 5", "five"), ("line number 15", "fifteen")):
        with lagging.call("Edit", {"file_path": str(lagging.root / "a")}) as call:
            lagging.change("a", old, new)
        calls.append(call)
    end_batch(lagging, *calls)

    assert lagging.run("1").status == 0
    assert lagging.read("a") == numbered(20).replace("line number 15", "fifteen")


def test_an_approved_command_keeps_its_changes_and_the_user_keeps_a_save(lagging):
    command = "echo more >> a; rm -r src"
    arm_start_signal(lagging)
    ask(lagging, call := start(lagging, command))
    lagging.change("a", "line number 5", "mine")
    saved = lagging.tree()
    signal_start(lagging, command)
    lagging.sh(command)
    lagging.end(call)

    assert listed(lagging) == [["a", "src/b"]]
    assert lagging.run("1").status == 0
    assert lagging.tree() == saved


def test_a_save_just_after_an_interrupt_is_never_surely_the_commands(lagging):
    interrupt(lagging, start(lagging, "make"))
    later(0.2)
    lagging.change("a", "line number 5", "mine")

    assert listed(lagging) in ([], [["a?"]])  # the first if the stamps stepped in between


def test_a_write_just_after_a_guessed_start_is_not_given_to_the_user(lagging):
    ask(lagging, call := start(lagging, "make"))
    later(2 - (time.time() - 1) % 2)  # to midway between two steps of the stamps
    approve(call)
    lagging.save("a", "built\n")
    later(1.1)
    lagging.save("c", "built\n")
    lagging.end(call)

    assert [path.rstrip("?") for path in listed(lagging)[0]] == ["a", "c"]


def test_a_rewrite_within_one_tick_and_at_the_same_size_is_seen(lagging):
    later(2.05 - time.time() % 2)  # into a new step of the stamps, which both writes then share
    lagging.save("same", "one\n")
    with lagging.call("Bash", {"command": "rewrite"}):
        lagging.save("same", "two\n")

    assert lagging.run("1").status == 0
    assert lagging.read("same") == "one\n"
