"""No undo takes away the last copy of what was there before the agent came."""

import os
import sys

import pytest

from tests.play import numbered
from tests.undo.checks import arrives, does, refuses, shape, suggestion, undone

TEXT = numbered(20)
AGENTS = TEXT.replace("line number 3\n", "agent\n")
DRAFT = "my draft\nwith my own lines\nand one more\n"
MINE = AGENTS + "mine\n"


def changes(play):
    return [(part["change"], part["source"], part["path"]) for part in play.parts()]


@pytest.fixture
def begun(play):
    play.save("a.py", TEXT)
    play.save("draft.py", DRAFT)
    play.save(".gitignore", "cache/\n*.big\n")
    play.save("cache/notes.txt", "my notes\n")
    play.save("../away/notes.txt", "my notes\n")
    play.save("../away/deep/more.txt", "more notes\n")
    play.prompt()
    return play


@pytest.fixture
def moved_over(begun):
    begun.edit("a.py", "line number 3\n", "agent\n")
    begun.save("draft.py", DRAFT + "just now\n")
    begun.bash("mv draft.py a.py")
    return begun


def test_a_move_onto_an_existing_name_is_one_part_with_both_ends(moved_over):
    assert changes(moved_over)[1:] == [("renamed", "draft.py", "a.py")]
    does(moved_over, "2.1", {"a.py": AGENTS, "draft.py": DRAFT + "just now\n"})
    does(moved_over, "redo", {"a.py": DRAFT + "just now\n", "draft.py": None})


@pytest.mark.parametrize("command", ["1 --cascade", "goto t0"])
def test_undoing_an_edit_under_such_a_move_returns_the_draft(moved_over, command):
    refuses(moved_over, "1", "2.1")
    does(moved_over, command, {"a.py": TEXT, "draft.py": DRAFT + "just now\n"})
    assert undone(moved_over) == {"1.1", "2.1"}


def test_later_edits_travel_back_with_the_file_that_moved(moved_over):
    moved_over.change("a.py", "my draft", "my best draft")
    does(
        moved_over,
        "2",
        {"a.py": AGENTS, "draft.py": DRAFT.replace("my draft", "my best draft") + "just now\n"},
    )
    does(moved_over, "1", {"a.py": TEXT})


def test_redoing_such_a_move_spares_what_was_written_since(moved_over):
    moved_over.run("2")
    moved_over.save("a.py", MINE)
    refuses(moved_over, "redo", "outside Claude")


def test_a_move_under_a_later_one_onto_the_same_name_waits_for_that(begun):
    begun.save("b.py", "second\n")
    begun.bash("mv draft.py a.py")
    begun.bash("mv b.py a.py")
    said = refuses(begun, "1", "2.1")
    does(begun, suggestion(said, "--cascade"), {"a.py": TEXT, "b.py": "second\n", "draft.py": DRAFT})


def test_the_moved_file_returns_after_a_checkout_of_the_one_it_replaced(moved_over):
    moved_over.save("a.py", AGENTS)
    does(moved_over, "2", {"draft.py": DRAFT + "just now\n"})


BRINGS = [
    "mv cache/notes.txt notes.txt",
    "mv cache/notes.txt a.py",
    "mv ../away/notes.txt .",
    "mv ../away/notes.txt a.py",
    "mv ../away/*.txt .",
    "cd ../away && mv notes.txt ../project/new.txt",
    "mkdir lib && mv ../away lib/",
    "cp ../away/notes.txt new.txt && rm ../away/notes.txt",
    f'{sys.executable} -c \'import shutil; shutil.move("../away/notes.txt", "new.txt")\'',
]


@pytest.mark.parametrize("command", BRINGS)
def test_a_file_from_beyond_the_snapshot_moves_back(begun, make_play, command):
    away = make_play(begun.root.parent / "away", git=False)
    before, beyond = shape(begun), away.tree()
    begun.bash(command)
    after, left = shape(begun), away.tree()

    arrives(begun, "goto t0", before)
    assert away.tree() == beyond
    arrives(begun, "redo", after)
    assert away.tree() == left


