"""How much a group of processes has written. Only Linux tells."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# These have another process do their work, which we cannot find.
_CLIENTS = re.compile(r"docker.*|podman.*|nerdctl|kubectl|ssh|tmux.*|screen|systemctl|bazel.*|java|pm2.*")


class _Process(NamedTuple):
    name: str
    parent: int
    session: int
    reaped: str  # the page faults of the children that it has waited for, which every child adds to


class Activity(NamedTuple):
    processes: str  # stays the same only while none of them starts or ends
    wrote: int  # bytes, to anything but the log


def of_writers_to(log: str) -> Activity | None:
    """Of the processes whose output goes to a path that ends in `log`, their sessions and descendants.

    None if that cannot be told.
    """
    processes = _all_processes()
    writers = [pid for pid in processes if _output_of(pid).endswith(log)]
    group = _with_relatives(writers, processes)
    if not group or any(_CLIENTS.fullmatch(processes[pid].name) for pid in group):
        return None
    try:
        written = sum(map(_bytes_written, group)) - os.stat(f"/proc/{writers[0]}/fd/1").st_size
    except (OSError, ValueError):
        return None
    return Activity(" ".join(f"{pid}:{processes[pid].reaped}" for pid in sorted(group)), written)


def _all_processes() -> dict[int, _Process]:
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            head, _, tail = os.fsdecode((folder / "stat").read_bytes()).rpartition(")")
            _, parent, _, session, _, _, _, _, reaped, *_ = tail.split()
            found[int(folder.name)] = _Process(head.partition("(")[2], int(parent), int(session), reaped)
    return found


def _output_of(pid: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/fd/1")
    except OSError:
        return ""


def _with_relatives(pids: list[int], processes: dict[int, _Process]) -> set[int]:
    group: set[int] = set()
    fresh = set(pids)
    while fresh:
        group |= fresh
        fresh = {pid for pid, each in processes.items() if {each.parent, each.session} & group} - group
    return group


def _bytes_written(pid: int) -> int:
    counters = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(counters["wchar"])
