"""Catching up with a session that began before set-up had succeeded.

For such a session bin/agent-undo leaves a folder, with the SessionStart hook's input and a mark for each
problem that it has told of.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from agent_undo.app.hooks import HookDispatcher
from agent_undo.claude import answers
from agent_undo.claude.events import Event
from agent_undo.store.project import checked
from agent_undo.system import places

_TOLD_AT = ("SessionStart", "UserPromptSubmit", "PostToolUse")
_TO_USER = "agent-undo is set up, and is recording now."
_TO_CLAUDE = f"{_TO_USER} Its tools work, but cannot undo what was changed while it was not recording."


def replay_start(dispatcher: HookDispatcher, event: Event) -> None:
    """Handle the SessionStart that this event's session missed, if it missed one."""
    if not (folder := _folder(event)):
        return
    try:
        payload = (folder / "start").read_bytes()
        (folder / "start").unlink()  # of two hooks, only one gets past this
        start = Event.parse(payload, event.time, event.project_folder, str(event.pid), env_file="")
    except (OSError, ValueError):
        return
    with contextlib.suppress(OSError):
        start = replace(start, env_file=os.fsdecode((folder / "env-file").read_bytes()))
    if event.name != "SessionStart":
        dispatcher.handle(start)


def has_news(event: Event) -> bool:
    return _folder(event) is not None


def with_news(answer: answers.Answer, event: Event) -> answers.Answer:
    """The answer, saying also that recording has begun, if the session was last told otherwise."""
    if event.name not in _TOLD_AT or event.agent or event.is_own_command or not (folder := _folder(event)):
        return answer
    shutil.rmtree(folder, ignore_errors=True)
    for_user = (_TO_USER, answer.get("systemMessage"))
    for_claude = (_TO_CLAUDE, answer.get("hookSpecificOutput", {}).get("additionalContext"))
    return {
        **answers.to_user("\n".join(filter(None, for_user))),
        **answers.to_claude(event.name, "\n".join(filter(None, for_claude))),
    }


def _folder(event: Event) -> Path | None:
    if not event.session:
        return None
    folder = places.unready(checked(event.session))
    return folder if os.path.isdir(folder) else None
