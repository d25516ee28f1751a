"""The Claude Code behind a session: whether an editor runs it, where it has gone on, and if it is at work."""

from __future__ import annotations

import time
from contextlib import closing

from agent_undo.app.context import Caller, Context, choose_session, find_project
from agent_undo.claude import outcomes, progress, startup
from agent_undo.errors import Refused
from agent_undo.store import sessions
from agent_undo.store.notes import SessionState
from agent_undo.system import processes

_PROMPT_HOOKS_TAKE = 60  # seconds, at most. A prompt that is not in the transcript by then was blocked


def is_in_editor(pid: int | None) -> bool:
    """Whether a program runs this Claude Code. Only that program can switch its session."""
    return pid is not None and startup.is_driven(processes.command_line(pid))


def live_session(caller: Caller) -> str:
    """The caller's session, or the one that its Claude Code has gone on to."""
    with closing(find_project(caller)) as project:
        project.hurried = caller.is_claude
        with project.locked(urgent=True):
            session = choose_session(project, caller)
            successor = sessions.successor(project, session)
    return successor.session if successor else session


def check_not_cleared(context: Context, turn: str) -> None:
    """Refuse to go by an id that an editor has kept through /clear. Its turns are not those on the screen."""
    session = context.session.id
    successor = sessions.successor(context.project, session)
    if successor and is_in_editor(successor.pid):
        raise Refused(
            f"Session {session[:8]} was cleared, and its editor has gone on to {successor.session}.",
            f"Add --live to mean that one. For the old turn: /agent-undo --live goto {session[:8]}:{turn}",
        )


def check_at_rest(context: Context, turn: str) -> None:
    """Refuse to move the code under a running turn, whose agent would write on."""
    if context.caller.is_outside and _is_at_work(context):
        raise Refused(
            f"Claude is still at work in session {context.session.id[:8]}, so nothing was changed.",
            f"Wait for the turn to end, or stop it. To move the code regardless: /agent-undo goto {turn}",
        )


def _is_at_work(context: Context) -> bool:
    session = context.session
    state = sessions.load(context.project, session.id)
    turn = session.turns.get(session.last_turn)
    if turn is None or not state.alive:
        return False
    if any(_is_agent_at_work(state, agent) for agent in state.left_running):
        return True
    last = progress.last_message(state.transcript)
    stopped = session.stops.get(turn.number, 0) / 1e6
    # A finished job, or another plugin's Stop hook, sets Claude to work with no prompt.
    if last and last.is_of_a_call and last.time > max(stopped, state.started):
        return True
    if stopped or turn.time < state.started:
        return False
    if last and last.ends_turn:
        return last.time < turn.time and time.time() - turn.time < _PROMPT_HOOKS_TAKE
    return True


def _is_agent_at_work(state: SessionState, agent: str) -> bool:
    last = progress.last_message(outcomes.transcript_of(state.transcript, agent))
    return last is not None and last.time > state.started and not last.ends_turn
