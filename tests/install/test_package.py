"""It is also an ordinary package, and says the same about itself everywhere."""

import json
import re
import shutil
import subprocess

import pytest

from agent_undo import __version__
from agent_undo.system import places
from tests.host.harness import CHECKOUT, copy_plugin
from tests.install import pythons


def as_wheel(source, pip):
    pythons.run(pip, "wheel", "--no-deps", "-w", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source, pip):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "release"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(("package", "python"), [(as_wheel, pythons.oldest), (as_git_url, pythons.newest)])
@pytest.mark.smoke
def test_the_installed_command_runs_the_demo(tmp_path, package, python):
    source, programs = copy_plugin(tmp_path / "source"), tmp_path / "venv/bin"
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    pythons.run(python(), "-m", "venv", programs.parent)
    pythons.run(programs / "pip", "install", package(source, programs / "pip"))
    shutil.rmtree(source)
    env = {
        "HOME": str(tmp_path),
        "PATH": f"{programs}:{pythons.programs_without_python(tmp_path / 'bin')}:/bin",
    }

    def agent_undo(*args):
        return subprocess.check_output([programs / "agent-undo", *args], cwd=tmp_path, env=env, text=True)

    assert __version__ in agent_undo("--version")
    assert "undid" in agent_undo("demo")


@pytest.mark.smoke
def test_the_manifests_have_the_packages_version():
    plugin = json.loads((CHECKOUT / ".claude-plugin/plugin.json").read_text())
    (listed,) = json.loads((CHECKOUT / ".claude-plugin/marketplace.json").read_text())["plugins"]

    assert plugin["version"] == listed["version"] == __version__


@pytest.mark.smoke
def test_set_up_accepts_the_same_versions_as_the_package():
    accepted = re.findall(r'"([a-z-]+)": "(\d[\d.]*)"', (CHECKOUT / "hooks/packages.py").read_text())
    declared = re.findall(r'"([\w-]+)>=([\d.]+)', (CHECKOUT / "pyproject.toml").read_text())

    assert declared
    assert dict(accepted) == dict(declared)


def test_the_server_is_passed_every_variable_that_moves_the_store():
    passed = json.loads((CHECKOUT / ".claude-plugin/plugin.json").read_text())["mcpServers"]["undo"]["env"]

    assert [passed.get(name) for name in places.VARIABLES] == [f"${{{name}:-}}" for name in places.VARIABLES]
