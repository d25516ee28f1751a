"""Hooks that come late, twice or never."""

import json
import subprocess
import time

import pytest

from agent_undo.app.hooks import HookDispatcher
from agent_undo.claude.events import Event
from agent_undo.record import handlers, missed
from agent_undo.record.unheard import NO_HOOKS
from tests.play import numbered
from tests.record.staging import ask, end_batch, entries, gaps, later, listed, round_stamps_down, start


@pytest.fixture
def busy(either):
    either.save("a", numbered(20))
    either.save("b", "b\n")
    either.prompt()
    return either


def unheard(tool, **arguments):
    return {"tool_name": tool, "tool_input": arguments, "tool_use_id": "toolu_lost", "began": time.time()}


def fail(play, event, call):
    """As a hook does when the store lets it down."""
    payload = play.payload(event, **call)
    failed = Event(event, play.session, time.time(), str(play.root), payload=payload)
    missed.Notebook().add(failed, "no space")


def test_a_lost_call_is_dated_by_the_transcript(busy):
    call = start(busy, "make")
    busy.save("a", "built\n")
    busy.result(call)
    later()
    busy.save("b", "mine\n")
    busy.bash("echo c > c")

    assert listed(busy) == [["a"], ["c"]]


def test_a_lost_call_gets_nothing_from_after_its_agent_went_on(busy):
    start(busy, "make")
    busy.save("b", "built\n")
    busy.edit("a", "number 1\n", "one\n")
    busy.save("mine", "mine\n")
    busy.bash("echo c > c", agent_id="sub")
    busy.save("mine", "more\n")
    busy.stop()

    assert listed(busy) == [["a"], ["c"], ["b?"]]


def test_calls_of_one_agent_that_overlap_are_each_recorded(busy):
    first, second = start(busy, "cat a"), start(busy, "cat b")
    busy.end(second)
    busy.save("a", "not so read-only\n")
    busy.end(first)

    assert listed(busy) == [["a"]]


@pytest.mark.parametrize("ending", ["prompt", "batch", "stop", "end", "resume"])
def test_a_call_with_no_word_of_its_end_is_settled_as_uncertain(busy, ending):
    call = start(busy, "make")
    busy.save("a", "built\n")
    assert listed(busy) == []

    {
        "prompt": busy.prompt,
        "batch": lambda: end_batch(busy, call),
        "stop": busy.stop,
        "end": lambda: busy.hook("SessionEnd", reason="other"),
        "resume": lambda: busy.hook("SessionStart", source="resume"),
    }[ending]()

    assert listed(busy) == [["a?"]]


def test_a_dead_sessions_call_does_not_cloud_the_next_sessions(busy, make_play):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as client:
        crashed = make_play(pid=client.pid)
        start(crashed, "make")
        busy.save("a", "built\n")
    with busy.call("Bash", {"command": "make"}):
        busy.save("b", "built\n")

    assert (listed(crashed), listed(busy)) == ([["a?"]], [["b"]])


def test_a_subagents_call_outlives_the_main_agents_turn_and_keeps_its_own(busy):
    call = start(busy, "make", agent_id="sub")
    busy.stop()
    busy.prompt()
    busy.save("a", "built\n")
    busy.end(call)

    assert [(entry["turn"], entry["parts"][0]["uncertain"]) for entry in entries(busy)] == [(1, False)]


def test_a_prompt_queued_during_a_call_leaves_it_open(busy):
    with busy.call("Bash", {"command": "make"}):
        busy.save("a", "built\n")
        busy.hook("UserPromptSubmit", prompt="and then this")
        busy.save("b", "built\n")
    busy.bash("echo c > c")

    assert listed(busy) == [["a", "b"], ["c"]]
    assert [entry["turn"] for entry in entries(busy)] == [1, 2]


def test_an_event_that_is_said_twice_counts_once(busy):
    prompt = json.dumps(busy.payload("UserPromptSubmit", prompt="again")).encode()
    event, dispatcher = Event.parse(prompt, time.time(), str(busy.root), str(busy.pid), ""), HookDispatcher()
    dispatcher.handle(event)
    dispatcher.handle(event)
    dispatcher.reset()
    call = start(busy, "make")
    busy.hook("PreToolUse", **call)
    busy.save("a", "built\n")
    busy.end(call)
    busy.save("b", "mine\n")
    busy.end(call)

    assert listed(busy) == [["a"]]
    assert entries(busy)[0]["turn"] == 2


def test_a_call_whose_start_was_missed_says_so(busy):
    call = unheard("Bash", command="make")
    busy.save("a", "built\n")
    busy.end(call)

    assert (listed(busy), gaps(busy)) == ([["a?"]], [handlers.START_MISSED])


