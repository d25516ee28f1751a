"""What Claude Code's sandbox puts in a project on Linux, for as long as any command runs.

It protects a path by mounting something over it, so a path that is absent first gets an empty stand-in.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from agent_undo.claude import startup

_ALWAYS_PROTECTED = re.compile(
    r"/\.(bash_profile|bashrc|claude(/[^/]+)?|gitconfig|gitmodules|idea|mcp\.json|profile|ripgreprc"
    r"|vscode|zprofile|zshrc)\Z"
)
_MODES = {stat.S_IFREG | mode for mode in (0o444, 0o440, 0o400)}  # by the umask
_WRITING_RULE = re.compile(r"(?:Edit|Write)\((.+)\)")


class Placeholders:
    """Make one for each scan: it reads Claude Code's settings once, and only if it has to."""

    def __init__(self, project_folder: str) -> None:
        self._project_folder = project_folder

    def is_file(self, location: str, found: os.stat_result) -> bool:
        """Whether a new file is one: empty, read-only since it was made, and under a protected name."""
        if found.st_mode not in _MODES or found.st_size or found.st_mtime_ns != found.st_ctime_ns:
            return False
        return bool(_ALWAYS_PROTECTED.search(location)) or any(_ends(location, path) for path in self._denied)

    def may_be_folder(self, location: str) -> bool:
        """Whether an empty folder here would be one, as it leads to a protected path."""
        return any(_ends(location, parent) for path in self._denied for parent in path.parents)

    @cached_property
    def _denied(self) -> list[PurePosixPath]:
        """How the paths end that the user's settings protect. What they are relative to varies."""
        every = startup.all_settings(self._project_folder)
        if not any(_at(settings, "sandbox", "enabled") for settings in every):
            return []
        named = (path for settings in every for path in _denied_in(settings))
        return [PurePosixPath(path.removesuffix("/**").removeprefix("~/").lstrip("/")) for path in named]


def _denied_in(settings: object) -> Iterator[str]:
    yield from _texts(_at(settings, "sandbox", "filesystem", "denyWrite"))
    for rule in _texts(_at(settings, "permissions", "deny")):
        if match := _WRITING_RULE.fullmatch(rule):
            yield match[1]


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _ends(location: str, path: PurePosixPath) -> bool:
    return location.endswith(f"/{path}")
