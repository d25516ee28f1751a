"""Calls to the kernel of macOS that Python lacks. `ps` would cost a process, and does not quote arguments."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Callable

# From <sys/sysctl.h>.
_CTL_KERN = 1
_KERN_PROC = 14
_KERN_PROC_PID = 1
_KERN_PROCARGS2 = 49
_ROOM_FOR_KINFO_PROC = 1024  # it takes 648 bytes

_AT_FDCWD = -2  # from <sys/fcntl.h>
_CLONE_NOOWNERCOPY = 2  # from <sys/clonefile.h>

_TIMEVAL = struct.Struct("=qi")
_COUNT = struct.Struct("=i")


def start_time(pid: int) -> str:
    """When a process started; empty if that cannot be had. Setting the clock later leaves it as it is."""
    about = _sysctl([_CTL_KERN, _KERN_PROC, _KERN_PROC_PID, pid], _ROOM_FOR_KINFO_PROC)
    if len(about) < _TIMEVAL.size:
        return ""
    seconds, microseconds = _TIMEVAL.unpack_from(about)
    return f"{seconds}.{microseconds:06}"


def arguments(pid: int) -> list[str]:
    """A process's arguments; none if they cannot be had."""
    return unpack_arguments(_sysctl([_CTL_KERN, _KERN_PROCARGS2, pid], os.sysconf("SC_ARG_MAX")))


def unpack_arguments(area: bytes) -> list[str]:
    """The area holds their count, the program's path, padding, the arguments, and then the environment."""
    if len(area) < _COUNT.size:
        return []
    (count,) = _COUNT.unpack_from(area)
    _, _, rest = area[_COUNT.size :].partition(b"\0")
    return [os.fsdecode(word) for word in rest.lstrip(b"\0").split(b"\0")[:count]]


def clone(source: int, target: str, folder: int | None) -> bool:
    """Make a new file that shares an open one's blocks. False if the disk cannot."""
    call = _function("fclonefileat")
    flags: int = getattr(os.fstat(source), "st_flags", 0)
    if call is None or flags & (stat.UF_IMMUTABLE | stat.UF_APPEND):  # such a clone could not be removed
        return False
    return not call(source, _AT_FDCWD if folder is None else folder, os.fsencode(target), _CLONE_NOOWNERCOPY)


def _function(name: str) -> Callable[..., int] | None:
    try:
        import ctypes  # a Python that was built without libffi has none

        function: Callable[..., int] = getattr(ctypes.CDLL(None), name)
    except (ImportError, OSError, AttributeError):
        return None
    return function


def _sysctl(name: list[int], room: int) -> bytes:
    if not (sysctl := _function("sysctl")):
        return b""
    import ctypes

    numbers = (ctypes.c_int * len(name))(*name)
    answer = ctypes.create_string_buffer(room)
    size = ctypes.c_size_t(room)
    failed = sysctl(numbers, len(name), answer, ctypes.byref(size), None, ctypes.c_size_t(0))
    return b"" if failed else answer.raw[: size.value]
