from __future__ import annotations

from agent_undo.app import listing
from agent_undo.app.references import Filter
from agent_undo.ui.commands import FrontEnd, Reply, answer
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line
from agent_undo.ui.wording import entries, phrases


def list_entries(request: Request, front: FrontEnd) -> Reply:
    only = Filter(request.file, request.agent)
    query = listing.Query(request.all, only, request.turn, request.grep, request.pending)
    result = listing.list_entries(front.caller, query)
    return answer(result, entries.listing(result, front.command, request.all), front)


def keep(request: Request, front: FrontEnd) -> Reply:
    kept = listing.keep(front.caller, request.refs)
    return Reply([Line(f"agent-undo: kept {phrases.count(kept, 'hunk')}.")], {"kept": kept}, int(not kept))
