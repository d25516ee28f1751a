"""`last`, ranges, paths, near misses, and what a reply says of a turn."""

import re

import pytest

from tests.claude.conversation import Conversation
from tests.play import numbered
from tests.ui.fronts import tool


def with_turns(*turns):
    text = numbered(60)
    for turn in turns:
        text = text.replace(f"number {turn}0\n", f"turn {turn}\n")
    return text


@pytest.fixture
def four(play):
    play.save("src/a.py", numbered(60))
    for turn in range(1, 5):
        play.prompt(f"prompt {turn}")
        play.edit("src/a.py", f"number {turn}0\n", f"turn {turn}\n")
    return play


def test_last_walks_back_and_redo_last_forward(four):
    four.run("3")
    for left in ((1, 2), (1,), ()):
        assert four.run("last").status == 0
        assert four.read("src/a.py") == with_turns(*left)
    assert four.run("last").text.startswith("agent-undo: No change is left")
    four.run("redo last")
    assert four.read("src/a.py") == with_turns(1)


def test_last_tells_of_a_new_file_once_and_then_goes_on(four):
    four.write("new.py", "x\n")
    four.bash("git add -A && git commit -qm work")
    four.run("last --dry-run")
    told = four.run("last")

    assert "/agent-undo 5 --delete-created" in told.text and told.text.endswith("/agent-undo last")
    assert four.read("src/a.py") == with_turns(1, 2, 3, 4)
    four.run("last")
    assert four.read("src/a.py") == with_turns(1, 2, 3)
    four.run("last --delete-created")
    assert not (four.root / "new.py").exists()


def test_last_does_not_walk_past_a_refusal(four):
    four.change("src/a.py", "turn 4", "mine")
    before = four.tree()
    assert [four.run("last").status for _ in range(2)] == [1, 1]
    assert four.tree() == before


@pytest.mark.parametrize("typed", ["2-3", "#2-#3", "t2-t3", "t2-3"])
def test_a_range_takes_both_ends(four, typed):
    assert [entry["ref"] for entry in four.json(f"list {typed}")["entries"]] == ["3", "2"]
    assert four.run(typed).status == 0
    assert four.read("src/a.py") == with_turns(1, 4)
    assert four.run(f"redo {typed}").status == 0


def test_the_diff_of_a_range_is_what_those_turns_changed(four):
    assert four.json("diff t2-t3")["files"] == four.json("diff t1 t3")["files"]


@pytest.mark.parametrize(
    "typed", ["undo src/a.py", "undo a.py", "undo src", "undo '*.py'", "undo t1-t4 a.py"]
)
def test_undo_path_is_undo_with_file(four, typed):
    four.save("my notes.txt", "one\n")
    four.prompt()
    four.edit("my notes.txt", "one", "two")

    assert four.run(typed).status == 0
    assert (four.read("src/a.py"), four.read("my notes.txt")) == (with_turns(), "two\n")
    assert four.run("undo 'my notes.txt'").status == 0
    assert four.read("my notes.txt") == "one\n"


def test_a_name_that_two_files_have_undoes_neither(four):
    four.write("lib/a.py", "x\n")
    before = four.tree()
    assert "is the name of 2 paths: lib/a.py, src/a.py" in four.run("undo a.py").text
    assert four.tree() == before


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("lats", "/agent-undo last"),
        ("latest", "/agent-undo last"),
        ("turn 3", "/agent-undo t3"),
        ("undo turn3", "Did you mean t3?"),
        ("2..3", "/agent-undo 2-3"),
        ("3-2", "Did you mean 2-3?"),
        ("2:1", "Did you mean 2.1?"),
        ("goto 2", "Did you mean t2?"),
        ("goto gren", "Did you mean green?"),
        ("show gren", "Did you mean green?"),
        ("undo a.pyy", "Did you mean src/a.py?"),
        ("a.py", "/agent-undo list --file a.py or /agent-undo undo a.py"),
        ("2-9", "There is no entry #9"),
        ("1-999999999", "There is no entry #999999999"),
        ("rewind after t2", 'rewind does not take "t2"'),
        ("goto before t0", "nothing lies before it"),
        ("2 --since t1", "--since goes with places only"),
    ],
)
def test_a_near_miss_gets_a_suggestion_and_changes_nothing(four, typed, hint):
    four.run("mark green t2")
    said = four.run(typed)
    assert said.status and hint in said.text
    assert four.read("src/a.py") == with_turns(1, 2, 3, 4)


@pytest.mark.parametrize("name", ["last", "mine", "terminal", "before", "t3-t4", "a.py"])
def test_a_turns_name_wins_over_any_new_word(four, name):
    assert four.run(f"mark {name} t2").status == 0
    assert four.run(name).status == 0
    assert four.read("src/a.py") == with_turns(1, 3, 4)
    four.run("redo")
    assert "undid 2" in tool(four, name)
    four.run("redo")
    assert four.run(f"goto {name}").status == 0
    assert four.read("src/a.py") == with_turns(1, 2)


