"""Calls that ran unrecorded are listed once recording works again."""

import contextlib
import time

import pytest

from agent_undo.claude import jsonl
from agent_undo.record.unheard import END_MISSED, NO_HOOKS
from tests.record.full_disk import mounts, own_disk
from tests.record.staging import background, deny, end_batch, entries, gaps, later, listed, project_of, start


@pytest.fixture(params=["alone", "resident"])
def told(request, make_play):
    """A session with a transcript, and one recorded turn."""
    play = make_play(resident=request.param == "resident", transcribed=True)
    first_turn(play)
    return play


def first_turn(play):
    play.save("a", "one\n")
    play.save("b", "two\n")
    play.hook("SessionStart", source="startup")
    play.prompt("first")
    play.bash("echo x > x")
    play.stop()
    later()


@contextlib.contextmanager
def no_hooks(play):
    """As when they are killed, or set-up has failed."""
    play.send = lambda payload, env_file="": {}
    yield
    del play.send
    later()


def turns(play):
    return [(turn["prompt"], turn["entries"]) for turn in play.json("turns")["turns"]]


def lost_turn(play):
    play.prompt("second")
    play.bash("rm a")
    later()
    play.edit("b", "two", "TWO")
    play.stop()
    later()


def check_the_lost_turn(play):
    play.save("mine", "saved afterwards\n")
    play.prompt("third")
    play.bash("touch y")

    assert listed(play) == [["x"], ["a?"], ["b?"], ["y"]]
    assert [bool(gap) for gap in gaps(play)] == [False, True, True, False]
    assert entries(play)[1]["label"] == "rm a"
    assert turns(play) == [("first", ["1"]), ("second", ["2", "3"]), ("third", ["4"])]
    assert all("undid" in play.run(ref).text for ref in ("2.1", "3 --uncertain"))
    assert (play.read("a"), play.read("b")) == ("one\n", "two\n")


def test_a_turn_with_no_hooks_is_listed_from_the_transcript(told):
    with no_hooks(told):
        lost_turn(told)

    check_the_lost_turn(told)


@pytest.mark.parametrize("names_too", [True, False])
@pytest.mark.parametrize("witness", ["the transcript", "the server"])
@mounts
def test_a_turn_on_a_full_disk_is_listed(make_play, home, witness, names_too):
    with own_disk(home / "store") as disk:
        play = make_play(resident=witness == "the server", transcribed=witness == "the transcript")
        first_turn(play)
        with disk.full(names_too):
            lost_turn(play)

        check_the_lost_turn(play)


def test_a_command_alone_finds_what_was_missed_and_finds_it_once(told):
    with no_hooks(told):
        lost_turn(told)

    assert listed(told) == listed(told) == [["x"], ["a?"], ["b?"]]
    told.prompt("third")
    assert len(entries(told)) == 3


def test_the_next_session_does_not_take_the_last_ones_calls_for_the_users(told, make_play):
    with no_hooks(told):
        told.bash("find . -name '[a]' -delete")
    following = make_play()
    following.hook("SessionStart", source="startup")
    following.prompt()

    assert b"find ." in project_of(told).journal(told.session).raw()
    assert listed(told) == [["x"], ["a?"]]


@pytest.mark.parametrize("command", ["rm a", "echo more >> a", "mv a c"])
def test_what_the_next_calls_scan_saw_first_goes_back_to_the_missed_call(told, command):
    told.prompt("second")
    before = told.tree()
    with no_hooks(told):
        told.bash(command)
    with told.call("Bash", {"command": "true"}) as call:
        pass
    end_batch(told, call)

    assert [len(paths) for paths in listed(told)] == [1, 1]
    assert "undid" in told.run("2.1").text
    assert told.tree() == before


def test_saves_before_and_after_a_missed_call_stay_the_users(told):
    told.save("b", "before\n")
    later()
    with no_hooks(told):
        told.bash("echo more >> a")
    told.save("x", "after\n")

    assert listed(told) == [["x"], ["a?"]]


def test_a_save_that_was_seen_a_moment_before_a_missed_call_stays_the_users(told, monkeypatch):
    for module in ("unheard", "reclaim"):  # so that a slow machine is within the lag too
        monkeypatch.setattr(f"agent_undo.record.{module}.STAMPS_LAG", 5)
    told.prompt("second")
    told.save("a", "mine\n")
    told.stop()
    told.prompt("third")
    time.sleep(0.002)  # a transcript's times are in milliseconds
    with no_hooks(told):
        told.bash("echo more >> a")
    told.stop()

    told.run("2.1")
    assert told.read("a") == "mine\n"
    assert [hunk["lines"] for hunk in told.json("show 2")["files"][0]["hunks"]] == [[" mine", "+more"]]


