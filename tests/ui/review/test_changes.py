import json
import os
import threading

from textual import events

from agent_undo.app import listing, undoing
from agent_undo.app.reviewing import NEARBY
from agent_undo.errors import Fault
from tests.play import numbered
from tests.ui.review.driver import on_a_loop, overlapping_commands, review, three_hunks


def pending(play):
    return [part["ref"] for entry in play.json("list --pending --all")["entries"] for part in entry["parts"]]


def hold_up(monkeypatch, module, name):
    """The real function, once the returned event is set."""
    go, real = threading.Event(), getattr(module, name)
    monkeypatch.setattr(module, name, lambda *words, **more: go.wait(60) and real(*words, **more))
    return go


@on_a_loop
async def test_it_opens_on_the_newest_pending_hunk_and_counts_the_rest(play):
    three_hunks(play)
    play.run("keep 2.1")
    async with review(play) as screen:
        assert screen.selected == "2.2"
        for text in (
            "2 pending",
            "t2 second prompt",
            "#2 Edit b.txt",
            "✓ 2.1",
            "25 + line number twenty-five",
        ):
            assert text in screen.text


@on_a_loop
async def test_it_finds_a_pending_hunk_behind_many_reviewed_ones(play):
    play.prompt()
    for number in range(NEARBY + 3):
        play.write("a.txt", f"version {number}\n")
    play.run("keep " + " ".join(map(str, range(3, NEARBY + 4))))
    async with review(play) as screen:
        await screen.see("2.1 version 1")
        assert screen.selected == "2.1"


@on_a_loop
async def test_arrows_letters_and_clicks_move_and_fold(play):
    three_hunks(play)
    async with review(play) as screen:
        visited = []
        for key in ("j", "down", "k", "up", "end", "home", "h", "j", " ", " "):
            await screen.press(key)
            visited.append(screen.selected)
        assert visited == ["2.2", "t1", "2.2", "2.1", "1.1", "t2", "t2", "t1", "1.1", "2.1"]
        await screen.pilot.click("#rows", offset=(8, 6))
        assert screen.selected == "1"


@on_a_loop
async def test_undo_is_at_once_and_redo_puts_it_back(play):
    three_hunks(play)
    edited = play.read("b.txt")
    async with review(play) as screen:
        await screen.press("u")
        assert play.read("b.txt") == edited.replace("number two", "number 2")
        assert "Undid 2.1 in b.txt. U redoes it." in screen.text
        assert "✗ 2.1" in screen.text and "2 pending" in screen.text
        await screen.press("U")
        assert play.read("b.txt") == edited
        assert "3 pending" in screen.text


