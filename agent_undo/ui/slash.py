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
from agent_undo.ui import commands, grammar, lines
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.terminal import inside_claude
from agent_undo.ui.wording import outcomes
from agent_undo.ui.wording.phrases import SLASH, count

_MOST_CHARACTERS = 24_000  # it all goes into the conversation


def answer_hook(event: Event, arguments: str) -> answers.Answer:
    caller = Caller(
        event.cwd, event.session, seen_by_claude=True, idle=True, claude_pid=event.pid or os.getppid()
    )
    return answers.instead_of_prompt(
        lines.plain(bounded(commands.run(grammar.split(arguments), FrontEnd(caller))))
    )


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
    json.dump({"text": lines.markdown(bounded(reply)), **_switch(reply.data)}, sys.stdout)


def _switch(result: object) -> dict[str, object]:
    """What the shim needs to switch to a new session.

    The switch clears the screen, so what was done to the files is said again after it.
    """
    if not (isinstance(result, Outcome) and result.branch and result.branch.in_place and not result.dry_run):
        return {}
    code = outcomes.outcome(replace(result, branch=None), SLASH) if result.done or result.left else ()
    said = [lines.clean(line.text).removeprefix("agent-undo: ") for line in code]
    said.append(f"this is a new session. To return to the old one: /resume {result.session}")
    return {"resume": result.branch.session, "prompt": result.branch.prompt, "afterwards": said}


def bounded(reply: Reply) -> list[Line]:
    """As much of a reply as Claude Code should be given. JSON and patches are no use in part."""
    if reply.verbatim is not None and len(reply.verbatim) <= 20 * _MOST_CHARACTERS:
        return lines.of_bytes(reply.verbatim)
    if reply.verbatim is not None:
        return [Line("agent-undo: the answer is too long to show here. Run agent-undo in a terminal for it.")]
    room = _MOST_CHARACTERS
    for index, line in enumerate(reply.lines):
        if (room := room - len(line.text) - 1) < 0:
            rest = count(len(reply.lines) - index, "more line")
            return [
                *reply.lines[:index],
                Line(f"… {rest}. Run agent-undo in a terminal for all of it.", Style.DIM),
            ]
    return list(reply.lines) or [Line("agent-undo: nothing to show.")]
