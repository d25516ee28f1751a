"""Auto memory: the notes that Claude and its subagents keep with the ordinary file tools."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from agent_undo.claude import startup
from agent_undo.model import is_within


def chosen_folders(argv: list[str], project_folder: str) -> tuple[str, ...]:
    """Where any scope of the settings moves it to."""
    scopes = [*startup.all_settings(project_folder), *startup.overriding_settings(argv, project_folder)]
    values = (settings.get("autoMemoryDirectory") for settings in scopes)
    folders = (os.path.expanduser(value) for value in values if isinstance(value, str) and "\0" not in value)
    return tuple(filter(os.path.isabs, folders))


class Memory:
    """The memory files of a project whose sessions have these transcripts."""

    def __init__(self, root: str, transcripts: Iterable[str], chosen: Iterable[str]) -> None:
        folders = [Path(root, ".claude/agent-memory"), Path(root, ".claude/agent-memory-local")]
        folders += map(Path, (*chosen, *chosen_folders([], root)))
        # A terminal may not have the session's CLAUDE_CONFIG_DIR.
        configs = {Path(each).parent.parent.parent for each in transcripts if each}
        for config in {startup.config_folder(), *configs}:
            folders += [config / "agent-memory", *(each / "memory" for each in config.glob("projects/*"))]
        resolved = set(map(os.path.realpath, folders))
        self._folders = [folder for folder in resolved if not is_within(root, folder)]

    def __contains__(self, location: str) -> bool:
        return location.endswith(".md") and any(is_within(location, folder) for folder in self._folders)
