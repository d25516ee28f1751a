"""Where the store, the settings and the runtime files live.

`resolve` settles that once at start-up, and children inherit the result. The launcher needs the runtime
folder before there is a Python, so it does the same in shell; a test holds the two together.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

NAME = "agent-undo"
_HOME = "AGENT_UNDO_HOME"
_WAS_RELATIVE = "AGENT_UNDO_HOME_WAS_RELATIVE"
_XDG = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
VARIABLES = (_HOME, *_XDG)  # all that move them, beside HOME
_PROJECTS = "projects"
_SETTINGS = "settings.json"


def resolve() -> None:
    """Leave only absolute paths in the environment: the daemon and background jobs run in `/`."""
    for name in _XDG:
        if not os.path.isabs(os.environ.get(name, "/")):
            del os.environ[name]  # the XDG specification calls it invalid
    given = os.environ.get(_HOME)
    if given and not os.path.isabs(given):
        with suppress(FileNotFoundError):  # no working directory: the command itself says so
            os.environ[_HOME] = os.path.join(_base_of(given), given)
        os.environ[_WAS_RELATIVE] = "1"


def _base_of(relative: str) -> str:
    """Claude Code's project folder; else the nearest folder from here upward that has such a store."""
    if folder := os.environ.get("CLAUDE_PROJECT_DIR"):
        return folder
    here = Path.cwd()
    holders = (folder for folder in (here, *here.parents) if os.path.isdir(folder / relative / _PROJECTS))
    return str(next(holders, here))


def chosen_home() -> Path | None:
    """The folder that AGENT_UNDO_HOME names, if it is set."""
    home = os.environ.get(_HOME)
    return Path(home).absolute() if home else None


def home_was_relative() -> bool:
    return _WAS_RELATIVE in os.environ


def store() -> Path:
    if home := chosen_home():
        return home
    if sys.platform == "darwin":
        return _on_a_mac("XDG_DATA_HOME", _PROJECTS)[0].parent
    return platformdirs.user_data_path(NAME, appauthor=False)


def settings_file() -> Path:
    if home := chosen_home():
        return home / _SETTINGS
    if sys.platform == "darwin":
        return _on_a_mac("XDG_CONFIG_HOME", _SETTINGS)[0]
    return platformdirs.user_config_path(NAME, appauthor=False) / _SETTINGS


def passed_over() -> list[tuple[Path, Path]]:
    """Recorded projects and settings that are not used, each with those that are used instead."""
    if chosen_home() or sys.platform != "darwin":
        return []
    found = (_on_a_mac("XDG_DATA_HOME", _PROJECTS), _on_a_mac("XDG_CONFIG_HOME", _SETTINGS))
    return [(unused, used) for used, *others in found for unused in others if not unused.samefile(used)]


def _on_a_mac(variable: str, name: str) -> list[Path]:
    """The places that have `name`, the one to use first; if none has it, where it belongs.

    platformdirs heeds the XDG variables on macOS only from 4.6 on, so either place may be in use.
    """
    folders = (os.environ.get(variable), Path.home() / "Library/Application Support")
    paths = [Path(folder, NAME, name) for folder in folders if folder]
    return [path for path in paths if os.path.exists(path)] or paths[:1]


def runtime() -> Path:
    if home := chosen_home():
        return home / "runtime"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", NAME)


def unready(session: str) -> Path:
    """The launcher's notes on a session that began before set-up had succeeded."""
    return runtime() / f"unready-{session}"


def launcher() -> Path | None:
    """The plugin's `bin/agent-undo`; None when this is an ordinary installed package."""
    path = Path(__file__).resolve().parents[2] / "bin" / NAME
    return path if path.is_file() else None


def is_work_tree(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git") or os.path.lexists(f"{folder}/.jj")


def holds_home(folder: str) -> bool:
    return f"{os.path.realpath(os.path.expanduser('~'))}/".startswith(f"{folder.rstrip('/')}/")


def enclosing_work_tree(folder: str) -> str | None:
    """The nearest work tree around a folder. A home folder under version control does not count."""
    while not is_work_tree(folder):
        above = os.path.dirname(folder)
        if above == folder:
            return None
        folder = above
    return None if holds_home(folder) else folder
