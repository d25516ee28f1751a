"""A server, or a holder of the lock, that does not answer. How long that takes is for the benchmark."""

import contextlib
import json
import os
import signal
import socket
import time

import pytest

from agent_undo.app.context import Caller, writing
from agent_undo.app.hooks import Abandoned, HookDispatcher
from agent_undo.claude.events import Event
from agent_undo.scan.workers import WORTHWHILE, ScanWorkers
from agent_undo.system import wire
from agent_undo.system.locks import locked
from tests.daemon.serving import (
    TOOL,
    held,
    held_for_a_while,
    launch,
    let_server_finish,
    serving,
    socket_folder,
    stop,
)
from tests.host.scripting import until
from tests.play import LAUNCHER
from tests.record.staging import gaps, listed, project_of

SILENT = "another process holds the store and does not answer"


@pytest.fixture
def launched(play, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    play.save("a", "one\n")
    return launch(play, monkeypatch)


def hook_of(request):
    """A connection on which the request has been sent."""
    hook = socket.socket(socket.AF_UNIX)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(socket_folder())
        hook.connect(os.listdir()[0])
    hook.sendall(request)
    hook.shutdown(socket.SHUT_WR)
    return hook


def own_call(play):
    answer = play.hook("PreToolUse", tool_name=TOOL, tool_input={}, tool_use_id="id")["hookSpecificOutput"]
    return answer["permissionDecision"], answer["permissionDecisionReason"]


def test_a_stopped_server_is_waited_for_once_and_asked_again_when_it_wakes(launched):
    with serving(launched, [LAUNCHER, "serve"]) as server:
        launched.prompt("first")
        with held(launched):  # so that it is not stopped with the lock
            stop(server.process)
        launched.prompt("second")
        assert wire.own_server_is_silent(socket_folder())
        launched.bash("rm a")
        assert own_call(launched)[0] == "deny"
        launched.stop()
        server.process.send_signal(signal.SIGCONT)
        until(lambda: not wire.own_server_is_silent(socket_folder()))
        assert own_call(launched)[0] == "allow"
        launched.bash("touch b")

    assert (listed(launched), gaps(launched)) == ([["a"], ["b"]], ["", ""])
    assert [turn["prompt"] for turn in launched.json("turns")["turns"]] == ["first", "second"]


def test_a_server_that_wakes_with_a_request_in_hand_drops_it(launched):
    with serving(launched, [LAUNCHER, "serve"]) as server:
        launched.prompt("first")
        let_server_finish()
        request = wire.request("hook", time.time(), json.dumps(launched.payload("Stop")).encode())
        with held(launched, urgent=True), contextlib.closing(hook_of(request)) as hook:
            assert hook.recv(1) == wire.TAKEN
            stop(server.process)
        launched.prompt("second")
        with launched.call("Bash", {"command": "rm a"}):
            server.process.send_signal(signal.SIGCONT)
            until(lambda: not wire.own_server_is_silent(socket_folder()))
            let_server_finish()
            launched.sh("rm a")

    assert (listed(launched), gaps(launched)) == ([["a"]], [""])  # a late Stop would have closed the call


def test_a_server_that_was_given_up_on_is_sent_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("1-1")
        listener.listen()
        assert [wire.ask(".", b"request") for _ in range(3)] == [None] * 3
        received = []
        for _ in range(3):
            with listener.accept()[0] as connection:
                received.append(connection.recv(100))

    assert received == [b"request", b"", b""]


def test_a_server_at_work_is_waited_for(launched):
    with serving(launched, [LAUNCHER, "serve"]):
        launched.prompt()
        let_server_finish()
        request = wire.request("hook", time.time(), json.dumps(launched.payload("Stop")).encode())
        with held_for_a_while(held(launched, urgent=True), lambda: time.sleep(0.01)):
            assert wire.ask(socket_folder(), request) == b""


def test_a_call_under_a_silent_holders_lock_runs_and_is_listed(either):
    either.save("a", "one\n")
    either.prompt()
    with locked(project_of(either).lock_file("lock"), 30):
        either.bash("rm a")
        assert own_call(either)[0] == "deny"
        assert SILENT in either.run("list", is_claude=True).text.lower()

    assert (listed(either), gaps(either)) == ([["a?"]], [SILENT])


@pytest.mark.parametrize("holder", ["an undo", "one that computes"])
def test_a_call_waits_for_a_holder_at_work(play, holder):
    play.save("a", "one\n")
    play.prompt()
    if holder == "an undo":
        hold = held_for_a_while(writing(Caller(str(play.root), play.session)), lambda: time.sleep(0.01))
    else:
        hold = held_for_a_while(held(play), lambda: sum(range(1000)))
    with hold:
        play.bash("rm a")

    assert (listed(play), gaps(play)) == ([["a"]], [""])


@pytest.mark.parametrize("answers", [[False], [True, False]], ids=["before the scan", "during it"])
def test_an_event_whose_hook_gave_up_is_not_recorded_late(play, answers):
    play.prompt()
    call = play.begin("Bash", {"command": "true"})
    play.save("mine", "saved while the server slept\n")
    payload = play.payload("PostToolUse", **call)
    late = Event("PostToolUse", play.session, time.time() - 1, str(play.root), play.pid, payload=payload)
    with pytest.raises(Abandoned):
        (dispatcher := HookDispatcher()).handle(late, iter(answers).__next__)
    dispatcher.reset()

    assert listed(play) == []


def test_a_scan_does_without_a_stopped_worker(tmp_path):
    folders = [(str(tmp_path), 0)] * WORTHWHILE
    with contextlib.closing(ScanWorkers()) as workers:
        everything = workers.differing(folders)
        workers._processes[0].send_signal(signal.SIGSTOP)

        assert [workers.differing(folders), workers.differing(folders)] == [None, everything]
        assert len(everything) == WORTHWHILE
