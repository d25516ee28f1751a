"""The net view, on which the review opens."""

import pytest

from agent_undo.app import undoing
from agent_undo.app.context import Caller
from agent_undo.errors import Refused
from agent_undo.ui.review import net_keys
from tests.play import numbered
from tests.ui.review.driver import on_a_loop, review

WORKED = (
    numbered(30).replace("number 5\n", "5 again\n").replace("number 6\n", "6\n").replace("number 7\n", "7\n")
)


def work(play):
    """One hunk of three lines, whose first was written twice, and another at line 25."""
    play.save("a.txt", numbered(30))
    play.prompt()
    play.edit("a.txt", "number 5\n", "5\n", "number 6\n", "6\n", "number 7\n", "7\n")
    play.prompt()
    play.edit("a.txt", "line 5\n", "line 5 again\n", "number 25\n", "25\n")


@on_a_loop
async def test_a_hunk_is_undone_through_all_of_its_steps_and_the_next_is_selected(play):
    work(play)
    async with review(play, view="net") as screen:
        assert "2 pending" in screen.text and "- line number 5" in screen.text
        await screen.press("u")
        assert play.read("a.txt") == numbered(30).replace("number 25\n", "25\n")
        await screen.press("u")
        assert play.read("a.txt") == numbered(30)
        assert "Nothing is left to review" in screen.text
        await screen.press("U", "y")
        assert "line 25\n" in play.read("a.txt") and "1 pending" in screen.text


@on_a_loop
async def test_picked_lines_are_undone_and_others_kept(play):
    work(play)
    async with review(play, view="net") as screen:
        await screen.press("v", "v", "j", "v")
        assert screen.text.count("◆") == 2
        await screen.press("u")
        assert "line number 5\nline 6\nline number 7\n" in play.read("a.txt")
    async with review(play, view="net") as screen:
        await screen.press("a")
        assert "1 pending" in screen.text and "line 6" not in screen.text
        await screen.press("A")
        assert "all reviewed" in screen.text
    assert not play.json("diff --agent-only")["files"]


@on_a_loop
async def test_a_key_acts_on_the_lines_that_are_shown_though_the_file_has_moved_on(play):
    work(play)
    async with review(play, view="net") as screen:
        await screen.press("j")
        play.save("a.txt", "mine\n" * 20 + play.read("a.txt"))
        await screen.press("u")
    assert play.read("a.txt") == "mine\n" * 20 + WORKED


@on_a_loop
async def test_since_a_turn_earlier_work_stays(play):
    work(play)
    async with review(play, view="net", since="t1") as screen:
        assert "since t1" in screen.text
        await screen.press("u")
    assert "line 5\nline 6\nline 7\n" in play.read("a.txt")


@on_a_loop
async def test_new_and_deleted_files_and_new_work(play):
    play.save("gone.txt", "gone\n")
    play.prompt()
    play.bash("rm gone.txt")
    async with review(play, view="net") as screen:
        play.write("new.txt", "one\ntwo\n")
        await screen.see("new new.txt")
        await screen.press("u")
        assert play.read("gone.txt") == "gone\n"
        await screen.press("u")
        assert (play.root / "new.txt").exists()
        await screen.press("y")
    assert list(play.tree()) == ["gone.txt"]


@on_a_loop
async def test_search_finds_a_hunk_and_tab_goes_round_the_views(play):
    work(play)
    async with review(play, view="net") as screen:
        await screen.press("/", *"line 25", "enter", "n", *"no", "enter")
        assert play.read("a.txt") == WORKED
        await screen.press("tab")
        assert "#2 Edit" in screen.text
        await screen.press("tab", "tab")
        assert "v lines" in screen.text
    assert "Their reason: no" in str(play.prompt())


@on_a_loop
async def test_what_the_agent_wrote_after_the_view_was_read_is_not_undone_unseen(play):
    work(play)
    async with review(play, view="net") as screen:
        row = screen.app.feed.cursor.row
        chosen = net_keys.chosen(screen.app.feed, row)
    play.edit("a.txt", "5 again", "5 once more")
    with pytest.raises(Refused, match="changed since they were shown"):
        undoing.undo_shown(Caller(str(play.root), play.session), chosen.strokes, chosen.shown, "review")
