"""What the kernel of macOS says of a process. `ps` would cost a process, and does not quote arguments."""

from __future__ import annotations

import os
import struct

# From <sys/sysctl.h>.
_CTL_KERN = 1
_KERN_PROC = 14
_KERN_PROC_PID = 1
_KERN_PROCARGS2 = 49
_ROOM_FOR_KINFO_PROC = 1024  # it takes 648 bytes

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


def _sysctl(name: list[int], room: int) -> bytes:
    try:
        import ctypes  # a Python that was built without libffi has none

        sysctl = ctypes.CDLL(None).sysctl
    except (ImportError, OSError, AttributeError):
        return b""
    numbers = (ctypes.c_int * len(name))(*name)
    answer = ctypes.create_string_buffer(room)
    size = ctypes.c_size_t(room)
    failed = sysctl(numbers, len(name), answer, ctypes.byref(size), None, ctypes.c_size_t(0))
    return b"" if failed else answer.raw[: size.value]
