"""Claude's tool acts on the conversation that calls it, however the client came to be in it."""

import json
import uuid

import pytest

from tests.host.harness import tool
from tests.host.scripting import UNDO_TOOL, WITH_UNDO, bash

UNDO = [tool(UNDO_TOOL, ref="1"), "the tool has answered"]
CHANGED = "one\ntwo\n"


def change(name):
    return [bash(f"echo two >> {name}"), f"changed {name}"]


def trust(host, folder):
    path = host.config / ".claude.json"
    answers = json.loads(path.read_text())
    answers["projects"][str(folder)] = {"hasTrustDialogAccepted": True}
    path.write_text(json.dumps(answers))


def turn(tui, prompt, answer):
    tui.say(prompt)
    tui.wait(answer)


@pytest.fixture
def committed(host):
    host.write("a.txt", "one\n")
    host.write("b.txt", "one\n")
    host.sh("git add . && git commit -qm files")
    return host


def test_after_resuming_a_session_of_another_work_tree(committed):
    host, main, linked = committed, committed.project, committed.root / "linked"
    host.sh(f"git worktree add -q {linked}")
    trust(host, linked)
    host.project = linked
    other = str(uuid.uuid4())
    with host.tui({"OTHER": change("b.txt")}, args=["--session-id", other]) as tui:
        turn(tui, "OTHER", "changed b.txt")
    host.project = main
    scripts = {
        "FIRST": change("a.txt"),
        "UNDO": UNDO,
        "SHELL": [bash("agent-undo redo"), "the shell has too"],
    }
    with host.tui(scripts, allow=WITH_UNDO) as tui:
        turn(tui, "FIRST", "changed a.txt")
        turn(tui, f"/resume {other}", "changed b.txt")
        turn(tui, "UNDO", "the tool has answered")
        assert (host.read("a.txt"), (linked / "b.txt").read_text()) == (CHANGED, "one\n")
        turn(tui, "SHELL", "the shell has too")
        assert (host.read("a.txt"), (linked / "b.txt").read_text()) == (CHANGED, CHANGED)


def test_after_moving_to_another_project_and_clearing(committed):
    host, other = committed, committed.root / "other"
    host.sh(f"git clone -q . {other}")
    trust(host, other)
    scripts = {"FIRST": change("a.txt"), "SECOND": change("b.txt"), "UNDO": UNDO}
    with host.tui(scripts, allow=WITH_UNDO) as tui:
        turn(tui, "FIRST", "changed a.txt")
        turn(tui, f"/cd {other}", "Moved to")
        tui.say("/clear")
        tui.until(lambda: "changed a.txt" not in tui.screen())
        turn(tui, "SECOND", "changed b.txt")
        turn(tui, "UNDO", "the tool has answered")

    assert (host.read("a.txt"), (other / "b.txt").read_text()) == (CHANGED, "one\n")
