"""/agent-undo, through the shim where it loads and through the hook where it does not."""

from __future__ import annotations

import json
import os
import sys
import time
from dataclasses import replace

from agent_undo.app.context import Caller
from agent_undo.app.outcome import Outcome
from agent_undo.claude import answers
from agent_undo.claude.events import Event
from agent_undo.errors import UndoError
from agent_undo.ui import commands, grammar, limit, lines, pasting, width
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.lines import Line
from agent_undo.ui.review import pane
from agent_undo.ui.terminal import inside_claude
from agent_undo.ui.wording import outcomes
from agent_undo.ui.wording.phrases import SLASH

_HOOK_MARGIN = 4  # the columns that Claude Code's framing takes
_SHIM_MARGIN = 6
_INTERRUPTED = 130  # the status after Ctrl+C


def answer_hook(event: Event, arguments: str) -> answers.Answer:
    caller = Caller(
        event.cwd, event.session, seen_by_claude=True, idle=True, claude_pid=event.pid or os.getppid()
    )
    front = FrontEnd(caller, width=width.within(width.of_terminal(), _HOOK_MARGIN))
    text, _ = limit.fitted(commands.run(grammar.split(arguments), front), lines.plain)
    return answers.instead_of_prompt(text)


def answer_shim() -> None:
    """Answer a typed command, or a button or a key: those are `pressed`, and may come in mid-turn."""
    asked = json.load(sys.stdin.buffer)
    is_pressed = bool(asked.get("pressed"))
    caller = Caller(
        cwd=asked["cwd"],
        session=asked["session_id"],
        seen_by_claude=True,
        is_claude=inside_claude(),
        idle=not is_pressed,
        claude_pid=os.getppid(),
    )
    columns = width.within(asked.get("columns") or width.of_terminal(), _SHIM_MARGIN)
    front = FrontEnd(caller, switches=True, width=columns, hands_over=bool(asked.get("has_terminal")))
    if "reviewed_since" in asked:
        reply = _after_review(front, asked["reviewed_since"], asked.get("status", 0))
    else:
        reply = commands.run(grammar.split(asked["args"]), front)
    if reply.hand_over:
        review = {"argv": reply.hand_over, "env": {pane.MARK: "1"}, "then": {"reviewed_since": time.time()}}
        json.dump({"review": review}, sys.stdout)
        return
    text, _ = limit.fitted(reply, lines.plain if is_pressed else lines.markdown)
    json.dump({"text": text.removeprefix("agent-undo: "), **_switch(reply.data)}, sys.stdout)


def _after_review(front: FrontEnd, since: float, status: int) -> Reply:
    from agent_undo.app.steps_taken import steps_taken
    from agent_undo.ui.wording import history

    try:
        said = list(history.after_review(steps_taken(front.caller, True, since)))
    except UndoError as error:
        return commands.failure(error)
    if status not in (0, _INTERRUPTED):
        again = pasting.own_command(["review", "--session", front.caller.session or ""])
        said += map(Line, ("It ended with a fault. To see which, run this in a terminal:", again))
    return Reply(said, ask_again=None)


def _switch(result: object) -> dict[str, object]:
    """What the shim needs to switch to a new session.

    The switch clears the screen, so what was done to the files is said again after it.
    """
    if not (isinstance(result, Outcome) and result.branch and result.branch.in_place and not result.dry_run):
        return {}
    code = outcomes.outcome(replace(result, branch=None), SLASH) if result.done or result.left else ()
    shown = limit.fitted(Reply(list(code), ask_again=None), lines.plain)[0] if code else ""
    said = [line.removeprefix("agent-undo: ") for line in shown.splitlines()]
    said += outcomes.what_stays(result, SLASH)
    said.append(f"this is a new session. To return to the old one: /resume {result.session}")
    return {"resume": result.branch.session, "prompt": result.branch.prompt, "afterwards": said}
