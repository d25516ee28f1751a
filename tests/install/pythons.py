"""Real interpreters, and the pinned wheels for each. Run as a module, it prints a Python 3.9."""

import functools
import hashlib
import re
import shutil
import subprocess
from pathlib import Path

from tests.host.harness import CHECKOUT
from tests.host.harness.client import USER_ENV, cached, conda_forge

PINS = [CHECKOUT / "hooks/requirements.txt", CHECKOUT / "hooks/requirements-review.txt"]
PROBE = "import sys, sqlite3, zlib, ensurepip; print(sys.version_info.minor, sys.executable)"


def run(*command, **options):
    done = subprocess.run(command, env=USER_ENV, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


@functools.cache
def installed():
    """The Pythons on PATH and in pyenv, by minor version."""
    pyenv = Path(USER_ENV.get("PYENV_ROOT") or f"{USER_ENV['HOME']}/.pyenv")
    folders = [*map(Path, USER_ENV["PATH"].split(":")), *pyenv.glob("versions/*/bin")]
    found = {}
    for file in (file for folder in folders if folder.name != "shims" for file in folder.glob("python3.*")):
        if re.fullmatch(r"python3\.(9|\d\d)", file.name):
            probe = subprocess.run([file, "-I", "-c", PROBE], capture_output=True, text=True)
            if probe.returncode == 0:
                minor, executable = probe.stdout.rstrip().split(" ", 1)
                found.setdefault(int(minor), Path(executable).resolve())
    return found


def from_conda_forge(name, spec):
    programs = conda_forge(name, spec)
    return programs and (programs / "python3").resolve()


def oldest():
    python = installed().get(9) or from_conda_forge("python-3.9", "python=3.9")
    assert python, "These tests need Python 3.9. Put it on PATH or in pyenv, or install micromamba."
    return python


def newest():
    minor = max(installed())
    return (minor < 14 and from_conda_forge("python-newest", "python>=3.14")) or installed()[minor]


def bare(python, folder):
    """A virtual environment with nothing in it."""
    run(python, "-m", "venv", "--without-pip", folder)
    return folder / "bin/python3"


def wheels(python):
    """A folder that stands in for the package index."""
    key = hashlib.sha256(b"".join(pins.read_bytes() for pins in PINS) + bytes(python)).hexdigest()[:12]

    def download(folder):
        run(python, "-m", "venv", folder / "venv")
        for pins in PINS:
            run(folder / "venv/bin/pip", "download", "--no-deps", "-r", pins, "-d", folder / "wheels")

    return cached(f"wheels-{key}", download) / "wheels"


def set_index(home, links=None):
    """The user's own pip settings: no index, only `links` if given."""
    (home / ".config/pip").mkdir(parents=True, exist_ok=True)
    (home / ".config/pip/pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {links or home}\n")


def programs_without_python(folder):
    """A folder for PATH that has the usual programs and no Python."""
    folder.mkdir()
    for name in ("bash", "cat", "env", "git", "rm", "sh"):
        (folder / name).symlink_to(shutil.which(name, path=USER_ENV["PATH"]))
    return folder


if __name__ == "__main__":
    print(oldest())