def test_a_call_after_a_missed_prompt_is_in_that_prompts_turn(told):
    with no_hooks(told):
        told.prompt("second")
    told.bash("rm a")

    assert turns(told) == [("first", ["1"]), ("second", ["2"])]
    assert gaps(told) == ["", ""]


def test_a_queued_prompt_is_one_turn_though_its_row_has_another_id(told):
    told.hook("UserPromptSubmit", prompt="queued")
    told.prompt_id = "later"
    later()
    told.row("user", "queued", promptId="later")
    told.bash("rm a")
    told.stop()

    assert turns(told) == [("first", ["1"]), ("queued", ["2"])]


def test_a_call_whose_end_was_missed_says_so_though_the_user_has_saved_over_it(told):
    call = start(told, "echo more >> a")
    told.sh("echo more >> a")
    with no_hooks(told):
        told.end(call)
    told.save("a", "mine\n")

    assert (listed(told), gaps(told)) == ([["x"], []], ["", END_MISSED])


def test_a_subagents_missed_call_is_listed(told):
    with no_hooks(told):
        told.bash("rm a", agent_id="helper")

    assert (listed(told), gaps(told)) == ([["x"], ["a?"]], ["", NO_HOOKS])


def test_a_missed_background_jobs_writes_are_not_the_users(told):
    with no_hooks(told):
        background(told, "make")
    told.save("built", "late\n")

    assert listed(told) == [["x"], [], ["built?"]]


def test_calls_that_never_ran_or_cannot_write_are_no_gaps(told):
    with no_hooks(told):
        deny(told, start(told, "rm a"))
        told.end(told.begin("Read", {"file_path": "a"}))
        invalid = told.begin("Edit", {"file_path": "a"})["tool_use_id"]
        error = "<tool_use_error>String to replace not found in file.</tool_use_error>"
        told.row("user", [{"type": "tool_result", "tool_use_id": invalid, "content": error}])

    assert gaps(told) == [""]


def test_a_call_whose_result_was_never_written_is_listed_after_the_next_prompt(told):
    with no_hooks(told):
        start(told, "rm a")
        told.sh("rm a")
    assert len(entries(told)) == 1  # it may be yet to start
    told.prompt("second")

    assert listed(told) == [["x"], ["a?"]]


def test_a_session_whose_start_was_missed_lists_its_first_calls_as_gaps(make_play):
    play = make_play(transcribed=True)
    play.save("a", "one\n")
    with no_hooks(play):
        play.prompt("first")
        play.bash("rm a")
    play.prompt("second")

    assert (gaps(play), turns(play)) == ([NO_HOOKS], [("first", ["1"]), ("second", [])])


def test_calls_from_before_the_plugin_was_installed_are_no_gaps(make_play):
    play = make_play(transcribed=True)
    with no_hooks(play):
        play.prompt("long ago")
        play.bash("true")
    year = time.strftime('"%Y-', time.gmtime())
    play.transcript.write_text(play.transcript.read_text().replace(year, '"2020-'))
    play.prompt("now")

    assert turns(play) == [("now", [])]


def test_what_was_purged_does_not_return_from_the_transcript(told):
    assert told.run("purge --all").status == 0
    told.prompt("second")

    assert turns(told) == [("second", [])]


def test_damaged_rows_hide_no_call(told):
    with told.transcript.open("ab") as file:
        file.write(b'\xff\0 "promptId"\n[]\n{"promptId":"p"}\n{"message":3,"tool_use_id":"t"}\n')
    with no_hooks(told):
        told.bash("rm a")

    assert listed(told) == [["x"], ["a?"]]


def test_the_transcript_is_read_once_and_not_while_a_call_waits(told, monkeypatch):
    def counted(file):
        for start_, end, line in lines(file):
            read.append(line)
            yield start_, end, line

    read, lines = [], jsonl.lines
    told.prompt("second")
    monkeypatch.setattr(jsonl, "lines", counted)
    told.bash("touch y")
    told.edit("a", "one", "ONE")
    assert read == []
    told.stop()
    told.stop()
    assert len(read) == 5


def test_the_only_copy_that_a_missed_call_moved_in_is_not_removed(told, home):
    (home / "draft").write_text("the only copy\n")
    later()
    with no_hooks(told):
        told.bash("mv ~/draft draft")
    assert listed(told) == [["x"], ["draft?"]]
    told.run("goto t0 --uncertain")

    assert not (told.root / "x").exists()
    assert told.read("draft") == "the only copy\n"


def test_a_missed_call_gets_its_files_while_they_are_still_on_their_way_to_the_journal(make_play):
    play = make_play(transcribed=True)
    for number in range(400):
        play.save(f"src/{number}", f"{number}\n")
    first_turn(play)
    play.prompt("second")
    play.run("list")
    later(1)
    with no_hooks(play):
        play.bash("rm -r src")
    play.bash("touch y")
    play.stop()

    assert [len(each["parts"]) for each in entries(play) if each["label"] == "rm -r src"] == [400]
