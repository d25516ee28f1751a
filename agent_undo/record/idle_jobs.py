"""A background job that has written no file cannot have made a save."""

from __future__ import annotations

import time
from collections.abc import Iterable

from agent_undo.model import Change, Kind
from agent_undo.scan.reader import STAMPS_LAG
from agent_undo.store.calls import Job
from agent_undo.system import activity, files


def take_note(jobs: Iterable[Job]) -> None:
    """Note what each job has done so far. It reads every process, so do it between tool calls."""
    for job in jobs:
        now = _activity_of(job)
        if now != job.activity:
            job.activity = now
            job.idle_since = time.time()


class Idleness:
    """Judges the changes of one transaction."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[float, bool]] = {}  # by task: when it was asked, and the answer

    def rules_out(self, job: Job, change: Change, location: str) -> bool:
        """Whether the file's bytes were written while the job wrote none.

        Removing, renaming or emptying a file writes no bytes, so those stay in doubt.
        """
        found = files.lstat(location) if job.activity and change.after.kind is Kind.FILE else None
        if not (found and found.st_size and found.st_mtime > job.idle_since):
            return False
        asked, is_idle = self._seen.get(job.task, (0, True))
        if is_idle and asked < found.st_ctime + STAMPS_LAG:
            asked, is_idle = self._seen[job.task] = time.time(), _activity_of(job) == job.activity
        return is_idle


def _activity_of(job: Job) -> str:
    return activity.of_writers_to(f"/tasks/{job.task}.output")
