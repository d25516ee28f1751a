"""The project's other sessions, in the order in which they last changed something."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from agent_undo.app.context import Context
from agent_undo.store.journal import TooNew
from agent_undo.store.records import Entry


def earlier_sessions(context: Context) -> Iterator[str]:
    """Newest first. Those that changed nothing are left out."""
    times = {}
    for journal in context.project.journals():
        with suppress(TooNew, FileNotFoundError):
            is_other = journal.session != context.home.journal.session
            if is_other and (newest := next(journal.newest_first(Entry), None)):
                times[journal.session] = newest.time
    return iter(sorted(times, key=lambda session: -times[session]))