def test_a_call_that_did_not_wait_for_its_first_hook_says_so(busy):
    call = unheard("Bash", command="make")
    payload = busy.payload("PreToolUse", **call)
    late = Event("PreToolUse", busy.session, call["began"] - 1, str(busy.root), busy.pid, payload=payload)
    busy.save("a", "built\n")
    later(0.5)
    (dispatcher := HookDispatcher()).handle(late)
    dispatcher.reset()
    busy.end(call)

    assert (listed(busy), gaps(busy)) == ([["a?"]], [handlers.START_MISSED])


def test_an_unheard_calls_write_is_not_taken_for_a_formatters(busy):
    with busy.call("Edit", {"file_path": str(busy.root / "a")}) as edit:
        busy.change("a", "line number 5", "five")
    busy.change("a", "number 20", "twenty")
    later()
    end_batch(busy, edit, unheard("Bash", command="make"))

    assert (listed(busy), gaps(busy)) == ([["a"], []], ["", NO_HOOKS])


def test_an_edit_whose_start_was_missed_is_not_taken_for_a_new_file(busy, home):
    call = unheard("Edit", file_path=str(home / "notes"))
    (home / "notes").write_text("edited\n")
    busy.end(call)

    assert (listed(busy), gaps(busy)) == ([[]], [handlers.START_MISSED])


def test_a_call_that_only_its_batch_tells_of_is_listed_once(busy):
    call = unheard("Bash", command="make")
    end_batch(busy, call)
    end_batch(busy, call)

    assert gaps(busy) == [NO_HOOKS]


def test_a_batch_tells_of_a_call_though_no_transcript_is_named(play):
    play.transcript = ""
    play.prompt()
    end_batch(play, unheard("Bash", command="make"))

    assert gaps(play) == [NO_HOOKS]


def test_a_batchs_reads_and_invalid_calls_are_no_gaps(busy):
    end_batch(busy, unheard("Read", file_path="a"))
    refusal = "<tool_use_error>String to replace not found in file.</tool_use_error>"
    end_batch(busy, unheard("Edit", file_path="a"), response=refusal)

    assert entries(busy) == []


@pytest.mark.parametrize("failed", [["PreToolUse"], ["PreToolUse", "PostToolUse"]])
def test_a_call_whose_hooks_failed_is_listed_with_the_reason(busy, failed):
    call = unheard("Bash", command="make")
    fail(busy, "PreToolUse", call)
    busy.save("a", "built\n")
    fail(busy, "PostToolUse", call) if "PostToolUse" in failed else busy.end(call)
    busy.bash("echo c > c")

    assert (listed(busy), gaps(busy)) == ([["a?"], ["c"]], ["no space", ""])


def test_an_approved_edit_whose_last_hook_failed_is_still_recorded(busy):
    ask(busy, call := busy.begin("Edit", {"file_path": str(busy.root / "b")}))
    busy.save("b", "edited\n")
    fail(busy, "PostToolUse", call)

    assert listed(busy) == [["b?"]]


def test_a_formatters_rewrite_joins_the_edit(busy):
    with busy.call("Edit", {"file_path": str(busy.root / "a")}) as call:
        busy.change("a", "line number 5", "x=1")
    busy.change("a", "x=1", "x = 1")
    end_batch(busy, call)
    busy.change("a", "number 20", "mine")

    assert busy.run("1").status == 0
    assert busy.read("a") == numbered(20).replace("number 20", "mine")


def test_each_edit_of_a_batch_gets_its_own_formatters_rewrite(busy):
    calls = []
    for old, new in (("line number 5", "x=1"), ("line number 15", "y=2")):
        with busy.call("Edit", {"file_path": str(busy.root / "a")}) as call:
            busy.change("a", old, new)
        busy.change("a", new, new.replace("=", " = "))
        calls.append(call)
    end_batch(busy, *calls)

    assert [part["hunks"][0]["preview"] for part in busy.parts()] == ["x = 1", "y = 2"]
    assert (busy.run("1").status, busy.run("2").status) == (0, 0)
    assert busy.read("a") == numbered(20)


@pytest.mark.parametrize("whole_seconds", [False, True])
def test_a_save_after_the_agent_went_on_is_no_formatters(busy, whole_seconds, monkeypatch):
    if whole_seconds:
        round_stamps_down(monkeypatch)
    with busy.call("Edit", {"file_path": str(busy.root / "a")}) as call:
        busy.change("a", "line number 5", "five")
    busy.bash("ls")
    later()
    busy.change("a", "number 20", "mine")
    end_batch(busy, call)

    assert busy.run("1").status == 0
    assert busy.read("a") == numbered(20).replace("number 20", "mine")
