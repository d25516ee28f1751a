"""Recording around sandboxed commands. tests/host/test_sandbox.py runs the sandbox itself."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.play import numbered
from tests.record.staging import arm_start_signal, ask, interrupt, later, listed, start

SED = "sed s/number.20/twenty/ a > new; mv new a"
SAVED = numbered(20).replace("number 1\n", "mine\n")


@pytest.fixture
def temporary(home, monkeypatch):
    """The folder that Claude Code gives its sandboxed commands."""
    monkeypatch.setenv("TMPDIR", str(home))
    folder = home / f"claude-{os.getuid()}"
    folder.mkdir()
    return folder


def begun(play):
    play.save("a", numbered(20))
    play.save("b", "b\n")
    arm_start_signal(play)
    play.prompt()
    return play


def run_sandboxed(play, command, temporary, shell="bash"):
    """As Claude Code runs a command: after the line that we gave it."""
    script = (
        f"set -Cu; {play.transcript.with_suffix('.sh').read_text()}eval '{command}' < /dev/null && pwd -P"
    )
    env = {**os.environ, "SANDBOX_RUNTIME": "1", "TMPDIR": str(temporary)}
    done = subprocess.run([shell, "-c", script], cwd=play.root, env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{play.root}\n", "")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_mark_sets_a_save_apart_though_the_command_is_interrupted(make_play, temporary, shell):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    play = begun(make_play(resident=True))
    ask(play, call := start(play, SED))
    play.save("a", SAVED)
    play.save("b", "mine\n")
    play.dispatcher.keep_watch()
    later()
    run_sandboxed(play, SED, temporary, shell)
    interrupt(play, call)

    assert listed(play) == [["a"]]
    assert play.run("1").status == 0
    assert (play.read("a"), play.read("b")) == (SAVED, "mine\n")


def test_with_no_daemon_a_marked_command_may_hold_a_save(play, temporary):
    ask(begun(play), call := start(play, SED))
    play.save("a", SAVED)
    play.save("b", "mine\n")
    later(1.1)
    run_sandboxed(play, SED, temporary)
    play.end(call)

    assert listed(play) == [["a?"]]


def test_a_mark_starts_one_call_and_none_is_left_behind(make_play, temporary):
    play = begun(make_play(resident=True))
    calls = [start(play, "touch c", agent_id=agent) for agent in ("sub", "")]
    for call in calls:
        ask(play, call)
    run_sandboxed(play, "true", temporary)
    run_sandboxed(play, "touch c", temporary)
    play.end(calls[0])
    play.save("b", "mine\n")
    interrupt(play, calls[1])
    play.prompt()

    assert listed(play) == [["c"]]
    assert not list(temporary.iterdir())


def test_a_pipe_among_the_marks_holds_nothing_up(play, temporary):
    ask(begun(play), call := start(play, SED))
    run_sandboxed(play, "true", temporary)
    os.mkfifo(f"{next(temporary.iterdir())}pipe")
    run_sandboxed(play, SED, temporary)
    play.end(call)

    assert listed(play) == [["a"]]


def placeholder(play, name, mode=0o444):
    path = play.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    os.close(os.open(path, os.O_CREAT, mode))


def configure(play, enabled):
    sandbox = {"enabled": enabled, "filesystem": {"denyWrite": ["./deep/down/frozen"]}}
    settings = {"sandbox": sandbox, "permissions": {"deny": ["Edit(./.env)", "Bash(rm:*)"]}}
    play.save(".claude/settings.json", json.dumps(settings))
    play.prompt()


@pytest.mark.skipif(sys.platform != "linux", reason="only the sandbox of Linux makes placeholders")
@pytest.mark.parametrize("mode", [0o444, 0o400])
def test_placeholders_come_and_go_unlisted(either, mode):
    configure(either, enabled=True)
    names = [".bashrc", ".claude/hooks", ".env", "deep/down/frozen"]
    with either.call("Bash", {"command": "make"}):
        for name in names:
            placeholder(either, name, mode)
    either.bash(f"rm -f {' '.join(names)}; rmdir -p deep/down")

    assert listed(either) == []


def test_files_that_only_resemble_placeholders_are_listed(play):
    configure(play, enabled=True)
    with play.call("Bash", {"command": "make"}):
        placeholder(play, "other")
        placeholder(play, ".bashrc", 0o644)
        play.sh("umask 222; echo 1 > .env")

    assert listed(play) == [[".bashrc", ".env", "other"]]


def test_with_the_sandbox_off_a_denied_path_is_listed_like_any_other(play):
    (play.root / "deep").mkdir()
    configure(play, enabled=False)
    with play.call("Bash", {"command": "make"}):
        placeholder(play, ".env")
        play.sh("rmdir deep")

    assert listed(play) == [[".env", "deep"]]