def test_an_ignored_file_that_was_too_large_to_store_moves_back(begun):
    begun.save("x.big", "big\n" * 400_000)
    begun.bash("mv x.big x.txt")
    does(begun, "goto t0", {"x.big": "big\n" * 400_000, "x.txt": None})


@pytest.mark.parametrize(
    "command",
    [
        'name=$(echo ../aw)ay; mv "$name/notes.txt" new.txt',
        "mv ../away/notes.txt new.txt && echo more >> new.txt",
    ],
)
@pytest.mark.parametrize("request_", ["goto t0", "1 --delete-created --force"])
def test_a_file_that_cannot_move_back_stays_and_says_why(begun, command, request_):
    begun.bash(command)
    said = begun.run(request_).text
    assert "new.txt stays: it holds the last copy" in said
    assert begun.read("new.txt").startswith("my notes\n")


def test_one_that_overwrote_a_file_is_overwritten_only_by_force(begun):
    begun.bash('name=$(echo ../aw)ay; mv "$name/notes.txt" a.py')
    said = refuses(begun, "1", "last copy")
    does(begun, suggestion(said, "--force"), {"a.py": TEXT})


@pytest.mark.parametrize(
    "command",
    [
        "echo made > ../scratch && mv ../scratch new.txt",
        "tar -C ../away -cf - notes.txt | tar -xf - && mv notes.txt new.txt",
        "cp -p ../away/notes.txt new.txt",
        "cp draft.py new.txt",
    ],
)
def test_what_the_agent_made_or_copied_is_removed(begun, command):
    begun.bash(command)
    does(begun, "goto t0", {"new.txt": None})


@pytest.mark.parametrize(
    ("command", "original", "copy"),
    [
        ("cp draft.py new.txt", "draft.py", "new.txt"),
        ("cp ../away/notes.txt new.txt", "../away/notes.txt", "new.txt"),
        ("cp -r ../away/deep lib", "../away/deep/more.txt", "lib/more.txt"),
    ],
)
def test_a_copy_stays_once_its_original_has_gone(begun, command, original, copy):
    begun.bash(command)
    os.unlink(begun.root / original)
    assert f"{copy} stays: it holds the last copy" in begun.run("goto t0").text
    assert (begun.root / copy).exists()


def test_of_several_copies_one_stays(begun):
    begun.bash("cp draft.py one; cp draft.py two")
    begun.sh("rm draft.py")
    begun.run("goto t0")
    assert len(begun.tree().keys() & {"one", "two"}) == 1


@pytest.mark.parametrize(
    "commands",
    [
        ["cp draft.py new.py", "rm draft.py"],
        ["mv draft.py new.py && echo more >> new.py"],
        ["cat a.py draft.py > new.py", "rm draft.py"],
    ],
)
def test_a_new_file_with_a_deleted_ones_lines_goes_only_as_that_returns(begun, commands):
    for command in commands:
        begun.bash(command)
    said = refuses(begun, "undo --file new.py --delete-created", "last copy of what was in draft.py")
    does(begun, suggestion(said, "--cascade"), {"new.py": None, "draft.py": DRAFT})


def test_a_copy_of_the_agents_own_work_is_not_precious(begun):
    begun.write("one.py", "one\ntwo\nthree\n")
    begun.bash("cp one.py two.py")
    begun.bash("rm one.py")
    does(begun, "2 --delete-created", {"two.py": None})


@pytest.fixture
def committed(begun):
    begun.sh("git add -A && git commit -qm start")
    begun.edit("a.py", "line number 3\n", "agent\n")
    return begun


def test_undoing_a_pop_alone_would_cost_the_users_stashed_lines(committed):
    committed.save("a.py", MINE)
    committed.bash("git stash")
    committed.bash("git stash pop")
    refuses(committed, "3", "last copy")
    does(committed, "goto t0", {"a.py": TEXT + "mine\n"})


