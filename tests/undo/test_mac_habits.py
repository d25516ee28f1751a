"""A disk that ignores case and Unicode form, and Finder's files."""

import os

import pytest

from tests.undo.checks import arrives, does, refuses, shape, undone
from tests.undo.folding_disk import folding_disk

COMPOSED, DECOMPOSED = "caf\u00e9.md", "cafe\u0301.md"


@pytest.fixture
def mac(make_play, home):
    with folding_disk(home.parent / "disk") as folder:
        play = make_play(folder / "project", git=False)
        for name in ("Readme.md", "Docs/a.md", "Docs/Deep/b.md", DECOMPOSED):
            play.save(name, f"{name}\n")
        play.prompt()
        yield play


def renames(play, old, new, append=""):
    with play.call("Bash", {"command": "git mv"}):
        os.rename(play.root / old, play.root / new)
        if append:
            play.save(new, play.read(new) + append)


@pytest.mark.parametrize("command", ["1", "goto t0", "goto t0 --exact"])
@pytest.mark.parametrize(
    ("old", "new"), [("Readme.md", "README.md"), ("Docs", "docs"), (DECOMPOSED, COMPOSED)]
)
def test_a_new_spelling_is_undone_and_redone(mac, old, new, command):
    before = shape(mac)
    renames(mac, old, new)
    after = shape(mac)
    assert after != before and not undone(mac)

    arrives(mac, command, before)
    assert mac.json()["entries"][0]["undone"]
    arrives(mac, "redo", after)
    assert not undone(mac)


def test_a_file_that_got_new_lines_with_its_spelling_comes_back_as_the_new_one_goes(mac):
    before = shape(mac)
    renames(mac, "Readme.md", "README.md", append="more\n")
    refuses(mac, "1", "README.md has the same name on this disk")
    arrives(mac, "1 --delete-created", before)


def test_the_users_new_file_follows_its_folders_spelling(mac):
    renames(mac, "Docs", "docs")
    mac.save("docs/mine.md", "mine\n")
    assert "In Docs, every file" in mac.run("1").text
    assert mac.tree()["Docs/mine.md"][0] == b"mine\n"


def test_a_deleted_file_does_not_return_over_the_users_own_in_another_spelling(mac):
    mac.bash("rm Readme.md")
    mac.save("README.md", "mine\n")
    refuses(mac, "1 --force", "same name on this disk")


def test_an_edit_that_spells_the_name_otherwise_is_recorded_under_the_disks_spelling(mac):
    mac.edit("docs/A.MD", "a.md", "changed")
    assert [part["path"] for part in mac.parts()] == ["Docs/a.md"]
    does(mac, "undo --file DOCS/a.md", {"Docs/a.md": "Docs/a.md\n"})


def test_an_ordinary_disk_keeps_both_spellings_apart(play):
    play.save("readme.md", "small\n")
    if (play.root / "README.md").exists():
        pytest.skip("this disk ignores case")
    play.save("README.md", "large\n")
    play.prompt()
    play.bash("rm README.md")
    does(play, "1", {"README.md": "large\n"})


@pytest.mark.parametrize(
    "command", ["rm notes; mkdir notes; echo new > notes/a", "mkdir -p x/y; touch x/y/a"]
)
@pytest.mark.parametrize("during_a_call", [False, True])
def test_finders_file_neither_blocks_a_goto_nor_keeps_a_folder(play, command, during_a_call):
    play.save("notes", "mine\n")
    play.prompt()
    before = shape(play)
    play.bash(command)
    browse = "for folder in notes x x/y; do if test -d $folder; then echo $$ > $folder/.DS_Store; fi; done"
    if during_a_call:
        play.bash(browse)
    play.sh(browse)

    arrives(play, "goto t0", before)
    assert play.json("turns")["current"] == "t0"
