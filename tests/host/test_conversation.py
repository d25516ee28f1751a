"""Rewind, fork and summarize, judged by what the model is sent afterwards."""

import json

import pytest

from tests.host.harness import pause
from tests.host.scripting import bash, changed, conversation, new_session, until

WORDS = ("ALPHA", "BRAVO", "CHARLIE")


def script(word):
    return [bash(f"echo {word} >> log.txt"), f"{word} finished"]


def three_turns(host):
    host.write("log.txt", "start\n")
    session = None
    for word in WORDS:
        session = host.run(f"write {word}", script(word), resume=session).session_id
    return session


def words_in(text):
    return [word for word in WORDS if word in text]


def test_rewind_without_the_shim_says_what_to_type(host_without_shim):
    host = host_without_shim
    session = three_turns(host)
    transcript = host.transcript(session).read_bytes()

    said = host.run("/agent-undo rewind t1", resume=session).text
    assert "write BRAVO" in said and host.read("log.txt") == "start\nALPHA\n"
    assert host.transcript(session).read_bytes().startswith(transcript)

    child = new_session(said)
    sent = conversation(host.run("go on", [bash("touch new.txt")], resume=child).requests)
    assert words_in(sent) == ["ALPHA"] and "moved the code to how turn 1 left it" in sent
    assert [list(paths) for paths in changed(host, "--session", child)] == [["log.txt"]] * 3 + [["new.txt"]]

    parent = conversation(host.run("still here", resume=session).requests)
    assert words_in(parent) == list(WORDS) and "moved the code to how turn 1 left it" in parent

    host.run("/agent-undo redo", resume=child)
    assert host.read("log.txt") == "start\nALPHA\nBRAVO\nCHARLIE\n"


def test_a_fork_of_the_conversation_can_still_undo_earlier_entries(host):
    session = three_turns(host)
    child = new_session(host.undo("fork", "t2", "--conversation").stdout)

    assert host.read("log.txt") == "start\nALPHA\nBRAVO\nCHARLIE\n"
    assert words_in(conversation(host.run("go on", resume=child).requests)) == ["ALPHA", "BRAVO"]
    assert "undid 1.1" in host.run("/agent-undo 1", resume=child).text
    assert "already undone" in host.run("/agent-undo 1", resume=session).text

    grandchild = new_session(host.undo("fork", "t3", "--conversation", "--session", child).stdout)
    assert words_in(conversation(host.run("and on", resume=grandchild).requests)) == list(WORDS)


@pytest.mark.parametrize("shim", [True, False])
def test_summarize_keeps_early_turns_and_changes_no_file(make_host, shim):
    host = make_host(shim=shim)
    session = three_turns(host)
    result = host.run("/agent-undo summarize t1 MIND THE GAP", resume=session)

    [asked] = [request for request in result.requests if "MIND THE GAP" in json.dumps(request["messages"])]
    assert not asked.get("tools") and words_in(json.dumps(asked["messages"])) == ["BRAVO", "CHARLIE"]
    assert host.read("log.txt") == "start\nALPHA\nBRAVO\nCHARLIE\n"
    sent = conversation(host.run("go on", resume=new_session(result.text)).requests)
    assert words_in(sent) == ["ALPHA"] and "summary" in sent.lower()


def test_rewind_reaches_back_past_a_compaction(host):
    session = three_turns(host)
    host.run("/compact", resume=session)
    assert "SCRIPTED SUMMARY" in conversation(host.run("after", resume=session).requests)

    child = new_session(host.undo("rewind", "t2").stdout)
    sent = conversation(host.run("go on", resume=child).requests)
    assert words_in(sent) == ["ALPHA", "BRAVO"] and "SCRIPTED SUMMARY" not in sent
    assert host.read("log.txt") == "start\nALPHA\nBRAVO\n"


def test_a_transcript_that_is_not_understood_changes_no_file(host):
    session = three_turns(host)
    host.transcript(session).write_text('{"format": "something new"}\n')

    done = host.undo("rewind", "t1")
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert host.read("log.txt") == "start\nALPHA\nBRAVO\nCHARLIE\n"


def test_a_session_that_claude_code_forked_inherits_the_list(host):
    session = three_turns(host)
    forked = host.run("/agent-undo", resume=session, args=["--fork-session"])
    assert forked.session_id != session and "#3" in forked.text

    worked = host.run("go on", [bash("touch new.txt")], resume=session, args=["--fork-session"])
    turns = json.loads(host.undo("turns", "--json", "--session", worked.session_id).stdout)["turns"]
    assert [turn["entries"] for turn in turns] == [["1"], ["2"], ["3"], ["4"]]


def test_branch_inherits_the_list_and_a_queued_prompt_is_a_turn(host):
    host.write("log.txt", "start\n")
    scripts = {"ALPHA": [script("ALPHA")[0], [pause(4), "ALPHA finished"]], "BRAVO": ["BRAVO finished"]}
    with host.tui(scripts) as tui:
        tui.say("write ALPHA")
        # Typed before the tool's result is sent, a prompt joins the running turn instead of queueing.
        until(lambda: '"type": "tool_result"' in json.dumps(tui.requests))
        tui.say("write BRAVO", queue=True)
        tui.wait("BRAVO finished")
        parent = json.loads(host.undo("--json").stdout)["session"]
        tui.say("/branch")
        until(lambda: json.loads(host.undo("--json").stdout)["session"] != parent)
        tui.say("/agent-undo 1")
        tui.wait("undid 1.1 in log.txt")
        turns = json.loads(host.undo("turns", "--json").stdout)["turns"]

    assert [turn["prompt"] for turn in turns] == ["write ALPHA", "write BRAVO"]


@pytest.mark.shim
@pytest.mark.smoke
def test_rewind_switches_the_terminal_over_and_returns_the_prompt(host):
    host.write("log.txt", "start\n")
    with host.tui({word: script(word) for word in WORDS}) as tui:
        for word in WORDS:
            tui.say(f"write {word}")
            tui.wait(f"{word} finished")
        tui.say("/agent-undo rewind t1")
        tui.until(lambda: "CHARLIE" not in tui.screen()[-2500:] and tui.typed() == "write BRAVO")
        assert "moved the code to t1" in tui.wait("this is a new session")
        assert host.read("log.txt") == "start\nALPHA\n"
        asked = len(tui.requests)
        tui.press("Enter", lambda: tui.typed() != "write BRAVO")
        tui.until(lambda: "BRAVO" in host.read("log.txt") and not tui.busy())
        sent = conversation(tui.requests[asked:])

    assert words_in(sent) == ["ALPHA", "BRAVO"] and "BRAVO finished" not in sent
    assert len(changed(host)) == 4
