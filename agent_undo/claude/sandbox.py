"""Claude Code's Bash sandbox. Commands run inside it; hooks and the MCP server do not.

A command can write only in its working and temporary folders, and cannot reach our socket.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from agent_undo.system.processes import is_sandboxed


def hidden_paths() -> list[str]:
    """The paths that have an empty file or folder mounted over them, as this process sees the machine."""
    try:
        table = Path("/proc/self/mountinfo").read_bytes()
    except OSError:
        return []  # macOS mounts nothing: it denies access, which no scan takes for absence
    hidden = []
    for line in table.splitlines():
        fields = line.split(b" ")
        source, target, options = fields[3:6]
        kind = fields[fields.index(b"-") + 1]
        # The machine's own memory disks are read-only in here.
        is_empty_folder = (source, kind) == (b"/", b"tmpfs") and options.startswith(b"rw")
        if source == b"/null" or is_empty_folder:
            hidden.append(_unescaped(target))
    return hidden


def temporary_folders() -> set[str]:
    """The folders that may be a sandboxed command's TMPDIR, which it can write in and we can read."""
    bases = {os.environ.get(name) or "/tmp" for name in ("CLAUDE_CODE_TMPDIR", "TMPDIR")} | {"/tmp"}
    folders = {os.path.join(base, name) for base in bases for name in (f"claude-{os.getuid()}", "claude")}
    return folders | bases if is_sandboxed() else folders


def _unescaped(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))
