from __future__ import annotations

from dataclasses import replace

from agent_undo.app import status, statusline_setup, terminal_setup, upkeep
from agent_undo.app.demo import demo as play_demo
from agent_undo.app.doctor import doctor as examine
from agent_undo.errors import UsageError
from agent_undo.ui import json
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line
from agent_undo.ui.wording import upkeep as wording
from agent_undo.ui.wording.status import status_line


def statusline(request: Request, front: FrontEnd) -> Reply:
    _check_is_one(request)
    if request.install or request.uninstall:
        result = statusline_setup.install() if request.install else statusline_setup.uninstall()
        return answer(result, wording.set_up(result, front.command), front)
    found = status.status(front.caller)
    text = status_line(found)
    return Reply([Line(text)] if text else [], {"text": text, **json.fields_of(found)})


def terminal(request: Request, front: FrontEnd) -> Reply:
    _check_is_one(request)
    if request.install:
        result = terminal_setup.install()
    else:
        result = terminal_setup.uninstall() if request.uninstall else terminal_setup.state()
    return answer(result, wording.terminal(result, front.command), front)


def _check_is_one(request: Request) -> None:
    if request.install and request.uninstall:
        raise UsageError("--install and --uninstall are opposites.", "Give one.")


def sessions(request: Request, front: FrontEnd) -> Reply:
    result = upkeep.list_sessions(front.caller, request.all)
    return answer(result, wording.sessions(result, front.command, request.all), front)


def gc(request: Request, front: FrontEnd) -> Reply:
    result = upkeep.collect()
    return answer(result, wording.freed(result), front)


def purge(request: Request, front: FrontEnd) -> Reply:
    session = next(iter(request.operands), request.session)
    scopes = [
        scope
        for scope, given in (("session", session), ("project", request.project), ("all", request.all))
        if given
    ]
    result = upkeep.purge(replace(front.caller, session=session), scopes[0] if len(scopes) == 1 else None)
    return answer(result, wording.freed(result), front)


def doctor(request: Request, front: FrontEnd) -> Reply:
    result = examine(front.caller)
    return answer(result, wording.report(result), front)


def demo(request: Request, front: FrontEnd) -> Reply:
    result = play_demo()
    return replace(answer(result, wording.demo(result), front), status=result.outcome.status)
