import re

import pytest

from agent_undo.ui import lines
from tests.claude.conversation import Conversation
from tests.play import numbered
from tests.ui.review.driver import on_a_loop, overlapping_commands, review, three_hunks


@on_a_loop
async def test_it_lists_prompts_and_diffstats_and_follows_the_session(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("tab")
        assert re.search(r"▶ t2 second prompt +\+2 -2", screen.text)
        assert re.search(r"t1 first prompt +\+1 -1", screen.text) and "t0 the session's start" in screen.text
        play.prompt("third prompt")
        await screen.see("t3 third prompt")
        assert screen.selected == "t2"


@pytest.mark.parametrize("key", ["g", "enter"])
@on_a_loop
async def test_goto_shows_its_plan_and_moves_only_on_a_yes(play, key):
    three_hunks(play)
    before = play.tree()
    async with review(play) as screen:
        await screen.press("tab", "j", key, key)
        assert "Would move the code to t1" in screen.text and "- line number two" in screen.text
        await screen.press("escape")
        assert play.tree() == before
        await screen.press(key, "y")
        assert play.read("b.txt") == numbered(30) and "▶ t1" in screen.text
        await screen.press("U", "y")
        assert play.tree() == before


@on_a_loop
async def test_a_plan_that_went_stale_is_shown_again(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("tab", "j", "g")
        play.write("late.txt", "late\n")
        before = play.tree()
        await screen.press("y")
        assert "The plan has changed" in screen.text and "late.txt" in screen.text
        assert play.tree() == before


@on_a_loop
async def test_a_goto_that_is_held_back_offers_to_move_the_rest(play):
    three_hunks(play)
    play.change("b.txt", "number two", "number mine")
    async with review(play) as screen:
        await screen.press("tab", "end", "g", "y")
        assert "Cannot go to t0" in screen.text and "five" in play.read("a.txt")
        await screen.press("p")
        assert "five" in play.read("a.txt")
        await screen.press("y")
        assert play.read("a.txt") == numbered(30) and "number mine" in play.read("b.txt")


@on_a_loop
async def test_a_goto_offers_to_take_uncertain_changes_along(play):
    overlapping_commands(play)
    async with review(play) as screen:
        await screen.press("tab", "end", "g", "i", "y")
        assert play.read("a.txt") == "old\n"


@on_a_loop
async def test_diff_compares_the_turn_with_now(play):
    three_hunks(play)
    async with review(play) as screen:
        await screen.press("tab", "d")
        assert "The files are as t2 left them." in screen.text
        await screen.press("j", "d")
        assert "From t1 to now" in screen.text and "+ line number twenty-five" in screen.text


@pytest.mark.parametrize(("key", "command"), [("w", "/resume"), ("f", "claude --resume")])
@on_a_loop
async def test_rewind_and_fork_say_what_to_type_also_after_closing(play, key, command):
    talk = Conversation(play.transcript.parent, play.transcript)
    play.save("a.txt", "zero\n")
    for word in ("one", "two"):
        play.ask(talk, word)
        play.write("a.txt", f"{word}\n")
        talk.row(type="assistant", message={"role": "assistant", "content": [{"type": "text", "text": "ok"}]})
        play.stop()
    async with review(play) as screen:
        await screen.press("tab", "j", key)
        assert "A new session would hold the conversation up to t1" in screen.text
        assert play.read("a.txt") == "two\n"
        await screen.press("y")
        to_type, session = re.search(rf"{command} ([\w-]{{36}})", screen.text).group(0, 1)
        assert play.read("a.txt") == "one\n" and play.transcript.with_stem(session).exists()
        screen.burst("escape", "q")
        await screen.until(lambda: screen.app.return_code == 0)
    assert to_type in lines.plain(screen.app.job_queue.parting)


@on_a_loop
async def test_a_rewind_with_no_transcript_says_why(play):
    three_hunks(play)
    async with review(play, size=(200, 24)) as screen:
        await screen.press("tab", "j", "w")
        assert "Refused" in screen.text and "transcript" in screen.text


@on_a_loop
async def test_a_goto_offers_to_move_gits_state_too(play):
    play.sh("git commit -q --allow-empty -m one; git tag v1")
    play.prompt()
    play.bash("git tag -d v1")
    async with review(play) as screen:
        assert "tag v1: deleted" in screen.text
        await screen.press("tab", "end", "g", "R", "y")
        assert play.sh("git tag") == b"v1\n"
