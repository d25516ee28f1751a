"""What must hold after every command that writes, and child processes to run one in."""

import ctypes
import os
import pickle
import re
import stat
import traceback
from pathlib import Path

from agent_undo.system.files import TEMP_PREFIX

FOLDER = "a folder"


def disk(play, times=True):
    """Everything in the project, .git included: contents, mode and a file's mtime."""
    found = {}
    for folder, folders, names in os.walk(play.root):
        for path in (Path(folder, name) for name in (*folders, *names)):
            about, name = path.lstat(), str(path.relative_to(play.root))
            if stat.S_ISDIR(about.st_mode):
                found[name] = FOLDER, about.st_mode, 0
            else:
                data = path.read_bytes() if stat.S_ISREG(about.st_mode) else None
                data = f"-> {os.readlink(path)}".encode() if path.is_symlink() else data
                found[name] = data, about.st_mode, about.st_mtime_ns * times
    return found


def shape(play):
    return disk(play, times=False)


def does(play, arguments, changes, status=0, **caller):
    """Runs it, first as a dry run. `changes` has each file that changes, with its new contents or None."""
    before = disk(play)
    dry = play.run(f"{arguments} --dry-run", **caller)
    assert disk(play) == before
    said = play.run(arguments, **caller)
    after = disk(play)
    contents = {
        path: after.get(path, [None])[0] for path in {*before, *after} if before.get(path) != after.get(path)
    }
    changed = {
        path: data for path, data in contents.items() if FOLDER not in (data, before.get(path, [None])[0])
    }
    assert changed == {
        path: os.fsencode(new) if new is not None else None for path, new in changes.items()
    }, said
    assert (said.status, dry.status) == (status, status), (said, dry)
    assert bool(
        re.search(r"agent-undo: (partly )?(undid|redid|moved|reversed|recovered|the .*do of)", said.text)
    ) == bool(changes)
    return said.text


def refuses(play, arguments, *words, **caller):
    text = does(play, arguments, {}, status=1, **caller)
    assert all(word in text for word in words), text
    return text


def arrives(play, arguments, wanted, status=0):
    """Runs it, and finds the project in this shape."""
    dry, said = play.run(f"{arguments} --dry-run"), play.run(arguments)
    assert (said.status, dry.status) == (status, status), (said, dry)
    assert shape(play) == wanted, said
    return said.text


def suggestion(text, holding=""):
    """The arguments of the first command that the text offers with these words in it."""
    offered = [each for each in re.findall(r"/agent-undo (.*)", text) if holding in each]
    assert offered, text
    return offered[0]


def undone(play):
    """The references that the list calls undone."""
    return {each["ref"] for part in play.parts() for each in part["hunks"] or [part] if each["undone"]}


def leftovers(play):
    return [path for path in disk(play) if TEMP_PREFIX in path]


def start(work):
    """Runs it in a child process. The returned function waits for its result: None if it was killed."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            try:
                answer = work(), ""
            except BaseException:
                answer = None, traceback.format_exc()
            with open(writer, "wb") as pipe:
                pickle.dump(answer, pipe)
        finally:
            os._exit(0)
    os.close(writer)

    def wait():
        with open(reader, "rb") as pipe:
            data = pipe.read()
        os.waitpid(pid, 0)
        result, failure = pickle.loads(data) if data else (None, "")
        assert not failure, failure
        return result

    return wait


def unprivileged(work):
    """In a child that permission bits apply to, even if we are root."""

    def run():
        if os.geteuid() == 0:
            header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
            assert ctypes.CDLL(None).capset(header, nothing) == 0
        return work()

    return start(run)()
