"""Undoing net lines whose steps are tangled: moved, rewritten, or hemmed in by the user's edits."""

import random

import pytest

from agent_undo.app import undoing
from agent_undo.app.context import Caller
from agent_undo.app.reviewing import LiveSession
from tests.play import numbered
from tests.undo.test_net import net, scribble

START = numbered(30)
SUMS = "def f(total):\n    a = total + 1\n    b = total * 2\n    c = total - 3\n    return a, b, c, total\n"


@pytest.fixture
def begun(play):
    play.save("a.py", START)
    play.prompt()
    return play


def lines(*numbers):
    return "".join(f"line number {number}\n" for number in numbers)


def rewrite(play, text, name="a.py"):
    play.bash(f"rm {name}")
    play.write(name, text)


def undo(play, words):
    return play.run(f"{words} --since review")


def move_in_a_rewrite(play):
    rewrite(play, lines(1, *range(4, 31), 2, 3))
    return "a.py:29-30", START


def move_from_between_the_users_lines(play):
    play.write("a.py", lines(*range(1, 11), *range(13, 31), 11, 12))
    play.change("a.py", lines(10, 13), "x\ny\n")
    return "a.py:29-30", None


def deletion_in_a_rewrite(play):
    play.edit("a.py", lines(5), "agent\n")
    rewrite(play, START.replace(lines(5), ""))
    return "a.py:4-5", START


def deletion_between_the_users_lines(play):
    play.edit("a.py", lines(5), "agent\n")
    play.edit("a.py", "agent\n", "")
    play.change("a.py", lines(4, 6), "x\ny\n")
    return "a.py:3-6", None


@pytest.mark.parametrize(
    "tangle",
    [
        move_in_a_rewrite,
        move_from_between_the_users_lines,
        deletion_in_a_rewrite,
        deletion_between_the_users_lines,
    ],
)
def test_what_was_undone_leaves_the_view_until_it_is_redone(begun, tangle):
    place, expected = tangle(begun)
    tangled, shown = begun.read("a.py"), net(begun)

    assert undo(begun, place).status == 0
    undone = begun.read("a.py")
    assert [undone.count(lines(number)) for number in (2, 3, 5, 11, 12)] == [1] * 5
    assert undone == expected if expected else "x\n" in undone and "y\n" in undone
    assert not net(begun)
    assert undo(begun, "a.py:1-30").status == 1 and begun.read("a.py") == undone

    begun.run("redo")
    assert (begun.read("a.py"), net(begun)) == (tangled, shown)


@pytest.mark.parametrize("how", ["typed", "typed, then an edit", "mine"])
def test_the_users_line_in_a_draft_that_is_moved_into_place_stays_theirs(begun, how):
    if how == "mine":
        begun.write("a.new", START + "MY LINE\n")
        begun.run("mine 1")
    else:
        begun.write("a.new", START)
        begun.change("a.new", lines(20), lines(20) + "MY LINE\n")
    if how.endswith("edit"):
        begun.edit("a.new", "number 2\n", "two\n")
    begun.bash("mv a.new a.py")

    moved_in = begun.read("a.py")
    [file] = begun.json("diff --agent-only")["files"]

    assert undo(begun, "a.py:1-31").status == 1 and begun.read("a.py") == moved_in
    assert begun.run(file["ref"]).status == 0
    assert (begun.read("a.py"), begun.read("a.new")) == (START, moved_in)


def test_a_draft_that_is_moved_in_after_a_removal_is_one_edit(begun):
    begun.write("a.new", START.replace("number 5\n", "five\n"))
    begun.bash("rm a.py")
    begun.bash("mv a.new a.py")

    assert net(begun) == {"a.py": ["-line number 5", "+line five"]}
    assert undo(begun, "a.py:5").status == 0 and begun.read("a.py") == START


