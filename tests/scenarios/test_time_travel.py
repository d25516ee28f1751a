"""Turns as places: undoing one, going to one, and the redo stack."""

import pytest

from tests.play import numbered
from tests.undo.checks import does, refuses, suggestion, undone

TEXT = numbered(80)


def with_turns(*turns, text=TEXT):
    for turn in turns:
        text = text.replace(f"line number {turn}0\n", f"turn {turn}\n")
    return text


def take_turns(play, *turns):
    for turn in turns:
        play.prompt(f"prompt {turn}")
        play.edit("a.py", f"line number {turn}0\n", f"turn {turn}\n")
        play.stop()


def current(play):
    return play.json("turns")["current"]


@pytest.fixture
def three(play):
    play.save("a.py", TEXT)
    play.save("b.py", "b\n")
    take_turns(play, 1, 2, 3)
    return play


def test_of_six_turns_the_third_goes_alone(three):
    take_turns(three, 4, 5, 6)
    does(three, "t3", {"a.py": with_turns(1, 2, 4, 5, 6)})
    assert [turn["undone"] for turn in three.json("turns")["turns"]] == ["", "", "wholly", "", "", ""]


def test_the_turn_that_rewrote_those_lines_is_named(three):
    take_turns(three, 4)
    three.prompt()
    three.edit("a.py", "turn 3", "rewritten")
    take_turns(three, 6)
    does(three, suggestion(refuses(three, "t3", "5.1 (turn 5)")), {"a.py": with_turns(1, 2, 4, 6)})


def test_goto_moves_both_ways_and_keeps_the_users_edits(three):
    three.change("a.py", "line number 21\n", "mine\n")
    mine = TEXT.replace("line number 21\n", "mine\n")
    for turn in (1, 0, 2, 3):
        does(three, f"goto t{turn}", {"a.py": with_turns(*range(1, turn + 1), text=mine)})
        assert current(three) == f"t{turn}"
    refuses(three, "goto t3", "already stands at t3")
    refuses(three, "goto t9", "t0 to t3")


def test_new_files_go_and_return_but_one_that_the_user_touched_stays(three):
    three.prompt()
    three.bash("echo c > c.py; echo d > d.py")
    three.save("d.py", "d\nmine\n")
    assert "d.py stays" in does(three, "goto t3 --force", {"c.py": None})
    assert current(three) == "t3"
    does(three, "goto t4", {"c.py": "c\n"})


def test_a_conflict_holds_back_every_file_unless_partial(three):
    three.edit("b.py", "b", "agent")
    three.change("a.py", "turn 2", "mine")
    said = refuses(three, "goto t1", "nothing was changed", "outside Claude")
    assert "partly moved" in does(three, suggestion(said, "--partial"), {"b.py": "b\n"}, status=1)
    assert current(three) is None
    before = three.read("a.py")
    does(three, suggestion(said, "--force"), {"a.py": with_turns(1)})
    does(three, "redo", {"a.py": before})


def test_bare_redo_pops_undos_and_gotos_across_new_work(three):
    three.run("1")
    three.run("goto t2")
    take_turns(three, 4)
    three.run("2")
    for turns in ((2, 4), (2, 3, 4), (1, 2, 3, 4)):
        does(three, "redo", {"a.py": with_turns(*turns)})
    refuses(three, "redo", "nothing to redo")


def test_bare_redo_passes_over_what_was_put_back_by_name(three):
    three.run("1")
    three.run("2 3")
    three.run("redo 2")
    does(three, "redo", {"a.py": with_turns(2, 3)})
    three.run("3")
    three.run("redo 3")
    does(three, "redo", {"a.py": with_turns(1, 2, 3)})


def test_a_rejected_hunk_never_comes_back_by_itself(three):
    three.run("2")
    three.run("goto t0")
    does(three, "goto t3", {"a.py": with_turns(1, 3)})
    does(three, "goto t3 --exact", {"a.py": with_turns(1, 2, 3)})
    does(three, "redo", {"a.py": with_turns(1, 3)})
    refuses(three, "goto t3", "already stands")
    does(three, "redo 2", {"a.py": with_turns(1, 2, 3)})
    does(three, "goto t1", {"a.py": with_turns(1)})
    does(three, "goto t2", {"a.py": with_turns(1, 2)})


def test_a_change_that_the_user_took_out_by_hand_stays_out(three):
    three.edit("b.py", "b", "agent")
    take_turns(three, 4)
    three.save("b.py", "b\n")
    said = does(three, "goto t3", {"a.py": with_turns(1, 2, 3)})
    assert current(three) == "t3"
    does(three, suggestion(said, "redo 4"), {"b.py": "agent\n"})


def test_working_on_after_a_goto_keeps_both_lines_reachable(three):
    three.run("goto t1")
    three.prompt()
    three.edit("a.py", "line number 20\n", "another way\n")
    other = with_turns(1).replace("line number 20\n", "another way\n")
    assert current(three) == "t4"
    for _ in range(2):
        does(three, "goto t3", {"a.py": with_turns(1, 2, 3)})
        does(three, "goto t4", {"a.py": other})
    does(three, "goto t0", {"a.py": TEXT})
    does(three, "goto t2", {"a.py": with_turns(1, 2)})


