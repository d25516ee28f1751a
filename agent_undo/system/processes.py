"""Other processes: whether one lives, and starting our own."""

from __future__ import annotations

import os
import subprocess
import sys
import threading


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def command_line(pid: int) -> list[str]:
    """A process's arguments; none if they cannot be had."""
    try:
        if sys.platform == "linux":
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                return os.fsdecode(file.read()).split("\0")
        ps = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True, timeout=2)
        return os.fsdecode(ps.stdout).split()
    except (OSError, subprocess.TimeoutExpired):
        return []


def own_command(*arguments: str) -> list[str]:
    """The command line that runs agent-undo with this interpreter and these packages."""
    package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    path = [*filter(os.path.isabs, sys.path), package]
    code = f"import sys; sys.path[:] = {path!a}; from agent_undo.ui.main import main; sys.exit(main())"
    return [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, *arguments]


def start_in_background(*arguments: str) -> None:
    nowhere = subprocess.DEVNULL
    child = subprocess.Popen(
        own_command(*arguments),
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
        cwd="/",
        start_new_session=True,
    )
    # A long-lived parent would otherwise collect zombies.
    threading.Thread(target=child.wait, daemon=True).start()
