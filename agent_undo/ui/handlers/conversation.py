from __future__ import annotations

from dataclasses import replace

from agent_undo.app import clients, conversation
from agent_undo.app.outcome import Outcome
from agent_undo.errors import Refused
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.grammar import Request
from agent_undo.ui.handlers.travel import goto_options
from agent_undo.ui.handlers.undoing import answer_outcome


def rewind(request: Request, front: FrontEnd) -> Reply:
    both = request.code == request.conversation
    # A program that reads JSON can load the new session itself.
    if both and request.command == "rewind" and not request.json and _is_in_editor(front):
        turn = "before " * request.is_before + request.operands[0]
        raise Refused(
            "Only your editor can switch this conversation, so nothing was changed.",
            f"In Emacs: M-x agent-undo-rewind-turn. For a new session to open there: /agent-undo fork {turn}"
            f"   For the code alone: /agent-undo goto {turn}",
        )
    result = conversation.rewind(
        front.caller,
        request.operands[0],
        goto_options(request),
        code=both or request.code,
        conversation=both or request.conversation,
        in_place=request.command == "rewind",
        before=request.is_before,
    )
    return _answer(result, front)


def summarize(request: Request, front: FrontEnd) -> Reply:
    turn, *instructions = request.operands
    return _answer(conversation.summarize(front.caller, turn, " ".join(instructions)), front)


def _is_in_editor(front: FrontEnd) -> bool:
    return clients.is_in_editor(front.caller.claude_pid)


def _answer(result: Outcome, front: FrontEnd) -> Reply:
    if result.branch and _is_in_editor(front):
        result = replace(result, branch=replace(result.branch, is_for_editor=True))
    return answer_outcome(result, front)
