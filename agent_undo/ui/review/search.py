"""`/`: finds text in prompts, commands, paths and changed lines, and steps through the matches."""

from __future__ import annotations

import asyncio
from itertools import chain

from agent_undo.app.listing import holds
from agent_undo.ui.review.feed import Feed
from agent_undo.ui.review.widgets import Pager


class Search:
    def __init__(self, feed: Feed, pager: Pager) -> None:
        self.needle = ""
        self.matches: frozenset[str] = frozenset()
        self.running = False
        self._feed = feed
        self._pager = pager

    def clear(self) -> None:
        """Forget the search, and stop it if it is under way."""
        self.needle = ""
        self.matches = frozenset()
        self.running = False

    async def run(self, needle: str) -> bool:
        """Find the matches. Returns False if it was stopped."""
        self.needle = needle
        self.matches = frozenset()
        self.running = True
        try:
            while not self._feed.is_whole and self.needle == needle:
                await asyncio.sleep(0.05)
            is_net = self._feed.cursor is self._feed.net
            found = await asyncio.to_thread(self._in_net if is_net else self._collect, needle)
        finally:
            self.running &= self.needle != needle
        if self.needle == needle:
            # A new or deleted file has one row, and none for its hunk.
            known = (self._feed.net if is_net else self._feed.changes).outline.places
            self.matches = frozenset(ref if ref in known else ref.rpartition(".")[0] or ref for ref in found)
        return self.needle == needle

    def step(self, backwards: bool = False) -> bool:
        """Go to a match in the selection that is out of view, else to the next row with one."""
        page = self._pager.page
        view = self._pager.in_view
        row = self._feed.cursor.row
        if row and row.key in self.matches and self._feed.page_is_current and view:
            own = page.hunks.get(page.chosen, range(len(page.items)))
            rest = range(view.start - 1, own.start - 1, -1) if backwards else range(view.stop, own.stop)
            if (line := page.find(at for at in rest if at in own)) is not None:
                self._pager.reveal(range(line, line + 1))
                return True
        return self._feed.cursor.seek(lambda row: row.key in self.matches, backwards)

    def _in_net(self, needle: str) -> list[str]:
        """The files whose path holds the text, and the hunks with it in a changed line."""
        found = []
        for row in self._feed.net.outline.rows:
            if row.net and not row.net.is_line:
                diff = row.net.file.diff
                hunks = (each for each in diff.hunks if row.refs or each.ref == row.net.hunk)
                lines = (line[1:] for hunk in hunks for line in hunk.lines if line[0] in "+-")
                if holds(needle, chain([row.path], lines)):
                    found.append(row.key)
        return found

    def _collect(self, needle: str) -> list[str]:
        found: list[str] = []
        for refs in self._feed.live.search(needle):
            if self.needle != needle:
                break
            found += refs
        return found
