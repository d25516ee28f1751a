"""One-time set-up, for bin/agent-undo. Prints the interpreter to use, or what is wrong.

The work is done by a detached process that holds a lock, so that it happens once however many callers
start together, and goes on when its caller has left. A tool call's hook never waits for it.
"""

from __future__ import annotations

import fcntl
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

import launch
import packages

RUNTIME = Path(launch.RUNTIME)
TIMEOUT = 20  # Seconds.
LONGEST_LOOK = 3  # Seconds. It takes a tenth of that, unless the user's Python hangs as it starts.
# 75 is the exit status that bin/agent-undo knows.
STILL_RUNNING = 75, "its packages are still being installed. Recording starts when that ends."


def lasting_python() -> str:
    """This interpreter, or the one that its virtual environment was made from."""
    base = Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")
    in_venv = (Path(sys.executable).parents[1] / "pyvenv.cfg").exists()
    return os.path.realpath(base if in_venv and base.exists() else sys.executable)


def write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(text + "\n", errors="surrogateescape")
    draft.replace(path)


def keep(group: str, inits: list[str]) -> None:
    write(Path(launch.place(group) + ".found"), "\n".join(inits))
    (RUNTIME / f"{group}.failed").unlink(missing_ok=True)


def work(group: str) -> None:
    failed = RUNTIME / f"{group}.failed"
    try:
        keep(group, packages.provide(group, lasting_python()))
    except packages.Unavailable as problem:
        write(failed, str(problem))
    except OSError as error:
        write(failed, f"set-up failed ({error}). Mend that, then run /agent-undo to try again.")


def start_work(group: str, lock: IO[bytes]) -> None:
    code = "import sys; sys.path.append(sys.argv[1]); import bootstrap; bootstrap.work(sys.argv[2])"
    subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, f"{launch.ROOT}/hooks", group],
        cwd=RUNTIME,
        stdout=subprocess.DEVNULL,
        pass_fds=[lock.fileno()],
        start_new_session=True,
    )


def take(lock: IO[bytes], how: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(lock, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def open_lock(group: str) -> IO[bytes]:
    return (RUNTIME / f"{group}.lock").open("ab")


def start_set_up(group: str) -> tuple[int, str] | None:
    """Use the packages that Python has, or start the work. The exit status and the problem, if any."""
    failed = RUNTIME / f"{group}.failed"
    with open_lock(group) as lock:
        is_under_way = not take(lock, fcntl.LOCK_SH)
    if not is_under_way and (inits := packages.find(group, lasting_python(), LONGEST_LOOK)):
        keep(group, inits)
    with open_lock(group) as lock:
        is_ours = take(lock)
        if launch.folders(group):
            return None
        if is_ours:
            start_work(group, lock)
    return (1, failed.read_text()) if failed.exists() else STILL_RUNNING


def finish_set_up(group: str, timeout: float) -> tuple[int, str] | None:
    """Wait for the work, which is started if need be. The exit status and the problem, if any."""
    failed = RUNTIME / f"{group}.failed"
    began, started, waited = time.monotonic(), False, False
    while not launch.folders(group):
        with open_lock(group) as lock:
            if take(lock):
                if launch.folders(group):
                    break
                if waited and failed.exists():
                    return 1, failed.read_text()
                if started:
                    return 1, "set-up was interrupted. Run /agent-undo to try again."
                start_work(group, lock)
                started = True
        time.sleep(0.05)
        waited = True
        if time.monotonic() - began > timeout:
            return STILL_RUNNING
    return None


def set_up(group: str, wait: str) -> tuple[int, str]:
    """Set a group of packages up. `wait` is "patient", "bounded", or "hurried": not for an install."""
    if launch.folders(group):
        problem = None
    elif wait == "hurried":
        problem = start_set_up(group)
    else:
        problem = finish_set_up(group, TIMEOUT if wait == "bounded" else math.inf)
    if problem:
        return problem
    write(RUNTIME / "python", lasting_python())
    return 0, lasting_python()


def main() -> None:
    os.umask(0o077)
    try:
        status, answer = set_up(*sys.argv[1:])
    except OSError as error:
        status, answer = 1, f"set-up failed ({error}). Mend that, then run /agent-undo to try again."
    print(answer)
    sys.exit(status)
