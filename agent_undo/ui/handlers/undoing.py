from __future__ import annotations

from agent_undo.app import undoing
from agent_undo.app.context import Caller, NothingRecorded, reading
from agent_undo.app.outcome import Outcome
from agent_undo.app.references import Filter
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request, not_a_command
from agent_undo.ui.wording import outcomes
from agent_undo.undo.plan import Options


def undo(request: Request, front: FrontEnd) -> Reply:
    if request.guessed and not _is_a_name(request.operands[0], front.caller):
        raise not_a_command(request.operands[0])
    options = Options(
        request.cascade, request.force, request.uncertain, request.delete_created, markers=request.markers
    )
    only = Filter(request.file, request.agent)
    result = undoing.undo(front.caller, request.refs, only, options, request.why or "", request.dry_run)
    return answer_outcome(result, front)


def redo(request: Request, front: FrontEnd) -> Reply:
    result = undoing.redo(front.caller, request.refs, request.force, request.dry_run, request.markers)
    return answer_outcome(result, front)


def answer_outcome(result: Outcome, front: FrontEnd) -> Reply:
    return answer(result, outcomes.outcome(result, front.command, front.switches), front)


def _is_a_name(word: str, caller: Caller) -> bool:
    try:
        with reading(caller) as context:
            return word in context.session.marks
    except NothingRecorded:
        return False
