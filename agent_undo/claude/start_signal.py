"""No hook fires when a permission question is answered. A Bash call's own shell can tell us.

Claude Code runs the text in a SessionStart hook's CLAUDE_ENV_FILE just before each command. Our line
does nothing but test for a flag file, unless a question is open.
"""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

_WORDS = "agent-undo: a command starts"
OPENING = f"{_WORDS}\n".encode()


def arm(env_file: str, flag: Path, launcher: Path, project_folder: str) -> bool:
    quote = shlex.quote
    script = '"${BASH_EXECUTION_STRING:-${ZSH_EXECUTION_STRING:-}}"'
    hook = f"CLAUDE_PROJECT_DIR={quote(project_folder)} {quote(str(launcher))} hook >/dev/null 2>&1"
    line = f"if [ -e {quote(str(flag))} ]; then printf '%s\\n' '{_WORDS}' {script} | {hook} || :; fi"
    if "\n" in line:
        return False
    path = Path(env_file)
    try:
        # The file outlives a resume, and may hold other plugins' lines.
        old = path.read_bytes().splitlines(keepends=True) if path.exists() else []
        others = b"".join(text for text in old if _WORDS.encode() not in text)
        path.write_bytes(os.fsencode(line) + b"\n" + others)
    except OSError:
        return False
    return True


def announces(script: str, command: str) -> bool:
    """Whether the shell's script runs this command. Claude Code requotes it, so compare letters only."""
    return f"eval{_letters(command)}pwd" in _letters(script)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).replace("devnull", "")
