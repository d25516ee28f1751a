"""The thread that shows a process to be at work."""

import subprocess
import sys

import pytest

# On one core, a batch job's new thread has its first turn during the sleep that follows Python's shutdown.
SLOW_TO_START_THREADS = """
import ctypes, gc, os, pathlib, sys, threading
from agent_undo.main import main
from agent_undo.system import pulse

libc = ctypes.CDLL(None)
libc["__cxa_atexit"](libc.usleep, ctypes.c_void_p(20_000), None)
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
gc.freeze()

def work():
    with pulse.beating(pathlib.Path.home() / "pulse", urgent=False):
        pass
"""
A_COMMAND = "work()"
A_SERVER = """
def work_on():
    while True:
        work()

status = main()
for _ in range(8):
    threading.Thread(target=work_on, daemon=True).start()
sys.exit(status)
"""


@pytest.mark.smoke
@pytest.mark.skipif(sys.platform != "linux", reason="it steers Linux's scheduler")
@pytest.mark.parametrize("program", [A_COMMAND, A_SERVER], ids=["a command", "a server"])
def test_a_process_ends_cleanly_right_after_short_work(home, pytestconfig, program):
    command = [sys.executable, "-c", SLOW_TO_START_THREADS + program, "serve"]
    for _ in range(20):
        ended = subprocess.run(command, cwd=pytestconfig.rootpath, input=b"", timeout=60)
        assert ended.returncode == 0
