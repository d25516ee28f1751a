"""Which conversation a call of our own tool comes from.

One server outlives /clear and /resume, so its environment cannot say. The call's PreToolUse hook can.
"""

from __future__ import annotations

import os
from contextlib import closing

from agent_undo.app.context import Caller
from agent_undo.claude.events import Event
from agent_undo.errors import Refused
from agent_undo.store import sessions
from agent_undo.store.project import Project, project_around

_KEPT = 32


def issue(project: Project, event: Event) -> None:
    ticket = [event.call, event.session, event.cwd, event.text("permission_mode")]
    project.db.set_note("tickets", [*project.db.note("tickets", [])[-_KEPT:], ticket])


def redeem(call: str, folder: str, writes: bool) -> Caller:
    session, cwd, mode = os.environ.get("CLAUDE_CODE_SESSION_ID"), folder, ""
    with closing(project_around(folder)) as project:
        if project.folder.exists():
            with project.locked():
                ticket = next((each for each in project.db.note("tickets", []) if each[0] == call), None)
                own = (each.session for each in sessions.living(project) if each.pid == os.getppid())
                session, cwd, mode = ticket[1:] if ticket else (next(own, session), cwd, mode)
    if writes and mode == "plan":
        raise Refused("Files are not changed in plan mode.", "The user can type /agent-undo themselves.")
    return Caller(cwd, session, seen_by_claude=True, is_claude=True)
