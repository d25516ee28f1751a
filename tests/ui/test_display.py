"""What the shim is told to draw, and completion."""

import json

import pytest

from agent_undo.app.context import Caller
from agent_undo.ui.completion import completions
from tests.play import numbered


def display(play, **more):
    asked = json.dumps({"session_id": play.session, "cwd": str(play.root), **more})
    return json.loads(play.cli("--display", input=asked).stdout)


def calls(play):
    return list(display(play)["calls"])


def buttons(play, call):
    return {each["label"]: each["args"] for each in display(play)["calls"][call["tool_use_id"]]["buttons"]}


def words(play, typed):
    return [word for word, _ in completions(f"agent-undo {typed}", Caller(str(play.root), play.session))]


@pytest.fixture
def worked(play):
    play.save("src/a b.py", numbered(30))
    play.prompt("the prompt")
    play.edit("src/a b.py", "number 5\n", "five\n", "number 25\n", "twenty-five\n")
    return play


def test_a_calls_button_follows_what_stands_of_it(worked):
    with worked.call("Bash", {"command": "make"}) as call:
        worked.change("src/a b.py", "number 15", "fifteen")
        worked.save("new.py", "x\n")

    assert buttons(worked, call) == {"undo #2": "2"}
    worked.run("2")
    assert buttons(worked, call) == {"undo #2: remove new.py": "2 --delete-created", "redo #2": "redo 2"}
    worked.run("2 --delete-created")
    assert buttons(worked, call) == {"redo #2": "redo 2"}
    assert "five" in worked.read("src/a b.py")


def test_only_a_turn_that_changed_files_gets_a_line(worked):
    first = calls(worked)
    worked.prompt("typed while the first turn ran")
    shown = display(worked, unplaced=first)
    [line] = map(shown["turns"].get, shown["place"])
    assert line["text"] == "t1: 1 file, +2 -2 · a b.py"
    assert [button["args"] for button in line["buttons"]] == ["review t0", "t1"]
    assert not display(worked, unplaced=["toolu_that_changed_nothing"])["place"]


def test_it_says_to_ask_again_while_an_ended_call_is_not_yet_recorded(worked):
    with worked.call("Bash", {"command": "make"}) as call:
        assert display(worked, ended=[call["tool_use_id"]])["is_behind"]
        assert not display(worked)["is_behind"]
    assert not display(worked, ended=[call["tool_use_id"]])["is_behind"]


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ("undo_buttons", "undo_buttons"),
        ("turn_line", "place"),
        ("status_line", "status"),
        ("completion", "completion"),
        ("review_key", "review_key"),
    ],
)
def test_each_can_be_turned_off_by_itself(worked, setting, key):
    before = display(worked, unplaced=calls(worked))
    worked.settings(**{setting: False})
    after = display(worked, unplaced=calls(worked))
    assert [name for name, value in after.items() if value != before[name]] == [key]
    assert before[key] and not after[key]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("re", ["redo", "rewind", "recover", "review"]),
        ("1", ["1", "1.1", "1.2"]),
        ("show l", ["last"]),
        ("goto ", ["before", "t1"]),
        ("1 --ca", ["--cascade"]),
        ("list --file s", ["'src/a b.py'"]),
        ("list --file a", ["'a b.py'"]),
        ("list --turn ", ["t1"]),
        ("help go", ["goto"]),
        ("1 --why ", []),
    ],
)
def test_completion_offers_what_fits_there(worked, typed, expected):
    assert words(worked, typed) == expected


def test_completion_reaches_earlier_sessions_and_needs_no_history(worked, make_play, home):
    later = make_play()
    later.prompt()
    lead = f"{worked.session[:8]}:"
    assert words(later, lead[:7]) == [lead]
    assert words(later, f"{lead}1.") == [f"{lead}1.1", f"{lead}1.2"]
    assert words(make_play(home.parent / "other"), "do") == ["doctor"]
