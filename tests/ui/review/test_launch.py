import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time

import pytest

from agent_undo.app.context import Caller
from agent_undo.system import places
from agent_undo.ui import commands, lines
from agent_undo.ui.review import launch
from agent_undo.ui.wording.phrases import TERMINAL
from tests.claude.conversation import Conversation
from tests.ui.review.driver import PATIENCE, three_hunks


def in_a_terminal(play):
    reply = commands.run(["review"], commands.FrontEnd(Caller(str(play.root)), TERMINAL, has_terminal=True))
    return reply.status, lines.plain(reply.lines)


def test_with_no_terminal_it_says_so_in_a_line(play):
    three_hunks(play)
    done = play.cli("review")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (
        "agent-undo: The review screen needs a terminal. Without one, use agent-undo list --pending\n"
    )


def test_with_no_history_it_says_so_in_a_line(play):
    said = "agent-undo: Nothing is recorded here yet. Changes are listed once Claude makes them."
    assert in_a_terminal(play) == (1, said)
    play.hook("SessionStart")
    assert in_a_terminal(play) == (1, said)
    assert play.run("review").text == said


def test_with_no_textual_it_names_the_fix(play, monkeypatch):
    three_hunks(play)
    monkeypatch.setattr(launch, "find_spec", lambda name: None)
    status, text = in_a_terminal(play)
    assert status == 3 and text.endswith("pip install textual") and "\n" not in text


def test_no_other_command_imports_textual():
    code = "import sys, agent_undo.ui.review.launch; print({'textual', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_json_is_what_is_pending(play):
    three_hunks(play)
    play.run("keep 2")
    assert [entry["ref"] for entry in play.json("review")["entries"]] == ["1"]


def test_the_slash_command_prints_the_command_outside_tmux(play):
    three_hunks(play)
    home = f"AGENT_UNDO_HOME={os.environ['AGENT_UNDO_HOME']}"
    typed = shlex.split(play.run("review").text.splitlines()[-1])
    assert typed == [home, str(places.launcher()), "review", "--session", play.session]


def test_the_slash_command_passes_on_a_session_that_it_was_given(play, make_play):
    three_hunks(play)
    assert make_play().run(f"review --session {play.session[:8]}").text.endswith(f"--session {play.session}")


class Tmux:
    """A server of our own, whose environment is Claude Code's and names another store."""

    def __init__(self, folder):
        self.socket = f"{folder}/socket"
        claude = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "other", "AGENT_UNDO_HOME": folder}
        start = ("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "49", "cat")
        self(*start, env={**os.environ, **claude, "SHELL": "/bin/sh"})

    def __call__(self, *words, **options):
        return subprocess.check_output(["tmux", "-u", "-S", self.socket, *words], text=True, **options)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self("capture-pane", "-p")
            time.sleep(0.05)

    def see(self, text):
        self.until(lambda: text in self("capture-pane", "-p", "-J"))

    def panes(self):
        return len(self("list-panes").splitlines())


@pytest.fixture
def tmux(home, monkeypatch):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    # With this Python first, the launcher has nothing to install.
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        server = Tmux(folder)
        monkeypatch.setenv("TMUX", f"{server.socket},0,0")
        monkeypatch.setenv("TMUX_PANE", "%0")
        yield server
        server("kill-server")


@pytest.mark.parametrize("plugin", [True, False], ids=["launcher", "package"])
def test_the_slash_command_opens_a_working_pane_under_tmux(make_play, home, tmux, monkeypatch, plugin):
    play = make_play(home.parent / "it's a #{project};")
    three_hunks(play)
    play.change("b.txt", "number two", "number mine")
    if not plugin:
        monkeypatch.setattr(places, "launcher", lambda: None)
    assert "open in a new tmux pane" in play.run("review").text
    tmux.see("2 pending")
    tmux("send-keys", "2")
    tmux.see("3 pending")
    assert tmux("display-message", "-p", "#{pane_current_path}") == f"{play.root}\n"
    tmux("send-keys", "u")
    tmux.see("now | line number mine")
    tmux("send-keys", "F")  # which would be refused to Claude
    tmux.see("were overwritten")
    tmux("send-keys", "q", "q")
    tmux.until(lambda: tmux.panes() == 1)
    assert "line number 2\n" in play.read("b.txt")


def test_the_pane_stays_until_the_resume_command_is_read(play, tmux):
    talk = Conversation(play.transcript.parent, play.transcript)
    play.ask(talk, "one")
    play.write("a.txt", "made\n")
    talk.row(type="assistant", message={"role": "assistant", "content": [{"type": "text", "text": "ok"}]})
    play.stop()
    play.run("review")
    for shown, keys in (("1 pending", "3"), ("▶ t1", "f"), ("yes, fork t1", "y"), ("claude --resume", "qq")):
        tmux.see(shown)
        tmux("send-keys", keys)
    tmux.see("Press Enter to close this pane.")
    assert "claude --resume" in tmux("capture-pane", "-p", "-J")
    tmux("send-keys", "Enter")
    tmux.until(lambda: tmux.panes() == 1)


def test_claude_opens_no_pane(play, tmux):
    three_hunks(play)
    assert "Run this in one" in play.run("review", is_claude=True).text
    assert tmux.panes() == 1


@pytest.mark.smoke
def test_the_printed_command_opens_the_screen_from_any_folder(play, tmux, monkeypatch):
    three_hunks(play)
    monkeypatch.delenv("TMUX")
    typed = play.run("review").text.splitlines()[-1]
    path = shlex.quote(os.environ["PATH"])
    tmux("split-window", "-c", "/", f"unset CLAUDECODE; PATH={path} {typed}")
    tmux.see("+ line number two")
    assert f"session {play.session[:8]}" in tmux("capture-pane", "-p")
