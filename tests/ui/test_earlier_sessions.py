"""SESSION:REF, and lists that reach into the project's earlier sessions."""

import re

import pytest

from tests.play import numbered
from tests.ui.fronts import shim, tool

OLD = "9f31c2d0-0000-4000-8000-000000000000"


@pytest.fixture
def cleared(make_play):
    """A new session, after one that changed a.py twice and removed b.py."""
    old = make_play(session=OLD)
    old.save("a.py", numbered(30))
    old.save("b.py", "b\n")
    old.prompt("the old prompt")
    old.edit("a.py", "number 5\n", "five\n")
    old.prompt()
    old.edit("a.py", "five", "fifth")
    old.bash("rm b.py")
    old.hook("SessionEnd", reason="clear")
    new = make_play()
    new.hook("SessionStart", source="clear")
    return new


def test_the_list_shows_the_last_sessions_changes_and_its_hint_works(cleared):
    text = shim(cleared, "")
    assert "9f31c2d0:t1 " in text and "9f31c2d0:2.1 line 5: line five → line fifth" in text
    assert cleared.json()["entries"] == []

    assert "undid 9f31c2d0:3.1" in shim(cleared, re.search(r"Undo one: /agent-undo (\S+)", text)[1])
    assert cleared.read("b.py") == "b\n"
    assert "undid your change 9f31c2d0:3.1 in b.py" in str(cleared.prompt())
    assert cleared.run("redo").status == 0
    assert not (cleared.root / "b.py").exists()


def test_a_session_with_changes_of_its_own_points_to_the_one_before(cleared):
    cleared.prompt()
    cleared.write("c.py", "fifth\n")
    assert "The session before: /agent-undo list 9f31c2d0:" in cleared.run().text
    assert "the old prompt" in cleared.run("list 9f31c2d0:").text
    assert "--file a.py --all-sessions" in cleared.run("list --file a.py").text

    found = cleared.json("list --grep fifth --all-sessions")
    assert [entry["ref"] for each in (found, *found["earlier"]) for entry in each["entries"]] == [
        "1",
        "9f31c2d0:2",
    ]
    assert "9f31c2d0:2.1" in tool(cleared, "", grep="fifth")
    assert "#1 " not in tool(cleared, "", grep="fifth", before="1")


def test_a_refusals_next_step_stays_in_that_session(cleared):
    cleared.prompt()
    cleared.write("c.py", "c\n")
    text = tool(cleared, "9f31c2d0:1")
    assert "9f31c2d0:2.1 changed these lines" in text

    tool(cleared, re.search(r"as well: /agent-undo (.*)", text)[1])
    assert cleared.read("a.py") == numbered(30)
    assert cleared.run("redo 9f31c2d0:1").status == 0
    assert "line five\n" in cleared.read("a.py")


@pytest.mark.parametrize(
    "typed",
    ["9f31c2d0:1-2", "9f31c2d0:t1-t2", "undo 9f31c2d0: a.py", "goto 9f31c2d0:t0", f"{OLD}:1 --cascade"],
)
def test_every_kind_of_reference_reaches_it(cleared, typed):
    assert cleared.run(typed).status == 0
    assert cleared.read("a.py") == numbered(30)


def test_other_commands_reach_it_too(cleared):
    assert "9f31c2d0:last" in cleared.run("last").text
    assert "-b" in cleared.run("show 9f31c2d0:last").text
    assert "--since 9f31c2d0:t1" in cleared.run("diff --agent-only 9f31c2d0:t1").text
    assert cleared.run("a.py:5 --since 9f31c2d0:t1").status == 0
    assert "line five\n" in cleared.read("a.py")
    assert cleared.run("recover b.py --at 9f31c2d0:3").status == 0


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("9f31c2d0:", "Say what to undo"),
        ("redo 9f31c2d0:", "Say what to redo"),
        ("9f31c2d1:1", "Did you mean 9f31c2d0:1?"),
        ("9f31c2d0:9", "There is no entry 9f31c2d0:9. That session has #1 to #3"),
        ("9f31c2d0:1 2", "more than one session"),
        ("9f31c2d0:3-2", "Did you mean 9f31c2d0:2-3?"),
        ("9f31c2d0:lats", "Did you mean 9f31c2d0:last?"),
        ("rewind 9f31c2d0:t1", "another session"),
    ],
)
def test_a_bad_one_names_the_cause(cleared, typed, cause):
    before = cleared.tree()
    assert cause in cleared.run(typed).text
    assert cleared.tree() == before


def test_walking_back_stays_in_that_session(cleared, make_play):
    make_play(session=OLD).write("new.py", "x\n")
    assert cleared.run("9f31c2d0:last").text.endswith("/agent-undo 9f31c2d0:last")
    cleared.run("9f31c2d0:last a.py")
    assert "line five\n" in cleared.read("a.py") and not (cleared.root / "b.py").exists()
    assert cleared.run("redo 9f31c2d0:last").status == 0


def test_a_file_with_such_a_name_still_has_places(cleared):
    cleared.save("9f31c2d0", numbered(3))
    cleared.prompt()
    cleared.edit("9f31c2d0", "number 3", "three")
    assert cleared.run("9f31c2d0:3").status == 0
    assert cleared.read("9f31c2d0") == numbered(3) and not (cleared.root / "b.py").exists()
