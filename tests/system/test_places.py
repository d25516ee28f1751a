"""Every way in finds the same store."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from agent_undo.system import places, processes
from tests.play import LAUNCHER


@pytest.fixture(params=["plugin", "pip"])
def run(request, play, monkeypatch):
    """Runs agent-undo from a folder of the project. Only what Claude Code starts is told the project."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.defpath}")
    program = [LAUNCHER] if request.param == "plugin" else processes.own_command()
    play.save(".gitignore", "store/\n")
    play.save("src/a", "one\n")

    def run(folder, *arguments, payload=None):
        env = {**os.environ, "PWD": str(play.root / folder)}
        if payload:
            env["CLAUDE_PROJECT_DIR"] = str(play.root)
        options = {"input": json.dumps(payload), "capture_output": True, "text": True}
        done = subprocess.run([*program, *arguments], cwd=play.root / folder, env=env, **options)
        assert done.stderr == ""
        return done.stdout

    return run


def record_a_command(play, run):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "id"}
    run(".", "hook", payload=play.payload("PreToolUse", **call))
    play.save("src/a", "two\n")
    run("src", "hook", payload=play.payload("PostToolUse", **call))


def test_a_relative_home_is_one_store_from_every_folder(play, run, monkeypatch):
    monkeypatch.setenv("AGENT_UNDO_HOME", "store")

    record_a_command(play, run)

    assert "1.1 changed src/a" in run("src", "list")
    assert list(play.root.glob("**/store")) == [play.root / "store"]


def test_a_background_job_uses_the_store_of_the_hook_that_started_it(play, run, monkeypatch):
    monkeypatch.setenv(
        "AGENT_UNDO_HOME", f"{play.root.parent}/store".lstrip("/")
    )  # from / it is in scratch too
    play.save(".gitignore", f"/{play.root.parts[1]}/\n")
    for number in range(400):  # enough for the first snapshot to be taken in the background
        play.save(f"src/{number}", "")

    record_a_command(play, run)

    assert "1.1 changed src/a" in run(".", "list")
    assert not (play.root.parent / "store").exists()


def test_doctor_warns_of_a_relative_home(play, run, monkeypatch):
    def warnings():
        report = json.loads(run(".", "doctor", "--json"))
        assert report["status"] == 0
        return [check["fix"] for check in report["checks"] if check["fix"]]

    assert warnings() == []
    monkeypatch.setenv("AGENT_UNDO_HOME", "store")
    assert warnings() == [f"Set AGENT_UNDO_HOME to an absolute path, such as {play.root}/store"]


def test_relative_xdg_folders_are_ignored_as_their_specification_says(play, run, home, monkeypatch):
    monkeypatch.delenv("AGENT_UNDO_HOME")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, "store")

    record_a_command(play, run)

    assert Path(json.loads(run("src", "sessions", "--json"))["store"]).is_relative_to(home)
    assert list(play.root.glob("**/store")) == []


@pytest.mark.parametrize("home_setting", ["", "store", "../store", "{home}/elsewhere"])
@pytest.mark.parametrize("cache", ["cache", "{home}/cache"])
def test_the_launcher_and_python_agree(play, home, monkeypatch, home_setting, cache):
    (play.root / "store/projects").mkdir(parents=True)
    (play.root / "src").mkdir()
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.defpath}")
    monkeypatch.setenv("AGENT_UNDO_HOME", home_setting.format(home=home))
    monkeypatch.setenv("XDG_CACHE_HOME", cache.format(home=home))
    monkeypatch.chdir(play.root / "src")

    launched = json.loads(subprocess.check_output([LAUNCHER, "sessions", "--json"]))

    with mock.patch.dict(os.environ):
        places.resolve()
        assert launched["store"] == str(places.store())
        assert (places.runtime() / "python").is_file()  # the launcher's note of the Python that it found


class TestOnAMac:
    @pytest.fixture(autouse=True)
    def mac(self, home, monkeypatch):
        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.delenv("AGENT_UNDO_HOME")
        self.library = home / "Library/Application Support/agent-undo"
        self.data, self.config = home / "data/agent-undo", home / "config/agent-undo"

    @pytest.fixture
    def xdg(self, monkeypatch):
        monkeypatch.setenv("XDG_DATA_HOME", str(self.data.parent))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(self.config.parent))

    def found(self):
        return places.store(), places.settings_file().parent

    def use(self, store, settings):
        (store / "projects").mkdir(parents=True)
        settings.mkdir(parents=True, exist_ok=True)
        (settings / "settings.json").write_text("{}")

    def test_both_are_in_the_library(self):
        assert self.found() == (self.library, self.library)

    def test_the_xdg_variables_move_them(self, xdg):
        self.library.mkdir(parents=True)

        assert self.found() == (self.data, self.config)

    def test_what_is_in_the_library_alone_is_still_found(self, xdg):
        self.use(self.library, self.library)

        assert self.found() == (self.library, self.library)
        assert places.passed_over() == []

    def test_each_is_found_by_itself(self, xdg):
        self.use(self.data, self.library)

        assert self.found() == (self.data, self.library)

    def test_of_two_the_xdg_one_is_used_and_the_other_is_named(self, xdg):
        self.use(self.library, self.library)
        self.use(self.data, self.config)

        assert self.found() == (self.data, self.config)
        assert places.passed_over() == [
            (self.library / "projects", self.data / "projects"),
            (self.library / "settings.json", self.config / "settings.json"),
        ]
