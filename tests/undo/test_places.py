"""Undo by place: PATH:LINE and PATH:FROM-TO."""

import random

import pytest

from tests.play import numbered
from tests.ui.fronts import FRONTS
from tests.undo.checks import does, refuses, suggestion, undone

BASE = numbered(20)


def having(*numbers, text=BASE):
    for number in numbers:
        text = text.replace(f"number {number}\n", f"number {number} changed\n")
    return text


@pytest.fixture
def hunk(play):
    """One hunk that changed lines 5, 6 and 8."""
    play.save("f", BASE)
    play.prompt()
    play.write("f", having(5, 6, 8))
    play.stop()
    return play


@pytest.mark.parametrize(("place", "left"), [("8", (5, 6)), ("5", (6, 8)), ("6-8", (5,)), ("1-99", ())])
def test_only_those_lines_of_a_hunk_go(hunk, place, left):
    assert f"undid f:{place} (from 1.1)" in does(hunk, f"undo f:{place}", {"f": having(*left)})
    assert ("(partly undone)" in hunk.run().text, undone(hunk)) == (bool(left), set() if left else {"1.1"})
    does(hunk, "redo", {"f": having(5, 6, 8)})
    assert "undone" not in hunk.run().text


@pytest.mark.parametrize("later", ["", "mine\n"])
def test_the_rest_goes_by_reference_and_all_returns(hunk, later):
    hunk.run("f:6")
    hunk.save("f", later + hunk.read("f"))
    assert hunk.parts()[0]["partly_undone"] and hunk.json("turns")["turns"][0]["undone"] == "partly"
    does(hunk, "1", {"f": later + BASE})
    assert undone(hunk) == {"1.1"} and not hunk.parts()[0]["partly_undone"]
    does(hunk, "redo", {"f": later + having(5, 8)})
    does(hunk, "redo 1", {"f": later + having(5, 6, 8)})


def test_goto_leaves_out_what_was_undone_by_place(hunk):
    hunk.run("f:6")
    does(hunk, "goto t0", {"f": BASE})
    does(hunk, "goto t1", {"f": having(5, 8)})
    does(hunk, "goto t1 --exact", {"f": having(5, 6, 8)})


def test_a_line_goes_back_through_every_edit_and_session(hunk, make_play):
    later = make_play()
    later.prompt()
    later.edit("f", "6 changed", "6 changed twice", "number 15\n", "number 15 changed\n")
    later.bash("sed -i.bak 's/twice/thrice/' f && rm f.bak")
    now = later.read("f")
    assert f"{hunk.session[:8]}:1.1" in does(later, "f:6", {"f": having(5, 8, 15)})
    assert hunk.parts()[0]["partly_undone"]
    does(later, "redo", {"f": now})
    assert not hunk.parts()[0]["partly_undone"]


def test_the_users_lines_in_the_range_stay(hunk):
    hunk.change("f", "6 changed\n", "6, mine\nand more of mine\n")
    does(hunk, "f:4-10", {"f": BASE.replace("number 6\n", "number 6, mine\nand more of mine\n")})


def test_the_users_lines_stay_amid_a_block_that_the_agent_added(play):
    play.save("f", BASE)
    play.prompt()
    play.edit("f", "number 5\n", "number 5\nif a {\n\n    b\n}\n")
    play.change("f", "    b\n", "    mine\n    b\n    and mine\n")
    refuses(play, "1")
    does(play, "f:6-11", {"f": BASE.replace("number 5\n", "number 5\n    mine\n    and mine\n")})
    does(
        play,
        "redo",
        {"f": BASE.replace("number 5\n", "number 5\nif a {\n\n    mine\n    b\n    and mine\n}\n")},
    )


def test_a_place_with_nothing_of_the_agents_is_refused(hunk):
    refuses(hunk, "f:7", "Nothing that the agent did stands at line 7", "blame f")


@pytest.mark.parametrize(
    ("words", "cause", "status"),
    [
        ("f:0", "no line 0", 1),
        ("f:21", "no line 21", 1),
        ("f:8-5", "ends before it starts", 2),
        ("g:1", "no file g", 1),
        ("f:5 1", "other places only", 2),
        ("redo f:5", "only undo and keep take", 2),
    ],
)
def test_a_bad_place_names_the_cause(hunk, words, cause, status):
    assert cause in does(hunk, words, {}, status)


