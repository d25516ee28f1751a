"""What each key means. A key is settled at once, against the row that is selected at that moment."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from agent_undo.ui.lines import Line
from agent_undo.ui.review import legend, net_keys
from agent_undo.ui.review.feed import Feed
from agent_undo.ui.review.job_queue import JobQueue
from agent_undo.ui.review.jobs import Jobs
from agent_undo.ui.review.outline import Row
from agent_undo.ui.review.prompt import Prompt
from agent_undo.ui.review.reports import Job, Report, failure
from agent_undo.ui.review.search import Search
from agent_undo.ui.review.widgets import Pager
from agent_undo.ui.wording.phrases import count

_FAR = 10**9
_BOUNCE = 0.5  # seconds, within which a repeated key answers no second question
_TRAVELS = {"g": "goto", "enter": "goto", "w": "rewind", "f": "fork"}


class Controls:
    def __init__(self, feed: Feed, job_queue: JobQueue, diff: Pager, sheet: Pager) -> None:
        self.prompt: Prompt | None = None
        self.search = Search(feed, diff)
        self.zoomed = self.leaving = False
        self._feed = feed
        self._job_queue = job_queue
        self._diff = diff
        self._sheet = sheet
        self._jobs = Jobs(feed.live.caller, feed.live.since)
        self._last = ("", 0.0)
        self._searching: asyncio.Task[None] | None = None

    @property
    def sheet(self) -> Report | None:
        """The report on show. None while the user types, or a letter would answer its question."""
        return (
            self._job_queue.sheets[0]
            if self._job_queue.sheets and not (self.prompt or self.leaving)
            else None
        )

    def press(self, key: str) -> None:
        """Handle a key. A printable one is given as its character, and any other by its name."""
        (last, then), self._last = self._last, (key, time.monotonic())
        if self.prompt:
            self._type(self.prompt, key)
        elif key == "ctrl+c":
            if self.sheet:
                self._job_queue.sheets.popleft()
            self.leaving = True
        elif self.sheet:
            self._answer(self.sheet, key, repeated=key == last and self._last[1] - then < _BOUNCE)
        elif not self.leaving:
            self._job_queue.status = Line("")
            if key == "U" and self._feed.cursor is not self._feed.changes:
                self._job_queue.submit(self._jobs.redo_latest())
            elif not (self._move(key) or self._switch(key)) and (row := self._feed.cursor.row):
                self._act_on(row, key)

    def _act_on(self, row: Row, key: str) -> None:
        if key == "enter" and self._feed.cursor is not self._feed.timeline:
            self.zoomed = not self.zoomed
        elif self._feed.cursor is self._feed.net:
            self._review_net(key, row)
        elif self._feed.cursor is self._feed.changes:
            self._review(key, row)
        else:
            self._travel(key, row)

    def _type(self, prompt: Prompt, key: str) -> None:
        if key in ("enter", "escape", "ctrl+c"):
            self.prompt = None
            if key == "enter":
                prompt.submit(prompt.text)
        elif len(key) == 1:
            prompt.insert(key)
        else:
            prompt.edit(key)

    def _answer(self, sheet: Report, key: str, repeated: bool) -> None:
        choice = next((each for each in sheet.choices if each.key == key and not repeated), None)
        if choice or key in ("escape", "q") or (key in ("enter", "?") and not sheet.choices and not repeated):
            self._job_queue.sheets.popleft()
            if choice:
                self._job_queue.submit(choice.job)
        elif by := _distance(key, self._sheet.size.height) or _diff_distance(key, self._sheet.size.height):
            self._sheet.scroll_rows(by)

    def _move(self, key: str) -> bool:
        cursor, height = self._feed.cursor, self._diff.size.height
        if by := _diff_distance(key, height) or (_distance(key, height) if self.zoomed else 0):
            self._diff.scroll_rows(by)
        elif by := _distance(key, height):
            cursor.move(by)
        elif key in ("h", "left"):
            cursor.fold()
        elif key in ("l", "right"):
            cursor.unfold()
        elif key in ("]", "["):
            if not self.search.step(backwards=key == "["):
                self._job_queue.status = Line("No match here. / searches.")
        else:
            return False
        return True

    def _switch(self, key: str) -> bool:
        feed = self._feed
        if key in ("tab", "shift+tab", "1", "2", "3"):
            views = [feed.net, feed.changes, feed.timeline]
            beside = views.index(feed.cursor) + (1 if key == "tab" else -1)
            feed.cursor = views[int(key) - 1 if key.isdigit() else beside % len(views)]
            feed.picked.clear()
            self.zoomed = False
            feed.reload()
        elif key in ("escape", "q") and self.zoomed:
            self.zoomed = False
        elif key == "escape":
            self.search.clear()
            feed.picked.clear()
        elif key == "q":
            self.leaving = True
        elif key == "/":
            self.prompt = Prompt("Search:", self._start_search)
        elif key == ":":
            self.prompt = Prompt("Undo PATH:LINE or PATH:FROM-TO:", self._undo_place)
        elif key == "?":
            self._job_queue.tell(legend.HELP)
        elif key == "r":
            feed.refresh()
        else:
            return False
        return True

    def _review(self, key: str, row: Row) -> None:
        name = f"#{row.key}" if row.depth == 1 else row.key
        submit = self._job_queue.submit
        if key == "u":
            submit(self._jobs.undo(name, row.refs))
        elif key == "U":
            submit(self._jobs.redo(name, row.refs))
        elif key == "n":
            label = f"Undo {name}, and tell Claude:"
            self.prompt = Prompt(label, lambda note: submit(self._jobs.undo(name, row.refs, note)))
        elif key in ("a", " "):
            if key == "a":
                self._keep(name, row)
            self._go_on()

    def _go_on(self) -> None:
        if not self._feed.cursor.seek(self._feed.is_due) and self._feed.is_whole:
            self._job_queue.status = Line("Nothing is pending.")

    def _review_net(self, key: str, row: Row) -> None:
        feed = self._feed
        if key == "v":
            net_keys.pick(feed, row)
        elif key == " ":
            self._go_on()
        elif key in ("u", "n", "a", "A") and (chosen := net_keys.chosen(feed, row, everything=key == "A")):
            feed.picked.clear()
            if key == "u":
                self._job_queue.submit(self._jobs.undo_net(chosen))
            elif key == "n":
                label = f"Undo {chosen.name}, and tell Claude:"
                self.prompt = Prompt(
                    label, lambda note: self._job_queue.submit(self._jobs.undo_net(chosen, note))
                )
            else:
                self._submit_keep(self._jobs.keep_net(chosen), chosen.pending)
                if chosen.pending:
                    self._go_on()

    def _keep(self, name: str, row: Row) -> None:
        feed = self._feed
        if not (refs := [ref for ref in row.pending if ref not in feed.keeping]):
            return
        self._submit_keep(self._jobs.keep(name, refs), refs)

    def _submit_keep(self, job: Job, refs: Sequence[str]) -> None:
        """Show the rows as kept at once, and no longer if the job fails."""
        feed = self._feed
        loop = asyncio.get_running_loop()

        def run() -> Report:
            try:
                return job.run()
            except Exception:
                loop.call_soon_threadsafe(lambda: feed.keeping.difference_update(refs))
                raise

        feed.keeping.update(refs)
        self._job_queue.submit(replace(job, run=run))

    def _travel(self, key: str, row: Row) -> None:
        if key in _TRAVELS:
            self._job_queue.submit(self._jobs.travel(_TRAVELS[key], row.key))
        elif key == "d":
            self._job_queue.submit(self._jobs.diff(row.key))

    def _undo_place(self, place: str) -> None:
        if place:
            self._job_queue.submit(self._jobs.undo(place, (place,)))

    def _start_search(self, needle: str) -> None:
        if needle:
            self._searching = asyncio.create_task(self._run_search(needle, self._last))
        else:
            self.search.step()

    async def _run_search(self, needle: str, asked_with: object) -> None:
        try:
            if not await self.search.run(needle):
                return
        except Exception as error:
            self._job_queue.tell(failure(error))
            return
        cursor = self._feed.cursor
        found = self.search.matches & cursor.outline.places.keys()
        # Once the user has gone on to something else, the selection is theirs.
        if self._last is asked_with and cursor.key not in found:
            cursor.seek(lambda row: row.key in found)
        said = f'{count(len(found), "match", "matches")} for "{needle}".'
        if found:
            said += " ] and [ step through them."
        self._job_queue.tell(Report([Line(said)]))


def _distance(key: str, height: int) -> int:
    steps = {"j": 1, "down": 1, "k": -1, "up": -1, ".": height, ",": -height, "end": _FAR, "home": -_FAR}
    return steps.get(key, 0)


def _diff_distance(key: str, height: int) -> int:
    page, half = max(1, height - 1), max(1, height // 2)
    return {"J": 1, "K": -1, "pagedown": page, "pageup": -page, "ctrl+d": half, "ctrl+u": -half}.get(key, 0)
