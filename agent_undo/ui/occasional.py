"""The commands that move the conversation or look after the installation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from agent_undo.app import conversation, demo, doctor, status, statusline_setup, upkeep
from agent_undo.errors import UsageError
from agent_undo.ui.commands import FrontEnd, Reply, answer, answer_outcome, way_of
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line
from agent_undo.ui.review.launch import review
from agent_undo.ui.wording import entries
from agent_undo.ui.wording import upkeep as wording


def _rewind(request: Request, front: FrontEnd) -> Reply:
    both = request.code == request.conversation
    code, talk, in_place = both or request.code, both or request.conversation, request.command == "rewind"
    return answer_outcome(
        conversation.rewind(front.caller, request.operands[0], way_of(request), code, talk, in_place), front
    )


def _summarize(request: Request, front: FrontEnd) -> Reply:
    turn, *instructions = request.operands
    return answer_outcome(conversation.summarize(front.caller, turn, " ".join(instructions)), front)


def _statusline(request: Request, front: FrontEnd) -> Reply:
    if request.install and request.uninstall:
        raise UsageError("--install and --uninstall are opposites.", "Give one.")
    if request.install or request.uninstall:
        result = statusline_setup.install() if request.install else statusline_setup.uninstall()
        return answer(result, wording.set_up(result, front.command), front)
    found = status.status(front.caller)
    text = entries.status_line(found)
    return Reply([Line(text)] * bool(text), {"text": text, **vars(found)})


def _sessions(request: Request, front: FrontEnd) -> Reply:
    result = upkeep.list_sessions(front.caller, request.all)
    return answer(result, wording.sessions(result, front.command, request.all), front)


def _gc(request: Request, front: FrontEnd) -> Reply:
    result = upkeep.collect()
    return answer(result, wording.freed(result), front)


def _purge(request: Request, front: FrontEnd) -> Reply:
    session = next(iter(request.operands), request.session)
    scopes = [
        scope
        for scope, given in (("session", session), ("project", request.project), ("all", request.all))
        if given
    ]
    result = upkeep.purge(replace(front.caller, session=session), scopes[0] if len(scopes) == 1 else None)
    return answer(result, wording.freed(result), front)


def _doctor(request: Request, front: FrontEnd) -> Reply:
    result = doctor.doctor(front.caller)
    return answer(result, wording.report(result), front)


def _demo(request: Request, front: FrontEnd) -> Reply:
    result = demo.demo()
    return replace(answer(result, wording.demo(result), front), status=result.outcome.status)


HANDLERS: dict[str, Callable[[Request, FrontEnd], Reply]] = {
    "rewind": _rewind,
    "fork": _rewind,
    "summarize": _summarize,
    "review": review,
    "statusline": _statusline,
    "sessions": _sessions,
    "gc": _gc,
    "purge": _purge,
    "doctor": _doctor,
    "demo": _demo,
}