def test_a_goto_of_claudes_belongs_to_its_turn(three):
    three.prompt()
    three.run("goto t1", is_claude=True)
    three.stop()
    does(three, "goto t3", {"a.py": with_turns(1, 2, 3)})
    does(three, "goto t4", {"a.py": with_turns(1)})


def test_exact_restores_the_snapshot_and_redo_returns_the_users_work(three):
    three.change("a.py", "turn 2", "mine")
    three.change("a.py", "number 70", "mine too")
    three.sh("rm b.py; mkdir new; echo mine > new/c.py")
    present = three.read("a.py")
    refuses(three, "goto t1 --exact", "for the user alone", is_claude=True)
    does(three, "goto t1 --exact", {"a.py": with_turns(1), "b.py": "b\n", "new/c.py": None})
    assert (current(three), undone(three)) == ("t1", {"2.1", "3.1"})
    does(three, "redo", {"a.py": present, "b.py": None, "new/c.py": "mine\n"})
    assert undone(three) == set()


def test_exact_goes_forward_to_a_snapshot_with_the_users_edit_of_the_time(three):
    three.change("a.py", "number 70", "mine")
    take_turns(three, 4)
    then = three.read("a.py")
    does(three, "goto t0 --exact", {"a.py": TEXT})
    does(three, "goto t4 --exact", {"a.py": then})


def test_exact_reaches_a_turn_as_it_stopped_with_an_undo_made_during_it(three):
    three.prompt()
    three.edit("b.py", "b", "agent")
    three.run("4")
    three.stop()
    take_turns(three, 5)
    does(three, "goto t4 --exact", {"a.py": with_turns(1, 2, 3)})


def test_after_a_built_in_rewind_nothing_is_undone_twice(three):
    three.save("a.py", with_turns(1))
    assert (current(three), undone(three)) == ("t1", {"2.1", "3.1"})
    assert "(put back outside agent-undo)" in three.run().text
    refuses(three, "3", "already put back outside")
    refuses(three, "t2 --force", "already put back outside")
    refuses(three, "goto t1", "already stands")
    does(three, "goto t3", {"a.py": with_turns(1, 2, 3)})
    assert undone(three) == set()


def test_turns_that_a_built_in_rewind_dropped_are_no_part_of_the_next(three):
    three.save("a.py", with_turns(1))
    take_turns(three, 4, 5)
    assert current(three) == "t5"
    does(three, "goto t4", {"a.py": with_turns(1, 4)})


def test_a_built_in_rewind_and_an_edit_after_it_are_both_seen(three):
    three.save("a.py", with_turns(1))
    three.prompt()
    three.change("a.py", "number 70", "mine")
    assert undone(three) == {"2.1", "3.1"}
    refuses(three, "3 --force", "already put back outside")


def test_work_that_is_stashed_and_popped_over_an_edit_is_still_the_agents(play):
    play.save("a.py", TEXT)
    play.sh("git add . && git commit -qm start")
    take_turns(play, 1)
    play.sh("git stash -q")
    assert undone(play) == {"1.1"}
    play.change("a.py", "number 70", "mine")
    play.sh("git commit -qam mine && git stash pop -q")
    assert undone(play) == set()
    does(play, "1", {"a.py": TEXT.replace("number 70", "mine")})


def test_a_built_in_rewind_over_an_undo_brings_the_change_back(three):
    three.run("2")
    three.save("a.py", with_turns(1, 2))
    assert undone(three) == {"3.1"}
    does(three, "2", {"a.py": with_turns(1)})


def test_our_own_undo_is_never_taken_for_one_made_outside(three):
    three.edit("a.py", "turn 2", "line number 20")
    does(three, "3", {"a.py": with_turns(1)})
    assert undone(three) == {"3.1"}


def test_a_name_works_wherever_a_turn_does(three):
    three.run("goto t2")
    assert "t2 is now also green" in three.run("mark green").text
    three.run("mark start t0")
    assert "[green]" in three.run("turns").text
    assert "+turn 2" in three.run("show green").text
    assert three.run("diff start green --stat").text.endswith("1 file, +2 -2")
    does(three, "goto start", {"a.py": TEXT})
    does(three, "goto green", {"a.py": with_turns(1, 2)})
    does(three, "green", {"a.py": with_turns(1)})
    refuses(three, "goto red", "green, start")
    assert [three.run(f"mark {name}").status for name in ("t3", "3", "redo")] == [2, 2, 2]


def test_diff_holds_the_users_edits_and_show_does_not(three):
    three.change("a.py", "number 70", "mine")
    take_turns(three, 4)

    def changed(arguments):
        return [line for line in three.run(arguments).text.split("\n") if line[0] in "+-"]

    assert changed("show t4") == ["-line number 40", "+turn 4"]
    assert changed("diff t3") == ["-line number 40", "+turn 4", "-line number 70", "+line mine"]
    assert changed("diff t2 t1") == ["-turn 2", "+line number 20"]
    three.run("goto t3")
    assert changed("diff t3") == ["-line number 70", "+line mine"]
    assert three.run("diff t2 t2").text == "agent-undo: no files changed."