@on_a_loop
async def test_redo_of_a_turn_leaves_out_what_was_rejected_before(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("u")
        rejected = play.read("b.txt")
        await screen.press("home", "u")
        assert play.read("b.txt") == numbered(30)
        await screen.press("U")
        assert play.read("b.txt") == rejected


@on_a_loop
async def test_redo_elsewhere_asks_before_it_reverses_the_latest_undo(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("U")
        assert "There is nothing to redo." in screen.text
        await screen.press("u", "j", "U")
        assert "Would redo 2.1 in b.txt" in screen.text and "number two" not in play.read("b.txt")
        await screen.press("y")
        assert "number two" in play.read("b.txt")


@on_a_loop
async def test_keeping_moves_on_and_is_remembered(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("a")
        assert screen.selected == "2.2" and pending(play) == ["2.2", "1.1"]
        await screen.press("a", "a")
        assert "all reviewed" in screen.text and pending(play) == []


@on_a_loop
async def test_a_keep_that_fails_is_pending_again(play, monkeypatch):
    def fail(caller, refs):
        raise Fault("The disk is full.")

    three_hunks(play)
    monkeypatch.setattr(listing, "keep", fail)
    async with review(play) as screen:
        await screen.press("a")
        assert "The disk is full." in screen.text and "3 pending" in screen.text


@on_a_loop
async def test_quick_keys_each_act_on_what_was_selected_then(play):
    three_hunks(play)
    async with review(play) as screen:
        screen.burst("a", "u", "u", "j")
        await screen.settle()
        assert [(part["ref"], part["kept"], part["undone"]) for part in play.parts()] == [
            ("1.1", False, False),
            ("2.1", True, False),
            ("2.2", False, True),
        ]


@on_a_loop
async def test_a_slow_write_shows_progress_and_quitting_waits_for_it(play, monkeypatch):
    three_hunks(play)
    go = hold_up(monkeypatch, undoing, "undo")
    async with review(play) as screen:
        screen.burst("u", "j", "a", "q")
        await screen.see("undoing 2.1… (1 more to go)")
        assert screen.app.return_code is None
        go.set()
        await screen.until(lambda: screen.app.return_code == 0)
    assert pending(play) == ["1.1"]


@on_a_loop
async def test_a_refusal_that_comes_after_quitting_is_still_told(play):
    three_hunks(play)
    play.change("b.txt", "number two", "number mine")
    async with review(play) as screen:
        screen.burst("u", "q")
        await screen.until(lambda: screen.app.return_code == 0)
    assert screen.app.job_queue.parting[0].text.startswith("Cannot undo 2.1 in b.txt")


@on_a_loop
async def test_a_doubled_yes_answers_one_question(play):
    play.prompt()
    play.write("one.txt", "made\n")
    play.write("two.txt", "made too\n")
    async with review(play) as screen:
        screen.burst("u", " ", "u")
        await screen.settle()
        screen.burst("y", "y")
        await screen.settle()
        assert sorted(play.tree()) == ["one.txt"] and "yes, remove one.txt" in screen.text


@on_a_loop
async def test_a_paste_goes_into_the_note_and_nowhere_else(play):
    three_hunks(play)
    async with review(play) as screen:
        screen.app.post_message(events.Paste("uau"))
        await screen.press("n")
        screen.app.post_message(events.Paste("two\nlines"))
        await screen.press("home", "x", "end", "ctrl+w")
        assert "tell Claude: xtwo  " in screen.text and "3 pending" in screen.text


@on_a_loop
async def test_a_note_reaches_claude_and_its_letters_are_no_commands(play):
    three_hunks(play)
    async with review(play) as screen:
        screen.burst("n", *"use a queuex", "backspace", "enter")
        await screen.settle()
        assert pending(play) == ["2.2", "1.1"]
        await screen.press("j", "n", "escape")
    assert "number twenty-five" in play.read("b.txt")
    assert "Their reason: use a queue\\n" in json.dumps(play.prompt())


@on_a_loop
async def test_a_question_waits_until_the_typing_is_over(play, monkeypatch):
    play.prompt()
    play.write("new.txt", "made\n")
    go = hold_up(monkeypatch, undoing, "undo")
    async with review(play) as screen:
        screen.burst("u", "/")
        go.set()
        await screen.press("y", "y")
        assert "Search: yy" in screen.text and (play.root / "new.txt").exists()
        await screen.press("escape")
        assert "yes, remove new.txt" in screen.text


@on_a_loop
async def test_a_created_file_is_removed_only_on_a_yes(play):
    play.prompt()
    play.write("new.txt", "made\n")
    async with review(play) as screen:
        await screen.press("u", "enter", "escape")
        assert (play.root / "new.txt").exists()
        await screen.press("u", "y")
        assert not (play.root / "new.txt").exists()
        await screen.press("U")
        assert play.read("new.txt") == "made\n"


@on_a_loop
async def test_a_conflict_with_a_later_change_shows_three_sides_and_cascades(play):
    three_hunks(play)
    play.edit("a.txt", "number five", "number V")
    async with review(play) as screen:
        await screen.press("end", "u")
        for text in ("before | line number 5", "after | line number five", "now | line number V", "force:"):
            assert text in screen.text
        assert "cascade: undo 3" in screen.text and "--" not in screen.text
        await screen.press("c")
        assert play.read("a.txt") == numbered(30)
        await screen.press("U")
        assert "number V" in play.read("a.txt")


@on_a_loop
async def test_a_conflict_with_the_user_offers_only_force(play):
    three_hunks(play)
    play.change("b.txt", "number two", "number mine")
    async with review(play) as screen:
        await screen.press("u", "c", "f", "y")
        assert "cascade" not in screen.text and "number mine" in play.read("b.txt")
        await screen.press("F")
        assert "line number 2\n" in play.read("b.txt") and "were overwritten" in screen.text


@on_a_loop
async def test_a_long_conflict_can_be_read_in_full(play):
    play.save("a.txt", "top\nbottom\n")
    play.prompt()
    play.edit("a.txt", "top\n", "top\n" + numbered(30))
    play.change("a.txt", "line number 30", "the user's last line")
    async with review(play) as screen:
        await screen.press("u", "end")
        assert "the user's last line" in screen.text


@on_a_loop
async def test_the_cascade_takes_along_an_uncertain_change_that_lies_on_top(play):
    for name in ("a.txt", "b.txt"):
        play.save(name, "old\n")
    play.prompt()
    play.edit("a.txt", "old", "edited")
    with play.call("Bash", {"command": "make"}), play.call("Bash", {"command": "make"}, agent_id="helper"):
        for name in ("a.txt", "b.txt"):
            play.save(name, "new\n")
    async with review(play) as screen:
        await screen.press("end", "u")
        assert screen.selected == "1.1"
        offer = screen.text
        await screen.press("c")
        assert (play.read("a.txt"), play.read("b.txt")) == ("old\n", "new\n")
        assert "as well, with the uncertain changes" in offer


@on_a_loop
async def test_a_cascade_that_removes_a_new_file_spares_the_other_new_files(play):
    play.prompt()
    play.bash("echo one > a.txt; echo one > b.txt")
    play.edit("a.txt", "one", "two")
    async with review(play) as screen:
        await screen.press("end", "k", "k", "u")
        assert screen.selected == "1" and "as well, and remove a.txt" in screen.text
        await screen.press("c")
        assert list(play.tree()) == ["b.txt"]


@on_a_loop
async def test_a_cascade_still_works_after_a_force(play):
    play.save("a.txt", "old\n")
    play.prompt()
    play.bash("echo new > a.txt; echo one > b.txt")
    play.edit("b.txt", "one", "two")
    play.save("a.txt", "mine\n")
    async with review(play) as screen:
        await screen.press("end", "k", "k", "k", "u")
        assert screen.selected == "1"
        await screen.press("F", "c")
        assert list(play.tree()) == ["a.txt"] and play.read("a.txt") == "old\n"


@on_a_loop
async def test_an_uncertain_part_shows_its_doubt_and_needs_consent(play):
    overlapping_commands(play)
    doubt = play.parts()[-1]["doubt"]
    async with review(play, size=(200, 24)) as screen:
        assert f"uncertain: {doubt}" in screen.text and "? 2.1.1" in screen.text
        await screen.press("k", "k", "u")
        assert play.read("a.txt") == "new\n"
        await screen.press("i")
        assert play.read("a.txt") == "old\n"


@on_a_loop
async def test_it_follows_the_session_and_the_selection_stays(play, make_play):
    three_hunks(play)
    async with review(play) as screen:
        other = make_play()
        other.prompt("another session")
        other.write("other.txt", "other\n")
        play.edit("a.txt", "number 20\n", "number twenty\n")
        await screen.see("#3 Edit a.txt")
        assert "other" not in screen.text and "4 pending" in screen.text
        await screen.press("u")
        assert "number twenty\n" in play.read("a.txt") and "number two" not in play.read("b.txt")
        play.run("1.1")
        await screen.see("✗ 1.1")


@on_a_loop
async def test_undoing_a_turn_spares_an_entry_that_came_after_the_key(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("home", "n")
        play.edit("a.txt", "number 20\n", "number twenty\n")
        await screen.press("enter")
        assert play.read("b.txt") == numbered(30) and "number twenty" in play.read("a.txt")


@on_a_loop
async def test_it_waits_for_a_session_that_has_changed_nothing_yet(play):
    play.prompt()
    async with review(play) as screen:
        await screen.press("u", "a", "j", "h", "]", "J", "enter")
        assert "No changes yet." in screen.text
        play.write("a.txt", "made\n")
        await screen.see("1 + made")


@on_a_loop
async def test_refresh_notices_a_file_that_was_put_back_by_hand(play):
    three_hunks(play)
    async with review(play) as screen:
        play.save("b.txt", numbered(30))
        await screen.press("r")
        assert "1 pending" in screen.text and "put back outside agent-undo" in screen.text


@on_a_loop
async def test_a_purge_under_the_screen_is_said_and_survived(play):
    three_hunks(play)
    async with review(play) as screen:
        play.hook("SessionEnd")
        assert play.run("purge --project").status == 0
        await screen.see("Nothing is recorded here yet.")
        await screen.press("u")
        assert "Refused" in screen.text and "number two" in play.read("b.txt")


@on_a_loop
async def test_search_steps_through_lines_paths_and_prompts(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("/", *"FIVE", "enter")
        assert screen.selected == "2.2" and '2 matches for "FIVE"' in screen.text
        assert "five" in screen.styled(lambda style: style.underline)
        await screen.press("]")
        assert screen.selected == "1.1"
        await screen.press("[")
        assert screen.selected == "2.2"
        for needle, found in (("a.txt", "1"), ("second", "t2"), ("nowhere", "t2")):
            await screen.press("/", *needle, "enter")
            assert screen.selected == found
        assert "0 matches" in screen.text


@on_a_loop
async def test_ignored_files_are_one_row_and_never_pending(play):
    play.save(".gitignore", "*.log\n")
    play.prompt()
    play.bash("echo 1 > a.log; echo 2 > b.log; echo 3 > c.txt; ln -s c.txt d; mkdir e")
    parts = [part for part in play.parts() if not part["noise"]]
    async with review(play) as screen:
        assert "2 ignored files" in screen.text and f"{len(parts)} pending" in screen.text
        await screen.press("home", "a")
        assert pending(play) == [] and os.path.exists(play.root / "a.log")


@on_a_loop
async def test_a_conflict_is_marked_with_one_key(play):
    play.save("a.txt", "old\n")
    play.prompt()
    play.write("a.txt", "new\n")
    play.save("a.txt", "mine\n")
    async with review(play) as screen:
        await screen.press("u")
        assert screen.text.index("markers:") < screen.text.index("force:")
        await screen.press("m")
        assert play.read("a.txt").startswith("<<<<<<< now\nmine\n") and "lines 1-5" in screen.text
        await screen.press("escape", "U")
        assert play.read("a.txt") == "mine\n"


@on_a_loop
async def test_a_typed_place_is_undone_and_its_hunk_shows_it(play):
    play.save("a", "one\ntwo\n")
    play.prompt()
    play.write("a", "one!\ntwo!\n")
    async with review(play, size=(140, 24)) as screen:
        await screen.press(":", "a", ":", "2", "enter")
        assert play.read("a") == "one!\ntwo\n" and "(partly undone)" in screen.text
        await screen.press("U")
        assert play.read("a") == "one!\ntwo!\n"
