"""Finds a group of packages in the user's Python, or installs the pinned ones into a private folder."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

import launch

# The oldest versions that will do, as in pyproject.toml.
OLDEST = {
    "core": {"filelock": "3.12", "platformdirs": "3.0", "unidiff": "0.7.5"},
    "review": {"textual": "8.2.5"},
}

RETRY = {"core": "It keeps trying.", "review": "Then run agent-undo review again."}
TIMEOUT = 300  # Seconds.

PROBE = """
import importlib.metadata, re, sys
numbers = lambda version: [int(number) for number in re.findall(r"\\d+", version)]
sys.path += sys.argv[2:]
inits = []
for name, oldest in (need.split("=") for need in sys.argv[1].split()):
    assert numbers(importlib.metadata.version(name)) >= numbers(oldest)
    inits.append(importlib.import_module(name).__file__)
print(*sorted(inits, key=lambda init: sys.path.index(init.rsplit("/", 2)[0])), sep="\\n")
"""


class Unavailable(Exception):
    """The packages cannot be had. The message names the cause and the fix."""


def run(*command: str, timeout: float = TIMEOUT) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "NO_COLOR": "1"}
    try:
        return subprocess.run(
            command, env=environment, capture_output=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"no answer in {timeout} s")


def locate(group: str, python: str, flag: str, folders: list[str], timeout: float = TIMEOUT) -> list[str]:
    """The `__init__.py` of each package, or nothing unless all are there and new enough."""
    needs = " ".join(f"{name}={oldest}" for name, oldest in OLDEST[group].items())
    probe = run(python, flag, "-X", "utf8", "-c", PROBE, needs, *folders, timeout=timeout)
    return probe.stdout.splitlines()[-len(OLDEST[group]) :] if probe.returncode == 0 else []


def pip_wheels() -> Iterator[Path]:
    """The copy of pip that ensurepip would install. Debian and Fedora keep it in a folder of their own."""
    ensurepip = importlib.util.find_spec("ensurepip")
    if ensurepip and ensurepip.origin:
        yield from Path(ensurepip.origin).parent.glob("_bundled/pip-*.whl")
    if folder := sysconfig.get_config_var("WHEEL_PKG_DIR"):
        yield from Path(folder).glob("pip-*.whl")


def installers(python: str) -> Iterator[list[str]]:
    pips = [[sys.executable, "-E", "-m", "pip"], [python, "-E", "-m", "pip"]]
    pips += [[python, "-E", f"{wheel}/pip"] for wheel in pip_wheels()]
    if pip := next((pip for pip in pips if run(*pip, "--version").returncode == 0), None):
        yield [*pip, "install", "--no-input", "--disable-pip-version-check", "--retries", "1"]
    if uv := shutil.which("uv"):
        yield [uv, "pip", "install", "--python", python]


def install(group: str, python: str) -> str:
    """Fills the group's private folder, which appears whole or not at all."""
    target = launch.place(group)
    for leftover in Path(launch.RUNTIME).glob(f"{group}.draft-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    names, log = ", ".join(OLDEST[group]), Path(launch.RUNTIME, f"{group}.log")
    pinned = ["--require-hashes", "--no-deps", "--only-binary", ":all:", "-r", launch.PINS[group]]
    outputs = []
    for installer in installers(python):
        with tempfile.TemporaryDirectory(prefix=f"{group}.draft-", dir=launch.RUNTIME) as draft:
            result = run(*installer, *pinned, "--target", f"{draft}/new")
            if result.returncode == 0:
                if os.path.exists(target):
                    os.rename(target, f"{draft}/old")
                os.rename(f"{draft}/new", target)
                return target
        outputs.append(result.stdout + result.stderr)
    if not outputs:
        raise Unavailable(f"{python} has no pip to install {names} with. Install pip or uv. {RETRY[group]}")
    log.write_text("\n".join(outputs))
    raise Unavailable(
        f"could not install {names} (details in {log}). "
        f"Check the network and pip's index settings, or install them yourself. {RETRY[group]}"
    )


def find(group: str, python: str, timeout: float = TIMEOUT) -> list[str]:
    """A group's packages in the user's Python. A virtual environment's come second, as they may not last."""
    core = launch.folders("core")
    for candidate in dict.fromkeys([python, sys.executable]):
        if inits := locate(group, candidate, "-E", core, timeout):
            return inits
    return []


def provide(group: str, python: str) -> list[str]:
    """Find or install a group's packages."""
    if inits := find(group, python):
        return inits
    if inits := locate(group, python, "-IS", [install(group, python)]):
        return inits
    raise Unavailable(f"the packages that it installed do not load in {python}. Put another Python on PATH.")