def test_a_file_is_the_users_again_once_the_draft_is_moved_back_out(begun):
    begun.write("a.new", START.replace("number 5\n", "five\n"))
    begun.bash("mv a.new a.py")
    undo(begun, "a.py:5")
    assert begun.run("2").status == 0

    assert undo(begun, "a.py:1-30").status == begun.run("a.py:1-30").status == 1
    assert begun.read("a.py") == START


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_line_returns_below_a_last_line_that_has_no_newline(play, ending, is_rewritten):
    play.save("a.py", START.replace("\n", ending))
    play.prompt()
    if is_rewritten:
        play.bash("rm a.py")
    play.write("a.py", numbered(29).replace("\n", ending))
    play.save("a.py", numbered(28).replace("\n", ending) + "mine")

    assert undo(play, "a.py:29").status == 0
    assert play.read("a.py").split(ending)[27:30] == ["line number 28", "mine", "line number 30"]


def test_an_undo_within_a_rewrite_follows_the_users_rename(play):
    play.save("a.py", SUMS)
    play.prompt()
    rewrite(play, SUMS.replace("* 2", "* 20"))
    play.save("a.py", play.read("a.py").replace("total", "amount"))

    assert "amount" in undo(play, "a.py:3").text
    assert play.read("a.py") == SUMS.replace("total", "amount")
    assert not net(play)


def test_a_rename_that_cannot_be_followed_is_overwritten_only_by_force(play):
    play.save("a.py", SUMS)
    play.prompt()
    rewrite(play, SUMS.replace("* 2", "* 20"))
    play.save("a.py", play.read("a.py").replace("total", "amount"))
    play.change("a.py", "a = amount + 1", "first()")
    play.change("a.py", "c = amount - 3", "last()")
    users = play.read("a.py")

    assert "a.py:3 --since=review --force" in undo(play, "a.py:3").text
    assert play.read("a.py") == users
    assert undo(play, "a.py:3 --force").status == 0
    assert play.read("a.py") == users.replace("amount * 20", "total * 2")


def test_the_review_undoes_a_hunk_after_two_rewrites(begun):
    first = START.replace("number 5\n", "five\n")
    rewrite(begun, first)
    rewrite(begun, first.replace("number 20\n", "twenty\n"))
    caller = Caller(str(begun.root), begun.session)
    [file] = LiveSession(caller).net().files
    every = {stroke for hunk in file.hunks for each in hunk for stroke in each.strokes}

    assert undoing.undo_shown(
        caller, {each.place: each.strokes for each in file.hunks[0]}, every, "review"
    ).done
    assert begun.read("a.py") == START.replace("number 20\n", "twenty\n")


def test_a_cut_outlives_the_users_edit_of_a_line_that_the_agent_changed_below_it(begun):
    begun.write("a.py", lines(1, 11, 12, *range(2, 11), *range(13, 31)))
    begun.edit("a.py", lines(13), "agent\n")
    begun.change("a.py", "agent\n", "mine\n")

    assert net(begun)["a.py"][2:] == ["-line number 11", "-line number 12"]
    assert undo(begun, "a.py:2-3").status == 0
    assert begun.read("a.py") == START.replace(lines(13), "mine\n")


def test_a_short_line_that_was_moved_goes_back(play):
    play.save("a.py", START + "import os\n")
    play.prompt()
    play.write("a.py", "import os\n" + START)

    assert "cannot be split" in undo(play, "a.py:1").text
    assert play.read("a.py") == START + "import os\n"


def test_a_cut_and_a_paste_go_back_together(begun):
    begun.edit("a.py", lines(2, 3), "")
    begun.edit("a.py", lines(4), "")
    begun.edit("a.py", lines(30), lines(30, 2, 3))
    assert undo(begun, "a.py:28-29").status == 0
    assert begun.read("a.py") == START


