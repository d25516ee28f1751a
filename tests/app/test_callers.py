"""One server outlives its first session. Claude's tool acts on the conversation that calls it."""

import os

import pytest

from agent_undo.store.project import Project
from agent_undo.system.locks import locked
from agent_undo.ui import tools

TOOL = "mcp__plugin_agent-undo_undo__undo"
CHANGED = "one\ntwo\n"


def with_a_change(play, name):
    play.save(name, "one\n")
    play.prompt()
    play.bash(f"echo two >> {name}")
    return play


@pytest.fixture
def first(make_play, monkeypatch):
    """The session that started the server. Its Claude Code is our parent process."""
    play = with_a_change(make_play(pid=os.getppid()), "a")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", play.session)
    return play


@pytest.fixture(params=["project", "another project"])
def resumed(request, first, make_play):
    return with_a_change(make_play(first.root.with_name(request.param), pid=first.pid), "b")


def call(first, ref, call_id):
    return tools.call("undo", {"ref": ref}, call_id, str(first.root))


def test_a_call_acts_on_the_session_that_its_hook_named(first, resumed):
    call_id = resumed.begin(TOOL, {"ref": "1"})["tool_use_id"]
    first.stop()
    call(first, "1", call_id)

    assert (first.read("a"), resumed.read("b")) == (CHANGED, "one\n")


@pytest.mark.parametrize("ref", ["1", "goto t0", "redo", "recover a --to c", "mark here"])
def test_a_call_whose_hook_failed_writes_nothing(first, resumed, ref):
    text, failed = call(first, ref, "toolu_unheard")

    assert failed and "which conversation" in text
    assert (first.read("a"), resumed.read("b")) == (CHANGED, CHANGED)


def test_a_call_whose_hook_failed_reads_the_session_that_spoke_last(first, resumed):
    assert "1.1 changed b" in call(first, "", "toolu_unheard")[0]


def test_a_busy_project_does_not_stop_a_call_in_another(first, make_play):
    call_id = first.begin(TOOL, {"ref": "1"})["tool_use_id"]
    other = with_a_change(make_play(first.root.with_name("other")), "b")
    with locked(Project(str(other.root)).lock_file("lock"), 0):
        call(first, "1", call_id)

    assert first.read("a") == "one\n"


def test_a_call_names_a_stuck_lock_in_its_own_project(first):
    with locked(Project(str(first.root)).lock_file("lock"), 0):
        text, failed = call(first, "1", "toolu_unheard")

    assert failed and "does not answer" in text


def test_a_client_that_names_no_session_is_served_like_a_terminal(play):
    call(with_a_change(play, "a"), "1", call_id="")

    assert play.read("a") == "one\n"
