"""The transcript layer against the real client. A branch is judged by what the model receives from it."""

import json
import re
import shlex
import sys
import uuid
from pathlib import Path

import pytest

from agent_undo.claude.branching import Prompt, cut_text, find_cut, write_branch
from agent_undo.claude.outcomes import call_ids, outcome, transcript_of
from tests.host.harness import CHECKOUT, has_mods, tool
from tests.host.scripting import bash, until

LOGGER = """
import json, sys, time
with open(sys.argv[1], "a") as log:
    log.write(json.dumps({**json.load(sys.stdin), "time": time.time()}) + "\\n")
"""
SUMMARIZER = f"""
import os, sys
sys.path.insert(0, {str(CHECKOUT)!r})
from agent_undo.claude.summary import summarize
from agent_undo.errors import Refused
if "CLAUDE_PID" in os.environ:
    os.environ["PATH"] = "/nonexistent"
try:
    print(summarize(sys.argv[1], "ask-briefly", int(os.environ.get("CLAUDE_PID", 0))))
except Refused as refusal:
    print(refusal)
"""


def python(*argv):
    return shlex.join([sys.executable, "-I", "-c", *map(str, argv)])


def add_hooks(host, command, *events, **settings):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}] for event in events}
    (host.config / "settings.json").write_text(json.dumps({"hooks": hooks, **settings}))


@pytest.fixture
def host(make_host):
    """No plugin: a hook that logs stands in for the recorder."""
    host = make_host(load=False)
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
    add_hooks(host, python(LOGGER, host.root / "log"), *events, permissions={"deny": ["Bash(rm *)"]})
    (host.root / "log").touch()
    return host


def logged(host, name):
    events = map(json.loads, (host.root / "log").read_text().split("\n")[:-1])
    return [event for event in events if event["hook_event_name"] == name]


def prompts(host):
    seen = (Prompt(e["prompt_id"], e["prompt"], e["time"]) for e in logged(host, "UserPromptSubmit"))
    return [prompt for prompt in seen if not prompt.text.startswith(("<task-notification>", "probe"))]


def words(text):
    return " ".join(re.findall(r"(?:\b|(?<=\\n))(?:ask|answer|out|summary)-\w+|SCRIPTED SUMMARY", text))


def turns(host, *names, resume=None):
    for name in names:
        resume = host.run(f"ask-{name}", [f"answer-{name}"], resume=resume).session_id
    return resume


def branch(host, session, keep, summary=None):
    cut = find_cut(str(host.transcript(session)), prompts(host), keep)
    return Path(write_branch(cut, str(uuid.uuid4()), summary)).stem


def received(host, session):
    run = host.run("probe", resume=session)
    assert (run.returncode, run.session_id) == (0, session), run.stderr
    return words(json.dumps(run.requests[-1]))


def say(host, screen, prompt):
    stops = len(logged(host, "Stop"))
    screen.say(prompt)
    until(lambda: len(logged(host, "Stop")) > stops)


def written(host, text):
    """The session's id, once its transcript holds this reply."""
    event = logged(host, "SessionStart")[-1]
    path = Path(event["transcript_path"])
    until(lambda: path.exists() and f'"text":"{text}"' in path.read_text())
    return event["session_id"]


def test_a_cut_before_at_and_after_a_compaction(host):
    session = turns(host, 1, 2)
    host.run("/compact", resume=session)
    turns(host, 3, 4, resume=session)
    assert received(host, branch(host, session, 1)) == "ask-1 answer-1"
    assert received(host, branch(host, session, 2)) == "ask-1 answer-1 ask-2 answer-2"
    assert received(host, branch(host, session, 3)) == "SCRIPTED SUMMARY answer-2 ask-3 answer-3"

    fork = host.run("ask-5", ["answer-5"], resume=session, args=["--fork-session"]).session_id
    assert received(host, branch(host, fork, 3)) == "SCRIPTED SUMMARY answer-2 ask-3 answer-3"


def test_a_summary_a_branch_of_it_and_an_empty_branch(host):
    host.write(".claude/commands/mine.md", "Do it")
    session = turns(host, 1)
    host.run("/mine ask-2", ["answer-2"], resume=session)
    cut = find_cut(str(host.transcript(session)), prompts(host), 1)
    assert (cut.next_prompt, cut_text(cut, 1000).split("\n")[0]) == ("/mine ask-2", "User: /mine ask-2")

    child = turns(host, 3, 4, resume=branch(host, session, 1, "summary-2"))
    assert received(host, branch(host, child, 3)) == "ask-1 answer-1 summary-2 ask-3 answer-3"
    assert received(host, branch(host, child, 1)) == "ask-1 answer-1"
    assert received(host, branch(host, child, 0, "summary-all")) == "summary-all"
    assert received(host, branch(host, child, 0)) == ""


