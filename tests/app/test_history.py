"""`blame` and `recover`, across sessions, undos and renames."""

import pytest

from tests.play import numbered
from tests.undo.checks import does, refuses, suggestion, undone

TEXT = numbered(30)


def blamed(play, path="a.py"):
    return {
        line["text"]: (line["line"], line["ref"], line["prompt"])
        for line in play.json(f"blame {path}")["lines"]
    }


@pytest.fixture
def play(play):
    play.save("a.py", TEXT)
    play.prompt("first")
    play.edit("a.py", "line number 5\n", "five\n", "line number 20\n", "twenty\n")
    return play


def test_blame_follows_lines_past_the_users_edits(play):
    play.change("a.py", "line number 1\n", "mine\nmine too\n")
    play.change("a.py", "twenty", "no longer the agent's")
    assert blamed(play) == {"five": (6, "1.1", "first")}
    assert "line 1 of a.py was not written by the agent" in play.run("blame a.py:1").text
    assert "It has 31" in play.run("blame a.py:32").text


def test_blame_gives_a_command_that_works_across_sessions(play, make_play):
    later = make_play()
    later.prompt("second")
    later.bash("echo last >> a.py")
    assert blamed(later)["last"] == (31, "1.1.1", "second")
    command = suggestion(later.run("blame a.py:5").text)
    does(later, command, {"a.py": TEXT.replace("line number 20", "twenty") + "last\n"})


def test_lines_return_to_their_author_after_undos_and_redos(play):
    play.prompt("second")
    play.edit("a.py", "five", "cinq")
    play.run("2")
    play.run("1.2")
    assert blamed(play) == {"five": (5, "1.1", "first")}
    play.run("goto t0")
    assert blamed(play) == {}
    play.run("redo 1 2")
    assert blamed(play) == {"cinq": (5, "2.1", "second"), "twenty": (20, "1.2", "first")}


def test_lines_that_were_put_back_outside_and_redone_are_the_agents(play):
    play.save("a.py", TEXT)
    play.run("redo 1")
    assert set(blamed(play)) == {"five", "twenty"}


def test_blame_follows_renames_both_ways(play):
    before = blamed(play)
    play.bash("mv a.py b.py")
    assert blamed(play, "b.py") == before
    play.run("2")
    assert blamed(play) == before


def test_a_new_file_is_blamed_whole(play):
    play.write("new.py", "one\ntwo\n")
    play.edit("new.py", "two", "deux")
    assert {text: ref for text, (_, ref, _) in blamed(play, "new.py").items()} == {"one": "2", "deux": "3.1"}
    does(play, play.json("blame new.py:1")["lines"][0]["undo"], {"new.py": None})


@pytest.mark.parametrize("seen", [True, False], ids=["seen going", "just gone"])
def test_a_file_that_the_user_deleted_is_recovered_as_last_seen(play, make_play, seen):
    play.change("a.py", "number 9", "mine")
    last = play.read("a.py")
    later = make_play()
    later.prompt()
    play.sh("rm a.py")
    if seen:
        later.prompt()
    does(later, "recover a.py", {"a.py": last})
    does(later, "redo", {"a.py": None})


def test_a_recovered_file_is_no_longer_listed_as_deleted(play):
    last = play.read("a.py")
    play.bash("rm a.py")
    does(play, "recover a.py", {"a.py": last})
    assert undone(play) == {"2.1"}
    does(play, "redo", {"a.py": None})
    assert undone(play) == set()


def test_recover_never_overwrites_and_reaches_older_versions(play):
    first = play.read("a.py")
    play.prompt()
    play.edit("a.py", "five", "cinq")
    refuses(play, "recover a.py --at t0", "never overwrites")
    does(play, "recover a.py --at t0 --to old/t0.py", {"old/t0.py": TEXT})
    does(play, "recover a.py --at t1 --to t1.py", {"t1.py": first})
    does(play, "recover a.py --at 1 --to one.py", {"one.py": first})
    play.sh("ln -s nowhere dangling")
    refuses(play, "recover a.py --to dangling", "never overwrites")
    refuses(play, "recover a.py --to .git/a.py", "never writes under .git")
    refuses(play, "recover a.py --to ../a.py", "for the user alone", is_claude=True)
    refuses(play, "recover never.py", "no version")
