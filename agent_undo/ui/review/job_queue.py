"""Runs jobs one at a time, in the order asked, and holds what they have to say."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from agent_undo.app.outcome import Outcome
from agent_undo.ui.lines import Line
from agent_undo.ui.review.reports import Job, Report, failure


class JobQueue:
    def __init__(self, changed: Callable[[], None], finished: Callable[[], None]) -> None:
        self.jobs: deque[Job] = deque()  # the first is running
        self.sheets: deque[Report] = deque()  # the first is on show
        self.status = Line("")
        self.parting: list[Line] = []
        self.branched: Outcome | None = None
        self._changed = changed
        self._finished = finished
        self._runner: asyncio.Task[None] | None = None

    def submit(self, job: Job) -> None:
        if self.jobs and self.jobs[-1].title == job.title:
            return  # a key pressed twice
        self.jobs.append(job)
        if len(self.jobs) == 1:
            self._runner = asyncio.create_task(self._run())

    def tell(self, report: Report) -> None:
        self.parting += report.parting
        self.branched = report.branched or self.branched
        if not report.title:
            self.status = report.lines[0]
        elif report not in self.sheets:
            self.sheets.append(report)
        self._changed()

    async def _run(self) -> None:
        while self.jobs:
            try:
                report = await asyncio.to_thread(self.jobs[0].run)
            except Exception as error:
                report = failure(error)
            self.jobs.popleft()
            self._finished()
            self.tell(report)
