"""A move onto an existing name says so, and what it overwrote can be seen and had back."""

import pytest

from tests.play import numbered
from tests.record.staging import commit
from tests.ui.review.driver import on_a_loop, review

SEEN = {"seen_by_claude": True}
OLD = numbered(9).replace("line number 5", "the overwritten line")


@pytest.fixture
def moved(play):
    play.save("draft.py", numbered(9))
    play.prompt()
    play.write("a.py", OLD)
    play.bash("mv draft.py a.py")
    return play


def test_the_list_says_that_a_file_was_replaced(moved):
    moved.bash("mv a.py b.py")

    assert "2.1 renamed draft.py -> a.py, replacing it\n" in moved.run().text
    assert "3.1 renamed a.py -> b.py\n" in moved.run().text
    assert [part["replaces"] for part in moved.parts()] == [False, True, False]


def test_show_and_search_have_the_overwritten_lines(moved):
    shown = moved.run("show 2").text
    [file] = moved.json("show 2 --stat")["files"]

    assert shown.startswith("2.1 draft.py -> a.py (renamed, replacing it)\n")
    assert "-the overwritten line\n+line number 5\n" in shown
    assert (file["replaces"], file["added"], file["removed"]) == (True, 1, 1)
    assert [entry["ref"] for entry in moved.json("list --grep overwritten")["entries"]] == ["2", "1"]


def test_its_patch_brings_back_both_files(moved):
    moved.save("../out.patch", moved.run("show 2 --patch").text)
    moved.sh("git apply -R ../out.patch")
    assert (moved.read("a.py"), moved.read("draft.py")) == (OLD, numbered(9))


def test_recover_at_the_move_gives_each_name_what_it_lost(moved):
    assert moved.run("recover a.py --at 2 --to old.py").status == 0
    assert moved.run("recover draft.py --at 2").status == 0
    assert (moved.read("old.py"), moved.read("draft.py")) == (OLD, numbered(9))


def test_blame_knows_the_overwritten_lines_again_after_an_undo(moved):
    assert moved.json("blame a.py")["lines"] == []
    assert moved.run("2").status == 0
    assert [line["entry"] for line in moved.json("blame a.py")["lines"]] == ["1"] * 9


@pytest.mark.parametrize("name", [".env", "local.conf", "copy"])
def test_private_contents_that_a_move_overwrote_stay_private(play, name):
    play.save(".gitignore", "*.conf\n")
    play.save("draft", "nothing to hide\n")
    commit(play)
    for private in {name, ".env"} if name == "copy" else {name}:
        play.save(private, "API_TOKEN=hunter2x9\n")
    play.prompt()
    play.bash(f"cp {name} kept")
    play.bash(f"mv draft {name}")

    assert play.parts()[-1]["replaces"] and "hunter" in play.run("show 2").text
    for typed in ("show t1", "show t1 --patch", "diff t0", "2 --dry-run", "goto t0 --dry-run"):
        assert "hunter" not in play.run(f"{typed} --json", **SEEN).text, typed
    assert play.json("list --grep hunter", **SEEN)["entries"] == []
    assert play.run(f"recover {name} --at 2 --to other", is_claude=True, **SEEN).status == 1


@on_a_loop
async def test_the_review_shows_what_was_overwritten(moved):
    async with review(moved, size=(160, 24)) as screen:
        await screen.see("renamed draft.py -> a.py, replacing it")
        await screen.see("- the overwritten line")
