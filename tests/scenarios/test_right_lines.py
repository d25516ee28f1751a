"""An undo takes back the agent's lines, and no others."""

import pytest

from tests.play import numbered
from tests.undo.checks import does, refuses, suggestion, undone

TEXT = numbered(40)
FIVE = "line number 5\n"


@pytest.fixture
def edited(play):
    play.save("a.py", TEXT)
    play.save("other.py", "other\n")
    play.sh("git add . && git commit -qm start")
    play.prompt()
    play.edit("a.py", FIVE, "agent\n")
    return play


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("line number 30\n", "mine\n"),
        ("line number 6\n", "mine\n"),
        ("line number 1\n", "a\nb\nline number 1\n"),
    ],
    ids=["elsewhere", "on the next line", "above"],
)
def test_the_hunk_goes_and_the_users_edit_stays(edited, old, new):
    edited.change("a.py", old, new)
    both = edited.read("a.py")
    does(edited, "1.1", {"a.py": TEXT.replace(old, new)})
    does(edited, "redo", {"a.py": both})


def test_an_undo_beside_a_later_change_shows_the_resulting_lines(edited):
    edited.change("a.py", "line number 6\n", "mine\n")
    said = edited.run("1").text
    assert "right next to it" in said
    assert "5 | line number 5\n      6 | mine" in said


def test_a_caution_shows_only_lines_that_the_file_ends_up_with(edited):
    edited.edit("a.py", "line number 7\n", "second\n")
    edited.change("a.py", "line number 8\n", "mine\n")
    said = edited.run("1 2").text
    assert "right next to it" in said
    assert "| agent" not in said


def test_a_file_that_no_longer_parses_is_named(play):
    play.save("a.py", "x = 1\ny = 2\nz = 3\n")
    play.prompt()
    play.edit("a.py", "x = 1\n", "x = 1\nif x:\n")
    play.change("a.py", "y = 2", "    y = 2")
    assert "In a.py, it parsed before, and no longer parses as Python (line 2" in play.run("1 --force").text


def test_the_users_change_to_the_same_lines_is_refused_until_forced(edited):
    edited.change("a.py", "agent\n", "agent, and mine\n")
    edited.change("a.py", "line number 30\n", "far away\n")
    mine = edited.read("a.py")
    said = refuses(edited, "1", "a change made outside Claude", "now | agent, and mine")
    assert "--cascade" not in said
    refuses(edited, "1 --cascade", "outside Claude")
    refuses(edited, "1 --force", "for the user alone", is_claude=True)
    does(edited, suggestion(said, "--force"), {"a.py": TEXT.replace("line number 30\n", "far away\n")})
    does(edited, "redo", {"a.py": mine})


@pytest.mark.parametrize("overruling", ["goto t0 --force", "goto t0 --exact"])
def test_lines_that_a_redo_returned_to_the_user_are_theirs_again(edited, overruling):
    edited.write("new.py", "agent\n")
    edited.write("other.py", b"\0agent")
    edited.change("a.py", "agent\n", "agent, and mine\n")
    edited.save("new.py", "agent\nmine\n")
    edited.save("other.py", b"\0mine")
    for command in (overruling, "redo"):
        assert edited.run(command).status == 0
    for command in ("1", "2 --delete-created", "3", "goto t0 --partial"):
        refuses(edited, command)


def test_what_a_forced_undo_overwrote_returns_even_if_one_hunk_is_redone(edited):
    edited.edit("a.py", "number 20\n", "twenty\n", "number 30\n", "thirty\n")
    edited.change("a.py", "twenty", "mine")
    edited.change("a.py", "thirty", "mine too")
    mine = edited.read("a.py")
    does(edited, "2 --force", {"a.py": TEXT.replace(FIVE, "agent\n")})
    assert "redid 2.1, 2.2 in" in does(edited, "redo 2.1", {"a.py": mine})


def test_on_a_branch_where_the_lines_differ_it_waits_for_the_return(edited):
    edited.sh("git commit -qam agent && git checkout -qb other HEAD~ && sed -i.bak 5s/.*/theirs/ a.py")
    edited.sh("git commit -qam theirs")
    refuses(edited, "1")
    edited.sh("git checkout -q main")
    does(edited, "1", {"a.py": TEXT})


def test_an_older_edit_waits_for_the_newer_one_on_top(edited):
    edited.edit("a.py", "agent\n", "newer\n")
    refuses(edited, "1", "2.1 changed these lines")
    does(edited, "2", {"a.py": TEXT.replace(FIVE, "agent\n")})
    does(edited, "1", {"a.py": TEXT})
    said = refuses(edited, "redo 2", "the undo of 1")
    does(edited, suggestion(said), {"a.py": TEXT.replace(FIVE, "agent\n")})
    does(edited, "redo 2", {"a.py": TEXT.replace(FIVE, "newer\n")})


def test_a_cascade_takes_only_the_hunks_on_top_and_is_one_step(edited):
    edited.edit("a.py", "agent\n", "newer\n", "line number 30\n", "apart\n")
    edited.edit("a.py", "newer\n", "newest\n")
    top = edited.read("a.py")
    does(
        edited,
        suggestion(refuses(edited, "1"), "--cascade"),
        {"a.py": TEXT.replace("line number 30", "apart")},
    )
    assert undone(edited) == {"1.1", "2.1", "3.1"}
    does(edited, "redo", {"a.py": top})


