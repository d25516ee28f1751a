"""Claude Code's Bash sandbox, in the real client."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.host.harness import tool
from tests.host.scripting import (
    UNDO_TOOL,
    WITH_UNDO,
    answers,
    bash,
    changed,
    edit,
    entries,
    until,
    until_first_turn_ends,
)


@pytest.fixture(autouse=True, scope="module")
def sandbox_runs():
    if missing := [name for name in ("bwrap", "socat", "unshare") if not shutil.which(name)]:
        pytest.skip(f"Claude Code's sandbox needs {' and '.join(missing)}")
    probe = "unshare -rn bwrap --ro-bind / / --unshare-all --proc /proc --dev /dev true"
    done = subprocess.run(probe.split(), capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"bubblewrap cannot run here: {done.stderr.strip()}")


def confine(host, deny=(), **options):
    settings = {"sandbox": {"enabled": True, **options}, "permissions": {"deny": list(deny)}}
    (host.config / "settings.json").write_text(json.dumps(settings))


def store_of(host):
    store = host.home / ".local/share/agent-undo"
    store.mkdir(parents=True, exist_ok=True)
    return str(store)


def test_a_command_in_the_sandbox_names_it_and_points_to_the_tool_which_works(host):
    confine(host)
    host.write("a.txt", "one\n")
    commands = [bash(f"agent-undo {words}") for words in ("list", "1", "sessions", "doctor")]
    script = [bash("echo two >> a.txt"), *commands, tool(UNDO_TOOL, ref="1")]
    _, *refused, undone = answers(host.run("go", script, allow=WITH_UNDO))

    assert len(refused) == len(commands)
    for answer in refused:
        assert "Bash sandbox" in answer
        assert "purge" not in answer and "read-only" not in answer
    assert "undo tool" in refused[0] and "undo tool" in refused[1]
    assert "undid 1.1" in undone
    assert host.read("a.txt") == "one\n"


def test_with_the_store_writable_a_command_works_and_leaves_its_own_call_whole(host):
    confine(host, filesystem={"allowWrite": [store_of(host)]})
    host.write("c.txt", "one\n")
    script = ["echo two >> c.txt", "echo 1 >> a; agent-undo 1; echo 2 >> b", "agent-undo doctor"]
    _, undone, checked = answers(host.run("go", map(bash, script)))

    assert "undid 1.1" in undone
    assert "round trip" in checked and "FAULT" not in checked
    assert host.read("c.txt") == "one\n"
    assert changed(host) == [{"c.txt": False}, {"a": False, "b": False}]
    assert not any(entry["gap"] for entry in entries(host))


def test_an_undo_of_what_the_sandbox_protects_says_so(host):
    confine(host, filesystem={"allowWrite": [store_of(host)], "denyWrite": [host.path("frozen")]})
    names = ("frozen", "../outside")
    for name in names:
        host.write(name, "one\n")
    edits = [turn for name in names for turn in edit(host, name, "one", "two")]
    *_, first, second = answers(host.run("go", [*edits, bash("agent-undo 1"), bash("agent-undo 2")]))

    assert "cannot undo 1 in frozen: Claude Code's Bash sandbox" in first
    assert "is not writable in Claude Code's Bash sandbox" in second
    assert [host.read(name) for name in names] == ["two\n", "two\n"]


@pytest.mark.parametrize("hidden", ["the vault", "the vault/key", "../elsewhere"])
def test_a_command_does_not_act_on_a_view_that_hides_recorded_files(host, hidden):
    confine(host, filesystem={"allowWrite": [store_of(host)], "denyRead": [host.path(hidden)]})
    host.write("the vault/key", "secret\n")
    host.write("../elsewhere/notes/a", "one\n")
    script = [*edit(host, "../elsewhere/notes/a", "one", "two"), bash("agent-undo goto t0")]

    assert re.search(rf"which hides \S*{hidden.lstrip('.')}", answers(host.run("go", script))[-1])
    assert len(entries(host)) == 1
    assert (host.read("../elsewhere/notes/a"), host.read("the vault/key")) == ("two\n", "secret\n")


def test_a_hidden_store_is_not_taken_for_an_empty_one(host):
    confine(host, filesystem={"denyRead": [store_of(host)]})
    result = host.run("go", [bash("echo 1 > a"), bash("agent-undo list")])

    assert "Bash sandbox" in answers(result)[1]


def test_hidden_settings_are_not_taken_for_the_defaults(host):
    folder = host.home / ".config/agent-undo"
    host.write(folder / "settings.json", json.dumps({"exclude": ["dump.sql"]}))
    confine(host, filesystem={"allowWrite": [store_of(host)], "denyRead": [str(folder)]})
    result = host.run("go", [bash("echo 1 > a"), bash("agent-undo list")])

    assert "does not show it the settings" in answers(result)[1]
    assert changed(host) == [{"a": False}]


def test_a_set_up_that_the_sandbox_stops_says_so(host):
    confine(host)
    result = host.run("go", [bash("XDG_CACHE_HOME=~/another agent-undo list")])

    assert "Bash sandbox" in answers(result)[0]


def test_the_placeholders_around_a_background_command_are_not_recorded(host):
    protected = [host.path("frozen"), host.path("deep/down/frozen")]
    confine(host, deny=["Edit(./.env)", "Edit(vault/**)"], filesystem={"denyWrite": protected})
    go = host.root / "go"
    script = [
        bash(f"until [ -e {go} ]; do sleep 0.1; done", run_in_background=True),
        bash("echo 1 > a"),
        bash("touch empty"),
        "waiting",
    ]
    with host.tui({"GO": script, "NEXT": [bash("echo 2 > b"), "all done"]}) as tui:
        tui.say("GO")
        tui.wait("waiting")
        until_first_turn_ends(host)
        until(lambda: all(Path(host.path(name)).exists() for name in (".bashrc", ".env", "deep/down")))
        go.touch()
        until(lambda: not Path(host.path(".bashrc")).exists())
        tui.say("NEXT")
        tui.wait("all done")

    assert changed(host) == [{"a": False}, {"empty": False}, {"b": False}]
    assert host.undo("goto", "t0").returncode == 0
    assert host.sh("git status --porcelain") == ""


def test_a_save_during_the_question_is_the_users_though_the_command_is_interrupted(host):
    confine(host, autoAllowBashIfSandboxed=False)
    host.write("a.py", "one\n")
    host.write("b.py", "one\n")
    with host.tui({"GO": [bash("rm a.py; sleep 40")]}, allow=["Read"]) as tui:
        tui.say("GO")
        tui.wait("Do you want to")
        time.sleep(1.5)
        host.write("b.py", "the user's\n")
        tui.choose("1. Yes")
        until(lambda: not Path(host.path("a.py")).exists())
        assert Path(host.path(".bashrc")).exists(), "the command is not sandboxed"
        tui.interrupt()
        until(lambda: entries(host))
        assert changed(host) == [{"a.py": False}]
        tui.say("/agent-undo 1")
        tui.wait("undid 1.1")

    assert (host.read("a.py"), host.read("b.py")) == ("one\n", "the user's\n")
    assert not list((host.root / "tmp").glob("*/agent-undo-*"))
