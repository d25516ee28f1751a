"""Where the store, the settings and the runtime files live. Every entry point works them out alike."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs

from agent_undo.system.wire import runtime_folder

NAME = "agent-undo"


def _override() -> Path | None:
    home = os.environ.get("AGENT_UNDO_HOME")
    return Path(home).absolute() if home else None


def store() -> Path:
    return _override() or platformdirs.user_data_path(NAME, appauthor=False)


def settings_file() -> Path:
    return (_override() or platformdirs.user_config_path(NAME, appauthor=False)) / "settings.json"


def runtime() -> Path:
    return Path(runtime_folder())


def launcher() -> Path | None:
    """The plugin's `bin/agent-undo`; None when this is an ordinary installed package."""
    path = Path(__file__).resolve().parents[2] / "bin" / NAME
    return path if path.is_file() else None


def is_work_tree(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git") or os.path.lexists(f"{folder}/.jj")


def holds_home(folder: str) -> bool:
    return Path(folder) in (home := Path.home().resolve(), *home.parents)


def enclosing_work_tree(folder: str) -> str | None:
    """A home folder under version control is not the project of all that lies in it."""
    for candidate in map(str, (Path(folder), *Path(folder).parents)):
        if is_work_tree(candidate):
            return None if holds_home(candidate) else candidate
    return None
