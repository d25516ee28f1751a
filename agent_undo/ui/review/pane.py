"""Starting the review outside Claude Code's own terminal."""

from __future__ import annotations

import os
import shlex
import subprocess

from agent_undo.system import places
from agent_undo.ui import pasting

MARK = "AGENT_UNDO_PANE"  # the terminal closes with the program, so last words must wait to be read
CLOSING = "Press Enter to close this pane."
_CLAUDE = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID")
_SIDE_BY_SIDE = 161  # columns, which leave each pane 80


def open_beside(arguments: list[str], folder: str) -> bool:
    """Open the review in a new tmux pane. False outside tmux, or if it has no room."""
    if not os.environ.get("TMUX"):
        return False
    # A pane gets the environment of the tmux server, not ours.
    wanted = (*places.VARIABLES, "HOME", "PATH", "NO_COLOR")
    passed = {name: os.environ[name] for name in wanted if os.environ.get(name)}
    words = [
        "env",
        *(word for name in (*_CLAUDE, *places.VARIABLES) for word in ("-u", name)),
        *(f"{name}={value}" for name, value in {**passed, MARK: "1"}.items()),
        *("sh", "-c", 'exec "$@"', "sh"),  # env would take a program whose path holds "=" for a variable
        *pasting.own_words(arguments),
    ]
    script = f"cd {shlex.quote(folder)} && {shlex.join(words)} || {{ echo {CLOSING}; read -r _; }}"
    here = ["-t", os.environ["TMUX_PANE"]] if os.environ.get("TMUX_PANE") else []
    try:
        width = int(_tmux("display-message", "-p", *here, "#{pane_width}"))
        _tmux("split-window", "-h" if width >= _SIDE_BY_SIDE else "-v", *here, "/bin/sh", "-c", script)
    except (OSError, ValueError, subprocess.SubprocessError):
        return False
    return True


def _tmux(*arguments: str) -> bytes:
    command = ["tmux", *arguments]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=5
    ).stdout
