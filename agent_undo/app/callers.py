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
from agent_undo.store.format import CALLERS
from agent_undo.store.notes import CallOrigin
from agent_undo.store.project import Project, project_around, root_for

_KEPT = 32


def remember(project: Project, event: Event) -> None:
    origin = CallOrigin(event.call, event.session, event.cwd, event.text("permission_mode"))
    earlier = project.db.load(CALLERS) or ()
    project.db.save(CALLERS, (*earlier[-_KEPT:], origin))


def look_up(call: str, folder: str, writes: bool) -> Caller:
    # The second is for a session whose work tree has had its top moved since it began.
    projects = (Project(root_for(folder)), project_around(folder))
    origin = next(filter(None, (_origin(project, call, folder) for project in projects)), None)
    if origin is None:
        return Caller(folder, os.environ.get("CLAUDE_CODE_SESSION_ID"), seen_by_claude=True, is_claude=True)
    if writes and origin.permission_mode == "plan":
        raise Refused("Files are not changed in plan mode.", "The user can type /agent-undo themselves.")
    return Caller(origin.cwd, origin.session, seen_by_claude=True, is_claude=True)


def _origin(project: Project, call: str, folder: str) -> CallOrigin | None:
    """The call's ticket. If its hook failed, one for the session that our own Claude Code last spoke in."""
    if not project.folder.exists():
        return None
    with closing(project), project.locked():
        for origin in project.db.load(CALLERS) or ():
            if origin.call == call:
                return origin
        for state in sessions.living(project):
            if state.pid == os.getppid():
                return CallOrigin(call, state.session, folder, permission_mode="")
    return None
