"""A permission question lies between PreToolUse and the call, and no hook marks its answer."""

import pytest

from tests.play import numbered
from tests.record.staging import (
    approve,
    arm_start_signal,
    ask,
    deny,
    end_batch,
    entries,
    interrupt,
    later,
    listed,
    project_of,
    signal_start,
    start,
)

REPLACE = "perl -pi -e s/number.20/twenty/ a"
SAVED = numbered(20).replace("number 1\n", "mine\n")


def begun(play):
    play.save("a", numbered(20))
    play.save("b", "b\n")
    play.prompt()
    return play


@pytest.fixture
def watched(make_play):
    return begun(make_play(resident=True))


def test_the_shells_signal_sets_a_save_apart_even_in_the_same_file(either):
    arm_start_signal(begun(either))
    ask(either, call := start(either, REPLACE))
    either.save("a", SAVED)
    either.save("b", "mine\n")
    signal_start(either, REPLACE)
    either.sh(REPLACE)
    either.end(call)

    assert listed(either) == [["a"]]
    assert either.run("1").status == 0
    assert either.read("a") == SAVED


def test_the_signal_starts_only_the_command_that_it_carries(either):
    arm_start_signal(begun(either))
    ask(either, waiting := start(either, "make", agent_id="one"))
    ask(either, approved := start(either, "make all", agent_id="two"))
    signal_start(either, "make all")
    either.save("a", "built\n")
    either.end(approved)
    either.save("b", "mine\n")
    signal_start(either, "make")
    either.end(waiting)

    assert listed(either) == [["a"]]


def test_a_folder_swapped_for_an_older_one_is_the_approved_commands_doing(either):
    either.save("src/deep/a", "new\n")
    either.save("src/deep/extra", "extra\n")
    either.save("old/deep/a", "old\n")
    arm_start_signal(begun(either))
    before, command = either.tree(), "rm -r src; mv old src"
    later()
    ask(either, call := start(either, command))
    signal_start(either, command)
    either.sh("mv src .git/trash; mv old src")
    either.end(call)

    assert either.run("1").status == 0
    assert either.tree() == before


def test_the_resident_sets_a_save_apart_with_no_signal(watched):
    ask(watched, call := watched.begin("mcp__files__write", {"path": "a"}))
    watched.save("a", SAVED)
    watched.dispatcher.keep_watch()
    later(0.6)
    approve(call)
    watched.sh(REPLACE)
    watched.end(call)

    assert listed(watched) == [["a"]]
    assert watched.run("1").status == 0
    assert watched.read("a") == SAVED


def test_with_neither_a_file_that_may_hold_a_save_is_uncertain(play):
    ask(begun(play), call := start(play, REPLACE))
    play.save("a", SAVED)
    play.save("b", "mine\n")
    later(1.1)
    approve(call)
    play.sh(f"{REPLACE}; echo new > c")
    play.end(call)

    assert listed(play) == [["a?", "c"]]


@pytest.mark.parametrize(
    ("command", "writes", "expected"),
    [(REPLACE, "true", ["a?"]), ("make", "true", ["a?"]), ("make", "echo 1 > c", ["c"])],
)
def test_a_change_a_little_before_a_guessed_start_is_kept_if_it_is_likely(play, command, writes, expected):
    ask(begun(play), call := start(play, command))
    play.sh(REPLACE)
    later(0.6)
    approve(call)
    play.sh(writes)
    play.end(call)

    assert listed(play) == [expected]


def test_a_question_answered_at_once_casts_no_doubt(either):
    ask(begun(either), call := start(either, REPLACE))
    either.sh(REPLACE)
    either.end(call)

    assert listed(either) == [["a"]]


def test_a_signal_that_never_comes_loses_nothing(either):
    arm_start_signal(begun(either))
    ask(either, call := start(either, REPLACE))
    either.sh(REPLACE)
    either.run("list")
    either.bash("ls", agent_id="other")
    either.end(call)

    assert listed(either) == [["a"]]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_save_during_an_edits_question_is_the_users(either, ending):
    begun(either).save("a", numbered(20).replace("\n", ending))
    ask(either, call := either.begin("Edit", {"file_path": str(either.root / "a")}))
    either.save("a", SAVED.replace("\n", ending))
    if either.dispatcher:
        either.dispatcher.keep_watch()
    approve(call)
    either.change("a", "number 20", "twenty")
    either.end(call, tool_response={"originalFile": SAVED, "staleRecovered": True})

    assert listed(either) == [["a"]]
    assert either.run("1").status == 0
    assert either.read("a") == SAVED.replace("\n", ending)


def test_a_write_that_failed_on_the_users_save_has_no_entry(either):
    ask(begun(either), call := either.begin("Write", {"file_path": str(either.root / "a")}))
    either.save("a", SAVED)
    either.end(call, "PostToolUseFailure")

    assert listed(either) == []


