"""What the recorder knows of each session between events. Hold the project's lock."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from agent_undo.store.history import Session
from agent_undo.store.project import Project
from agent_undo.system.processes import is_alive

_SILENT_FOR_TOO_LONG = 3600.0  # for a client that does not tell its process id


@dataclass
class Presence:
    session: str
    turn: int = 0
    entry: int = 0
    pid: int = 0
    heard: float = 0  # its latest event; 0 once it has ended
    prompted: float = 0  # when its latest prompt's hook started
    transcript: str = ""
    signals: bool = False  # its Bash calls say when they start
    orphan: bool = False  # a fork whose parent has yet to be found
    told: int = 0  # the id of the last step that Claude has been told of
    told_size: int = 0  # the size of the steps' journal then, which says cheaply that there is no news
    unheard_of: int = 0  # entries from this number on were cut from its conversation
    warned: list[str] = field(default_factory=list)
    agents: dict[str, int] = field(default_factory=dict)  # the turn that started each subagent

    @property
    def alive(self) -> bool:
        if not self.heard:
            return False
        return is_alive(self.pid) if self.pid else time.time() - self.heard < _SILENT_FOR_TOO_LONG


def presence(project: Project, session: str) -> Presence:
    if noted := project.db.note(f"session {session}"):
        return Presence(**noted)
    replayed = Session.load(project.journal(session))
    return Presence(session, replayed.last_turn, max(replayed.entries, default=0), told=project.next_id())


def save(project: Project, known: Presence) -> None:
    project.db.set_note(f"session {known.session}", known)


def forget(project: Project, session: str) -> None:
    project.db.drop_note(f"session {session}")
    project.db.execute("DELETE FROM outbox WHERE session = ?", (session,))


def living(project: Project) -> list[Presence]:
    """The one heard from last comes first."""
    noted = (project.db.note(f"session {journal.session}") for journal in project.journals())
    known = (Presence(**fields) for fields in noted if fields)
    return sorted((each for each in known if each.alive), key=lambda each: -each.heard)
