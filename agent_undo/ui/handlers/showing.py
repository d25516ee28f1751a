from __future__ import annotations

from dataclasses import replace

from agent_undo.app import showing
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request
from agent_undo.ui.wording import diffs


def show(request: Request, front: FrontEnd) -> Reply:
    result = showing.show(front.caller, request.refs, request.stat, request.patch)
    return _answer_diff(result, request, front)


def diff(request: Request, front: FrontEnd) -> Reply:
    start, *end = request.operands
    result = showing.diff(front.caller, start, next(iter(end), None), request.stat, request.patch)
    return _answer_diff(result, request, front)


def _answer_diff(result: showing.Diff, request: Request, front: FrontEnd) -> Reply:
    return replace(answer(result, diffs.diff(result, request.stat), front), verbatim=result.patch)
