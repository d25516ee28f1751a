"""A forked session inherits its parent's entries and turns, with their numbers."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace

from agent_undo.claude import outcomes
from agent_undo.claude.startup import continues_latest, resumed_session
from agent_undo.record import outbox
from agent_undo.record.transaction import RecordTransaction
from agent_undo.store import format, sessions
from agent_undo.store.history import Session
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.notes import SessionState
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Header, Origin, Record, Stop, Turn
from agent_undo.system.processes import command_line

_GIVE_UP_AT_TURN = 3


def inherit(project: Project, parent: SessionState, child: SessionState) -> None:
    """Copy the parent's journal into the child's. Hold the project's lock.

    What the child recorded before its parent was known is numbered on from the parent's.
    """
    journal = project.journal(child.session)
    header = format.opening(Header)
    now = project.next_id()
    if any(origin.session == parent.session for origin in journal.read_only(Origin)):
        # The lines were written, and then the transaction that counted them was lost.
        replayed = Session.load(journal)
        child.turn = replayed.last_turn
        child.entry = max(replayed.entries, default=0)
        child.orphan = False
        return
    lines = project.journal(parent.session).lines()
    copied = b"".join(line + b"\n" for line in lines if line and not line.startswith(header))
    origin = format.encode(Origin(parent.session, now))
    renumbered = [
        format.encode(_shifted(record, parent), replacing=line)
        for record, line in journal.read_with_lines()
        if isinstance(record, (Entry, Turn, Stop))
    ]
    journal.append(b"".join([copied, origin, *renumbered]), now)
    child.turn += parent.turn
    child.entry += parent.entry
    child.agents = {agent: turn + parent.turn for agent, turn in child.agents.items()}
    child.told = parent.told
    child.orphan = False


def adopt(transaction: RecordTransaction, child: SessionState) -> None:
    """Look for the parent of a session that Claude Code forked, as no hook names it, and inherit from it."""
    if outbox.is_held_up(transaction.project):
        return  # the journals are not whole yet; the next event or command tries again
    others = [journal for journal in transaction.project.journals() if journal.session != child.session]
    name = _by_transcript(others, child.transcript) or _by_command_line(others, child)
    if name:
        with contextlib.suppress(TooNew):
            parent = sessions.load(transaction.project, name)
            inherit(transaction.project, parent, child)
            transaction.work.edits.clear()
            for call in (*transaction.work.calls, *(job.call for job in transaction.work.jobs)):
                if call.info.session == child.session:
                    call.shift_turn(parent.turn)
    if child.turn >= _GIVE_UP_AT_TURN:
        child.orphan = False


def _shifted(record: Record, parent: SessionState) -> Record:
    if isinstance(record, Entry):
        return replace(record, number=record.number + parent.entry, turn=record.turn + parent.turn)
    if isinstance(record, Turn):
        return replace(record, number=record.number + parent.turn)
    return replace(record, turn=record.turn + parent.turn) if isinstance(record, Stop) else record


def _by_transcript(journals: list[Journal], transcript: str) -> str | None:
    ids = outcomes.call_ids(transcript) | outcomes.prompt_ids(transcript)
    scores = {}
    for journal in journals if ids else ():
        with contextlib.suppress(TooNew):
            session = Session.load(journal)
            own = {entry.call for entry in session.entries.values()}
            own |= {turn.prompt_id for turn in session.turns.values()}
            # Of two relatives, the one with less that the child does not know is nearer.
            scores[journal.session] = len(own & ids), -len(own - ids)
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best][0] else None


def _by_command_line(journals: list[Journal], child: SessionState) -> str | None:
    """The parent that the client's arguments name.

    After `--fork-session` the transcript is not written until the first turn is under way.
    """
    argv = command_line(child.pid) if child.pid and not child.turn else []
    named = resumed_session(argv)
    if continues_latest(argv):
        folder = os.path.dirname(child.transcript)
        paths = [f"{folder}/{journal.session}.jsonl" for journal in journals]
        newest = max(filter(os.path.exists, paths), key=os.path.getmtime, default="")
        named = os.path.basename(newest).removesuffix(".jsonl")
    return named if any(journal.session == named for journal in journals) else None
