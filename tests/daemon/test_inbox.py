"""The launcher's way to the daemon that starts no Python, with real processes."""

import contextlib
import json
import os
import signal
import subprocess
import threading

import pytest

from agent_undo.system import places
from tests.daemon.mortal import mortal_server
from tests.daemon.serving import held, launch, let_server_finish, serving, stop
from tests.host.scripting import until
from tests.play import LAUNCHER
from tests.record.staging import (
    end_batch,
    entries,
    gaps,
    later,
    listed,
    project_of,
    start,
    store_holds,
)

# Every step is tried by tests/benchmarks/kills.py.
SOME_STEPS = (0, 3, 40, 95, 110, 125, 170)
ONLY_WAITS = """#!/bin/sh
while [ -s "$AGENT_UNDO_LETTER" ]; do sleep 0.01; done
cat "$AGENT_UNDO_LETTER.reply" 2>/dev/null || :
"""


@pytest.fixture
def launched(play, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    play.save("a", "one\n")
    launch(play, monkeypatch).prompt()
    return play


@pytest.fixture
def server(launched):
    with serving(launched, [LAUNCHER, "serve"]) as server:
        launched.bash("true")
        let_server_finish()
        yield server


def inbox():
    return places.runtime() / "inbox" / str(os.getpid())


def slash(play, words, **options):
    asked = json.dumps({"session_id": play.session, "cwd": str(play.root), "args": words})
    return subprocess.run([LAUNCHER, "slash"], input=asked.encode(), capture_output=True, **options).stdout


@contextlib.contextmanager
def no_python():
    """The launcher's Python does nothing. A busy machine may make it wait for the daemon, but not record."""
    remembered = places.runtime() / "python"
    real, idle = remembered.read_text(), places.runtime() / "idle-python"
    idle.write_text(ONLY_WAITS)
    idle.chmod(0o700)
    remembered.write_text(f"{idle}\n")
    yield
    remembered.write_text(real)


@pytest.mark.smoke
def test_calls_are_recorded_and_claude_is_told_with_no_python_started(server, launched):
    with no_python():
        launched.edit("a", "one", "two")
        call = start(launched, "rm a")
        assert launched.run("1").status == 0
        launched.sh("rm a")
        answer = launched.end(call)

    assert "undid your change 1" in answer["hookSpecificOutput"]["additionalContext"]
    assert (listed(launched), gaps(launched)) == ([["a"], ["a"]], ["", ""])


@pytest.mark.parametrize("shell", [["sh"], ["bash", "--posix"], ["zsh", "--emulate", "sh"]], ids=" ".join)
def test_any_text_of_any_size_arrives_whole_and_is_not_left_on_the_disk(server, launched, shell):
    prompt = "".join(map(chr, range(1, 0x500))) + "$(touch x) `touch x` %s \\n"
    payload = launched.payload("UserPromptSubmit", prompt=prompt, more="not to be kept " * 200_000)
    with no_python():
        sent = json.dumps(payload, ensure_ascii=False).encode()
        done = subprocess.run([*shell, LAUNCHER, "hook"], input=sent, cwd=launched.root, capture_output=True)

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert launched.run("list").status == 0  # it delivers what is queued
    assert json.dumps(prompt).encode() in project_of(launched).journal(launched.session).raw()
    until(lambda: sorted(os.listdir(inbox())) == ["bell", "pulse", "serves"])
    assert not store_holds(launched, "not to be kept") and not (launched.root / "x").exists()


def test_a_hook_of_another_store_does_not_use_this_daemon(server, launched, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(launched.root.parent / "elsewhere"))
    with no_python():
        launched.bash("rm a")

    assert listed(launched) == []


@pytest.mark.parametrize("damage", ['rm -r "$PWD"', "rm bell", "rm bell; touch bell", "rm bell; mkfifo bell"])
def test_hooks_take_over_from_a_damaged_inbox(server, launched, damage):
    subprocess.run(damage, shell=True, cwd=inbox(), check=True)
    launched.bash("rm a")

    assert (listed(launched), gaps(launched)) == ([["a"]], [""])


@pytest.mark.parametrize("step", SOME_STEPS)
def test_a_call_is_recorded_once_wherever_its_server_is_killed(launched, step):
    with mortal_server(launched) as (server, doom):
        launched.bash("true")
        doom(step)
        with launched.call("Bash", {"command": "echo two >> a"}) as call:
            launched.sh("echo two >> a")
        end_batch(launched, call)
        until(lambda: launched.bash("true") or server.process.poll() == -signal.SIGKILL)

    assert listed(launched) == [["a"]]
    assert launched.run("1.1").status == 0
    assert launched.read("a") == "one\n"


@pytest.mark.smoke
def test_the_server_runs_an_undo_and_leaves_other_commands_to_their_own_process(server, launched):
    launched.bash("rm a")
    with no_python():
        assert b"undid 1.1" in slash(launched, "1")
        assert slash(launched, "turns") == b""

    assert b"t1" in slash(launched, "turns")
    assert launched.read("a") == "one\n"


def test_a_slash_command_of_claudes_is_not_taken_for_the_users(server, launched):
    launched.bash("rm a")
    claudes = {**os.environ, "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": launched.session}

    assert b"for the user alone" in slash(launched, "1 --force", env=claudes)


@contextlib.contextmanager
def held_up_undo(play):
    """An undo that the server has taken, and that waits for the lock. Gives its reply, once it has one."""
    play.bash("echo two >> a")
    play.bash("touch b")
    let_server_finish()
    assert len(entries(play)) == 2
    replies = []
    asking = threading.Thread(target=lambda: replies.append(slash(play, "1")))
    with held(play, urgent=True):
        asking.start()
        until(lambda: list(map(os.readlink, inbox().glob("*.taken"))))
        yield replies
    asking.join()


def test_a_slow_undo_in_the_server_runs_once(server, launched):
    with held_up_undo(launched) as replies:
        later(1)

    assert b"undid 1.1" in replies[0]


def test_an_undo_whose_server_dies_is_not_run_again(server, launched):
    with held_up_undo(launched) as replies:
        server.process.kill()
        server.process.wait()

    assert (replies, launched.read("a")) == ([b""], "one\ntwo\n")


def test_an_undo_that_a_stopped_server_never_took_runs_once(server, launched):
    launched.bash("rm a")
    with held(launched):
        stop(server.process)
    assert b"undid 1.1" in slash(launched, "1")
    assert launched.run("redo").status == 0
    server.process.send_signal(signal.SIGCONT)
    later(0.5)
    launched.bash("true")

    assert not (launched.root / "a").exists()


def test_a_new_server_clears_what_ended_clients_left(launched):
    with subprocess.Popen(["true"]) as ended:
        pass
    (left := inbox().with_name(str(ended.pid))).mkdir(parents=True)
    inbox().mkdir()
    (letter := inbox() / str(ended.pid)).write_text("a payload")
    with serving(launched, [LAUNCHER, "serve"]):
        assert not left.exists() and not letter.exists()
