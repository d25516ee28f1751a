import json
import os
import pty
import subprocess

import pytest

from agent_undo import __version__
from agent_undo.system import processes
from agent_undo.ui import lines
from tests.play import numbered


def on_a_terminal(play, *arguments, **env):
    ours, theirs = pty.openpty()
    command, env = processes.own_command(*arguments), {**os.environ, "TERM": "xterm", **env}
    subprocess.run(command, cwd=play.root, stdin=theirs, stdout=theirs, env=env, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


@pytest.fixture
def edited(play):
    play.save("src/a.py", numbered(9))
    play.prompt()
    play.edit("src/a.py", "number 5", "five")
    return play


def test_colour_only_on_a_terminal_and_never_with_no_color(edited):
    assert "\x1b[32m+line five" in on_a_terminal(edited, "show", "1")
    assert "\x1b" not in on_a_terminal(edited, "show", "1", NO_COLOR="1")
    assert "\x1b" not in edited.cli("show", "1").stdout


def test_it_finds_the_project_from_a_subfolder_and_hints_in_its_own_words(edited):
    command = processes.own_command("undo", "--file", "a.py")
    done = subprocess.run(command, cwd=edited.root / "src", capture_output=True, text=True)

    assert done.stdout == "agent-undo: undid 1 in src/a.py. Changed your mind? agent-undo redo\n"


def test_errors_go_to_stderr_with_their_status(edited):
    done = edited.cli("7")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("agent-undo: There is no entry #7.")


def test_two_running_sessions_make_a_writing_command_ask(edited, make_play):
    other = make_play()
    other.prompt()

    assert edited.cli("list").returncode == 0
    refused = edited.cli("1")
    assert refused.returncode == 1 and f"--session {edited.session}" in refused.stderr
    assert other.run("1").status == 1
    assert edited.cli("1", "--session", edited.session[:8]).returncode == 0


def test_control_characters_stay_text(play):
    name = "a\x1b[2J\n\u202e.txt"
    play.save(name, "one\n")
    play.prompt("look \x1b]0;title\x07")
    with play.call("Bash", {"command": "true \x1b[31m"}):
        play.save(name, "\x1b[1mtwo\r\x08\n")

    for arguments in (["list"], ["show", "1"], ["show", "1", "--patch"], ["turns"], ["statusline"], ["1"]):
        shown = on_a_terminal(play, *arguments, NO_COLOR="1").replace("\r\n", "\n")
        assert shown and not set(shown) & set("\x1b\x07\x08\r\u202e"), arguments
    assert "a\\x1b[2J\\n\\u202e.txt" in play.run().text


@pytest.mark.parametrize(
    ("texts", "markdown"),
    [
        (["agent-undo: undid 1 in my_file.py."], "undid 1 in my_file.py."),
        (["agent-undo: undid 1 in __init__.py."], "\n```text\nundid 1 in __init__.py.\n```"),
        (["agent-undo: done.", "````", "# x"], "done.\n`````text\n````\n# x\n`````"),
    ],
)
def test_whatever_could_be_markdown_is_fenced(texts, markdown):
    assert lines.markdown(map(lines.Line, texts)) == markdown


@pytest.mark.smoke
def test_the_demo_undoes_one_hunk_and_leaves_nothing(play, home):
    done = play.cli("demo")

    assert done.returncode == 0
    assert "TAX = 0.20   <- undone" in done.stdout and "3.50 if items else 0   <- your edit" in done.stdout
    assert list(home.glob("store/projects/*")) == []


@pytest.mark.parametrize(
    "typed",
    [
        *("list", "show 1", "turns", "diff t0", "mark here", "keep 1", "1 --dry-run", "goto t0", "redo"),
        *("blame src/a.py", "recover src/a.py --to b.py", "statusline", "sessions", "gc", "doctor", "help"),
        *("purge --project", "demo", "review", "rewind t0 --code", "fork t1", "summarize t0"),
    ],
)
def test_every_command_answers_in_json(edited, typed):
    done = edited.cli(*typed.split(), "--json", env={**os.environ, "PATH": os.defpath})

    assert isinstance(json.loads(done.stdout), dict)
    assert done.returncode in (0, 1) and done.stderr == ""


def test_list_json_has_the_promised_shape(edited):
    listed = edited.json()
    [entry] = listed["entries"]
    [part] = entry["parts"]

    assert (listed["session"], entry["ref"], entry["tool"], entry["turn"]) == (edited.session, "1", "Edit", 1)
    assert (part["ref"], part["path"], part["undone"], part["uncertain"]) == ("1.1", "src/a.py", False, False)


def test_version(play):
    assert play.cli("--version").stdout == f"agent-undo {__version__}\n"
