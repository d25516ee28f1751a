"""Whose change it is: calls that overlap, run long, or go on in the background."""

import pytest

from tests.play import numbered
from tests.record.staging import background, commit, entries, later, listed, start


@pytest.fixture
def busy(either):
    for name in "abc":
        either.save(name, f"{name}\n")
    either.prompt()
    return either


def test_a_save_between_calls_is_the_users(busy):
    busy.bash("echo 1 >> a")
    busy.save("b", "mine\n")
    busy.bash("echo 2 >> c")

    assert listed(busy) == [["a"], ["c"]]
    assert busy.run("1 2").status == 0
    assert [busy.read(name) for name in "abc"] == ["a\n", "mine\n", "c\n"]


def test_an_edit_during_a_command_belongs_to_the_edit(busy):
    call = start(busy, "make a", agent_id="sub")
    busy.edit("a", "a", "edited")
    busy.save("b", "built\n")
    busy.end(call)

    assert listed(busy) == [["a"], ["b"]]
    assert [entry["tool"] for entry in entries(busy)] == ["Edit", "Bash"]


def test_an_edit_keeps_its_change_when_the_command_closes_first(busy):
    call = start(busy, "make", agent_id="sub")
    with busy.call("Edit", {"file_path": str(busy.root / "a")}):
        busy.save("a", "edited\n")
        busy.end(call)

    assert [(entry["tool"], entry["parts"][0]["uncertain"]) for entry in entries(busy)] == [("Edit", False)]


def test_overlapping_commands_each_get_the_file_that_they_name(busy):
    one, two = start(busy, "touch a", agent_id="one"), start(busy, "touch 'b'", agent_id="two")
    busy.sh("echo 1 >> a; echo 2 >> b")
    busy.end(one)
    busy.end(two)

    assert listed(busy) == [["a"], ["b"]]


def test_a_change_that_either_command_could_have_made_is_one_uncertain_change(busy):
    one, two = start(busy, "make", agent_id="one"), start(busy, "npm run build", agent_id="two")
    busy.save("a", "built\n")
    busy.end(one)
    busy.save("b", "built\n")
    busy.end(two)

    assert listed(busy) == [["a?"], ["a?", "b"]]
    assert busy.run("2").status == 1
    assert (busy.read("a"), busy.read("b")) == ("built\n", "b\n")
    assert busy.run("1.1").status == 0
    assert busy.read("a") == "a\n"
    assert all(part["undone"] for part in busy.parts())


def test_a_temporary_file_that_overlapping_commands_both_saw_leaves_no_part(busy):
    one, two = start(busy, "make", agent_id="one"), start(busy, "make", agent_id="two")
    busy.sh("echo half > a; echo x > scratch")
    busy.bash("ls", agent_id="three")
    busy.sh("echo whole > a; rm scratch")
    busy.end(one)
    busy.end(two)

    assert listed(busy) == [["a?"], ["a?"]]
    assert busy.run("1.1").status == 0
    assert busy.read("a") == "a\n"


def test_two_edits_of_one_file_that_cannot_be_told_apart_are_both_listed(busy):
    busy.save("a", numbered(3))
    one, two = (busy.begin("Edit", {"file_path": str(busy.root / "a")}, agent_id=name) for name in "xy")
    busy.change("a", "number 1", "one")
    busy.change("a", "number 2", "two")
    busy.end(one)
    busy.end(two)

    assert listed(busy) == [["a?"], ["a?"]]


def test_the_second_of_two_open_edits_keeps_only_what_it_wrote(busy):
    busy.save("a", numbered(20))
    one, two = (busy.begin("Edit", {"file_path": str(busy.root / "a")}, agent_id=name) for name in "xy")
    busy.change("a", "number 1\n", "one\n")
    busy.end(one)
    busy.change("a", "number 20", "twenty")
    busy.end(two)

    assert busy.run("2").status == 0
    assert busy.read("a") == numbered(20).replace("number 1\n", "one\n")


def test_two_sessions_in_one_checkout_never_claim_each_others_changes(busy, make_play):
    other = make_play(resident=busy.dispatcher is not None)
    other.prompt()
    busy.bash("echo 1 >> a")
    other.bash("echo 2 >> b")
    mine, theirs = start(busy, "make"), start(other, "make")
    busy.save("c", "built\n")
    busy.end(mine)
    other.end(theirs)

    assert (listed(busy), listed(other)) == ([["a"], ["c?"]], [["b"], ["c?"]])
    assert other.run("2.1").status == 0
    assert [part["undone"] for part in busy.parts()] == [False, True]


