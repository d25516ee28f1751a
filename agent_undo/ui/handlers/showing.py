from __future__ import annotations

from dataclasses import replace

from agent_undo.app import showing
from agent_undo.errors import UsageError
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request
from agent_undo.ui.wording import diffs


def show(request: Request, front: FrontEnd) -> Reply:
    result = showing.show(front.caller, request.refs, request.stat, request.patch)
    return _answer_diff(result, request, front)


def diff(request: Request, front: FrontEnd) -> Reply:
    if request.agent_only:
        return _net(request, front)
    start, *end = request.operands
    result = showing.diff(front.caller, start, next(iter(end), None), request.stat, request.patch)
    return _answer_diff(result, request, front)


def _net(request: Request, front: FrontEnd) -> Reply:
    from agent_undo.app import net

    if request.operands[1:]:
        raise UsageError("--agent-only compares with the files as they stand.", "Give one turn, or none.")
    result = net.diff(front.caller, next(iter(request.operands), None), request.stat, request.patch)
    return replace(
        answer(result, diffs.net(result, request.stat, front.command), front), verbatim=result.patch
    )


def _answer_diff(result: showing.Diff, request: Request, front: FrontEnd) -> Reply:
    return replace(answer(result, diffs.diff(result, request.stat), front), verbatim=result.patch)
