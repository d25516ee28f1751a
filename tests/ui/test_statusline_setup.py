import json
import shutil
import subprocess

import pytest

from agent_undo.system import places


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


@pytest.fixture
def plugin_at(home, monkeypatch):
    """Installs a version of the plugin whose status line names that version."""

    def install(version):
        launcher = home / version / "agent-undo"
        launcher.parent.mkdir()
        launcher.write_text(f"#!/bin/sh\necho line of {version}\n")
        launcher.chmod(0o755)
        monkeypatch.setattr(places, "launcher", lambda: launcher)

    return install


def shown(settings):
    command = json.loads(settings.read_text())["statusLine"]["command"]
    return subprocess.run(command, shell=True, input='{"model": "m"}', capture_output=True, text=True).stdout


def test_the_previous_line_stays_and_comes_back(play, settings, plugin_at):
    plugin_at("v1")
    own = {"model": "x", "statusLine": {"type": "command", "command": 'echo "it\'s $(cat)"', "padding": 1}}
    settings.write_text(json.dumps(own))

    assert [play.json("statusline --install")["changed"] for _ in range(2)] == [True, False]
    assert shown(settings) == 'it\'s {"model": "m"}\nline of v1\n'
    play.run("statusline --uninstall")
    assert json.loads(settings.read_text()) == own
    assert list(settings.parent.iterdir()) == [settings]


def test_it_survives_an_update_of_the_plugin(play, settings, plugin_at, home):
    plugin_at("v1")
    play.run("statusline --install")
    plugin_at("v2")
    shutil.rmtree(home / "v1")
    play.hook("SessionStart", source="startup")

    assert shown(settings) == "line of v2\n"
    play.run("statusline --uninstall")
    assert json.loads(settings.read_text()) == {}


def test_settings_that_are_a_link_stay_a_link(play, settings, home):
    (home / "dotfile.json").write_text("{}")
    settings.symlink_to(home / "dotfile.json")
    play.run("statusline --install")

    assert settings.is_symlink() and "statusLine" in (home / "dotfile.json").read_text()


def test_damaged_settings_are_left_alone(play, settings):
    settings.write_text("{ not json")
    said = play.run("statusline --install")

    assert said.status == 1 and "is not valid JSON" in said.text
    assert settings.read_text() == "{ not json"