@pytest.mark.parametrize(("place", "returns"), [("4-5", True), ("5", True), ("5-8", False)])
def test_deleted_lines_return_within_a_range_or_beside_one_with_nothing_else(play, place, returns):
    play.save("f", BASE)
    play.prompt()
    play.write("f", having(8).replace("line number 5\n", ""))
    does(play, f"f:{place}", {"f": having(8) if returns else BASE.replace("line number 5\n", "")})


def test_lines_that_were_rewritten_as_one_go_as_one_and_are_named(play):
    play.save("f", BASE)
    play.prompt()
    play.edit("f", "line number 5\n", "xyz\nqrs\n")
    assert "also made line 6" in does(play, "f:5", {"f": BASE})


def test_lines_leave_a_new_file_and_the_file_stays(play):
    play.prompt()
    play.write("f", "one\ntwo\nthree\n")
    assert "--delete-created" in refuses(play, "f:1-3", "stays")
    does(play, "f:2", {"f": "one\nthree\n"})
    refuses(play, "1", "stays")
    does(play, "1 --delete-created", {"f": None})
    does(play, "redo 1", {"f": "one\ntwo\nthree\n"})
    play.save("f", "one\ntwo\nmine\nthree\n")
    does(play, "f:1-4", {"f": "mine\n"})


def test_a_place_follows_its_file_through_a_rename(hunk):
    hunk.prompt()
    hunk.bash("mv f g")
    does(hunk, "g:8", {"g": having(5, 6)})


def test_a_place_follows_lines_that_the_user_moved(play):
    play.save("f", numbered(60))
    play.prompt()
    play.write("f", having(5, text=numbered(60)))
    lines = play.read("f").splitlines(keepends=True)
    play.save("f", "".join(lines[10:] + lines[:10]))
    assert play.run("f:55").status == 0 and "changed" not in play.read("f")


@pytest.mark.parametrize("name", ["my file, 2.txt", "it's", "-f", "3.2"])
def test_blame_prints_the_place_as_it_must_be_typed(play, name):
    play.save(name, BASE)
    play.prompt()
    play.write(name, having(5, 6, 8))
    said = play.run(f'blame "./{name}"').text
    does(play, suggestion(said), {name: having(8)})


@pytest.mark.parametrize("front", FRONTS)
def test_every_front_takes_places(hunk, front):
    assert "undid f:5, f:8" in front(hunk, "f:5,f:8")
    assert hunk.read("f") == having(6)


def test_claude_is_told_that_only_some_lines_went(hunk):
    hunk.run("f:5")
    assert "1.1 (some of its lines) in f" in hunk.prompt()["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_places_ends_at_the_start_and_redoes_to_the_end(play, seed):
    chance = random.Random(seed)
    play.save("f", BASE)
    play.prompt()
    for turn in range(3):
        lines = play.read("f").splitlines(keepends=True)
        for _ in range(3):
            at, word = chance.randrange(len(lines)), f"{chance.getrandbits(40):x}"
            lines[at : at + 1] = chance.choice([[f"{lines[at][:-1]} {turn}\n"], [lines[at], f"{word}\n"], []])
        play.write("f", "".join(lines))
    reached = [play.read("f")]
    for _ in range(8):
        first = chance.randrange(len(reached[-1].splitlines())) + 1
        if play.json(f"f:{first}-{first + chance.randrange(3)}").get("done"):
            reached.append(play.read("f"))
    assert len(reached) > 1
    if reached[-1] != BASE:
        does(play, "t1", {"f": BASE})
        reached.append(BASE)
    for text in reversed(reached[:-1]):
        does(play, "redo", {"f": text})


def test_a_last_line_without_a_newline_is_never_joined_to_the_next(play):
    play.save("f", "one\ntwo")
    play.prompt()
    play.write("f", "one\ntwo\nthree\nfour\n")
    refuses(play, "f:1-2", "Nothing that the agent did")
    does(play, "f:4", {"f": "one\ntwo\nthree\n"})
    does(play, "f:3", {"f": "one\ntwo"})


def test_lines_that_the_agent_moved_move_back(play):
    short, long = (
        "def keep(a):\n    return a + 100\n\n",
        "def other(b):\n    c = b\n    d = c\n    return d\n\n",
    )
    play.save("f", short + long + "end\n")
    play.prompt()
    play.write("f", long + short + "end\n")
    assert "also made" in does(play, "f:7", {"f": short + long + "end\n"})
