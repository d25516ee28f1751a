"""No hook fires when a permission question is answered. A Bash call's own shell can tell us.

Claude Code runs the text in a SessionStart hook's CLAUDE_ENV_FILE just before each command. Our line
does nothing but test for a flag file, unless a question is open. Then it runs our hook. From the sandbox
that would reach nobody, so there it leaves a mark in the temporary folder, which the recorder picks up.
"""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from agent_undo.claude import sandbox
from agent_undo.system import files

_WORDS = "agent-undo: a command starts"
OPENING = f"{_WORDS}\n".encode()
_LARGEST_MARK = 1 << 22  # more than any system lets a command line hold


class Mark(NamedTuple):
    """The signal of a sandboxed shell."""

    time: float
    script: str
    path: Path


def arm(env_file: str, flag: Path, launcher: Path, project_folder: str) -> bool:
    quote = shlex.quote
    script = '"${BASH_EXECUTION_STRING:-${ZSH_EXECUTION_STRING:-}}"'
    say = f"printf '%s\\n' '{_WORDS}' {script}"
    hook = f"CLAUDE_PROJECT_DIR={quote(project_folder)} {quote(str(launcher))} hook"
    mark = f'"$(command mktemp "${{TMPDIR:-/tmp}}/{_mark_prefix(flag)}XXXXXX")"'
    signal = f'if [ -n "${{SANDBOX_RUNTIME:-}}" ]; then {say} >|{mark}; else {say} | {hook}; fi'
    line = f"if [ -e {quote(str(flag))} ]; then {signal} >/dev/null 2>&1 || :; fi"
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


def marks(flag: Path) -> list[Mark]:
    """What sandboxed shells have left while this flag stood, oldest first."""
    found = []
    for path in _mark_files(flag):
        with suppress(OSError):
            about = path.lstat()
            if about.st_uid == os.getuid() and about.st_size <= _LARGEST_MARK:
                found.append(Mark(about.st_mtime, os.fsdecode(files.read(str(path), about)), path))
    return sorted(found)


def lower(flag: Path) -> None:
    """Remove the flag and its marks. In the sandbox the flag is read-only, and left to the next hook."""
    if flag.exists():
        for path in (flag, *_mark_files(flag)):
            with suppress(OSError):
                path.unlink()


def _mark_files(flag: Path) -> list[Path]:
    pattern = f"{_mark_prefix(flag)}*"
    return [
        Path(path) for folder in sandbox.temporary_folders() for path in glob(f"{escape(folder)}/{pattern}")
    ]


def _mark_prefix(flag: Path) -> str:
    return f"agent-undo-start-{flag.name}."


def announces(script: str, command: str) -> bool:
    """Whether the shell's script runs this command. Claude Code requotes it, so compare letters only."""
    return f"eval{_letters(command)}pwd" in _letters(script)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).replace("devnull", "")
