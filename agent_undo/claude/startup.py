"""What Claude Code's command line and settings files say about a session."""

from __future__ import annotations

import json
import os
import sys
from itertools import takewhile
from pathlib import Path
from typing import Any

_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def continues_latest(argv: list[str]) -> bool:
    return "--continue" in argv or "-c" in argv


def is_driven(argv: list[str]) -> bool:
    """Whether a program feeds it prompts, as an editor's adapter does."""
    return "stream-json" in _values(argv, "--input-format")


def resumed_session(argv: list[str]) -> str | None:
    return next(iter(_values(argv, "--resume") + _values(argv, "-r")), None)


def added_folders(argv: list[str], project_folder: str) -> list[str]:
    named = _values(argv, "--add-dir")
    for settings in all_settings(project_folder):
        permissions = settings.get("permissions")
        listed = permissions.get("additionalDirectories") if isinstance(permissions, dict) else None
        named += [folder for folder in listed if isinstance(folder, str)] if isinstance(listed, list) else []
    folders = (os.path.join(project_folder, os.path.expanduser(folder)) for folder in named if folder)
    return list(filter(os.path.isdir, folders))


def enables_plugin(name: str, project_folder: str) -> bool:
    chosen: dict[str, Any] = {}
    for settings in (*all_settings(project_folder), *overriding_settings([], project_folder)):
        plugins = settings.get("enabledPlugins")
        chosen.update(plugins if isinstance(plugins, dict) else {})
    return any(is_on for plugin, is_on in chosen.items() if plugin.partition("@")[0] == name)


def all_settings(project_folder: str) -> list[dict[str, Any]]:
    """The user's, the project's and the local ones; those that cannot be read are left out."""
    own = Path(project_folder, ".claude")
    paths = (config_folder() / "settings.json", own / "settings.json", own / "settings.local.json")
    return list(filter(None, map(_read, paths)))


def overriding_settings(argv: list[str], project_folder: str) -> list[dict[str, Any]]:
    """Those from `--settings`, which takes JSON or a file, and those in an administrator's files."""
    paths = [_MANAGED / "managed-settings.json", *_MANAGED.glob("managed-settings.d/*.json")]
    given = _values(argv, "--settings")
    found = (_parse(each) or _read(Path(project_folder, each)) for each in given)
    return list(filter(None, (*found, *map(_read, paths))))


def _read(path: Path) -> dict[str, Any]:
    try:
        return _parse(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}


def _parse(text: str | bytes) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except ValueError:
        return {}
    return settings if isinstance(settings, dict) else {}


def _values(argv: list[str], flag: str) -> list[str]:
    values = [word.partition("=")[2] for word in argv if word.startswith(f"{flag}=")]
    for index in (index for index, word in enumerate(argv) if word == flag):
        values += takewhile(lambda word: not word.startswith("-"), argv[index + 1 :])
    return values
