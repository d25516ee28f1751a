from __future__ import annotations

from agent_undo.app import conversation
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.grammar import Request
from agent_undo.ui.handlers.travel import goto_options
from agent_undo.ui.handlers.undoing import answer_outcome


def rewind(request: Request, front: FrontEnd) -> Reply:
    both = request.code == request.conversation
    result = conversation.rewind(
        front.caller,
        request.operands[0],
        goto_options(request),
        code=both or request.code,
        conversation=both or request.conversation,
        in_place=request.command == "rewind",
        before=request.is_before,
    )
    return answer_outcome(result, front)


def summarize(request: Request, front: FrontEnd) -> Reply:
    turn, *instructions = request.operands
    return answer_outcome(conversation.summarize(front.caller, turn, " ".join(instructions)), front)
