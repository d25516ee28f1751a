"""Runs one job: a program and the scripted model, alone in a network namespace that has only loopback.

This is a process of its own, and no process that the program started outlives it.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

from .job import NO_SANDBOX
from .model import Model

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
PR_SET_CHILD_SUBREAPER = 36

libc = ctypes.CDLL(None, use_errno=True)


def isolate():
    uid, gid = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0:
        # Root becomes an ordinary user, because the client refuses bypassPermissions as root.
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid or 1000} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid or 1000} {gid} 1")
    elif libc.unshare(CLONE_NEWNET) != 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise OSError("the new namespace has more than loopback")


def children():
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def end_descendants():
    """As a subreaper we inherit each orphan, so ending our children until none is left ends them all."""
    while pids := children():
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def run(spec, log):
    model = Model(spec["scripts"], log)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    env = {**spec["env"], "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}"}
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    program = subprocess.Popen(spec["argv"], env=env, cwd=spec["cwd"])

    def stop(*_):
        program.terminate()
        signal.alarm(5)

    signal.signal(signal.SIGALRM, lambda *_: program.kill())
    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGHUP, stop)
    signal.signal(signal.SIGINT, lambda *_: None)
    status = program.wait()
    end_descendants()
    return status if status >= 0 else 128 - status


def main(folder):
    try:
        isolate()
    except (OSError, AttributeError) as error:
        print(
            f"These tests need a private network namespace, and none could be made ({error}). Run them on "
            "Linux, as root or with unprivileged user namespaces allowed (`unshare -rn true` must work).",
            file=sys.stderr,
        )
        return NO_SANDBOX
    return run(json.loads((folder / "spec.json").read_text()), folder / "requests.jsonl")


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
