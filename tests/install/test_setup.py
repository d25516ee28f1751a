"""The launcher sets itself up, and does so again when something it relied on has changed."""

import contextlib
import os
import pty
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agent_undo import __version__
from tests.install import pythons


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def remembered(machine):
    return Path((machine.runtime / "python").read_text().strip())


@pytest.mark.parametrize("machine", [pythons.oldest, pythons.newest], indirect=True)
@pytest.mark.smoke
def test_a_sessions_start_sets_a_bare_python_up(machine):
    assert machine.records()
    assert len(machine.installed()) == 1
    assert machine.runtime.stat().st_mode & 0o777 == 0o700
    assert __version__ in machine.run("--version").stdout


def test_nothing_is_installed_when_python_has_the_packages(machine):
    machine.set_path(Path(sys.executable).parent)
    machine.set_index(None)

    assert machine.bash("touch first") == []
    assert "new file first" in machine.run("list").stdout
    assert not machine.installed()


def test_packages_that_are_too_old_are_not_used(machine):
    site = next(machine.python.parents[1].glob("lib/*/site-packages"))
    for name in ("filelock", "platformdirs", "unidiff"):
        (site / name).mkdir()
        (site / name / "__init__.py").touch()
        (site / f"{name}-0.1.dist-info").mkdir()
        (site / f"{name}-0.1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 0.1\n")

    assert machine.records()
    assert machine.installed()


def test_a_virtual_environment_can_go_after_set_up(machine):
    machine.run("--version")
    shutil.rmtree(machine.python.parents[1])

    assert machine.records()


def test_a_shim_is_not_run_again_after_set_up(machine):
    log = machine.home / "shim.log"
    script(machine.home / "shims/python3", f'echo ran >>"{log}"; exec "{machine.python}" "$@"')
    machine.set_path(machine.home / "shims")
    machine.run("--version")

    assert machine.records()
    assert log.read_text() == "ran\n"


def test_an_unusable_python_is_passed_over(machine):
    script(machine.home / "broken/python3", "exit 127")
    machine.set_path(machine.home / "broken", machine.python.parent)

    assert machine.records()


@pytest.mark.smoke
def test_once_set_up_it_starts_no_other_program(machine):
    machine.run("--version")
    log = machine.home / "ran.log"
    for name in ("cat", "dirname", "find", "mkdir", "python3", "readlink", "uname"):
        script(machine.home / "spies" / name, f'echo {name} >>"{log}"')
    machine.set_path(machine.home / "spies")

    assert machine.records()
    assert not log.exists()


def test_it_runs_through_a_relative_symbolic_link(machine):
    link = machine.home / "undo"
    link.symlink_to(os.path.relpath(machine.launcher, machine.home))
    machine.launcher = "../my home/undo"

    assert machine.records()


@pytest.mark.smoke
def test_the_home_setting_moves_the_runtime_folder(machine):
    machine.env["AGENT_UNDO_HOME"] = str(machine.home / "elsewhere")

    assert machine.records()
    assert list(machine.home.glob("elsewhere/runtime/*/unidiff"))
    assert not machine.runtime.exists()


def test_the_projects_own_modules_have_no_effect(machine):
    for name in ("json", "pip", "sqlite3", "hook", "launch", "filelock", "sitecustomize"):
        (machine.project / f"{name}.py").write_text("raise SystemExit(2)\n")
    machine.env["PYTHONPATH"] = str(machine.project)

    assert machine.records()


def test_callers_that_start_together_share_one_install(machine, slow_index):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(machine.run, "--version") for _ in range(3)]
        hook = pool.submit(machine.hook, "SessionStart", source="startup")
        assert slow_index.asked.wait(60)
        assert "still being installed" in hook.result()["systemMessage"]
        slow_index.open.set()

    assert [run.result().returncode for run in runs] == [0, 0, 0]
    assert len([path for path in slow_index.paths if "unidiff" in path]) == 1


def test_hooks_do_not_wait_for_an_install_which_goes_on(machine, slow_index):
    (told,) = machine.bash("touch first")
    assert "still being installed" in told

    slow_index.open.set()
    assert machine.run("--version").returncode == 0
    assert len([path for path in slow_index.paths if "unidiff" in path]) == 1
    assert machine.records()


def test_an_install_that_was_killed_is_done_again(machine, slow_index):
    with machine.start("--version") as first:
        assert slow_index.asked.wait(60)
        for line in subprocess.check_output(["ps", "-Aww", "-o", "pid=,args="], text=True).splitlines():
            if str(machine.plugin) in line:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(line.split()[0]), signal.SIGKILL)
    assert first.returncode != 0
    slow_index.open.set()

    assert machine.records()
    assert not list(machine.runtime.glob("*draft*"))


def test_changed_pins_are_installed(machine):
    machine.run("--version")
    with open(machine.plugin / "hooks/requirements.txt", "a") as pins:
        pins.write("# A later release.\n")

    assert machine.records()
    assert len(machine.installed()) == 2


def test_deleted_packages_are_installed_again(machine):
    machine.run("--version")
    shutil.rmtree(machine.installed()[0])

    assert machine.records()
    assert machine.installed()


def test_a_python_that_vanished_is_replaced(machine):
    machine.run("--version")
    (machine.runtime / "python").write_text(f"{machine.home}/gone/python3\n")

    assert machine.records()
    assert remembered(machine).exists()


def test_an_upgraded_python_gets_its_own_pins(machine):
    machine.run("--version")
    (machine.runtime / "python").write_text(f"{pythons.newest()}\n")
    machine.set_path(pythons.newest().parent)
    machine.set_index(pythons.wheels(pythons.newest()))

    assert machine.records()
    assert len(machine.installed()) == 2


def test_review_installs_textual_only_for_a_terminal(machine):
    keyboard, terminal = pty.openpty()
    machine.run("review")
    machine.run("review", "--help", stdout=terminal)
    machine.run("review", "--json", stdout=terminal)
    assert not machine.installed("textual")

    # The unknown option ends the command once the launcher has done its part.
    first, second = (machine.run("review", "--no-such-option", stdout=terminal) for _ in range(2))
    os.close(keyboard)
    os.close(terminal)

    assert "textual" in first.stderr
    assert "textual" not in second.stderr
    folder = machine.installed("textual")[0].parent
    subprocess.run([remembered(machine), "-S", "-c", "import textual.app"], cwd=folder, check=True)
