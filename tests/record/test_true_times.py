"""The shim's word that a call starts, and Interrupt. Each scenario is played with them and without."""

import time

import pytest

from agent_undo.app.hooks import Abandoned, HookDispatcher
from agent_undo.claude.events import Event
from agent_undo.system.locks import locked
from tests.play import numbered
from tests.record.staging import (
    approve,
    ask,
    deny,
    end_batch,
    forward_start,
    gaps,
    interrupt,
    later,
    listed,
    project_of,
    start,
)

REPLACE = "perl -pi -e s/number.20/twenty/ a"
SAVED = numbered(20).replace("number 1\n", "mine\n")
MCP = "mcp__files__write"


class Client:
    def __init__(self, play, is_newer):
        self.play, self.is_newer = play, is_newer

    def run(self, call, held=()):
        approve(call)
        if self.is_newer:
            forward_start(self.play, call, [other["tool_use_id"] for other in held])

    def escape(self, call):
        interrupt(self.play, call)
        if self.is_newer:
            self.play.hook("Interrupt", reason="stop")
        later()


def a_save_of_the_same_file_during_a_question(play, client):
    ask(play, call := play.begin(MCP, {"path": "a"}))
    play.save("a", SAVED)
    later(1.1)
    client.run(call)
    play.sh(REPLACE)
    play.end(call)


def a_save_just_before_the_answer(play, client):
    ask(play, call := play.begin(MCP, {}))
    later(0.8)
    play.save("b", "mine\n")
    later(0.3)
    client.run(call)
    play.sh(REPLACE)
    play.end(call)


def a_save_while_a_slow_hook_holds_the_call_up(play, client):
    call = start(play, REPLACE)
    play.save("b", "mine\n")
    later(1.1)
    client.run(call)
    play.sh(REPLACE)
    play.end(call)


def two_questions_answered_one_after_the_other(play, client):
    calls = [play.begin(MCP, {}, agent_id=agent) for agent in "xy"]
    for call in calls:
        ask(play, call)
    later(1.1)
    for call, command in zip(calls, (REPLACE, "echo built >> b")):
        client.run(call, held=calls[calls.index(call) + 1 :])
        play.sh(command)
        play.end(call)


def escape_from_an_approved_call(play, client):
    ask(play, call := play.begin(MCP, {}))
    later(1.1)
    client.run(call)
    play.sh(REPLACE)
    play.result(call, toolCallEnded="stopped_during_run")
    client.escape(call)


def a_save_beside_a_deletion_after_escape(play, client):
    call = start(play, "rm a")
    play.sh("rm a")
    client.escape(call)
    play.save("c", "mine\n")


def a_save_of_the_same_file_after_escape(play, client):
    call = start(play, REPLACE)
    play.sh(REPLACE)
    client.escape(call)
    play.change("a", "number 1\n", "mine\n")


# What is listed with neither event, by hooks alone. With both, it is just the calls' own changes.
WITHOUT = {
    a_save_of_the_same_file_during_a_question: [["a?"]],
    a_save_just_before_the_answer: [["a?", "b?"]],
    a_save_while_a_slow_hook_holds_the_call_up: [["a", "b?"]],
    two_questions_answered_one_after_the_other: [["a?"], ["a?", "b?"]],
    escape_from_an_approved_call: [["a?"]],
    a_save_beside_a_deletion_after_escape: [["a?"]],
    a_save_of_the_same_file_after_escape: [],
}


def begun(play):
    play.save("a", numbered(20))
    play.save("b", "b\n")
    play.prompt()
    return play


@pytest.mark.parametrize("scenario", WITHOUT)
def test_without_true_times_changes_are_uncertain(play, scenario):
    scenario(begun(play), Client(play, is_newer=False))

    assert listed(play) == WITHOUT[scenario]


@pytest.mark.parametrize("scenario", WITHOUT)
def test_with_true_times_only_the_calls_change_is_listed_and_undone(either, scenario):
    scenario(begun(either), Client(either, is_newer=True))
    has_two = scenario is two_questions_answered_one_after_the_other

    assert listed(either) == ([["a"], ["b"]] if has_two else [["a"]])
    assert either.run("1").status == 0
    assert either.read("a") == (SAVED if "same_file" in scenario.__name__ else numbered(20))


