"""Finding and undoing a change without leaving Claude Code."""

import json
import re

import pytest

from tests.host.harness import tool
from tests.host.scripting import HISTORY_TOOL, UNDO_TOOL, bash, changed, conversation, edit
from tests.play import numbered

START = numbered(30)
MANAGED = ["--managed-settings", json.dumps({"permissions": {"deny": ["WebFetch"]}})]


def scripts(host):
    host.write("a.txt", START)
    host.write("notes.txt", "notes\n")
    work = [
        *edit(host, "a.txt", "number 5\n", "five\n"),
        bash("rm notes.txt", description="Remove the notes"),
        "All done.",
    ]
    return {"WORK": work, "HELLO": ["Hello there."]}


def turn(tui, prompt, answer):
    tui.say(prompt)
    return tui.wait(answer)


@pytest.mark.shim
def test_a_button_undoes_only_its_call_and_shows_the_result_or_the_refusal(host):
    with host.tui(scripts(host), size=(80, 50), args=MANAGED) as tui:
        turn(tui, "WORK", "t1: 2 files, +1 -2")
        assert "⚠" not in tui.wait("#2 Bash (1 file) · /agent-undo")
        tui.click("[ undo #2 ]", lambda: "undid 2.1 in notes.txt" in tui.screen())
        assert host.read("notes.txt") == "notes\n" and "five" in host.read("a.txt")
        tui.wait("[ redo #2 ]")
        tui.wait("#2 Bash (1 file, undone)")

        host.write("a.txt", START.replace("number 5\n", "mine\n"))
        tui.click("[ undo #1 ]", lambda: "cannot undo 1 in a.txt" in tui.screen())
        assert "line mine\n" in host.read("a.txt")


@pytest.mark.shim
@pytest.mark.parametrize("way", ["command", "key", "button"])
def test_the_review_opens_in_place_and_claude_hears_only_of_the_undo(host, way):
    with host.tui(scripts(host), size=(80, 40)) as tui:
        turn(tui, "WORK", "[ review ]")
        turn(tui, "/agent-undo", "Undo one:")

        def is_open():
            return "2 pending" in tui.screen() and "so far" not in tui.screen()

        if way == "command":
            tui.type("/agent-undo review")
            tui.press("Enter", is_open)
        elif way == "key":
            tui.press("C-x u", is_open)
        else:
            tui.click("[ review ]", is_open)
        tui.press("u", lambda: "Undid" in tui.screen())
        tui.press("q", lambda: "the review is closed" in tui.screen())
        turn(tui, "HELLO", "Hello there.")
        heard = conversation(tui.requests)

    assert "undid your change 2.1 in notes.txt" in heard and "Undo one" not in heard
    assert host.read("notes.txt") == "notes\n"


@pytest.mark.shim
def test_references_are_completed_and_it_can_all_be_turned_off(host):
    with host.tui(scripts(host)) as tui:
        turn(tui, "WORK", "[ undo t1 ]")
        tui.type("/agent-undo 1")
        tui.wait("line number 5 → line five")

    settings = host.home / ".config/agent-undo/settings.json"
    settings.parent.mkdir(parents=True, exist_ok=True)
    names = ("undo_buttons", "turn_line", "status_line", "completion", "review_key")
    settings.write_text(json.dumps(dict.fromkeys(names, False)))
    with host.tui(scripts(host)) as tui:
        turn(tui, "WORK", "All done.")
        turn(tui, "/agent-undo show 2", "-notes")
        assert not re.search(r"\[ undo|t1: 2 files|· /agent-undo", turn(tui, "HELLO", "Hello there."))


@pytest.mark.parametrize("shim", [True, False])
def test_after_clear_the_last_sessions_changes_are_listed_and_undone(make_host, shim):
    host = make_host(shim=shim)
    with host.tui(scripts(host), size=(80, 40)) as tui:
        turn(tui, "WORK", "All done.")
        tui.say("/clear")
        tui.until(lambda: "All done." not in tui.screen())
        screen = turn(tui, "/agent-undo", "Undo one:")
        assert "Bash Remove the notes" in screen and "line number 5 → line five" in screen
        turn(tui, re.search(r"Undo one: (/agent-undo \w{8}:2\.1)", screen)[1], "undid")
    assert host.read("notes.txt") == "notes\n"


def test_the_permission_question_shows_what_will_be_undone(host):
    asked = {"TAKE": [tool(HISTORY_TOOL, grep="five"), tool(UNDO_TOOL, ref="1.1"), "Taken back."]}
    with host.tui({**scripts(host), **asked}) as tui:
        turn(tui, "WORK", "All done.")
        assert "line five → line number 5" in turn(tui, "TAKE", "Do you want to proceed?")
        assert "five" in host.read("a.txt")
        tui.choose("Yes")
        tui.wait("Taken back.")
    assert host.read("a.txt") == START


def test_an_idle_server_does_not_claim_a_save(host):
    host.write("a.txt", START)
    serve = bash("python3 -B -u -m http.server 0", run_in_background=True)
    wait = bash("until grep -qs Serving $TMPDIR/claude-*/*/*/tasks/*.output; do sleep 0.1; done; sleep 1")
    with host.tui({"SERVE": [serve, wait, "It runs."], "HELLO": ["Hello there."]}) as tui:
        turn(tui, "SERVE", "It runs.")
        turn(tui, "/agent-undo turns", "t0")
        host.write("a.txt", "mine\n")
        turn(tui, "HELLO", "Hello there.")
    assert changed(host) == []


@pytest.mark.shim
def test_a_rewind_from_the_review_switches_the_conversation(host):
    with host.tui(scripts(host), size=(80, 40)) as tui:
        turn(tui, "HELLO", "Hello there.")
        turn(tui, "WORK", "[ review ]")
        tui.press("C-x u", lambda: "2 pending" in tui.screen())
        for key, shown in (
            ("3", "▶ t2"),
            ("j", "2 of 3"),
            ("w", "yes, rewind t1"),
            ("y", "A new session holds"),
        ):
            tui.press(key, lambda shown=shown: shown in tui.screen())
        tui.press("q q", lambda: "this is a new session" in tui.screen())
        tui.until(lambda: tui.typed() == "WORK")
        assert "All done." not in tui.screen() and "\ufffd" not in tui.screen()
    assert host.read("a.txt") == START


@pytest.mark.shim
def test_buttons_follow_an_undo_in_another_terminal(host):
    with host.tui(scripts(host)) as tui:
        turn(tui, "WORK", "[ undo t1 ]")
        host.undo("2")
        assert "t1 partly undone" in tui.wait("[ redo #2 ]")
        tui.press("C-o", lambda: "transcript" in tui.screen())
        assert tui.wait("[ redo #2 ]").count("[ redo #2 ]") == 1
