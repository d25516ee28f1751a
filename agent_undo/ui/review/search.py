"""`/`: finds text in prompts, commands, paths and changed lines, and steps through the matches."""

from __future__ import annotations

import asyncio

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
            while not self._feed.overview.whole and self.needle == needle:
                await asyncio.sleep(0.05)
            found = await asyncio.to_thread(self._collect, needle)
        finally:
            self.running &= self.needle != needle
        if self.needle == needle:
            # A new or deleted file has one row, and none for its hunk.
            known = self._feed.changes.outline.places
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

    def _collect(self, needle: str) -> list[str]:
        found: list[str] = []
        for refs in self._feed.live.search(needle):
            if self.needle != needle:
                break
            found += refs
        return found