def test_an_approved_edit_is_not_taken_by_a_command_that_runs_meanwhile(watched):
    command = start(watched, "make", agent_id="sub")
    ask(watched, edit := watched.begin("Edit", {"file_path": str(watched.root / "b")}))
    watched.save("b", "edited\n")
    watched.dispatcher.keep_watch()
    watched.end(edit)
    watched.end(command)

    assert [(entry["tool"], entry["parts"][0]["uncertain"]) for entry in entries(watched)] == [
        ("Edit", False)
    ]


@pytest.mark.parametrize("tool", ["Edit", "mcp__files__write"])
def test_a_denied_call_leaves_no_doubt_on_a_command_that_ran_meanwhile(watched, tool):
    command = start(watched, "make", agent_id="sub")
    ask(watched, denied := watched.begin(tool, {"file_path": str(watched.root / "b")}))
    watched.save("b", "built\n")
    watched.dispatcher.keep_watch()
    deny(watched, denied)
    watched.end(command)

    assert listed(watched) == [["b"]]


def test_two_calls_approved_with_no_sign_share_what_neither_names(watched):
    calls = [watched.begin("mcp__build__all", {}, agent_id=agent) for agent in "xy"]
    for call in calls:
        ask(watched, call)
    watched.save("b", "built\n")
    watched.dispatcher.keep_watch()
    for call in calls:
        watched.end(call)

    assert listed(watched) == [["b?"], ["b?"]]


@pytest.mark.parametrize("tool", ["Bash", "Edit"])
@pytest.mark.parametrize("sign", [deny, end_batch])
def test_a_denied_call_has_no_entry(either, tool, sign):
    ask(begun(either), call := either.begin(tool, {"command": REPLACE, "file_path": str(either.root / "a")}))
    either.save("a", SAVED)
    sign(either, call)
    end_batch(either, call)

    assert listed(either) == []
    either.bash("echo 1 >> b")
    assert listed(either) == [["b"]]


def test_what_an_interrupted_command_did_is_found_and_later_saves_are_not_its(either):
    call = start(begun(either), REPLACE)
    either.sh(REPLACE)
    interrupt(either, call)
    later()
    either.save("b", "mine\n")

    assert listed(either) == [["a"]]
    assert either.run("1").status == 0
    assert (either.read("a"), either.read("b")) == (numbered(20), "mine\n")


def test_the_resident_keeps_an_interrupted_commands_version_apart_from_a_later_save(watched):
    call = start(watched, REPLACE)
    watched.sh(REPLACE)
    watched.dispatcher.keep_watch()
    interrupt(watched, call)
    later()
    watched.change("a", "number 1\n", "mine\n")
    watched.prompt()

    assert watched.run("1").status == 0
    assert watched.read("a") == SAVED


def test_a_deletion_that_a_later_save_makes_undatable_is_uncertain(play):
    call = start(begun(play), "rm a")
    play.sh("rm a")
    interrupt(play, call)
    later()
    play.save("c", "mine\n")

    assert listed(play) == [["a?"]]


def test_the_temporary_file_of_an_edit_is_nobodys_change(watched):
    edited = SAVED.replace("number 20", "twenty")
    temporary = watched.root / "a.tmp.14935.6d2edb3beb51"
    ask(watched, call := start(watched, "true"))
    watched.save("a", SAVED)
    deny(watched, call)
    with watched.call("Edit", {"file_path": str(watched.root / "a")}):
        temporary.write_text(edited)
        watched.dispatcher.keep_watch()
        watched.bash("true")
        temporary.rename(watched.root / "a")
    watched.prompt()

    assert watched.run("1").status == 0
    assert watched.read("a") == SAVED
    assert temporary.name not in project_of(watched).journal(watched.session).raw().decode()


@pytest.mark.parametrize("tool", ["Bash", "Edit"])
@pytest.mark.parametrize("is_repeated", [False, True], ids=["another call", "the same call later"])
def test_the_question_of_a_call_with_a_lost_start_is_not_taken_for_an_earlier_calls(
    either, tool, is_repeated
):
    def arguments(name):
        return {"command": f"touch {name}"} if tool == "Bash" else {"file_path": str(either.root / name)}

    earlier = begun(either).begin(tool, arguments("a"))
    either.save("a", SAVED)  # its last hook is lost too
    if is_repeated:
        either.bash("true")
    either.hook("PermissionRequest", tool_name=tool, tool_input=arguments("a" if is_repeated else "b"))
    end_batch(either, earlier)
    either.stop()

    assert listed(either) == [["a?"]]


def test_a_question_finds_its_command_after_another_hook_has_rewritten_it(either):
    call = start(begun(either), "make")
    ask(either, {**call, "tool_input": {"command": "nice make"}})
    either.save("a", SAVED)
    either.stop()

    assert listed(either) == []
