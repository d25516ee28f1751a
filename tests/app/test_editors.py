"""What a command from outside a session may assume of it, and what an editor gets back."""

import json
import time

import pytest

from tests.claude.conversation import Conversation
from tests.play import numbered

CALL = {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}}


@pytest.fixture
def talk(play):
    """Two turns. The second has edited a file, and has not ended."""
    talk = Conversation(play.transcript.parent, play.transcript)
    talk.clock = time.time() - 600
    play.save("a", "zero\n")
    for word in ("one", "two"):
        play.ask(talk, word)
        play.write("a", f"{word}\n")
        if word == "one":
            talk.reply("done")
            play.stop()
    return talk


def say_now(talk, kind, content, stop_reason=None, **fields):
    talk.clock = time.time() - 5 + 0.002  # a row's time is cut to milliseconds
    talk.row(type=kind, message={"role": kind, "content": content, "stop_reason": stop_reason}, **fields)


@pytest.mark.parametrize("words", ["rewind t1", "fork t1", "rewind t1 --code"])
def test_the_code_does_not_move_from_outside_while_a_turn_runs(play, talk, words):
    said = play.run(words)

    assert (said.status, play.read("a")) == (1, "two\n")
    assert "still at work" in said.text and "goto t1" in said.text
    assert len(play.json("sessions")["sessions"]) == len(list(talk.path.parent.glob("*.jsonl"))) == 1


def test_a_running_turn_holds_up_no_preview_nor_the_conversation_alone_nor_its_own_claude(play, talk):
    assert play.run("rewind t1 --dry-run").status == 0
    assert play.run("fork t1 --conversation").status == 0
    assert play.run("fork t1", is_claude=True).status == 0


@pytest.mark.parametrize(
    "ending", ["Stop", "SessionEnd", "Esc", "an API error", "a crash and a resume", "a hook"]
)
def test_a_turn_is_over_however_it_ended(play, talk, ending):
    say_now(talk, "assistant", [CALL], "tool_use")
    time.sleep(0.01)
    if ending == "Esc":
        say_now(talk, "user", [{"type": "text", "text": "[Request interrupted by user]"}])
    elif ending == "an API error":
        say_now(talk, "assistant", [{"type": "text", "text": "API Error"}], isApiErrorMessage=True)
    elif ending == "a crash and a resume":
        play.hook("SessionStart", source="resume")
    elif ending == "a hook":
        talk.clock = time.time() - 5
        talk.row(type="attachment", attachment={"type": "hook_stopped_continuation"})
    else:
        play.hook(ending)

    assert play.run("rewind t1").status == 0
    assert play.read("a") == "one\n"


def test_a_local_command_after_an_api_error_starts_no_turn(play, talk):
    say_now(talk, "assistant", [{"type": "text", "text": "API Error"}], isApiErrorMessage=True)
    say_now(talk, "user", "<command-name>/model</command-name>")
    say_now(talk, "user", "<local-command-stdout>Set model</local-command-stdout>")
    say_now(talk, "user", "This session is being continued", isCompactSummary=True)

    assert play.run("rewind t1").status == 0


def test_a_turn_that_goes_on_after_its_stop_is_running(play, talk):
    play.stop()
    say_now(talk, "assistant", [CALL], "tool_use")

    assert "still at work" in play.run("rewind t1").text


@pytest.mark.parametrize(
    "words", ["list", "turns", "diff t0", "goto t0", "1.1", "turns --live", "list --steps"]
)
def test_a_session_that_is_not_recorded_is_an_error(play, make_play, home, words):
    empty = make_play(home.parent / "empty")
    play.prompt()
    for asker in (play, empty):
        answer = asker.json(f"{words} --session 0123456789abcdef")
        assert (answer["status"], answer["error"]) == (1, 'No session "0123456789abcdef" is recorded.')


def test_live_follows_clear_and_the_old_session_of_a_terminal_stays_in_reach(play, talk, make_play):
    for _ in range(2):
        (later := make_play()).hook("SessionStart", source="clear")
        play.hook("SessionEnd", reason="clear")
        later.prompt("later")
        old, play = play, later
    make_play(pid=1).prompt("elsewhere")
    first = next(each for each in play.json("sessions")["sessions"] if each["prompt"] == "one")["session"]

    for session in (first, old.session, play.session):
        for own in (None, session):
            assert play.json(f"turns --live --session {session}", session=own)["session"] == play.session
    assert f"has gone on to {play.session[:8]}" in play.run(f"turns --session {first}").text
    assert play.run(f"goto t1 --session {first}").status == 0


@pytest.mark.parametrize("name", ["a b.txt", '-it\'s "$x".txt'])
def test_the_ways_on_in_json_are_arguments_that_work(play, name):
    play.prompt()
    play.write(name, numbered(3))
    play.stop()
    refused = play.cli("undo", "--json", "--", f"{play.root / name}:1-3")
    answer = json.loads(refused.stdout)

    assert name in answer["message"] and (play.root / name).exists()
    [way] = answer["ways"]
    assert json.loads(play.cli(*way["arguments"]).stdout)["status"] == 0
    assert not (play.root / name).exists()
