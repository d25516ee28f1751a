"""Where the store, the settings and the runtime files live.

`resolve` settles that once at start-up, and children inherit the result. The launcher needs the runtime
folder before there is a Python, so it does the same in shell; a test holds the two together.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

NAME = "agent-undo"
_HOME = "AGENT_UNDO_HOME"
_WAS_RELATIVE = "AGENT_UNDO_HOME_WAS_RELATIVE"
_XDG = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
VARIABLES = (_HOME, *_XDG)  # all that move them, beside HOME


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
    holders = (folder for folder in (here, *here.parents) if os.path.isdir(folder / relative / "projects"))
    return str(next(holders, here))


def chosen_home() -> Path | None:
    """The folder that AGENT_UNDO_HOME names, if it is set."""
    home = os.environ.get(_HOME)
    return Path(home).absolute() if home else None


def home_was_relative() -> bool:
    return _WAS_RELATIVE in os.environ


def store() -> Path:
    return chosen_home() or platformdirs.user_data_path(NAME, appauthor=False)


def settings_file() -> Path:
    return (chosen_home() or platformdirs.user_config_path(NAME, appauthor=False)) / "settings.json"


def runtime() -> Path:
    if home := chosen_home():
        return home / "runtime"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", NAME)


def launcher() -> Path | None:
    """The plugin's `bin/agent-undo`; None when this is an ordinary installed package."""
    path = Path(__file__).resolve().parents[2] / "bin" / NAME
    return path if path.is_file() else None


def is_work_tree(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git") or os.path.lexists(f"{folder}/.jj")


def holds_home(folder: str) -> bool:
    return Path(folder) in (home := Path.home().resolve(), *home.parents)


def enclosing_work_tree(folder: str) -> str | None:
    """The nearest work tree around a folder. A home folder under version control does not count."""
    for candidate in map(str, (Path(folder), *Path(folder).parents)):
        if is_work_tree(candidate):
            return None if holds_home(candidate) else candidate
    return None