@pytest.mark.parametrize("has_users_line", [False, True])
def test_moves_are_still_whole_after_a_redo(begun, has_users_line):
    tail = lines(*range(8, 31))
    rewrite(begun, "x\ny\n" + lines(2, 5, 6) + "a\n" + lines(3, 4, 7) + tail)
    begun.write("a.py", "x\ny\n" + lines(4, 2, 5, 6) + "a\n" + lines(3, 7) + tail)
    rewrite(begun, "x\ny\n" + lines(4, 2, 5, 6) + "a\n" + tail)
    undo(begun, "a.py:1-12")
    mine = "mine\n" * has_users_line
    begun.save("a.py", START + mine)

    assert begun.run("redo").status == undo(begun, "a.py:1-12").status == 0
    assert begun.read("a.py") == START + mine


@pytest.mark.parametrize("has_users_line", [False, True])
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_move_is_the_agents_again_when_a_later_one_is_undone(begun, is_rewritten, has_users_line):
    tail = lines(*range(12, 31))
    begun.write("a.py", lines(*range(2, 9), 1, 9, 10, 11) + tail)
    begun.prompt()
    if is_rewritten:
        begun.bash("rm a.py")
    begun.write("a.py", lines(*range(2, 8), 9, 10, 11, 8, 1) + tail)
    mine = "mine\n" * has_users_line
    begun.save("a.py", begun.read("a.py") + mine)

    assert begun.run("a.py:1-12 --since t1").status == undo(begun, "a.py:1-12").status == 0
    assert begun.read("a.py") == START + mine


@pytest.mark.parametrize("cut", ["try:\n", "return None\n", "except Exception:\n    give_up()\n"])
def test_a_line_that_new_code_merely_has_too_is_no_move(play, cut):
    play.save("a.txt", cut + START)
    play.prompt()
    play.edit("a.txt", cut, "")
    play.edit("a.txt", lines(30), lines(30) + "try:\n    go()\nexcept Exception:\n    return None\n")
    assert undo(play, "a.txt:31-34").status == 0
    assert play.read("a.txt") == START


def test_a_new_file_that_was_rewritten_stays_unless_it_is_to_be_deleted(begun):
    begun.write("n.py", "a\nb\n")
    rewrite(begun, "a\nc\n", "n.py")

    assert "n.py:1-2 --since=review --delete-created" in undo(begun, "n.py:1-2").text
    assert begun.read("n.py") == "a\nc\n"
    assert undo(begun, "n.py:1-2 --delete-created").status == 0
    assert not (begun.root / "n.py").exists()
    begun.run("redo")
    assert net(begun) == {"n.py": ["+a", "+c"]}


def test_a_new_file_is_new_whatever_step_wrote_its_first_line(begun):
    begun.write("n.py", "a\nb\n")
    begun.edit("n.py", "a\n", "top\na\n")
    assert [file["change"] for file in begun.json("diff --agent-only")["files"]] == ["created"]


@pytest.mark.parametrize("is_rewritten", [False, True])
@pytest.mark.parametrize(
    ("agents", "users", "place", "left"),
    [
        ("ONE\ntwo\nthree\n", "mine\nONE\ntwo\nthree\n", "2", "mine\none\ntwo\nthree\n"),
        ("new\none\ntwo\nthree\n", "new\none\ntwo\nthree\n", "1", "one\ntwo\nthree\n"),
        ("a\nb\none\ntwo\nthree\n", "a\nb\none\ntwo\nthree\n", "2", "a\none\ntwo\nthree\n"),
        ("two\nthree\n", "two\nthree\nmine\n", "1", "one\ntwo\nthree\nmine\n"),
    ],
)
def test_a_byte_order_mark_stays_at_the_start_of_the_file(play, is_rewritten, agents, users, place, left):
    play.save("a.txt", "\ufeffone\ntwo\nthree\n")
    play.prompt()
    if is_rewritten:
        play.bash("rm a.txt")
    play.write("a.txt", "\ufeff" + agents)
    play.save("a.txt", "\ufeff" + users)

    assert undo(play, f"a.txt:{place}").status == 0
    assert play.read("a.txt") == "\ufeff" + left
    if not is_rewritten:
        play.run("redo")
        assert play.run(f"a.txt:{place}").status == 0
        assert play.read("a.txt") == "\ufeff" + left


