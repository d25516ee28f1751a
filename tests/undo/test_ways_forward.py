"""Every command that a refusal offers works when it is typed."""

import pytest

from tests.play import numbered
from tests.undo.checks import does, refuses, suggestion

TEXT = numbered(90)


@pytest.fixture
def play(play):
    play.save("a.py", TEXT)
    play.save("b.py", "b\n")
    play.prompt()
    return play


def doubtfully(play, command):
    """The files that it writes are uncertain: it runs long, and names none of them."""
    play.settings(long_command_seconds=1e-6)
    with play.call("Bash", {"command": "make"}):
        play.sh(command)
    play.settings()


def test_an_uncertain_part_is_skipped_until_it_is_named(play):
    doubtfully(play, "echo more >> b.py")
    does(play, suggestion(refuses(play, "1", "skipped 1.1")), {"b.py": "b\n"})


def test_an_uncertain_part_holds_back_the_rest_of_its_file(play):
    play.edit("a.py", "number 5\n", "five\n")
    doubtfully(play, "echo more >> a.py")
    does(play, suggestion(refuses(play, "t1", "whole or not at all")), {"a.py": TEXT})


def test_an_uncertain_new_file_takes_both_flags(play):
    doubtfully(play, "echo new > c.py")
    does(play, suggestion(refuses(play, "1", "stays", "uncertain")), {"c.py": None})


def test_a_cascade_over_an_uncertain_change_asks_for_consent(play):
    play.edit("b.py", "b", "first")
    doubtfully(play, "echo second > b.py")
    refuses(play, "1 --cascade")
    does(play, suggestion(refuses(play, "1"), "--cascade"), {"b.py": "b\n"})


def test_a_cascade_goes_through_a_file_that_was_deleted_and_made_again(play):
    play.edit("b.py", "b", "first")
    play.bash("rm b.py")
    play.write("b.py", "another\n")
    does(play, suggestion(refuses(play, "1"), "--cascade"), {"b.py": "b\n"})
    does(play, "redo", {"b.py": "another\n"})


def test_a_new_file_goes_with_the_agents_later_edits_of_it(play):
    play.write("c.py", "one\n")
    play.edit("c.py", "one", "two")
    refuses(play, "1 --cascade", "stays")
    does(play, suggestion(refuses(play, "1")), {"c.py": None})


def test_forcing_many_changes_of_a_file_takes_no_others_along(play):
    for number in range(10, 90, 10):
        play.edit("a.py", f"number {number}\n", f"agent {number}\n")
    play.change("a.py", "agent 70", "mine")
    said = refuses(play, "1 2 3 4 5 6 7")
    does(play, suggestion(said, "--force"), {"a.py": TEXT.replace("number 80", "agent 80")})


def test_a_file_that_the_user_deleted_returns_only_by_force(play):
    play.edit("b.py", "b", "agent")
    play.sh("rm b.py")
    does(play, suggestion(refuses(play, "1", "the file is gone")), {"b.py": "b\n"})
    does(play, "redo", {"b.py": None})


def test_a_renamed_file_that_the_user_deleted_returns_only_by_force(play):
    play.bash("mv b.py c.py")
    play.sh("rm c.py")
    does(play, suggestion(refuses(play, "1", "the file is gone")), {"b.py": "b\n"})
    does(play, "redo", {"b.py": None})


def test_a_refused_redo_stays_on_the_stack_and_can_be_forced(play):
    play.edit("b.py", "b", "agent")
    play.run("1")
    play.save("b.py", "mine\n")
    does(play, suggestion(refuses(play, "redo"), "--force"), {"b.py": "agent\n"})
    does(play, "1", {"b.py": "mine\n"})


def test_another_sessions_change_is_named_and_never_cascaded(play, make_play):
    play.edit("b.py", "b", "first")
    other = make_play()
    other.prompt()
    other.edit("b.py", "first", "second")
    assert "--cascade" not in refuses(play, "1", f"1.1 of session {other.session[:8]}")
    refuses(play, "1 --cascade")
    does(other, "1", {"b.py": "first\n"})
    does(play, "1", {"b.py": "b\n"})
    assert "redo 1\n" not in refuses(other, "redo", f"of session {play.session[:8]}")


def test_a_goto_that_needs_two_flags_is_offered_both(play):
    play.edit("a.py", "number 5\n", "five\n")
    doubtfully(play, "echo more >> b.py")
    play.change("a.py", "five", "mine")
    said = refuses(play, "goto t0", "nothing was changed")
    assert "--partial" not in said
    does(play, suggestion(said, "--force"), {"a.py": TEXT, "b.py": "b\n"})


def test_a_partial_goto_says_how_to_move_the_uncertain_rest(play):
    play.edit("a.py", "number 5\n", "five\n")
    doubtfully(play, "echo more >> b.py")
    said = refuses(play, "goto t0", "--uncertain", "--partial")
    said = does(play, suggestion(said, "--partial"), {"a.py": TEXT}, status=1)
    does(play, suggestion(said, "--uncertain"), {"b.py": "b\n"})


def test_a_change_that_two_calls_share_is_undone_once(play):
    play.save("a.py", "x\n" * 3)
    first = play.begin("Bash", {"command": "one"}, agent_id="a1")
    second = play.begin("Bash", {"command": "two"}, agent_id="a2")
    play.save("a.py", "x\n" * 4)
    play.end(first)
    play.end(second)
    does(play, "goto t0 --uncertain", {"a.py": "x\n" * 3})
    assert [part["undone"] for part in play.parts()] == [True, True]
    refuses(play, "2.1", "already undone")
    does(play, "goto t1", {"a.py": "x\n" * 4})


@pytest.mark.parametrize("name", ["my notes.txt", "-v", "it's"])
def test_a_suggested_path_can_be_typed_from_a_subfolder(play, name):
    play.save(f"sub/{name}", "text\n")
    play.bash("rm sub/*; touch sub/keep")
    inside = {"cwd": str(play.root / "sub")}
    said = play.run(f'blame "./{name}"', **inside).text
    does(play, suggestion(said), {f"sub/{name}": "text\n"}, **inside)
