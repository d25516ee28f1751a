"""Runs jobs one at a time, in the order asked, and holds what they have to say."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from agent_undo.ui.lines import Line
from agent_undo.ui.review.reports import Job, Report, failure


class Desk:
    def __init__(self, changed: Callable[[], None], finished: Callable[[], None]) -> None:
        self.queue: deque[Job] = deque()  # the first is running
        self.sheets: deque[Report] = deque()  # the first is on show
        self.status = Line("")
        self.parting: list[Line] = []
        self._changed, self._finished = changed, finished
        self._runner: asyncio.Task[None] | None = None

    def submit(self, job: Job) -> None:
        if self.queue and self.queue[-1].title == job.title:
            return  # a key pressed twice
        self.queue.append(job)
        if len(self.queue) == 1:
            self._runner = asyncio.create_task(self._run())

    def tell(self, report: Report) -> None:
        self.parting += report.parting
        if not report.title:
            self.status = report.lines[0]
        elif report not in self.sheets:
            self.sheets.append(report)
        self._changed()

    async def _run(self) -> None:
        while self.queue:
            try:
                report = await asyncio.to_thread(self.queue[0].run)
            except Exception as error:
                report = failure(error)
            self.queue.popleft()
            self._finished()
            self.tell(report)
