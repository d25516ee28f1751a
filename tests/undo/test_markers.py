"""The ways through a conflict: markers, and a force that takes no more than it must."""

import pytest

from tests.play import numbered
from tests.ui.fronts import FRONTS, tool
from tests.undo.checks import does, refuses, suggestion, undone

BASE = numbered(30)
MINE = BASE.replace("number 5\n", "number five\n").replace("number 20\n", "number 20, mine\n")
BLOCK = "<<<<<<< now\nline number 20, mine\n=======\nline number 20\n>>>>>>> agent-undo: without 1\n"
MARKED = BASE.replace("line number 20\n", BLOCK)


@pytest.fixture
def clash(play):
    """The agent changed lines 5 and 20, and then the user line 20."""
    play.save("f", BASE)
    play.prompt()
    play.edit("f", "number 5\n", "number five\n", "number 20\n", "number twenty\n")
    play.stop()
    play.save("f", MINE)
    return play


def test_a_refusal_offers_markers_ahead_of_force(clash):
    said = refuses(clash, "1")
    assert said.index("--markers") < said.index("--force")
    assert "lines 20-24" in does(clash, suggestion(said), {"f": MARKED}, status=1)


def test_markers_are_named_in_json(clash):
    said = clash.json("1 --markers")
    assert said["status"] == 1 and {done["ref"] for done in said["done"]} == {"1"}
    assert [(each["concern"], each["spans"]) for each in said["cautions"]] == [("markers", [[20, 24]])]


def test_git_takes_them_for_its_own(clash):
    clash.sh("git add f")
    clash.run("1 --markers")
    assert clash.sh("git diff --check", check=False).count(b"leftover conflict marker") == 3


@pytest.mark.parametrize("command", ["redo", "redo 1", "goto t1"])
@pytest.mark.parametrize("later", ["", "a later line\n"])
def test_markers_go_again_with_what_they_stand_for(clash, command, later):
    clash.run("goto t0 --markers" if "goto" in command else "1 --markers")
    clash.save("f", clash.read("f") + later)
    does(clash, command, {"f": MINE + later})
    assert not undone(clash)


def test_a_conflict_settled_for_the_old_lines_can_still_be_redone(clash):
    clash.run("1 --markers")
    clash.save("f", BASE + "later\n")
    does(clash, "redo", {"f": MINE + "later\n"})


def test_claude_is_told_of_the_markers(clash):
    clash.run("1 --markers")
    assert "conflict markers in f" in clash.prompt()["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("front", FRONTS)
def test_every_front_writes_them(clash, front):
    assert "lines 20-24" in front(clash, "1 --markers")
    assert clash.read("f") == MARKED


def test_the_tool_takes_them_as_an_argument(clash):
    tool(clash, "1", markers=True)
    assert clash.read("f") == MARKED


def test_with_no_conflict_there_are_none(clash):
    does(clash, "1.1 --markers", {"f": MINE.replace("five", "5")})


def test_markers_and_force_exclude_each_other(clash):
    assert "Pick one" in does(clash, "1 --markers --force", {}, status=2)


def test_several_changes_to_one_line_make_one_conflict(play):
    play.save("f", BASE)
    play.prompt()
    play.edit("f", "number 20\n", "number 20a\n")
    play.edit("f", "number 20a\n", "number 20b\n", "number 5\n", "number five\n")
    play.save("f", MINE)
    assert play.run("t1 --markers").status == 1
    assert play.read("f").replace("without 2", "without 1") == MARKED
    does(play, "redo", {"f": MINE})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_markers_are_written_as_the_file_is(play, encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    play.save("f", saved("é\nold"))
    play.prompt()
    play.write("f", saved("é\nnew"))
    play.save("f", saved("é\nmine"))
    play.run("1 --markers")
    assert play.tree()["f"][0] == saved("é\n<<<<<<< now\nmine\n=======\nold\n>>>>>>> agent-undo: without 1\n")


def test_a_deleted_file_is_marked_against_the_users_new_one(play):
    play.save("f", "first of the old\nsecond of the old\n")
    play.prompt()
    play.bash("rm f")
    play.save("f", "mine\n")
    assert play.run(suggestion(refuses(play, "1"), "--markers")).status == 1
    assert play.read("f").startswith("<<<<<<< now\nmine\n=======\nfirst of the old\n")
    does(play, "redo", {"f": "mine\n"})


def test_a_binary_gets_no_markers(play):
    play.save("f", b"\0old")
    play.prompt()
    play.write("f", b"\0new")
    play.save("f", b"\0mine")
    assert "--markers" not in refuses(play, "1")
    assert "--markers" not in suggestion(refuses(play, "1 --markers"), "--force")


def test_force_counts_the_users_lines_and_not_the_agents(play):
    play.save("f", BASE)
    play.prompt()
    play.edit("f", "number 5\n", "number 5\nfirst\nsecond\nthird\n")
    play.change("f", "first", "first, mine")
    play.edit("f", "third", "third, the agent's")
    for command, words in (("1 --force --dry-run", "would be"), ("1 --force", "were")):
        assert f"{words} overwritten, which takes 1 line of yours" in play.run(command).text
    assert play.read("f") == BASE


def test_force_spares_the_users_block_beside_one_that_they_changed(play):
    top, mine = "def one():\n    return 1\n", "\n\ndef mine():\n    return 'kept'\n"
    theirs = "\n\ndef two(value):\n    checked = check(value)\n    return checked * 2\n"
    play.save("a.py", top)
    play.prompt()
    play.write("a.py", top + theirs)
    play.save("a.py", top + theirs.replace("* 2", "* 3") + mine)
    assert "1 line of yours" in does(play, "1 --force", {"a.py": top + mine})


@pytest.mark.parametrize("line", ["line number 20, mine", "line number twenty", "a blend of the two"])
def test_a_hunk_whose_markers_are_settled_against_it_is_not_listed_as_undone(clash, line):
    clash.run("1 --markers")
    clash.save("f", BASE.replace("line number 20", line) + "later\n")
    assert undone(clash) == {"1.1"}
    does(clash, "redo", {"f": MINE.replace("line number 20, mine", line) + "later\n"})


def test_a_block_that_the_user_kept_is_not_listed_as_undone(play):
    play.save("f", BASE)
    play.prompt()
    play.edit("f", "number 2\n", "number 2\nfirst one\nsecond one\n")
    play.change("f", "first one", "first one, mine")
    mine = play.read("f")
    play.run("1 --markers")
    play.save("f", mine + "later\n")
    assert not undone(play)


def test_markers_that_were_settled_do_not_return_with_a_forced_redo(clash):
    clash.run("1 --markers")
    clash.save("f", BASE)
    clash.prompt()
    clash.change("f", "number 20\n", "number 20, again\n")
    does(clash, "redo --force", {"f": MINE})


def test_claude_is_not_told_of_markers_that_are_gone(clash):
    clash.run("1 --markers")
    clash.run("redo")
    assert "markers" not in clash.prompt()["hookSpecificOutput"]["additionalContext"]


def test_force_counts_a_line_that_the_user_only_dedented(play):
    text = "for x in xs:\n    use(x)\n    done(1)\n"
    play.save("a.py", text)
    play.prompt()
    play.edit("a.py", "(1)", "(2)")
    play.change("a.py", "    done", "done")
    assert "1 line of yours" in does(play, "1 --force", {"a.py": text})
