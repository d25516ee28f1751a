from __future__ import annotations

from agent_undo.app import undoing, wishes
from agent_undo.app.outcome import Outcome
from agent_undo.app.references import Filter
from agent_undo.app.walking_back import LAST
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request, not_a_command
from agent_undo.ui.wording import outcomes
from agent_undo.undo.plan import Options


def undo(request: Request, front: FrontEnd) -> Reply:
    word = request.operands[0] if request.guessed else LAST
    if word != LAST and not wishes.is_a_name(front.caller, word):
        raise not_a_command(word, wishes.guesses(front.caller, request.operands))
    options = Options(
        request.cascade, request.force, request.uncertain, request.delete_created, markers=request.markers
    )
    only = Filter(request.file, request.agent)
    result = undoing.undo(
        front.caller, request.operands, only, options, request.why or "", request.dry_run, request.since
    )
    return answer_outcome(result, front)


def redo(request: Request, front: FrontEnd) -> Reply:
    result = undoing.redo(front.caller, request.refs, request.force, request.dry_run, request.markers)
    return answer_outcome(result, front)


def answer_outcome(result: Outcome, front: FrontEnd) -> Reply:
    return answer(result, outcomes.outcome(result, front.command, front.switches, front.width), front)
