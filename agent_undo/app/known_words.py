"""The references and paths that a session has, for completion."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from agent_undo.app import contents, listing, references
from agent_undo.app.context import Caller, reading
from agent_undo.app.earlier import earlier_sessions
from agent_undo.app.views import EntryView
from agent_undo.model import git_item
from agent_undo.store.history import newest_entries
from agent_undo.store.records import Mark, Turn, lead_of
from agent_undo.undo.targets import paths_in

_MOST_TURNS = 30
_MOST_ENTRIES = 200  # whose paths are offered


@dataclass(frozen=True)
class Known:
    entries: tuple[EntryView, ...]  # newest first
    turns: dict[str, str]  # by reference or name, each with its prompt
    paths: tuple[str, ...]  # as the caller would give them
    sessions: tuple[str, ...]  # the leads of the earlier ones


def known(caller: Caller, start: str) -> Known:
    """What a word that starts so may become. One that names a session is about that session."""
    with reading(replace(caller, seen_by_claude=True), hurried=True) as context:
        if references.may_name_a_session(start):
            context, _ = references.reach(context, [start])
        journal = context.journal
        recent = islice(journal.newest_first(Turn), _MOST_TURNS)
        turns = {f"{journal.lead}t{turn.number}": contents.prompt_of(context, turn) for turn in recent}
        turns.update((journal.lead + mark.name, f"t{mark.turn}") for mark in journal.read_only(Mark))
        typed = references.ENTRY.match(start.rpartition(":")[2])
        entries = list(listing.newest(context))
        if typed and entries and int(typed[1]) < int(entries[-1].ref.rpartition(":")[2]):
            entries += listing.newest(context, 1, below=int(typed[1]) + 1)
        paths = paths_in(islice(newest_entries(journal), _MOST_ENTRIES))
        files = sorted(context.relative(path) for path in paths if not git_item(path))
        return Known(tuple(entries), turns, tuple(files), tuple(map(lead_of, earlier_sessions(context))))
