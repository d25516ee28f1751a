from __future__ import annotations

from agent_undo.app import blame as blaming
from agent_undo.app import recover as recovering
from agent_undo.app import references, travel
from agent_undo.errors import UsageError
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request
from agent_undo.ui.handlers.undoing import answer_outcome
from agent_undo.ui.vocabulary import COMMANDS, NEWER_COMMANDS
from agent_undo.ui.wording import history


def turns(request: Request, front: FrontEnd) -> Reply:
    result = travel.turns(front.caller)
    return answer(result, history.turns(result, front.command, request.all), front)


def mark(request: Request, front: FrontEnd) -> Reply:
    if request.operands[0] in COMMANDS.keys() - NEWER_COMMANDS:
        raise UsageError(f'"{request.operands[0]}" is a command, so it cannot be a name.', "Pick another.")
    result = travel.mark(front.caller, *request.operands)
    return Reply([history.marked(result, front.command)], result)


def goto(request: Request, front: FrontEnd) -> Reply:
    result = travel.goto(
        front.caller, request.operands[0], goto_options(request), request.why or "", request.is_before
    )
    return answer_outcome(result, front)


def blame(request: Request, front: FrontEnd) -> Reply:
    place = references.place_of(request.operands[0])
    if place:
        result = blaming.blame(front.caller, place.path, place.first, place.last)
    else:
        result = blaming.blame(front.caller, request.operands[0])
    return answer(result, history.blame(result, front.command), front)


def recover(request: Request, front: FrontEnd) -> Reply:
    result = recovering.recover(front.caller, request.operands[0], request.at, request.to, request.dry_run)
    return answer_outcome(result, front)


def goto_options(request: Request) -> travel.GotoOptions:
    return travel.GotoOptions(
        request.partial,
        request.exact,
        request.uncertain,
        request.force,
        request.dry_run,
        request.markers,
        request.git,
    )
