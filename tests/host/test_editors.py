"""Claude Code inside an editor, through the real adapter for the Agent Client Protocol."""

import json

import pytest

from tests.host.harness import acp, pause, tool
from tests.host.scripting import bash, changed, conversation, until

pytestmark = pytest.mark.shim  # the adapter needs a newer client than the one with no mods

SCRIPTS = {
    "ONE": [bash("echo 1 > a.txt"), "answer one"],
    "TWO": [bash("echo 2 > a.txt"), "answer two"],
    "AFRESH": [bash("touch b.txt")],
    "SLOW": [bash("touch slow.txt"), [pause(80), "late"]],
    "DELEGATE": [tool("Agent", description="d", prompt="SLOW", run_in_background=True), "started"],
}


@pytest.fixture
def editor(host):
    acp.prepare(host)
    with acp.Editor(host, SCRIPTS) as running:
        yield running


@pytest.fixture
def session(editor):
    """One with two turns."""
    name = editor.new()
    editor.say(name, "ONE")
    editor.say(name, "TWO")
    return name


def ask(host, session, *words):
    return json.loads(host.undo(*words, "--session", session, "--json").stdout)


def prompts(turns):
    return [turn["prompt"] for turn in turns["turns"]]


def test_the_session_of_a_rewind_from_outside_loads_with_the_turns_that_stay(host, editor, session):
    branch = ask(host, session, "rewind", "t1")["branch"]["session"]
    replayed = editor.load(branch)
    editor.say(branch, "AFRESH")

    assert host.read("a.txt") == "1\n"
    for text in (replayed, conversation(editor.requests)):
        assert "answer one" in text and "answer two" not in text


def test_the_id_that_an_editor_keeps_through_clear_never_silently_means_the_old_turns(host, editor, session):
    other = editor.new()
    editor.say(session, "/clear")
    editor.say(session, "AFRESH")
    editor.say(other, "ONE")

    live = ask(host, session, "turns", "--live")
    assert prompts(live) == ["AFRESH"]
    assert ask(host, session, "turns")["remarks"]["successor"] == live["session"]
    for words in (["goto"], ["rewind"], ["fork"], ["fork", "--conversation"]):
        assert "was cleared" in ask(host, session, *words, "t0", "--dry-run")["error"]
    assert ask(host, session, "goto", "t0", "--live")["done"][0]["path"] == "b.txt"


@pytest.mark.parametrize("shim", [True, False])
def test_a_typed_rewind_moves_nothing_and_no_reply_claims_to_switch(make_host, shim):
    acp.prepare(host := make_host(shim=shim))
    with acp.Editor(host, SCRIPTS) as editor:
        editor.say(session := editor.new(), "ONE")
        editor.say(session, "TWO")

        assert "Only your editor can switch" in editor.say(session, "/agent-undo rewind t1")
        assert host.read("a.txt") == "2\n"
        for words in ("rewind t1 --conversation", "fork t1"):
            said = editor.say(session, f"/agent-undo {words}")
            assert "You are still in the old one" in said and "/resume" not in said
        assert host.read("a.txt") == "1\n"


def test_a_fork_by_the_protocol_inherits_the_turns_and_entries(host, editor, session):
    fork = editor.fork(session)
    editor.say(fork, "AFRESH")

    assert prompts(ask(host, fork, "turns")) == ["ONE", "TWO", "AFRESH"]
    assert changed(host, "--session", fork) == [{"a.txt": False}] * 2 + [{"b.txt": False}]
    assert "undid 2.1" in editor.say(fork, "/agent-undo 2")
    assert host.read("a.txt") == "1\n"


@pytest.mark.parametrize("prompt", ["SLOW", "DELEGATE"])
def test_rewind_and_fork_from_outside_wait_for_the_turns_end(host, editor, session, prompt):
    editor.begin(session, prompt)
    until(lambda: len(changed(host, "--session", session)) == 3)
    for command in ("rewind", "fork"):
        assert "still at work" in ask(host, session, command, "t1")["error"]
    assert host.read("a.txt") == "2\n"

    editor.cancel(session)
    assert ask(host, session, "rewind", "t1")["branch"]
    assert host.read("a.txt") == "1\n"
