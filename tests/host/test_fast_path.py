"""The inbox, the shim's word that a call starts, and Interrupt, in the real client."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.host.harness import pause, tool
from tests.host.harness.client import client
from tests.host.scripting import bash, changed, edit, entries, until, until_first_turn_ends
from tests.play import numbered

MANAGED = ["--managed-settings", json.dumps({"permissions": {"deny": ["WebFetch"]}})]
SLOW_HOOK = "echo mine >> b.txt; sleep 1.5"


def hooks(**commands):
    return {
        "hooks": {name: [{"hooks": [{"type": "command", "command": run}]}] for name, run in commands.items()}
    }


def runtime(host):
    return host.home / ".cache/agent-undo"


def server_of(host):
    """Its process id."""
    [socket] = until(lambda: list(runtime(host).glob("sockets/*/*")))
    return int(socket.name.partition("-")[0])


@pytest.mark.parametrize("shim", [True, False])
@pytest.mark.smoke
def test_calls_go_by_the_inbox_and_the_users_hooks_run(make_host, shim):
    log = 'echo {} >> "$HOME/log"'
    host = make_host(shim=shim, settings=hooks(PreToolUse=log.format("pre"), PostToolUse=log.format("post")))
    host.write("a.txt", "one\n")
    # From the first call on, a hook's own Python records nothing.
    idle = host.root / "idle"
    idle.write_text('#!/bin/sh\nwhile [ -s "$AGENT_UNDO_LETTER" ]; do sleep 0.01; done\n')
    idle.chmod(0o700)
    remembered = runtime(host) / "python"
    swap = f"until [ -e {runtime(host)}/inbox/*/pulse ]; do sleep 0.1; done; echo {idle} > {remembered}"
    host.run("go", [bash(swap), *edit(host, "a.txt", "one", "two"), bash("rm a.txt"), [pause(1), "done"]])
    remembered.unlink()

    assert changed(host)[-2:] == [{"a.txt": False}] * 2
    assert not any(entry["gap"] for entry in entries(host))
    assert (host.home / "log").read_text() == "pre\npost\n" * 4


@pytest.mark.shim
@pytest.mark.parametrize("args", [[], MANAGED], ids=["plain", "managed"])
def test_a_save_while_a_slow_hook_holds_a_call_up_is_the_users(make_host, args):
    host = make_host(settings=hooks(PreToolUse=f"sleep 0.5; {SLOW_HOOK}"))
    helper = tool("Agent", description="d", prompt="SUB", run_in_background=False)
    host.run("go", [bash("touch a.txt"), helper], subagents={"SUB": [bash("touch c.txt")]}, args=args)

    assert changed(host) == [{"a.txt": False}, {"c.txt": False}]


@pytest.mark.shim
def test_a_save_just_before_an_mcp_calls_approval_is_the_users_also_after_clear(host):
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("writer_server.py"))]}
    config = ["--mcp-config", json.dumps({"mcpServers": {"writer": server}})]
    save = tool("mcp__writer__save", path=host.path("a.txt"), text="saved\n")
    host.write("b.txt", "one\n")
    with host.tui({"GO": [save, "all done"]}, args=config) as tui:
        tui.say("/clear")
        tui.say("GO")
        tui.select("1. Yes")
        host.write("b.txt", "the user's\n")
        tui.press("Enter", lambda: not tui.selected())
        tui.wait("all done")

    assert changed(host) == [{"a.txt": False}]


@pytest.mark.shim  # the client with no mods has no Interrupt either
def test_with_no_server_a_save_of_the_same_file_after_esc_is_the_users(host):
    host.write("a.txt", numbered(9))
    with host.tui({"GO": [bash("perl -pi -e 's/number 5/five/' a.txt; sleep 60")]}) as tui:
        os.kill(server_of(host), signal.SIGKILL)
        tui.say("GO")
        until(lambda: "five" in host.read("a.txt"))
        tui.interrupt()
        until_first_turn_ends(host)
        host.write("a.txt", host.read("a.txt") + "the user's\n")
        tui.say("/agent-undo 1")
        tui.wait("undid 1.1 in a.txt")

    assert host.read("a.txt") == numbered(9) + "the user's\n"


def test_a_command_sent_off_with_ctrl_b_goes_on_as_a_job(host):
    go = host.root / "go"
    command = f"touch early.txt; until [ -e {go} ]; do sleep 0.1; done; echo late > late.txt; sleep 20"
    with host.tui({"GO": [bash(command), "sent off"], "NEXT": ["all done"]}) as tui:
        tui.say("GO")
        tui.wait("ctrl+b")
        tui.press("C-b", lambda: "sent off" in tui.screen())
        until_first_turn_ends(host)
        go.touch()
        until(Path(host.path("late.txt")).exists)
        tui.say("NEXT")
        tui.wait("all done")

    assert changed(host) == [{"early.txt": False}, {"late.txt": True}]


def test_a_nested_client_records_its_own_calls(host):
    flags = ["--plugin-dir", host.plugins[0], "--allowedTools", "Bash", "--session-id"]
    inner = "11111111-1111-4111-8111-111111111111"
    nested = f"echo INNER | env -u CLAUDECODE {shlex.join(map(str, [client(), '-p', *flags, inner]))}"
    script = [bash(nested), bash("touch outer.txt")]
    outer = host.run("go", script, subagents={"INNER": [bash("touch inner.txt")]}).session_id

    assert changed(host, "--session", inner) == [{"inner.txt": False}]
    assert changed(host, "--session", outer) == [{"outer.txt": False}]


@pytest.mark.shim
def test_a_save_is_not_certainly_a_calls_that_esc_stopped_in_a_slow_hook(make_host):
    host = make_host(settings=hooks(PreToolUse='sleep 1; touch "$HOME/held"; sleep 20'))
    with host.tui({"GO": [bash("touch never.txt")], "NEXT": ["all done"]}) as tui:
        tui.say("GO")
        until((host.home / "held").exists)
        host.write("a.txt", "the user's\n")
        tui.interrupt()
        tui.say("NEXT")
        tui.wait("all done")

    assert changed(host) == [{"a.txt": True}]