def test_a_twin_of_a_changed_block_is_never_touched(play):
    block = "def f():\n    x = 1\n    return x\n"
    play.save("a.py", f"# one\n{block}{TEXT}# two\n{block.replace('1', '2')}")
    play.prompt()
    play.edit("a.py", "x = 1", "x = 2")
    play.change("a.py", "x = 2", "x = 3")
    refuses(play, "1")
    play.change("a.py", "x = 3", "x = 2")
    does(play, "1", {"a.py": f"# one\n{block}{TEXT}# two\n{block.replace('1', '2')}"})


@pytest.mark.parametrize("order", ["123", "321", "213"])
def test_identical_hunks_go_and_return_in_any_order(play, order):
    def text(words):
        return "".join(f"{'same' + chr(10)}" * 8 + f"{word}\n" for word in words)

    play.save("a.py", text(["old"] * 3))
    play.prompt()
    play.edit("a.py", *["old", "new"] * 3)
    words = ["new"] * 3
    for verb, word in (("undo", "old"), ("redo", "new")):
        for number in order:
            words[int(number) - 1] = word
            does(play, f"{verb} 1.{number}", {"a.py": text(words)})


def test_line_endings_that_an_edit_changed_come_back(play):
    play.save("a.py", TEXT.replace("\n", "\r\n"))
    play.prompt()
    play.write("a.py", TEXT.replace(FIVE, "agent\n"))
    does(play, "1", {"a.py": TEXT.replace("\n", "\r\n")})


def test_line_endings_that_the_user_changed_stay(edited):
    edited.save("a.py", edited.read("a.py").replace("\n", "\r\n"))
    does(edited, "1", {"a.py": TEXT.replace("\n", "\r\n")})


def test_one_hunk_of_a_heredoc_goes_alone(play):
    play.save("a.py", TEXT)
    play.prompt()
    twenty = TEXT.replace("line number 20", "twenty")
    play.bash(f"cat > a.py <<EOF\n{twenty.replace(FIVE, 'five' + chr(10))}EOF")
    play.change("a.py", "line number 35", "mine")
    does(play, "1.1.1", {"a.py": twenty.replace("line number 35", "mine")})


@pytest.mark.parametrize("wipe", ["checkout -- .", "restore .", "reset -q --hard", "clean -fdq", "stash -uq"])
def test_work_that_git_wiped_returns_beside_newer_edits(play, wipe):
    play.save("a.py", TEXT)
    play.sh("git add . && git commit -qm start")
    play.change("a.py", FIVE, "uncommitted\n")
    play.save("notes/new.txt", "untracked\n")
    play.prompt()
    play.bash(f"git {wipe}")
    play.change("a.py", "line number 30", "later")
    back = {}
    if "clean" not in wipe:
        back["a.py"] = TEXT.replace(FIVE, "uncommitted\n").replace("line number 30", "later")
    if wipe.startswith(("clean", "stash")):
        back["notes/new.txt"] = "untracked\n"
    does(play, "1", back)


def test_an_overwritten_untracked_file_gets_its_text_back(play):
    play.save("notes.txt", "mine\n")
    play.prompt()
    play.write("notes.txt", "agent\n")
    does(play, "1 --delete-created", {"notes.txt": "mine\n"})


def test_a_new_file_stays_unless_asked_for(play):
    play.prompt()
    play.write("new.py", "agent\n")
    does(play, suggestion(refuses(play, "1", "stays")), {"new.py": None})
    does(play, "redo", {"new.py": "agent\n"})
    play.settings(delete_created=True)
    does(play, "1", {"new.py": None})


@pytest.mark.parametrize("flags", ["", "--delete-created", "--delete-created --force --cascade"])
def test_a_new_file_that_the_user_added_to_survives(play, flags):
    play.prompt()
    play.write("new.py", "agent\n")
    play.save("new.py", "agent\nmine\n")
    assert "/agent-undo" not in refuses(play, f"1 {flags}", "has changed since")


def test_a_deleted_file_that_the_user_made_again_survives(edited):
    edited.bash("rm other.py")
    edited.save("other.py", "mine\n")
    said = refuses(edited, "2", "outside Claude")
    does(edited, suggestion(said, "--force"), {"other.py": "other\n"})
    does(edited, "redo", {"other.py": "mine\n"})


def test_a_file_is_undone_whole_and_files_are_independent(edited):
    edited.bash("sed -i.bak 's/number 20/20/; s/number 30/30/' a.py; rm a.py.bak; echo more >> other.py")
    edited.change("a.py", "line 20", "mine")
    assert "Cannot undo 2.1 in a.py" in does(edited, "2", {"other.py": "other\n"}, status=1)
    assert undone(edited) == {"2.2.1"}


def test_a_selection_by_file_or_agent_is_one_step(edited):
    edited.edit("other.py", "other", "sub", agent_id="abc123")
    edited.edit("a.py", "line number 30", "thirty", agent_id="abc123")
    a, other = edited.read("a.py"), edited.read("other.py")
    does(edited, "undo --agent abc", {"a.py": TEXT.replace(FIVE, "agent\n"), "other.py": "other\n"})
    does(edited, "redo", {"a.py": a, "other.py": other})
    does(edited, "undo --file a.py", {"a.py": TEXT})
    does(edited, "redo", {"a.py": a})


def test_undoing_twice_says_so_and_changes_nothing(edited):
    does(edited, "1", {"a.py": TEXT})
    said = refuses(edited, "1", "already undone")
    does(edited, suggestion(said), {"a.py": TEXT.replace(FIVE, "agent\n")})
    refuses(edited, "redo 1", "not undone")
    refuses(edited, "redo", "nothing to redo")
