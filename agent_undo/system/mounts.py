"""Which file system a path lies on, from Linux's table. Asking the path itself can hang on a network."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from functools import cached_property

_DISTANT = re.compile(r"nfs.*|cifs|smb.*|9p|afs|ceph|glusterfs|lustre|davfs|autofs|fuse\..*")
_ESCAPE = re.compile(r"\\(\d{3})")
_SYSTEM = ("/dev/", "/proc/", "/sys/")


class Mounts:
    @cached_property
    def _kinds(self) -> dict[str, str]:
        mounts = {}
        with open("/proc/self/mounts", errors="surrogateescape") as table:
            for line in table:
                _, point, kind = line.split(" ")[:3]
                mounts[_ESCAPE.sub(_unescaped, point).rstrip("/") + "/"] = kind
        return mounts

    def file_system(self, location: str) -> str:
        above = [point for point in self._kinds if f"{location}/".startswith(point)]
        return self._kinds[max(above, key=len)] if above else ""

    def is_out_of_reach(self, location: str) -> bool:
        """Whether it lies on a network mount, or among the devices."""
        if f"{location}/".startswith(_SYSTEM):
            return True
        if sys.platform == "darwin":  # which has no such table
            return location.startswith(("/Volumes/", "/net/", "/Network/"))
        with suppress(OSError):
            return bool(_DISTANT.fullmatch(self.file_system(location)))
        return False


def _unescaped(code: re.Match[str]) -> str:
    return chr(int(code[1], 8))
