"""Which conversation a call of our own tool comes from.

One server outlives /clear, and /resume even into another project, so neither its environment nor its folder
can say. The call's PreToolUse hook can.
"""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress

from agent_undo.claude.events import Event
from agent_undo.errors import Refused, UndoError
from agent_undo.store import sessions
from agent_undo.store.format import CALLERS
from agent_undo.store.notes import CallOrigin, SessionState
from agent_undo.store.project import Project, all_projects, project_around

_KEPT = 32


def remember(project: Project, event: Event) -> None:
    origin = CallOrigin(event.call, event.session, event.cwd, event.text("permission_mode"))
    earlier = project.db.load(CALLERS) or ()
    project.db.save(CALLERS, (*earlier[-_KEPT:], origin))


def look_up(call: str, folder: str, writes: bool) -> CallOrigin:
    """Where the call comes from. If its hook noted nothing, only a call that reads may go by a guess."""
    first_session = os.environ.get("CLAUDE_CODE_SESSION_ID", "")
    if not call and not first_session:  # another client, which is served like a terminal
        return CallOrigin(call, "", folder, permission_mode="")
    own_root = project_around(folder).root
    of_our_client: list[SessionState] = []
    for project in sorted(all_projects(), key=Project.last_used, reverse=True):
        project.hurried = True
        # The trouble of some other project must not stop this call.
        passed_over = () if project.root == own_root else (UndoError, OSError, sqlite3.Error)
        with suppress(*passed_over), closing(project), project.locked():
            for origin in project.db.load(CALLERS) or ():
                if origin.call == call:
                    return origin
            of_our_client += (state for state in sessions.living(project) if state.pid == os.getppid())
    if writes:
        raise Refused(
            "Nothing was changed, as no hook has said which conversation this call comes from.",
            "Call the tool again. If that fails too, the user can type the same after /agent-undo.",
        )
    latest = max(of_our_client, key=lambda state: state.heard, default=None)
    return CallOrigin(call, latest.session if latest else first_session, folder, permission_mode="")
