"""The MCP server and the hook script, as real processes."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time

import pytest

from agent_undo.store.project import Project
from agent_undo.system import places, processes, wire
from agent_undo.system.locks import locked
from tests.daemon.serving import TOOL, launch, let_server_finish, serving, socket_folder
from tests.play import LAUNCHER


@pytest.fixture
def server(play):
    play.save("a.txt", "one\n")
    play.prompt()
    play.bash("echo two >> a.txt")
    with serving(play, processes.own_command("serve")) as server:
        yield server


def test_nonsense_gets_an_error_and_the_server_lives_on(server):
    assert server.ask("server/discover")["error"]["code"] == -32601
    assert server.send("[not json")["error"]["code"] == -32700
    assert server.ask("tools/call", name="other")["error"]["code"] == -32602
    assert server.call(ref=1.1) == ('agent-undo: ref must be a string. For example "3.2".', True)
    assert "1.1 changed a.txt" in server.call()[0]


@pytest.mark.smoke
def test_ref_alone_undoes_and_reaches_the_other_commands(server):
    for ref, verb in (("1.1", "undid"), ("redo", "redid"), ("t1", "undid")):
        text, failed = server.call(ref=ref)
        assert f"{verb} 1.1 in a.txt" in text and not failed
    assert server.play.read("a.txt") == "one\n"
    for ref in ("turns", "diff t0 t1", "blame a.txt", "recover a.txt --to b.txt"):
        assert server.call(ref=ref)[1] is False
    assert server.play.read("b.txt") == "one\n"


@pytest.mark.parametrize(
    "arguments",
    [
        {"ref": "1 --force"},
        {"ref": "1", "force": True},
        {"ref": "goto t0 --exact"},
        {"ref": "purge --all"},
        {"ref": "rewind t0"},
        {"ref": "1 --session other-session"},
    ],
)
def test_what_is_the_users_alone_is_refused(server, arguments):
    text, failed = server.call(**arguments)

    assert failed and "for the user alone" in text
    assert server.play.read("a.txt") == "one\ntwo\n"


def test_a_reason_goes_only_to_the_commands_that_take_one(server):
    for ref, verb in (("1", "undid"), ("redo", "redid"), ("show 1", "+two"), ("", "#1")):
        text, failed = server.call(ref=ref, why="asked")
        assert verb in text and not failed
    assert b'"why":"asked"' in Project(str(server.play.root)).steps.raw()


def test_the_status_line_waits_for_an_entry_that_the_daemon_left_to_the_background(play, monkeypatch):
    launch(play, monkeypatch).prompt()
    given = json.dumps({"session_id": play.session}).encode()
    finishing = Project(str(play.root)).lock_file("finish")
    with serving(play, [LAUNCHER, "serve"]), locked(finishing, 0):  # so the background never gets to it
        play.bash("seq 1000 | xargs touch")
        shown = subprocess.run([LAUNCHER, "statusline"], input=given, cwd=play.root, capture_output=True)

    assert b"1,000 files" in shown.stdout


def test_the_daemon_answers_the_status_line_again_once_the_background_has_finished(play, monkeypatch):
    launch(play, monkeypatch).prompt()
    given = json.dumps({"session_id": play.session}).encode()
    with serving(play, [LAUNCHER, "serve"]):
        play.bash("seq 1000 | xargs touch")
        assert play.run("list").status == 0  # it waits for the background
        let_server_finish()
        shown = wire.ask(socket_folder(), wire.request("statusline", time.time(), given))

    assert b"1,000 files" in shown


def test_the_doctor_finds_a_server_that_has_had_no_event_yet(play):
    play.hook("SessionStart")
    assert "it does not answer" in play.run("doctor").text
    with serving(play, processes.own_command("serve")):
        assert "it answers" in play.run("doctor").text


def test_the_daemon_brings_the_index_up_to_date_when_the_turn_ends(server):
    request = wire.request("hook", time.time(), json.dumps(server.play.payload("Stop")).encode())
    assert wire.ask(socket_folder(), request) == b""

    git, deadline = Project(str(server.play.root)).git, time.monotonic() + 60
    while git.run("ls-files") != b"project/a.txt\n":
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_plan_mode_and_the_reading_tool_change_nothing(server):
    assert "plan mode" in server.call(ref="1", mode="plan")[0]
    assert "only reads" in server.call("history", ref="1")[0]
    assert server.play.read("a.txt") == "one\ntwo\n"


def test_a_late_approval_acts_on_the_conversation_that_asked(server, make_play):
    ticket = server.play.begin(TOOL, {"ref": "1"})["tool_use_id"]
    cleared = make_play()
    cleared.save("b.txt", "one\n")
    cleared.bash("echo two >> b.txt")
    server.call_with(ticket, "undo", {"ref": "1"})

    assert (cleared.read("a.txt"), cleared.read("b.txt")) == ("one\n", "one\ntwo\n")


def test_only_looking_is_allowed_without_a_question(play):
    def decision(**arguments):
        answer = play.hook("PreToolUse", tool_name=TOOL, tool_input=arguments, tool_use_id="id")
        return answer.get("hookSpecificOutput", {}).get("permissionDecision")

    assert [decision(), decision(ref="show 1"), decision(ref="1", dry_run=True)] == ["allow"] * 3
    assert [decision(ref="1"), decision(ref="redo"), decision(ref="goto t0")] == [None] * 3


@pytest.fixture
def launched(play, monkeypatch):
    return launch(play, monkeypatch)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.smoke
def test_a_server_that_dies_or_hangs_in_mid_call_costs_no_entry(launched, fate):
    launched.save("a.txt", "one\n")
    with serving(launched, [LAUNCHER, "serve"]) as server:
        launched.bash("echo two >> a.txt")
        with launched.call("Bash", {"command": "rm a.txt"}):
            assert "it answers" in launched.run("doctor").text
            launched.sh("rm a.txt")
            with contextlib.closing(Project(str(launched.root))) as project, project.locked():
                server.process.send_signal(fate)
                os.waitpid(server.process.pid, os.WUNTRACED)  # or it may yet take the lock
        launched.bash("touch b.txt")

    assert [(part["ref"], part["change"]) for part in launched.parts()] == [
        ("1.1", "changed"),
        ("2.1", "deleted"),
        ("3.1", "created"),
    ]


def test_a_call_that_runs_ahead_of_its_killed_hook_is_listed_as_not_recorded(launched, monkeypatch):
    launched.save("a.txt", "one\n")
    call = {"tool_name": "Bash", "tool_input": {"command": "rm a.txt"}, "tool_use_id": "toolu_1"}
    request = wire.request("hook", time.time(), json.dumps(launched.payload("PreToolUse", **call)).encode())
    with serving(launched, [LAUNCHER, "serve"]), contextlib.closing(Project(str(launched.root))) as project:
        launched.prompt()
        [path] = places.runtime().glob("sockets/*/*")
        monkeypatch.chdir(path.parent)  # the whole path is too long for a socket
        with project.locked(), socket.socket(socket.AF_UNIX) as hook:
            hook.connect(path.name)
            hook.sendall(request)
            hook.shutdown(socket.SHUT_WR)
            assert hook.recv(1) == wire.TAKEN
            launched.sh("rm a.txt")
        launched.hook("PostToolUse", **call, duration_ms=0)

    assert [entry["gap"] for entry in launched.json()["entries"]] == ["its start was missed"]


@pytest.mark.parametrize("payload", [b"", b"not json", b"[]", b"\xff\0\0", b'{"hook_event_name": 3}'])
def test_a_payload_that_is_no_event_blocks_nothing_and_is_told_once(launched, payload):
    assert "not understood" in launched.send(payload)["systemMessage"]
    assert launched.send(payload) == {}


def test_the_projects_own_modules_do_not_reach_the_hook(launched, monkeypatch):
    launched.save("json.py", "raise SystemExit(2)\n")
    monkeypatch.setenv("PYTHONPATH", str(launched.root))
    launched.bash("touch a.txt")

    assert [part["path"] for part in launched.parts()] == ["a.txt"]
