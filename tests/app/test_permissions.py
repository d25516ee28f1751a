"""What Claude may run, through its tools and through its shell."""

import pytest

from agent_undo.app import permissions, undoing
from agent_undo.app.context import Caller
from agent_undo.errors import Refused
from agent_undo.ui import tools
from agent_undo.ui.vocabulary import COMMANDS, FLAGS
from agent_undo.undo.plan import Options

USER_ALONE = "is for the user alone"


@pytest.fixture
def edited(play):
    play.save("a", "one\n")
    play.prompt()
    play.edit("a", "one", "two")
    return play


def through_the_tool(play, typed):
    call = play.begin("mcp__plugin_agent-undo_undo__undo", {"ref": typed})
    text, _ = tools.call("undo", {"ref": typed}, call["tool_use_id"], str(play.root))
    return text


def through_the_shell(play, typed):
    return play.run(typed, is_claude=True, seen_by_claude=True).text


def test_every_command_and_flag_has_a_row():
    assert {*COMMANDS, *FLAGS} - permissions.TABLE.keys() == set()


@pytest.mark.parametrize("typed", ["list", "show 1", "1 --cascade", "goto t0 --partial", "mark x"])
def test_both_may_read_undo_and_move(edited, typed):
    assert USER_ALONE not in through_the_tool(edited, typed) + through_the_shell(edited, typed)


@pytest.mark.parametrize("typed", ["keep 1", "gc", "sessions", "statusline --install", "list --session {}"])
def test_upkeep_and_other_sessions_are_open_to_the_shell_only(edited, typed):
    typed = typed.format(edited.session)
    assert USER_ALONE in through_the_tool(edited, typed)
    assert edited.run(typed, is_claude=True).status == 0


@pytest.mark.parametrize(
    "typed", ["1 --force", "redo --force", "goto t0 --exact", "purge --all", "recover a --to ../b"]
)
def test_what_overwrites_or_forgets_is_refused_to_both(edited, typed):
    assert USER_ALONE in through_the_tool(edited, typed)
    assert USER_ALONE in through_the_shell(edited, typed)
    assert edited.read("a") == "two\n" and edited.parts()


def test_a_program_that_calls_for_claude_is_held_to_the_same(edited):
    with pytest.raises(Refused, match=USER_ALONE):
        undoing.undo(
            Caller(str(edited.root), edited.session, is_claude=True), ["1"], options=Options(force=True)
        )
