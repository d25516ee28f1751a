"""/agent-undo, through the shim where it loads and through the hook where it does not."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from agent_undo.app.context import Caller
from agent_undo.claude import answers
from agent_undo.claude.events import Event
from agent_undo.ui import commands, grammar, handover, limit, lines, width
from agent_undo.ui.commands import FrontEnd
from agent_undo.ui.terminal import inside_claude

_HOOK_MARGIN = 4  # the columns that Claude Code's framing takes
_SHIM_MARGIN = 6


def answer_hook(event: Event, arguments: str) -> answers.Answer:
    caller = Caller(
        event.cwd, event.session, seen_by_claude=True, idle=True, claude_pid=event.pid or _client()
    )
    front = FrontEnd(caller, width=width.within(width.of_terminal(), _HOOK_MARGIN))
    text, _ = limit.fitted(commands.run(grammar.split(arguments), front), lines.plain)
    return answers.instead_of_prompt(text)


def answer_shim() -> None:
    json.dump(reply_to_shim(json.load(sys.stdin.buffer), inside_claude()), sys.stdout)


def command_of(asked: dict[str, Any]) -> str:
    """The command that the shim's request would run."""
    return "review" if "reviewed_since" in asked else grammar.read(grammar.split(asked["args"])).command


def reply_to_shim(asked: dict[str, Any], is_claude: bool) -> dict[str, object]:
    """Answer a typed command, or a button or a key: those are `pressed`, and may come in mid-turn."""
    is_pressed = bool(asked.get("pressed"))
    caller = Caller(
        cwd=asked["cwd"],
        session=asked["session_id"],
        seen_by_claude=True,
        is_claude=is_claude,
        idle=not is_pressed,
        claude_pid=_client(),
    )
    columns = width.within(asked.get("columns") or width.of_terminal(), _SHIM_MARGIN)
    front = FrontEnd(caller, switches=True, width=columns, hands_over=bool(asked.get("has_terminal")))
    if "reviewed_since" in asked:
        reply, switch = handover.after_review(caller, asked["reviewed_since"], asked.get("status", 0))
    else:
        reply = commands.run(grammar.split(asked["args"]), front)
        switch = handover.switch(reply.data)
    if reply.hand_over:
        return {"review": handover.to_review(reply.hand_over, asked["session_id"])}
    text, _ = limit.fitted(reply, lines.plain if is_pressed else lines.markdown)
    return {"text": text.removeprefix("agent-undo: "), **switch}


def _client() -> int:
    """Claude Code's process. The launcher names it if it stands in between."""
    return int(os.environ.get("AGENT_UNDO_CLIENT") or os.getppid())
