"""A background job that has written next to nothing cannot have made a save."""

from __future__ import annotations

import time
from collections.abc import Iterable

from agent_undo.model import Change, Kind
from agent_undo.patch import text
from agent_undo.scan.reader import STAMPS_LAG
from agent_undo.store.calls import Job
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.system import activity, files
from agent_undo.system.activity import Activity

_CHATTER = 4096  # bytes. A server that wakes writes a few to its own threads and sockets


def take_note(jobs: Iterable[Job]) -> None:
    """Note what each job has done so far. It reads every process, so do it between tool calls."""
    for job in jobs:
        now = _activity_of(job)
        if now and now != (job.processes, job.wrote):
            job.processes, job.wrote = now
            job.idle_since = time.time()


class Idleness:
    """Judges the changes of one transaction."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._seen: dict[str, tuple[float, Activity | None]] = {}  # by task, with when it was asked

    def rules_out(self, job: Job, change: Change) -> bool:
        """Whether the file got more new bytes than the job wrote meanwhile.

        Removing, renaming or emptying a file writes no bytes, so those stay in doubt.
        """
        is_file = job.processes and change.after.kind is Kind.FILE
        found = files.lstat(self._project.locate(change.path)) if is_file else None
        if not (found and found.st_size and found.st_mtime > job.idle_since):
            return False
        if job.task not in self._seen or self._may_be_out_of_date(job, found.st_ctime):
            self._seen[job.task] = time.time(), _activity_of(job)
        now = self._seen[job.task][1]
        if now is None or now.processes != job.processes:
            return False
        return 0 <= now.wrote - job.wrote < self._least_written(change)

    def _may_be_out_of_date(self, job: Job, changed: float) -> bool:
        asked, now = self._seen[job.task]
        return bool(now and now.wrote - job.wrote < _CHATTER and asked < changed + STAMPS_LAG)

    def _least_written(self, change: Change) -> int:
        """The bytes that it takes to make the change. Text is written whole, or added to."""
        if change.ignored or not change.before.known:
            return 1
        try:
            old, new = (
                self._project.objects.get(side.blob) if side.blob else b""
                for side in (change.before, change.after)
            )
        except Damaged:
            return 1
        if not text.is_text(new) or old.startswith(new):
            return 1
        return min(len(new.removeprefix(old)), _CHATTER)


def _activity_of(job: Job) -> Activity | None:
    return activity.of_writers_to(f"/tasks/{job.task}.output")
