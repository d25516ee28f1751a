"""A stranger installs the plugin from its marketplace, on a Python that has none of its packages."""

import pytest

from tests.host.harness import copy_plugin, has_mods, tool
from tests.host.scripting import UNDO_TOOL, WITH_UNDO, bash, conversation, entries
from tests.install import pythons

REMOVE = [tool("Bash", command="rm a.py"), "removed"]


@pytest.fixture
def host(make_host):
    host = make_host(load=False, git=False)
    host.env["PATH"] = str(pythons.programs_without_python(host.root / "programs"))
    host.sh("git init -q")
    host.write("a.py", "precious = True\n")
    for command in (
        ["marketplace", "add", copy_plugin(host.root / "marketplace")],
        ["install", "agent-undo@agent-undo"],
    ):
        done = host.cli("plugin", *command)
        assert done.returncode == 0, done.stdout + done.stderr
    return host


def add_python(host, python):
    host.env["PATH"] += f":{pythons.bare(python, host.root / 'venv').parent}"


@pytest.mark.smoke
def test_the_client_finds_the_manifests_valid(make_host):
    host = make_host()
    strict = ["--strict"] if has_mods() else []

    for manifest in ("plugin.json", "marketplace.json"):
        done = host.cli("plugin", "validate", *strict, host.plugins[0] / ".claude-plugin" / manifest)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("python", [pythons.oldest, pythons.newest])
@pytest.mark.smoke
def test_the_very_first_call_can_be_undone(host, python):
    add_python(host, python())
    pythons.set_index(host.home, pythons.wheels(python()))

    first = host.run("tidy up", REMOVE)
    assert not (host.project / "a.py").exists()
    undone = host.run("/agent-undo 1", resume=first.session_id)

    assert host.read("a.py") == "precious = True\n", undone.text
    assert undone.requests == []


@pytest.mark.smoke
def test_after_an_offline_start_all_are_told_and_the_same_session_recovers(host):
    add_python(host, pythons.oldest())
    pythons.set_index(host.home)
    runtime = host.home / ".cache/agent-undo"
    scripts = {
        "look back": [bash("touch early"), tool(UNDO_TOOL), "looked"],
        "tidy up": REMOVE,
        "take it back": [tool(UNDO_TOOL, ref="2"), "taken back"],
    }

    with host.tui(scripts, allow=WITH_UNDO) as ui:
        ui.until((runtime / "core.failed").exists)
        ui.say("look back")
        assert "agent-undo is not recording: could not install" in " ".join(ui.wait("looked").split())
        assert "For now it cannot undo your changes" in conversation(ui.requests)
        assert "this tool works as soon as set-up succeeds" in conversation(ui.requests)

        pythons.set_index(host.home, pythons.wheels(pythons.oldest()))
        ui.until(lambda: list(runtime.glob("sockets/*/*")), "the real server did not take over")
        ui.say("tidy up")
        assert "is recording now" in ui.wait("removed")
        assert "is recording now" in conversation(ui.requests)
        assert not (host.project / "a.py").exists()
        ui.say("take it back")
        ui.wait("taken back")

    assert host.read("a.py") == "precious = True\n"
    early, removal = entries(host)
    assert (bool(early["gap"]), bool(removal["gap"])) == (True, False)


def test_claude_works_as_usual_with_no_python(host):
    cause = "no Python 3.9"

    with host.tui({"tidy up": REMOVE, "go on": ["went on"]}) as ui:
        ui.say("tidy up")
        ui.wait("removed")
        ui.say("go on")
        screen = " ".join(ui.wait("went on").split())

    assert not (host.project / "a.py").exists()
    assert screen.count("agent-undo is not recording") == screen.count(cause) == 1

    asked = host.run("/agent-undo")
    assert cause in asked.text
    assert asked.requests == []
