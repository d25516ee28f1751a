"""From the patterns in a command to the paths on the disk."""

from __future__ import annotations

import glob
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agent_undo.system import files, places
from agent_undo.system.mounts import Mounts
from agent_undo.system.shell import has_wildcards, literal

_MOST_MATCHES = 5000  # of one pattern


class Matcher:
    def __init__(self, mounts: Mounts, deadline: float) -> None:
        self._mounts = mounts
        self._deadline = deadline

    def matches(self, pattern: str, follows: bool) -> Iterator[str]:
        """The paths that a pattern leads to. A link also stands for its target, if that would be written."""
        pattern = pattern.partition("**")[0]  # the folder holds all that this matches
        fixed = os.path.normpath(re.split(r"[*?[]", pattern)[0])
        if self._mounts.is_out_of_reach(fixed) or time.monotonic() > self._deadline:
            return
        # As in a shell, a pattern that matches nothing stands for itself.
        for match in list(islice(glob.iglob(pattern), _MOST_MATCHES)) or [literal(pattern)]:
            with suppress(OSError):
                if os.path.lexists(match):
                    is_followed = follows or match.endswith("/") or not os.path.isdir(match)
                    yield from dict.fromkeys(
                        [files.identity(match), *[os.path.realpath(match)] * is_followed]
                    )

    def targets(self, source: str, pattern: str, destination: str) -> set[str]:
        """Where a copy or a move may put it. The folder may be made by the same command."""
        if has_wildcards(destination):  # a name that is worked out from a loop's
            return {each for each in self.matches(destination, follows=False) if not os.path.isdir(each)}
        target = os.path.realpath(literal(destination))
        inside = target if pattern.endswith("/.") else os.path.join(target, os.path.basename(source))
        if self._mounts.is_out_of_reach(target):
            return set()
        return {inside} if os.path.isdir(target) else {target, inside}


def is_behind_a_link(pattern: str, location: str) -> bool:
    return os.path.islink(literal(pattern)) and location != files.identity(literal(pattern))


def takes_all_of_a_home(pattern: str) -> bool:
    folder, name = os.path.split(pattern.rstrip("/"))
    return name in ("*", ".*") and places.holds_home(os.path.realpath(literal(folder)))
