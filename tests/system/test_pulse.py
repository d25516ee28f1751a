"""The thread that shows a process to be at work."""

import subprocess
import sys

import pytest

# On one core, a batch job's new thread has its first turn during the sleep that follows Python's shutdown.
SHORT_WORK = """
import ctypes, gc, os, pathlib, sys
from agent_undo.system import pulse

libc = ctypes.CDLL(None)
libc["__cxa_atexit"](libc.usleep, ctypes.c_void_p(20_000), None)
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
gc.freeze()
with pulse.beating(pathlib.Path(sys.argv[1]), urgent=False):
    pass
"""


@pytest.mark.smoke
@pytest.mark.skipif(sys.platform != "linux", reason="it steers Linux's scheduler")
def test_a_process_ends_cleanly_right_after_short_work(tmp_path, pytestconfig):
    command = [sys.executable, "-c", SHORT_WORK, tmp_path / "pulse"]
    statuses = [subprocess.run(command, cwd=pytestconfig.rootpath).returncode for _ in range(10)]

    assert statuses == [0] * 10
