"""Private copies of Claude Code and other programs, installed from a registry on first use."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

VERSION = os.environ.get("AGENT_UNDO_TEST_CLIENT") or "2.1.358"
WITHOUT_MODS = "2.1.220"

# Read at import, before any fixture points the environment at a scratch home.
USER_ENV = dict(os.environ)
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "agent-undo-tests"


def has_mods(version=VERSION):
    return _numbers(version) > _numbers(WITHOUT_MODS)


def _numbers(version):
    return [int(part) for part in version.split(".")]


def cached(name, build):
    """The cache's folder of this name. `build(folder)` makes it once, however many workers ask."""
    folder, done = CACHE / name, CACHE / name / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
    return folder


def _install(*command):
    subprocess.run(command, env=USER_ENV, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def npm(name, package, *flags):
    """The `node_modules` that holds the package."""

    def install(folder):
        _install("npm", "install", "--loglevel=error", "--no-audit", *flags, "--prefix", folder, package)

    return cached(name, install) / "node_modules"


def conda_forge(name, spec):
    """The folder of the package's programs; None without micromamba."""
    micromamba = shutil.which("micromamba", path=USER_ENV["PATH"])

    def create(folder):
        _install(
            micromamba,
            "create",
            "-qy",
            "-p",
            folder / "env",
            "--override-channels",
            "-c",
            "conda-forge",
            spec,
        )

    return micromamba and cached(name, create) / "env/bin"


def client(version=VERSION):
    return npm(f"claude-{version}", f"@anthropic-ai/claude-code@{version}") / ".bin" / "claude"
