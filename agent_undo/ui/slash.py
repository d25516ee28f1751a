"""/agent-undo, through the shim where it loads and through the hook where it does not."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import replace

from agent_undo.app.context import Caller
from agent_undo.app.outcome import Outcome
from agent_undo.claude import answers
from agent_undo.claude.events import Event
from agent_undo.ui import commands, grammar, limit, lines
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.terminal import inside_claude
from agent_undo.ui.wording import outcomes
from agent_undo.ui.wording.phrases import SLASH


def answer_hook(event: Event, arguments: str) -> answers.Answer:
    caller = Caller(
        event.cwd, event.session, seen_by_claude=True, idle=True, claude_pid=event.pid or os.getppid()
    )
    text, _ = limit.fitted(commands.run(grammar.split(arguments), FrontEnd(caller)), lines.plain)
    return answers.instead_of_prompt(text)


def answer_shim() -> None:
    asked = json.load(sys.stdin.buffer)
    caller = Caller(
        cwd=asked["cwd"],
        session=asked["session_id"],
        seen_by_claude=True,
        is_claude=inside_claude(),
        idle=True,
        claude_pid=os.getppid(),
    )
    reply = commands.run(grammar.split(asked["args"]), FrontEnd(caller, switches=True))
    text, _ = limit.fitted(reply, lines.markdown)
    json.dump({"text": text, **_switch(reply.data)}, sys.stdout)


def _switch(result: object) -> dict[str, object]:
    """What the shim needs to switch to a new session.

    The switch clears the screen, so what was done to the files is said again after it.
    """
    if not (isinstance(result, Outcome) and result.branch and result.branch.in_place and not result.dry_run):
        return {}
    code = outcomes.outcome(replace(result, branch=None), SLASH) if result.done or result.left else ()
    shown = limit.fitted(Reply(list(code), ask_again=None), lines.plain)[0] if code else ""
    said = [line.removeprefix("agent-undo: ") for line in shown.splitlines()]
    said.append(f"this is a new session. To return to the old one: /resume {result.session}")
    return {"resume": result.branch.session, "prompt": result.branch.prompt, "afterwards": said}