def test_a_turn_that_goes_only_in_part_says_so_first_and_one_command_does_the_rest(play):
    for name in "abc":
        play.save(name, numbered(9))
    play.prompt()
    for name in "abc":
        play.edit(name, "number 5", "first")
    play.edit("b", "number 9", "held with its file")
    play.bash("touch new1 new2")
    play.prompt()
    play.edit("b", "first", "second")
    play.change("c", "first", "mine")
    said = play.run("t1")
    [rest] = re.findall(r"/agent-undo (?!redo)(.*)", said.text)

    assert said.status == 1 and said.text.startswith("agent-undo: undid only part of t1, in a.")
    assert f"For the rest: /agent-undo {rest}" in said.text
    play.run(rest)
    assert play.read("a") == play.read("b") == numbered(9)
    assert "line mine\n=======\nline number 5\n" in play.read("c")
    assert not list(play.root.glob("new*"))


def test_many_new_files_get_one_short_line_whose_command_keeps_the_filter(play):
    play.prompt()
    play.bash("mkdir made; cd made; touch 1 2 3 4 5 6 7 8 9 ../other")
    [line] = play.run("undo made").text.split("\n")

    assert line.endswith("and 6 more stay. To remove them: /agent-undo undo made --delete-created")
    play.run(line.rpartition("/agent-undo ")[2])
    assert list(play.tree()) == ["other"]


def test_a_redo_of_an_earlier_turns_step_names_what_it_puts_back(four):
    four.run("2")
    assert "\n" not in four.run("redo").text
    four.run("2")
    four.prompt()
    text = four.run("redo").text
    assert "taken in t4" in text and "2.1 line 20: line number 20 → line turn 2" in text


def test_before_a_turn_is_where_the_code_stood_when_it_began(four):
    four.run("goto t1")
    four.prompt()
    four.edit("src/a.py", "number 50\n", "turn 5\n")
    four.run("goto before t5")
    assert four.read("src/a.py") == with_turns(1)
    four.run("goto before t3")
    assert four.read("src/a.py") == with_turns(1, 2)


def test_rewind_says_whether_the_turn_stays(play):
    talk = Conversation(play.transcript.parent, play.transcript)
    play.save("src/a.py", numbered(60))
    for turn in (1, 2, 3):
        play.ask(talk, f"prompt {turn}")
        talk.reply("done")
        play.edit("src/a.py", f"number {turn}0\n", f"turn {turn}\n")
        play.stop()

    assert "Turn 2 stays, with its prompt and its work" in play.run("rewind t2").text
    assert play.read("src/a.py") == with_turns(1, 2)
    assert "Turn 2 is dropped" in play.run("rewind before t2 --dry-run").text
    assert play.json("rewind before t2")["branch"]["prompt"] == "prompt 2"
    assert play.read("src/a.py") == with_turns(1)


def test_the_note_for_claude_stays_short_however_much_was_undone(play):
    names = [f"{'folder/' * 10}😀{number}.py" for number in range(30)]
    for name in names:
        play.save(name, "one\n")
    play.prompt()
    for name in names:
        play.edit(name, "one", "two")
    play.run("1-22")
    for number in range(23, 31):
        play.run(f"{number} --why '{'😀 reason ' * 30}'")
    note = play.prompt()["hookSpecificOutput"]["additionalContext"]

    assert len(note.encode("utf-16-le")) <= 1600
    assert "undid your change 30 in" in note and "Do not put back" in note
    assert len(play.json("list --steps --all")["steps"]) == 9


def test_the_permission_question_is_given_what_the_call_would_do(four):
    def asked(mode="default", **arguments):
        call = {"tool_name": "mcp__plugin_agent-undo_undo__undo", "tool_use_id": "toolu_1"}
        answer = four.hook("PreToolUse", **call, tool_input=arguments, permission_mode=mode)
        return answer.get("hookSpecificOutput", {})

    answer = asked(ref="2.1", effect="Nothing at all")
    assert "permissionDecision" not in answer
    assert answer["updatedInput"] == {
        "effect": "Would undo 2.1 in src/a.py. line turn 2 → line number 20",
        "ref": "2.1",
    }
    assert "There is no entry #9" in asked(ref="9")["updatedInput"]["effect"]
    assert not asked("bypassPermissions", ref="2.1") and not asked(ref="mark name")
    assert four.read("src/a.py") == with_turns(1, 2, 3, 4)
    assert "undid 2.1" in tool(four, "2.1", effect=answer["updatedInput"]["effect"])

    shown = asked(ref="last")["updatedInput"]["effect"]
    four.edit("src/a.py", "number 50\n", "turn 5\n", agent_id="helper")
    assert "no longer do what the user was shown" in tool(four, "last", effect=shown)
    assert four.read("src/a.py") == with_turns(1, 3, 4, 5)
