"""One-time set-up, for bin/agent-undo. Prints the interpreter to use, or what is wrong.

The work is done by a detached process that holds a lock, so that it happens once however many callers
start together, and goes on when a hook has to stop waiting.
"""

from __future__ import annotations

import fcntl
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
STILL_RUNNING = 75  # The exit status that bin/agent-undo knows.


def lasting_python() -> str:
    """This interpreter, or the one that its virtual environment was made from."""
    base = Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")
    in_venv = (Path(sys.executable).parents[1] / "pyvenv.cfg").exists()
    return os.path.realpath(base if in_venv and base.exists() else sys.executable)


def write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(text + "\n", errors="surrogateescape")
    draft.replace(path)


def work(group: str) -> None:
    failed = RUNTIME / f"{group}.failed"
    try:
        inits = packages.provide(group, lasting_python())
        write(Path(launch.place(group) + ".found"), "\n".join(inits))
        failed.unlink(missing_ok=True)
    except packages.Unavailable as problem:
        write(failed, str(problem))
    except OSError as error:
        write(failed, f"set-up failed ({error}). Mend that, then run /agent-undo to try again.")


def start_work(group: str, lock: IO[bytes]) -> None:
    os.utime(lock.fileno())  # Hooks count their timeout from here.
    code = "import sys; sys.path.append(sys.argv[1]); import bootstrap; bootstrap.work(sys.argv[2])"
    subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, f"{launch.ROOT}/hooks", group],
        cwd=RUNTIME,
        stdout=subprocess.DEVNULL,
        pass_fds=[lock.fileno()],
        start_new_session=True,
    )


def take(lock: IO[bytes]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def set_up(group: str, wait: str) -> tuple[int, str]:
    """Set a group of packages up.

    `wait` is "patient", "bounded", or "hurried": one bound for all hooks, and none for a retry.
    """
    lock_file, failed = RUNTIME / f"{group}.lock", RUNTIME / f"{group}.failed"
    began, started, waited = time.time(), False, False
    while not launch.folders(group):
        with lock_file.open("ab") as lock:
            if take(lock):
                if launch.folders(group):
                    break
                if waited and failed.exists():
                    return 1, failed.read_text()
                if started:
                    return 1, "set-up was interrupted. Run /agent-undo to try again."
                start_work(group, lock)
                started = True
        if wait == "hurried" and failed.exists():
            return 1, failed.read_text()
        time.sleep(0.05)
        waited = True
        since = min(began, lock_file.stat().st_mtime) if wait == "hurried" else began
        if wait != "patient" and time.time() - since > TIMEOUT:
            return STILL_RUNNING, "its packages are still being installed. Recording starts when that ends."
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
