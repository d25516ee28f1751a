"""Which folders may have changed, from Linux's inotify. In any doubt the answer is "all of them"."""

from __future__ import annotations

import errno
import os
import struct
import sys
from dataclasses import dataclass, field

from agent_undo.system.mounts import Mounts

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_SELF_GONE, _UNMOUNT, _OVERFLOW, _DROPPED, _IS_FOLDER = 0xC00, 0x2000, 0x4000, 0x8000, 0x40000000
_ONLY_FOLDERS, _NO_FOLLOW = 0x1000000, 0x2000000
_MASK = (
    _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED | _CREATE | _DELETE | _SELF_GONE | _ONLY_FOLDERS | _NO_FOLLOW
)
_HEADER = struct.Struct("iIII")
# Elsewhere another machine may write, and no event comes.
_LOCAL = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay"})


@dataclass
class Touched:
    folders: set[str] = field(default_factory=set)  # something directly in these changed
    trees: set[str] = field(default_factory=set)  # these came, went or moved, with all below them


class Watcher:
    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._devices: dict[int, bool] = {}
        self._descriptor = -1
        self.trouble = "this system has no inotify"
        if sys.platform == "linux":
            self._open()

    def _open(self) -> None:
        try:
            import ctypes  # a Python that was built without libffi has none

            self._libc = ctypes.CDLL(None, use_errno=True)
        except (ImportError, OSError):
            self.trouble = "this Python has no working ctypes"
            return
        self._errno = ctypes.get_errno
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.trouble = "" if self._descriptor >= 0 else "fs.inotify.max_user_instances is used up"

    def watch(self, folder: str, name: str) -> None:
        """Report a folder's events under `name`. Call this before listing the folder."""
        if self.trouble:
            return
        watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _MASK)
        if watch < 0:
            if self._errno() in (errno.ENOMEM, errno.ENOSPC):
                self._give_up("fs.inotify.max_user_watches is used up")
        elif watch not in self._names and not self._is_local(folder):
            self._give_up("the project is not on a local file system")
        else:
            self._names[watch] = name

    def drain(self) -> Touched | None:
        """All that happened before this call; None if that is not known."""
        if self.trouble:
            return None
        touched = Touched()
        sure = True
        while True:
            try:
                data = os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                return touched if sure else None
            sure &= self._note(data, touched)

    def fileno(self) -> int:
        """A descriptor that is readable when there is something to drain."""
        return self._descriptor

    def close(self) -> None:
        self._give_up("it was closed")

    def _note(self, data: bytes, touched: Touched) -> bool:
        at, sure = 0, True
        while at < len(data):
            watch, mask, _, length = _HEADER.unpack_from(data, at)
            at += _HEADER.size + length
            folder = self._names.get(watch)
            if mask & (_OVERFLOW | _UNMOUNT):
                sure = False
            elif folder is None:
                continue
            elif mask & _DROPPED:
                del self._names[watch]
            elif mask & _SELF_GONE:
                touched.trees.add(folder)
            else:
                touched.folders.add(folder)
                if mask & _IS_FOLDER and length:
                    name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
                    touched.trees.add(os.path.join(folder, name))
        return sure

    def _is_local(self, folder: str) -> bool:
        try:
            device = os.lstat(folder).st_dev
            if device not in self._devices:
                self._devices[device] = Mounts().file_system(folder) in _LOCAL
        except OSError:
            return not os.path.lexists(folder)
        return self._devices[device]

    def _give_up(self, trouble: str) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
        self.trouble = trouble
