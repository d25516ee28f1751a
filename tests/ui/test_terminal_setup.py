"""`terminal --install`, in real shells."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent_undo.system import places
from tests.host.harness import copy_plugin
from tests.host.scripting import until

SHELLS = ["bash", "zsh", "fish"]


@pytest.fixture
def worked(play, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("SHELL", "/bin/bash")
    play.save("a $(touch ran).py", "one\n")
    play.prompt()
    play.edit("a $(touch ran).py", "one", "two")
    return play


def typed_in(shell, play, keys, expected):
    """Types each run of keys in a new interactive shell, and waits for the text that it should bring up."""
    socket = play.root.parent / "tmux"

    def tmux(*arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", socket.name, *arguments]
        return subprocess.check_output(command, cwd=socket.parent, text=True)

    tmux("new-session", "-d", "-x", "200", "-c", play.root, shell, "-i")
    try:
        until(lambda: tmux("capture-pane", "-p").strip())
        for key, sign in zip(keys, expected):
            tmux("send-keys", *key)
            until(lambda sign=sign: sign in tmux("capture-pane", "-p"))
    finally:
        tmux("kill-server")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_new_shell_has_the_command_and_completes_it(worked, make_play, home, monkeypatch, shell):
    monkeypatch.setenv("SHELL", shutil.which(shell) or pytest.skip(f"{shell} is not installed"))
    if shell == "fish":
        (home / ".local/share/fish/generated_completions").mkdir(parents=True)  # or it reads every manual
    assert "terminal --install" in worked.run("doctor").text
    assert worked.run("terminal --install").status == 0
    assert "terminal --install" not in worked.run("doctor").text

    lead = worked.session[:8]
    keys = [
        ("agent-undo show ", f"{lead}:1.", "Tab"),
        ("C-u", "agent-undo undo --dry-r", "Tab"),
        ("C-u", f"agent-undo undo --session {lead} a", "Tab"),
        ("Enter",),
    ]
    make_play().prompt()
    typed_in(shell, worked, keys, [f"{lead}:1.1", "--dry-run", "ran", "undid 1"])
    assert worked.tree().keys() == {"a $(touch ran).py"}


@pytest.mark.parametrize("before", [b"", b"alias a=b\n", b"# caf\xe9\r\nalias a=b\r\n"])
def test_the_start_up_file_gets_one_line_and_is_as_it_was_after_uninstalling(worked, home, before):
    (home / "dotfile").write_bytes(before)
    (home / ".bashrc").symlink_to("dotfile")
    (home / ".bash_profile").symlink_to("dotfile")
    worked.run("terminal --install")
    assert not worked.json("terminal --install")["changed"]
    assert (home / "dotfile").read_bytes().count(b"\n") == before.count(b"\n") + 1

    worked.run("terminal --uninstall")
    assert (home / "dotfile").read_bytes() == before and (home / ".bashrc").is_symlink()
    assert not (home / ".local/bin/agent-undo").exists()


def test_another_program_of_that_name_is_not_overwritten(worked, home):
    other = home / ".local/bin/agent-undo"
    other.parent.mkdir(parents=True)
    other.write_text("theirs")
    assert "is not ours" in worked.run("terminal --install").text
    worked.run("terminal --uninstall")
    assert other.read_text() == "theirs"


def test_the_command_survives_a_plugin_update(worked, home, monkeypatch):
    versions = home / ".claude/plugins/cache/market/agent-undo"
    old, new = (copy_plugin(versions / name) / "bin/agent-undo" for name in ("0.1.0", "0.2.0"))
    command = home / ".local/bin/agent-undo"
    monkeypatch.setattr(places, "launcher", lambda: old)
    worked.run("terminal --install")
    shutil.rmtree(old.parents[1])
    assert "#1 " in subprocess.check_output([command], cwd=worked.root, text=True)

    monkeypatch.setattr(places, "launcher", lambda: new)
    worked.hook("SessionStart", source="startup")
    assert str(new) in command.read_text()
    shutil.rmtree(versions)
    assert "the plugin is gone" in subprocess.run([command], capture_output=True, text=True).stderr


@pytest.mark.parametrize("spoil", [lambda line: f"# {line}", lambda line: "echo continued \\\n"])
def test_installing_again_gives_a_line_that_runs(worked, home, spoil):
    startup = Path(worked.json("terminal --install")["startup_file"])
    startup.write_text(spoil(startup.read_text()))
    assert worked.json("terminal --install")["changed"]
    assert "_agent_undo" in subprocess.check_output(["bash", "-c", f". {startup}; complete -p"], text=True)