def test_parallel_calls_a_saved_result_and_a_subagent_come_along(host):
    for name in "ab":
        host.write(name, f"out-{name}")
    agent = tool("Agent", description="d", prompt="SUB", run_in_background=False)
    script = [[bash("cat a"), bash("cat b")], bash("seq 50000"), agent, "answer-1"]
    session = host.run("ask-1", script, subagents={"SUB": [bash("true"), "out-sub"]}).session_id
    turns(host, 2, resume=session)
    child = branch(host, session, 1)
    assert sorted(received(host, child).split()) == ["answer-1", "ask-1", "out-a", "out-b", "out-sub"]

    path = host.transcript(child)
    saved = re.search(r"saved to: (\S+?\.txt)", path.read_text())[1]
    assert child in saved and Path(saved).read_text().endswith("50000\n")
    *main_calls, sub_call = logged(host, "PreToolUse")
    assert call_ids(str(path)) == {call["tool_use_id"] for call in main_calls}
    assert outcome(transcript_of(str(path), sub_call["agent_id"]), sub_call["tool_use_id"]).ran


def test_the_built_in_rewind_leaves_dead_branches_that_can_be_kept_or_left(host):
    with host.tui({f"ask-{n}": [f"answer-{n}"] for n in range(1, 6)}) as screen:

        def rewind(prompt, choice):
            screen.say("/rewind")
            screen.choose(prompt, "Up")
            screen.choose(choice)
            screen.until(lambda: screen.typed() == prompt)

        say(host, screen, "ask-1")
        say(host, screen, "ask-2")
        rewind("ask-2", "Restore conversation")
        say(host, screen, "ask-3")
        say(host, screen, "ask-4")
        rewind("ask-4", "Summarize from here")
        say(host, screen, "ask-5")
        session = written(host, "answer-5")
    assert received(host, branch(host, session, 2)) == "ask-1 answer-1 ask-2 answer-2"
    assert received(host, branch(host, session, 3)) == "ask-1 answer-1 ask-3 answer-3"
    assert received(host, branch(host, session, 5)) == (
        "ask-1 answer-1 ask-3 answer-3 SCRIPTED SUMMARY ask-5 answer-5"
    )


def test_a_prompt_queued_during_a_call(host):
    waits = bash("touch started; until [ -e go ]; do sleep 0.1; done")
    with host.tui({"ask-1": [waits, "answer-1"], "ask-3": ["answer-3"]}) as screen:
        screen.say("ask-1")
        until(Path(host.path("started")).exists)
        screen.until(screen.busy)
        screen.say("ask-2", queue=True)
        path = Path(logged(host, "SessionStart")[0]["transcript_path"])
        until(lambda: path.exists() and "ask-2" in path.read_text())
        host.write("go", "")
        written(host, "answer-1")
        screen.say("ask-3")
        session = written(host, "answer-3")
    recorded = [prompt.text for prompt in prompts(host)]
    # The older client runs no hook for a prompt that it hands over in the middle of a turn.
    assert recorded == (["ask-1", "ask-2", "ask-3"] if has_mods() else ["ask-1", "ask-3"])
    assert received(host, branch(host, session, len(recorded) - 1)) == "ask-1 ask-2 answer-1"
    if "ask-2" in recorded:
        assert received(host, branch(host, session, 1)) == "ask-1"


def ran(host, index):
    call = until(lambda: logged(host, "PreToolUse")[index:])[0]
    return until(lambda: outcome(call["transcript_path"], call["tool_use_id"])).ran


def test_calls_that_were_denied_never_ran(host):
    host.run("go", [bash("rm x"), bash("touch x"), bash("ls missing"), bash("ls")], allow=[])
    assert [ran(host, index) for index in range(4)] == [False, False, True, True]


def test_esc_at_the_question_and_esc_during_the_run(host):
    with host.tui({"first": [bash("touch x")], "second": [bash("touch y; sleep 60")]}, allow=[]) as screen:
        screen.say("first")
        screen.refuse()
        asked = ran(host, 0)
        screen.say("second")
        screen.choose("1. Yes")
        until(Path(host.path("y")).exists)
        screen.interrupt()
        running = ran(host, 1)
    assert [asked, running] == ([False, True] if has_mods() else [None, None])


def test_a_summary_is_written_with_no_tools_hooks_files_or_saved_session(host):
    host.write("private.txt", "out-file")
    (host.config / "CLAUDE.md").write_text("out-memory")
    job = host.job([sys.executable, "-I", "-c", SUMMARIZER, f"ask-1 @{host.path('private.txt')}"])
    assert job.run("", 120).stdout == "done\n"
    [request] = job.logged("request")
    assert (words(json.dumps(request)), request.get("tools", [])) == ("ask-1 ask-briefly", [])
    assert logged(host, "SessionStart") == []
    assert list(host.config.glob("projects/**/*.jsonl")) == []


def test_a_hook_reaches_the_running_client_and_its_login_for_a_summary(host):
    add_hooks(host, python(SUMMARIZER, "ask-1") + " > summary", "Stop")
    assert words(json.dumps(host.run("go").requests[-1])) == "ask-1 ask-briefly"
    assert host.read("summary") == "done\n"


def test_no_summary_without_a_login(host):
    del host.env["ANTHROPIC_API_KEY"]
    said = host.job([sys.executable, "-I", "-c", SUMMARIZER, "ask-1"]).run("", 120).stdout
    assert "could not write the summary: Not logged in" in said