def test_the_encoding_stays_when_a_line_from_below_returns_as_the_first(play):
    play.save("a.py", START.encode("utf-16"))
    play.prompt()
    rewrite(play, START.replace(lines(3), "agent\n").encode("utf-16"))
    play.save("a.py", ("agent\n" + lines(*range(4, 31))).encode("utf-16"))

    assert undo(play, "a.py:1").status == 0
    assert (play.root / "a.py").read_bytes() == lines(*range(3, 31)).encode("utf-16")


def test_a_first_line_that_was_moved_goes_back_under_a_byte_order_mark(play):
    play.save("a.py", "\ufeff" + START)
    play.prompt()
    play.write("a.py", "\ufeff" + lines(*range(2, 11), 1, *range(11, 31)))
    play.change("a.py", lines(2), "mine\n")

    assert undo(play, "a.py:10").status == 0
    assert play.read("a.py") == "\ufeff" + START.replace(lines(2), "mine\n")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
@pytest.mark.parametrize("since", ["", "--since review"])
def test_a_new_file_keeps_its_encoding_without_its_first_line(begun, encoding, since):
    begun.write("n.txt", lines(1, 2, 3).encode(encoding))
    assert begun.run(f"n.txt:1 {since}").status == 0
    assert (begun.root / "n.txt").read_bytes() == lines(2, 3).encode(encoding)


def test_a_line_above_a_byte_order_marks_old_line_is_undone_in_full(play):
    play.save("a.txt", "\ufeffone\ntwo\n")
    play.prompt()
    play.write("a.txt", "\ufeffnew\none\ntwo\n")

    assert net(play) == {"a.txt": ["+new"]}
    play.run("a.txt:1")
    assert [part["undone"] for part in play.json()["entries"][0]["parts"]] == [True]


def test_a_line_that_the_user_typed_again_stays_theirs_through_an_undo_elsewhere(begun):
    begun.edit("a.py", lines(5), lines(5) + "a line that both of them typed\n")
    begun.edit("a.py", "number 20\n", "twenty\n")
    begun.change("a.py", "a line that both of them typed\n", "")
    begun.prompt()
    begun.change("a.py", lines(10), lines(10) + "a line that both of them typed\n")

    assert begun.run("2").status == 0
    assert not net(begun)
    assert undo(begun, "a.py:11").status == begun.run("a.py:11").status == 1


def shuffled(chance, text):
    """The text with a few lines moved."""
    rest = text.splitlines(keepends=True)
    start = chance.randrange(len(rest) - 3)
    block = [rest.pop(start) for _ in range(chance.randint(1, 3))]
    at = chance.randrange(len(rest))
    return "".join([*rest[:at], *block, *rest[at:]])


@pytest.mark.parametrize("seed", range(8))
def test_no_run_of_net_undos_loses_or_doubles_a_line_that_is_not_the_agents(begun, seed):
    chance = random.Random(seed)
    for _ in range(6):
        who = chance.choice(["user", "agent", "agent"])
        text = begun.read("a.py")
        scribbled = "".join(scribble(chance, text.splitlines(keepends=True), who))
        if who == "user":
            begun.save("a.py", scribbled)
            continue
        if chance.random() < 0.4:
            begun.bash("rm a.py")
        begun.write("a.py", chance.choice([scribbled, shuffled(chance, text)]))

    for _ in range(20):
        hunks = [hunk for file in begun.json("diff --agent-only")["files"] for hunk in file["hunks"]]
        if not hunks:
            break
        before = {line for line in begun.read("a.py").splitlines() if not line.startswith("agent")}
        assert undo(begun, chance.choice(hunks)["ref"]).status == 0
        after = begun.read("a.py").splitlines()
        assert before <= set(after) and len(after) == len(set(after))
    assert not net(begun) and "agent" not in begun.read("a.py")
