"""Redo after force, changes that cancel out, and files that the user brought back."""

import pytest

from tests.play import numbered
from tests.undo.checks import arrives, does, refuses, shape, undone

TEXT = numbered(20)
AGENTS = TEXT.replace("line number 3\n", "agent\n")


@pytest.fixture
def begun(play):
    play.save("a.py", TEXT)
    play.save("b.py", "b\n")
    play.sh("git add -A && git commit -qm start")
    play.prompt()
    return play


@pytest.mark.parametrize("overrule", ["1.1 --force", "goto t0 --force", "goto t0 --exact"])
@pytest.mark.parametrize(
    ("agent", "user"),
    [
        ("rm a.py", "echo mine > a.py; chmod 640 a.py"),
        ("echo more >> a.py", "rm a.py"),
        ("chmod 755 a.py", "chmod 600 a.py"),
        ("sed -i~ 3d a.py; rm a.py~; chmod 755 a.py", "echo mine > a.py; chmod 600 a.py"),
        ("mv a.py c.py", "rm c.py"),
        ("mv a.py b.py", "rm b.py"),
    ],
)
def test_redo_after_force_gives_back_the_same_bytes_and_mode(begun, agent, user, overrule):
    start = begun.read("a.py")
    begun.bash(agent)
    begun.sh(user)
    before = shape(begun)

    assert begun.run(overrule).status == 0
    assert begun.read("a.py") == start
    arrives(begun, "redo", before)


def test_a_named_redo_after_force_gives_the_users_file_its_mode(begun):
    begun.bash("rm a.py")
    begun.sh("echo mine > a.py; chmod 640 a.py")
    before = shape(begun)
    begun.run("1.1 --force")
    arrives(begun, "redo 1.1", before)


def test_redoing_a_rename_leaves_the_copy_that_stood_at_the_old_name(begun):
    begun.bash("mv a.py c.py")
    begun.sh("cp -p c.py a.py")
    before = shape(begun)
    does(begun, "1", {"c.py": None})
    arrives(begun, "redo", before)


@pytest.fixture
def popped(begun):
    begun.edit("a.py", "line number 3\n", "agent\n")
    begun.bash("git stash")
    begun.bash("git stash pop")
    return begun


@pytest.mark.parametrize("redo", ["redo", "redo 1"])
def test_a_stash_and_its_pop_do_not_stop_a_goto(popped, redo):
    does(popped, "1 --cascade", {"a.py": TEXT})
    does(popped, redo, {"a.py": AGENTS})
    does(popped, "goto t0", {"a.py": TEXT})
    assert popped.json("turns")["current"] == "t0"
    does(popped, "goto t1", {"a.py": AGENTS})


def test_they_do_not_bring_back_what_was_undone(popped):
    does(popped, "1", {"a.py": TEXT})
    assert "already stands at t0" in popped.run("goto t0").text
    assert popped.read("a.py") == TEXT


def test_they_do_not_stop_an_undo_beside_a_later_edit(popped):
    popped.change("a.py", "line number 15\n", "mine\n")
    does(popped, "1", {"a.py": TEXT.replace("line number 15\n", "mine\n")})
    assert "cancel out" in refuses(popped, "2 3")


BACK = {
    "recover": lambda play: play.run("recover a.py"),
    "checkout": lambda play: play.sh("git checkout a.py"),
}


@pytest.mark.parametrize("way", BACK)
def test_a_deleted_file_that_is_back_and_edited_counts_as_back(begun, way):
    begun.bash("rm a.py; echo more >> b.py")
    BACK[way](begun)
    begun.change("a.py", "line number 15\n", "mine\n")

    assert begun.json("statusline")["entry"]["parts"][0]["undone"]
    assert undone(begun) == {"1.1"}
    assert "--force" not in refuses(begun, "1.1", "already")
    does(begun, "goto t0", {"b.py": "b\n"})


def test_a_recovered_file_counts_as_back_even_when_rewritten(begun):
    begun.bash("rm a.py")
    begun.run("recover a.py")
    begun.save("a.py", "all mine\n")
    assert undone(begun) == {"1.1"}


def test_another_file_of_that_name_does_not(begun):
    begun.bash("rm a.py")
    begun.save("a.py", "all mine\n")
    assert undone(begun) == set()


def test_an_edit_from_before_the_deletion_can_be_undone_in_the_file_that_is_back(begun):
    begun.edit("a.py", "line number 3\n", "agent\n")
    begun.bash("rm a.py")
    begun.save("a.py", AGENTS + "mine\n")
    does(begun, "goto t0", {"a.py": TEXT + "mine\n"})


def test_an_exact_goto_leaves_out_what_you_had_put_back_by_then(play):
    play.save("a.py", "one\n")
    play.prompt()
    play.bash("chmod +x a.py")
    play.sh("chmod -x a.py")
    play.stop()
    then = shape(play)
    play.prompt()
    play.write("b.py", "new\n")
    arrives(play, "goto t1 --exact", then)


def test_an_edit_follows_a_rename_that_was_undone_and_redone(play):
    play.save("a.py", "one\n")
    play.prompt()
    play.edit("a.py", "one", "two")
    play.bash("mv a.py b.py")
    play.run("goto t0")
    play.run("redo")
    does(play, "1", {"b.py": "one\n"})


def test_a_force_that_finds_the_lines_gone_undoes_nothing(begun):
    begun.edit("a.py", "line number 3\n", "line number 3\nagent\n")
    begun.edit("a.py", "agent\n", "", "number 9", "nine")
    refuses(begun, "1 --force", "already")
    assert undone(begun) == set()


def test_a_new_file_that_is_gone_is_not_mistaken_for_one_that_we_moved_through_its_name(begun):
    begun.bash("mv a.py c.py")
    begun.bash("cp c.py a.py")
    begun.bash("rm a.py")
    begun.run("1")
    begun.run("redo")
    refuses(begun, "2 --delete-created")


def test_the_copy_of_a_committed_file_stays_once_another_file_has_taken_its_name(begun):
    begun.bash("cp a.py copy.py")
    begun.bash("mv b.py a.py")
    refuses(begun, "1 --delete-created", "last copy")
