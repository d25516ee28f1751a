"""The rarer things that Claude Code and the machine do, and a short view of what was recorded."""

import contextlib
import ctypes
import os
import sys
import time
import zlib

from agent_undo.claude import start_signal
from agent_undo.store.project import Project, root_for


def entries(play):
    """Oldest first."""
    return play.json("list --all")["entries"][::-1]


def listed(play):
    """Each entry's paths, oldest first. An uncertain part ends in "?"."""
    return [[part["path"] + "?" * part["uncertain"] for part in entry["parts"]] for entry in entries(play)]


def gaps(play):
    return [entry["gap"] for entry in entries(play)]


def project_of(play):
    return Project(root_for(str(play.root)))


def commit(play, folder="."):
    play.sh(f"git -C {folder} add -A && git -C {folder} commit -qm work")


def start(play, command, **fields):
    return play.begin("Bash", {"command": command}, **fields)


def ask(play, call):
    fields = {name: value for name, value in call.items() if name not in ("tool_use_id", "began")}
    play.hook("PermissionRequest", **fields)


def approve(call):
    call["began"] = time.time()


def arm_start_signal(play):
    play.hook("SessionStart", source="startup", env_file=play.transcript.with_suffix(".sh"))


def signal_start(play, command):
    play.send(start_signal.OPENING + f"source env && eval '{command}' < /dev/null && pwd -P".encode())


def forward_start(play, call, held=()):
    """As the shim does for a call that was held up."""
    play.hook("CallStart", tool_use_id=call["tool_use_id"], agent_id=call.get("agent_id"), held=held)
    approve(call)


def end_batch(play, *calls, response="", **fields):
    names = ("tool_name", "tool_input", "tool_use_id")
    batch = [{**{name: call[name] for name in names}, "tool_response": response} for call in calls]
    play.hook("PostToolBatch", tool_calls=batch, **fields)


def deny(play, call):
    play.result(call, toolDenialKind="user-rejected", toolDenialBeforeRun=True)


def interrupt(play, call):
    play.result(call, toolDenialKind="user-rejected", toolUseResult="User rejected tool use")


def background(play, command, task="b1"):
    play.end(start(play, command), tool_response={"backgroundTaskId": task})


def later(seconds=0.07):
    """Files are dated by the real clock, so only waiting sets two changes apart."""
    time.sleep(seconds)


def round_stamps_down(monkeypatch):
    """Stamps in steps of two seconds, as on FAT. Any disk does the same within a tick of the kernel."""
    lstat = os.lstat

    def rounded_down(*arguments, **options):
        found = lstat(*arguments, **options)
        fields = {name: getattr(found, name) for name in dir(found) if name.startswith("st_")}
        for name in ("st_ctime", "st_mtime"):
            seconds = int(fields[name]) // 2 * 2
            fields |= {name: float(seconds), f"{name}_ns": seconds * 10**9}
        for name in ("st_mode", "st_ino", "st_dev", "st_nlink", "st_uid", "st_gid", "st_size"):
            del fields[name]
        return os.stat_result(found, fields)

    monkeypatch.setattr(os, "lstat", rounded_down)


def stamps(folder):
    """Whatever would show that something below this folder was written, or only touched."""
    found = ((path, path.lstat()) for path in (folder, *folder.rglob("*")))
    return {path: (each.st_mtime_ns, each.st_ctime_ns, each.st_size, each.st_ino) for path, each in found}


def store_holds(play, secret):
    """In any file of the store, or any object, packed or not."""
    project = project_of(play)
    for path in filter(os.path.isfile, project.folder.parents[1].rglob("*")):
        data = path.read_bytes()
        with contextlib.suppress(zlib.error):
            data = zlib.decompress(data)
        if secret.encode() in data:
            return True
    return project.git.exists() and secret.encode() in project.git.run(
        "cat-file", "--batch-all-objects", "--batch"
    )


@contextlib.contextmanager
def unprivileged():
    """File modes hold for this thread, even as root."""
    if os.geteuid() or sys.platform != "linux":
        yield
        return
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)
