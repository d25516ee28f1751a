"""Drives the real screen with Textual's pilot, and reads what is drawn."""

import asyncio
import functools
import inspect
import time
from contextlib import asynccontextmanager

from textual import events

from agent_undo.app.context import Caller
from agent_undo.app.reviewing import LiveSession
from agent_undo.ui.review.screen import ReviewApp
from tests.play import numbered

PATIENCE = 60


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    run.__signature__ = inspect.signature(test)
    return run


def three_hunks(play):
    """1.1 in a.txt in turn 1; 2.1 and 2.2 in b.txt in turn 2."""
    play.save("a.txt", numbered(30))
    play.save("b.txt", numbered(30))
    play.prompt("first prompt")
    play.edit("a.txt", "number 5\n", "number five\n")
    play.prompt("second prompt")
    play.edit("b.txt", "number 2\n", "number two\n", "number 25\n", "number twenty-five\n")


def overlapping_commands(play):
    """Either may have turned a.txt from old to new."""
    play.save("a.txt", "old\n")
    play.prompt()
    with play.call("Bash", {"command": "make"}), play.call("Bash", {"command": "make"}, agent_id="helper"):
        play.save("a.txt", "new\n")


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def selected(self):
        return self.app.feed.cursor.key

    def styled(self, wanted):
        """The pieces of text whose style is as wanted."""
        return [text for strip in self.strips for text, style, _ in strip if style and wanted(style)]

    def burst(self, *keys):
        """With no time for anything to happen between them."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def press(self, *keys):
        for key in keys:
            self.burst(key)
            await self.settle()

    async def settle(self):
        app = self.app
        await self.until(
            lambda: not (app.job_queue.jobs or app.controls.search.running) and app.feed.is_current
        )
        drawn = asyncio.Event()
        await self.pilot.pause(0)
        app.call_after_refresh(drawn.set)
        await self.until(drawn.is_set)

    async def see(self, text):
        await self.until(lambda: text in self.text)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        await self.pilot.pause(0)
        while not condition():
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.01)


@asynccontextmanager
async def review(play, size=(80, 24), settled=True, view="changes", since="review"):
    live = LiveSession(Caller(str(play.root), play.session), since)
    app = ReviewApp(live)
    app.feed.cursor = getattr(app.feed, view)
    async with app.run_test(size=size) as pilot:
        driver = Driver(app, pilot)
        if settled:
            await driver.settle()
        else:
            await driver.until(lambda: app.feed.cursor.outline.rows)
        yield driver
