"""A private copy of Claude Code, installed from npm on first use."""

import fcntl
import os
import shutil
import subprocess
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


def client(version=VERSION):
    def install(folder):
        package = f"@anthropic-ai/claude-code@{version}"
        command = ["npm", "install", "--loglevel=error", "--no-audit", "--prefix", folder, package]
        subprocess.run(command, env=USER_ENV, stdin=subprocess.DEVNULL, check=True)

    return cached(f"claude-{version}", install) / "node_modules" / ".bin" / "claude"
