from __future__ import annotations

from dataclasses import replace

from agent_undo.app import listing
from agent_undo.app.references import Filter
from agent_undo.errors import UsageError
from agent_undo.system.quoting import quote
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line
from agent_undo.ui.wording import listing as wording
from agent_undo.ui.wording import phrases
from agent_undo.ui.wording.entries import Look

_FILTERS = ("--file", "--turn", "--agent", "--grep", "--pending", "--all-sessions")


def list_entries(request: Request, front: FrontEnd) -> Reply:
    if request.steps:
        return _steps(request, front)
    # Claude should find a change in one call, whichever session made it.
    searches = front.is_tool and bool(request.grep or request.file)
    query = listing.Query(
        all=request.all,
        only=Filter(request.file, request.agent),
        turn=request.turn,
        grep=request.grep,
        pending=request.pending,
        refs=tuple(request.refs),
        before=request.before,
        all_sessions=request.all_sessions or searches,
    )
    is_bare = not (query.narrows or query.all or query.before or query.all_sessions)
    if is_bare and not (request.json or front.is_tool):
        query = replace(query, most=wording.ENTRIES_ON_A_SCREEN)
    result = listing.list_entries(front.caller, query)
    opens_a_call = len(request.refs) == len(result.entries) == 1 and not front.is_tool
    look = Look(front.command, front.width, request.all or opens_a_call, request.grep or "")
    if front.is_tool and not request.all:
        lines = wording.for_claude(result, look, _again(request, front))
    elif is_bare:
        lines = wording.screenful(result, look)
    else:
        lines = wording.page(result, look, _again(request, front))
    return answer(result, lines, front)


def _again(request: Request, front: FrontEnd) -> str:
    words = [front.command, "list", *map(quote, request.refs)]
    for flag in (flag for flag in _FILTERS if flag in request.flags):
        value = request.value_of(flag)
        if value is True:
            words.append(flag)
        else:
            words.append(f"{flag}{'=' if str(value).startswith('-') else ' '}{quote(str(value))}")
    return " ".join(words)


def _steps(request: Request, front: FrontEnd) -> Reply:
    from agent_undo.app.steps_taken import steps_taken
    from agent_undo.ui.wording import history

    if request.operands or set(request.flags) & {*_FILTERS, "--before"}:
        raise UsageError("--steps takes no reference and no filter.", "See /agent-undo help list")
    result = steps_taken(front.caller, request.all)
    return answer(result, history.steps(result, front.command), front)


def mine(request: Request, front: FrontEnd) -> Reply:
    from agent_undo.app import claiming
    from agent_undo.ui.wording import history

    result = claiming.mine(front.caller, request.refs, request.clear)
    return answer(result, history.claimed(result, front.command), front)


def keep(request: Request, front: FrontEnd) -> Reply:
    kept = listing.keep(front.caller, request.refs)
    return Reply([Line(f"agent-undo: kept {phrases.count(kept, 'hunk')}.")], {"kept": kept}, int(not kept))
