"""A stranger installs the plugin from its marketplace, on a Python that has none of its packages."""

import pytest

from tests.host.harness import copy_plugin, has_mods, tool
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


@pytest.mark.parametrize(("has_python", "cause"), [(True, "index settings"), (False, "no Python 3.9")])
def test_claude_works_as_usual_when_set_up_fails(host, has_python, cause):
    if has_python:
        add_python(host, pythons.oldest())
    pythons.set_index(host.home)

    with host.tui({"tidy up": REMOVE, "go on": ["went on"]}) as ui:
        ui.say("tidy up")
        ui.wait("removed")
        # On a slow machine the hooks stop waiting, and say so, before set-up has failed.
        ui.until(lambda: not has_python or (host.home / ".cache/agent-undo/core.failed").exists())
        ui.say("go on")
        screen = " ".join(ui.wait("went on").split())

    assert not (host.project / "a.py").exists()
    assert screen.count("agent-undo is not recording") == 1 + screen.count("still being installed")
    assert (screen.count(cause), screen.count("still being installed")) in ((1, 0), (1, 1))

    asked = host.run("/agent-undo")
    assert cause in asked.text
    assert asked.requests == []
