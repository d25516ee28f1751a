"""Calls that a simpler recorder loses, in the real client."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.host.harness import ALLOW, pause, tool
from tests.host.scripting import bash, changed, edit, entries, until, until_first_turn_ends
from tests.play import numbered

QUESTION = "Do you want to"
MONITOR = pytest.param("Monitor", marks=pytest.mark.shim)  # the client with no mods has no Monitor either


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "dontAsk", "bypassPermissions"])
def test_each_permission_mode_is_recorded(host, mode):
    host.write("a.txt", numbered(9))
    host.run("go", [*edit(host, "a.txt", "number 5", "five"), bash("rm a.txt")], mode=mode)

    assert host.undo("t1").returncode == 0
    assert host.read("a.txt") == numbered(9)


@pytest.mark.parametrize("kind", ["Bash", "Edit"])
@pytest.mark.smoke
def test_a_save_during_the_question_is_the_users_even_in_the_same_file(host, kind):
    host.write("a.txt", numbered(9))
    calls = (
        [bash("perl -pi -e 's/number 5/five/' a.txt")]
        if kind == "Bash"
        else edit(host, "a.txt", "number 5", "five")
    )
    with host.tui({"GO": [*calls, "all done"]}, allow=["Read"]) as tui:
        tui.say("GO")
        tui.wait(QUESTION)
        time.sleep(1.5)
        saved = numbered(9).replace("number 7", "the user's")
        host.write("a.txt", saved)
        host.write("other.txt", "the user's\n")
        tui.choose("1. Yes")
        tui.wait("all done")

    assert changed(host) == [{"a.txt": False}]
    assert host.undo("1").returncode == 0
    assert host.read("a.txt") == saved


def test_a_denied_call_leaves_nothing(host):
    with host.tui({"GO": [bash("touch made.txt")], "NEXT": ["all done"]}, allow=["Read"]) as tui:
        tui.say("GO")
        tui.wait(QUESTION)
        time.sleep(1.5)
        host.write("mine.txt", "the user's\n")
        tui.refuse()
        tui.say("NEXT")
        tui.wait("all done")

    assert entries(host) == []


def test_a_command_interrupted_with_esc_is_found_by_the_next_command(host):
    host.write("a.txt", "one\n")
    with host.tui({"GO": [bash("echo two >> a.txt; sleep 60")]}) as tui:
        tui.say("GO")
        until(lambda: "two" in host.read("a.txt"))
        tui.interrupt()
        time.sleep(0.5)
        host.write("later.txt", "the user's\n")
        tui.say("/agent-undo 1")
        tui.wait("undid 1.1 in a.txt")

    assert host.read("a.txt") == "one\n"
    assert changed(host) == [{"a.txt": False}]


def test_overlapping_subagents_are_both_recorded_and_doubt_is_marked(host):
    def wait_for(name):
        return f"until [ -e {host.root}/{name} ]; do sleep 0.05; done"

    host.write("gen.sh", "echo generated > shared.txt\n")
    one = (
        f"touch {host.root}/1; {wait_for(2)}; echo 1 > one.txt; sh gen.sh; touch {host.root}/3; {wait_for(4)}"
    )
    two = f"touch {host.root}/2; {wait_for(3)}; echo 2 > two.txt; touch {host.root}/4"
    agents = [
        tool("Agent", description=name, prompt=name, run_in_background=False) for name in ("SUB1", "SUB2")
    ]
    host.run("go", [agents], subagents={"SUB1": [bash(one)], "SUB2": [bash(two)]})

    assert sorted(changed(host), key=sorted) == [
        {"one.txt": False, "shared.txt": True},
        {"shared.txt": True, "two.txt": False},
    ]


@pytest.mark.smoke
def test_a_subagent_in_its_own_work_tree_is_covered(host):
    host.write("a.txt", "one\n")
    host.sh("git add . && git commit -qm a")
    agent = tool("Agent", description="d", prompt="SUB", isolation="worktree", run_in_background=False)
    host.run("go", [agent], subagents={"SUB": [bash("echo two >> a.txt")]})

    [[path]] = changed(host)
    assert path.startswith(".claude/worktrees/") and host.read(path) == "one\ntwo\n"
    assert host.undo("1").returncode == 0
    assert host.read(path) == "one\n"


def test_two_sessions_in_one_checkout_each_keep_their_own_change(host):
    def work(mine, theirs):
        meet = "touch {0}/{1}{3}; until [ -e {0}/{2}{3} ]; do sleep 0.05; done"
        first, last = (meet.format(host.root, mine, theirs, step) for step in (1, 2))
        return host.run("go", [bash(f"{first}; echo x > {mine}.txt; {last}")]).session_id

    with ThreadPoolExecutor() as pool:
        one, two = pool.map(work, "ab", "ba")

    assert changed(host, "--session", one) == [{"a.txt": False}]
    assert changed(host, "--session", two) == [{"b.txt": False}]


@pytest.mark.parametrize("how", [{"run_in_background": True}, {"timeout": 1000}, MONITOR])
def test_a_background_jobs_later_write_is_its_own_entry(host, how):
    go = host.root / "go"
    command = f"until [ -e {go} ]; do sleep 0.1; done; echo late > late.txt; sleep 20"
    monitor = tool("Monitor", command=command, description="d", timeout_ms=60000)
    job = monitor if how == "Monitor" else bash(f"echo begun; {command}", **how)
    scripts = {"GO": [job, bash("echo 1 > plain.txt"), "waiting"], "NEXT": [bash("ls"), "all done"]}
    with host.tui(scripts, allow=[*ALLOW, "Monitor"]) as tui:
        tui.say("GO")
        tui.wait("waiting")
        until_first_turn_ends(host)
        go.touch()
        until(Path(host.path("late.txt")).exists)
        tui.say("NEXT")
        tui.wait("all done")

    assert changed(host) == [{"plain.txt": False}, {"late.txt": True}]
    assert entries(host)[1]["background"] and "late.txt" in entries(host)[1]["label"]


@pytest.mark.parametrize("how", ["flag", "command"])
def test_an_added_directory_is_covered(host, how):
    added = host.root / "added"
    added.mkdir()
    (added / "a.txt").write_text("one\n")
    script = [bash(f"rm {added}/a.txt"), "all done"]
    if how == "flag":
        host.run("go", script, args=["--add-dir", added])
    else:
        with host.tui({"GO": script}) as tui:
            tui.say(f"/add-dir {added}")
            if "one you trust" in tui.wait("Yes"):  # newer clients ask this first
                tui.choose("Yes, add it")
            tui.choose("Yes, for this session")
            tui.wait("Added")
            tui.say("GO")
            tui.wait("all done")

    assert host.undo("1").returncode == 0
    assert (added / "a.txt").read_text() == "one\n"


@pytest.mark.smoke
def test_an_edit_that_a_formatter_hook_rewrote_can_be_undone(make_host):
    formatter = {"type": "command", "command": "sleep 0.5; sed -i 's/x=1/x = 1/' a.py"}
    host = make_host(settings={"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [formatter]}]}})
    host.write("a.py", numbered(9))
    host.run("go", [*edit(host, "a.py", "line number 5", "x=1"), [pause(2), "done"]])

    assert "x = 1" in host.read("a.py")
    assert host.undo("1").returncode == 0
    assert host.read("a.py") == numbered(9)


def test_calls_that_never_ran_leave_no_entry(host):
    host.write("a.txt", "one\n")
    invalid = [*edit(host, "a.txt", "no such text", "x"), tool("Bash"), tool("mcp__no__such")]
    with host.tui({"GO": [*invalid, [bash("touch b"), bash("touch c")], "all done"]}, allow=["Read"]) as tui:
        tui.say("GO")
        tui.wait(QUESTION)
        tui.select(". No", "Up")
        tui.press("Tab", lambda: "tell Claude" in tui.selected())
        tui.type("not now")
        tui.choose("not now")
        if QUESTION in tui.until(lambda: re.search(f"all done|touch c(?s:.*){QUESTION}", tui.screen()))[0]:
            tui.refuse()
        tui.say("/agent-undo")
        tui.wait("no changes are recorded")

    assert entries(host) == []
    assert not Path(host.path("b")).exists()


def test_denied_and_blocked_calls_leave_no_entry(make_host):
    blocker = {"matcher": "Write", "hooks": [{"type": "command", "command": "echo no >&2; exit 2"}]}
    host = make_host(settings={"permissions": {"deny": ["Bash(rm *)"]}, "hooks": {"PreToolUse": [blocker]}})
    calls = [bash("rm x"), tool("Write", file_path=host.path("w"), content=""), bash("touch made")]
    host.run("go", [calls, [pause(1), "done"]])

    assert changed(host) == [{"made": False}]
