from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.grammar import Request


def review(request: Request, front: FrontEnd) -> Reply:
    raise NotImplementedError
