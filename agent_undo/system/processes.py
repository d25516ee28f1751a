"""Other processes: whether one lives, and starting our own."""

from __future__ import annotations

import os
import subprocess
import sys
import threading

from agent_undo.system import darwin

SANDBOX = "Claude Code's Bash sandbox"
_START_TICKS = 19  # field 22 of /proc/PID/stat, counted from field 3


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def is_sandboxed() -> bool:
    """Whether this process runs in Claude Code's Bash sandbox, which sets this variable."""
    return bool(os.environ.get("SANDBOX_RUNTIME"))


def birth(pid: int) -> str:
    """What tells a process from any other that has had its number; empty if that cannot be had.

    It is only ever compared with itself, so neither setting the clock nor a suspend matters.
    """
    if sys.platform == "darwin":
        started = darwin.start_time(pid)
    else:
        boot = _proc("sys/kernel/random/boot_id").strip()
        fields = _proc(f"{pid}/stat").rpartition(")")[2].split()  # those after the program's name
        started = f"{boot} {fields[_START_TICKS]}" if len(fields) > _START_TICKS else ""
    return f"{pid} {started}" if started else ""


def may_still_run(pid: int, born: str) -> bool:
    """False only if the process with this number and `birth` is known to have ended."""
    if sys.platform == "linux" and is_sandboxed():
        return True  # the sandbox has process ids of its own
    # An older version notes no birth, and leaves one standing when it notes another process.
    if born.startswith(f"{pid} ") and (now := birth(pid)):
        return now == born
    return is_alive(pid)


def command_line(pid: int) -> list[str]:
    """A process's arguments; none if they cannot be had."""
    if sys.platform == "darwin":
        return darwin.arguments(pid)
    return _proc(f"{pid}/cmdline").split("\0")[:-1]


def _proc(name: str) -> str:
    try:
        with open(f"/proc/{name}", "rb", 0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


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