def test_a_command_in_a_work_tree_of_its_own_is_not_confused_with_the_main_one(busy):
    commit(busy)
    busy.sh("git worktree add -q .claude/worktrees/agent-x")
    tree = ".claude/worktrees/agent-x"
    inner, outer = start(busy, "make", agent_id="x", cwd=str(busy.root / tree)), start(busy, "make")
    busy.sh(f"echo 1 >> a; echo 2 >> {tree}/b")
    busy.end(inner)
    busy.end(outer)

    assert listed(busy) == [[f"{tree}/b"], ["a"]]
    assert busy.run("1").status == 0
    assert busy.read(f"{tree}/b") == "b\n"


def test_a_long_command_is_sure_only_of_what_it_names(busy):
    busy.settings(long_command_seconds=0.05)
    with busy.call("Bash", {"command": "pytest > a"}):
        later()
        busy.sh("echo log > a; echo typed >> b")

    assert listed(busy) == [["a", "b?"]]


def test_a_change_from_well_before_the_command_began_is_uncertain(play):
    play.prompt()
    call = start(play, "make")
    play.save("a", "saved while a slow hook ran\n")
    later(1.1)
    play.save("b", "built\n")
    play.end(call, duration_ms=5)

    assert listed(play) == [["a?", "b"]]


def test_a_background_jobs_write_is_not_blamed_on_the_next_command(busy):
    background(busy, "npm run watch")
    busy.save("a", "rebuilt\n")
    busy.bash("ls")

    (entry,) = entries(busy)
    assert (entry["label"], entry["background"], listed(busy)) == ("npm run watch", True, [["a?"]])


def test_commands_undo_plainly_while_a_server_runs(busy):
    background(busy, "npm run dev")
    busy.save("b", "the server's\n")
    busy.bash("echo 1 >> a")
    with busy.call("Bash", {"command": "ls"}):
        busy.save("b", "the server's again\n")

    assert listed(busy) == [["b?"], ["a"], ["b?"]]
    assert busy.run("2").status == 0


def test_a_guess_that_a_job_wrote_a_file_does_not_cloud_a_command_that_names_it(busy):
    background(busy, "npm run dev")
    busy.save("b", "the user's\n")
    busy.bash("echo 1 >> b")

    assert listed(busy) == [["b?"], ["b"]]
    assert busy.run("2").status == 0


def test_a_job_that_names_the_file_does(busy):
    background(busy, "tail -f log > b")
    busy.save("b", "the job's\n")
    busy.bash("echo 1 >> b")

    assert listed(busy) == [["b?"], ["b?"]]


def test_a_guess_does_not_keep_a_file_from_a_later_job_that_names_it(busy):
    background(busy, "npm run dev")
    busy.save("b", "the user's\n")
    busy.end(busy.begin("Bash", {"command": "tail -f log > b"}), tool_response={"backgroundTaskId": "other"})
    busy.parts()
    busy.save("b", "the job's\n")

    assert busy.json()["entries"][0]["label"] == "tail -f log > b"


def test_a_command_that_timed_out_is_still_suspected_of_the_files_it_was_writing(busy):
    call = start(busy, "make")
    busy.save("a", "half\n")
    busy.end(call, tool_response={"backgroundTaskId": "b1", "timedOutAfterMs": 5})
    with busy.call("Bash", {"command": "ls"}):
        busy.save("a", "whole\n")

    assert listed(busy) == [["a"], ["a?"]]


def test_a_monitor_is_a_job_until_its_notification_has_a_status(busy):
    busy.end(busy.begin("Monitor", {"command": "tail -f log"}), tool_response={"taskId": "m1"})
    busy.prompt("<task-notification><task-id>m1</task-id><event>a line</event></task-notification>")
    busy.save("a", "its last\n")
    busy.prompt("<task-notification><task-id>m1</task-id><status>completed</status></task-notification>")
    busy.save("b", "mine\n")
    busy.prompt()

    assert [(entry["tool"], entry["turn"]) for entry in entries(busy)] == [("Monitor", 1)]
    assert listed(busy) == [["a?"]]


def test_a_job_ends_when_a_stop_no_longer_lists_it(busy):
    background(busy, "sleep 9")
    busy.stop(background_tasks=[{"id": "b1", "status": "running"}])
    busy.save("a", "maybe the job's\n")
    busy.stop(background_tasks=[])
    busy.save("b", "mine\n")

    assert listed(busy) == [["a?"]]


def test_of_two_jobs_the_one_that_names_the_file_gets_it(busy):
    background(busy, "sleep 9", "b1")
    background(busy, "serve > a", "b2")
    busy.save("a", "log\n")

    assert [entry["label"] for entry in entries(busy)] == ["serve > a"]
