"""Which conversation a call of our own tool comes from.

One server outlives /clear and /resume, so its environment cannot say. The call's PreToolUse hook can.
"""

from __future__ import annotations

import os
from contextlib import closing
from itertools import chain

from agent_undo.app.context import Caller
from agent_undo.claude.events import Event
from agent_undo.errors import Refused
from agent_undo.store import sessions
from agent_undo.store.project import Project, project_around, root_for

_KEPT = 32


def issue(project: Project, event: Event) -> None:
    ticket = [event.call, event.session, event.cwd, event.text("permission_mode")]
    project.db.set_note("tickets", [*project.db.note("tickets", [])[-_KEPT:], ticket])


def redeem(call: str, folder: str, writes: bool) -> Caller:
    # The second is for a session whose work tree has had its top moved since it began.
    projects = (Project(root_for(folder)), project_around(folder))
    found = next(filter(None, (_ticket(project, call, folder) for project in projects)), None)
    session, cwd, mode = found or (os.environ.get("CLAUDE_CODE_SESSION_ID"), folder, "")
    if writes and mode == "plan":
        raise Refused("Files are not changed in plan mode.", "The user can type /agent-undo themselves.")
    return Caller(cwd, session, seen_by_claude=True, is_claude=True)


def _ticket(project: Project, call: str, folder: str) -> tuple[str, str, str] | None:
    """If the hook failed, the session that our own Claude Code was last heard from in."""
    if not project.folder.exists():
        return None
    with closing(project), project.locked():
        issued = (tuple(each[1:]) for each in project.db.note("tickets", []) if each[0] == call)
        own = ((each.session, folder, "") for each in sessions.living(project) if each.pid == os.getppid())
        return next(chain(issued, own), None)
