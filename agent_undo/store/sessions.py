"""Loading and saving each session's state. Hold the project's lock."""

from __future__ import annotations

from agent_undo.store.format import session_note
from agent_undo.store.history import Session
from agent_undo.store.notes import SessionState
from agent_undo.store.project import Project


def load(project: Project, session: str) -> SessionState:
    """The session's state. If none is noted, it is rebuilt from the journal."""
    if noted := project.db.load(session_note(session)):
        return noted
    replayed = Session.load(project.journal(session))
    return SessionState(session, replayed.last_turn, max(replayed.entries, default=0), told=project.next_id())


def save(project: Project, state: SessionState) -> None:
    project.db.save(session_note(state.session), state)


def forget(project: Project, session: str) -> None:
    project.db.drop(session_note(session))
    project.db.execute("DELETE FROM outbox WHERE session = ?", (session,))


def living(project: Project) -> list[SessionState]:
    """The running sessions. The one heard from last comes first."""
    noted = (project.db.load(session_note(journal.session)) for journal in project.journals())
    return sorted((state for state in noted if state and state.alive), key=lambda state: -state.heard)


def successor(project: Project, session: str) -> SessionState | None:
    """The session that this one's Claude Code has gone on to, by /clear or /resume."""
    ended = project.db.load(session_note(session))
    if ended is None or ended.heard or not ended.pid or not ended.client_runs:
        return None
    alike = (state for state in living(project) if (state.pid, state.born) == (ended.pid, ended.born))
    return next(alike, None)