def test_a_start_whose_hook_was_killed_gives_the_calls_write_to_nobody_else(play):
    ask(begun(play), call := play.begin(MCP, {}))
    payload = play.payload("CallStart", tool_use_id=call["tool_use_id"])
    play.sh(REPLACE)
    event = Event("CallStart", play.session, time.time(), str(play.root), play.pid, payload=payload)
    with pytest.raises(Abandoned):
        (dispatcher := HookDispatcher()).handle(event, lambda: False)
    dispatcher.reset()
    play.end(call)

    assert listed(play) == [["a"]]


def test_an_approved_edit_starts_from_the_users_save(either):
    ask(begun(either), call := either.begin("Edit", {"file_path": str(either.root / "a")}))
    either.save("a", SAVED)
    forward_start(either, call)
    either.change("a", "number 20", "twenty")
    either.end(call)

    assert either.run("1").status == 0
    assert either.read("a") == SAVED


def test_an_interrupt_at_a_question_lists_nothing(either):
    ask(begun(either), call := start(either, REPLACE))
    either.save("a", SAVED)
    either.hook("Interrupt", reason="permission_denied")
    deny(either, call)

    assert listed(either) == []


def test_an_interrupt_leaves_a_subagents_call_running(either):
    call = start(begun(either), REPLACE, agent_id="sub")
    either.hook("Interrupt", reason="stop")
    later()
    either.sh(REPLACE)
    either.end(call)

    assert (listed(either), gaps(either)) == ([["a"]], [""])


def test_an_interrupt_that_comes_late_leaves_the_next_turn_alone(make_play):
    play = begun(make_play(transcribed=True))
    interrupted = play.prompt_id
    play.prompt("next")
    call = start(play, REPLACE)
    play.hook("Interrupt", reason="stop", prompt_id=interrupted)
    later()
    play.sh(REPLACE)
    play.end(call)

    assert (listed(play), gaps(play)) == ([["a"]], [""])
    assert b'"type":"stop"' not in project_of(play).journal(play.session).raw()
    assert [turn["prompt"] for turn in play.json("turns")["turns"]] == ["go", "next"]


def test_a_call_approved_too_quickly_for_a_start_keeps_its_share(either):
    ask(begun(either), quick := either.begin(MCP, {}, agent_id="x"))
    ask(either, slow := either.begin(MCP, {}, agent_id="y"))
    later(1.1)
    forward_start(either, slow)
    either.sh(REPLACE)
    either.end(slow)
    either.end(quick)

    assert listed(either) == [["a?"], ["a?"]]


@pytest.mark.parametrize(
    ("row", "expected"),
    [({}, "a?"), ({"toolCallEnded": "stopped_during_run"}, "a"), ({"version": "2.1.220"}, "a")],
)
def test_a_call_that_escape_may_have_stopped_before_it_ran_is_uncertain(either, row, expected):
    call = start(begun(either), REPLACE)
    either.save("a", SAVED)
    either.hook("Interrupt", reason="stop")
    stopped = {"toolDenialKind": "user-rejected", "toolUseResult": "User rejected tool use"}
    either.result(call, **{"version": "2.1.358", **stopped, **row})

    assert listed(either) == [[expected]]


def test_a_warning_is_kept_for_a_hook_whose_answer_is_shown(play):
    call = start(begun(play), "true")
    with locked(project_of(play).lock_file("lock"), 30):
        assert play.hook("CallStart", tool_use_id=call["tool_use_id"]) == {}
        assert "not recording" in play.end(call)["systemMessage"]


def test_an_approved_call_whose_start_and_end_were_both_killed_is_listed(either):
    ask(begun(either), call := start(either, REPLACE))
    either.sh(REPLACE)
    end_batch(either, call)
    either.result(call)

    assert listed(either) == [["a?"]]
