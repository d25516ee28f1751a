"""Which conversation a call of our own tool comes from.

One server outlives /clear and /resume, so its environment cannot say. The call's PreToolUse hook can.
"""

from __future__ import annotations

import os
from contextlib import closing

from agent_undo.claude.events import Event
from agent_undo.store import sessions
from agent_undo.store.format import CALLERS
from agent_undo.store.notes import CallOrigin
from agent_undo.store.project import Project, project_around, root_for

_KEPT = 32


def remember(project: Project, event: Event) -> None:
    origin = CallOrigin(event.call, event.session, event.cwd, event.text("permission_mode"))
    earlier = project.db.load(CALLERS) or ()
    project.db.save(CALLERS, (*earlier[-_KEPT:], origin))


def look_up(call: str, folder: str) -> CallOrigin:
    """Where the call comes from. If nothing says, it is the session that started the server."""
    # The second is for a session whose work tree has had its top moved since it began.
    for project in (Project(root_for(folder)), project_around(folder)):
        if origin := _origin(project, call, folder):
            return origin
    return CallOrigin(call, os.environ.get("CLAUDE_CODE_SESSION_ID", ""), folder, permission_mode="")


def _origin(project: Project, call: str, folder: str) -> CallOrigin | None:
    """What the call's hook noted. If that failed, the session that our own Claude Code last spoke in."""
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