def test_work_that_a_checkout_threw_away_comes_back(committed):
    committed.change("a.py", "line number 9\n", "mine\n")
    committed.bash("perl -pi -e s/15/fifteen/ a.py")
    lost = committed.read("a.py")
    committed.bash("git checkout a.py")
    does(committed, "3", {"a.py": lost})


def test_a_switch_of_branch_and_back_is_undone_turn_by_turn(committed):
    committed.sh("git checkout -qb other && git commit -qam other && git checkout -q main")
    for branch in ("other", "main", "other"):
        committed.prompt()
        committed.bash(f"git checkout -q {branch}")
    for turn, text in (("t3", TEXT), ("t2", AGENTS)):
        assert committed.run(f"goto {turn} --git").status == 0
        assert (committed.read("a.py"), committed.sh("git status --short")) == (text, b"")


@pytest.mark.parametrize(
    ("command", "copy"),
    [
        ("cp -r cache keep && rm -rf cache", "keep/notes.txt"),
        ("cp -r ../away lib && rm -r ../away", "lib/notes.txt"),
        ("cp -r ../away/. . && rm -r ../away", "notes.txt"),
        ("cat ../away/notes.txt ../away/deep/more.txt > all.txt && rm -r ../away", "all.txt"),
        ('mkdir install; for f in ../aw*/*.txt; do mv "$f" install/; done', "install/notes.txt"),
        ('mv "$PWD/cache/notes.txt" . && echo now run npm', "notes.txt"),
        ('cp a.py b.py; D=../away; mv "$D/notes.txt" notes.tar', "notes.tar"),
    ],
)
def test_the_only_copy_stays_however_it_was_brought_in(begun, command, copy):
    begun.bash(command)
    assert f"{copy} stays: it holds the last copy" in begun.run("goto t0").text
    assert begun.read(copy).startswith("my notes\n")


@pytest.mark.parametrize("command", ["cp draft.py new.py; echo more >> new.py", "cat draft.py >> a.py"])
def test_a_copy_with_more_lines_outlives_an_original_that_the_user_deleted(begun, command):
    begun.bash(command)
    begun.sh("rm draft.py")
    assert "last copy of what was in draft.py" in begun.run("goto t0").text
    assert any(DRAFT.encode() in data for data, _ in begun.tree().values())


@pytest.mark.parametrize(
    "commands",
    [
        ["echo s > ../s.py", "sed s/3/x/ a.py > t && mv t a.py && rm ../s.py"],
        ["sed s/3/x/ a.py > ../a.tmp", "cp ../a.tmp a.py", "rm ../a.tmp"],
        ["sed s/3/x/ a.py > ../a.tmp", "mv ../a.tmp a.py"],
        ["mkdir ../app; echo a > ../app/x.js", "mv ../app/* . && rmdir ../app"],
        ["mkdir ../app; echo a > ../app/x.js", "mv ../app ."],
    ],
)
def test_the_agents_temporary_files_neither_block_an_undo_nor_return(begun, monkeypatch, commands):
    monkeypatch.setenv("TMPDIR", str(begun.root.parent))
    before, beside = shape(begun), sorted(begun.root.parent.iterdir())
    for command in commands:
        begun.bash(f"{command}; sleep 0.03")  # as long as a hook takes to start
    arrives(begun, "goto t0", before)
    assert sorted(begun.root.parent.iterdir()) == beside


def test_clearing_build_output_makes_no_file_precious(begun):
    begun.bash("rm -rf cache && cp a.py b.py && echo hi > log.txt")
    does(begun, "goto t0", {"b.py": None, "log.txt": None}, status=1)


def test_a_whole_ignored_folder_moves_back(begun):
    before = shape(begun)
    begun.bash("mv cache cache2")
    arrives(begun, "goto t0", before)


def test_a_copy_of_a_committed_file_goes_though_the_original_has_changed(committed):
    committed.bash("cp draft.py draft.bak")
    committed.change("draft.py", "my draft", "my best draft")
    does(committed, "2 --delete-created", {"draft.bak": None})
