"""`review`: opens the screen, or says how to. Textual is imported only once it is needed."""

from __future__ import annotations

import gc
import os
from contextlib import suppress
from importlib.util import find_spec

from agent_undo.app import listing, permissions
from agent_undo.app.net_scope import REVIEW
from agent_undo.errors import Fault, Refused
from agent_undo.ui import handover, lines, pasting
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line
from agent_undo.ui.wording.phrases import SLASH


def review(request: Request, front: FrontEnd) -> Reply:
    if request.json:
        return Reply([], listing.list_entries(front.caller, listing.Query(all=True, pending=True)))
    if not front.has_terminal and not front.command.startswith(SLASH):
        raise Refused("The review screen needs a terminal.", f"Without one, use {SLASH} list --pending")
    since = request.operands[:1]
    return _open(front, since) if front.has_terminal else _open_elsewhere(front, since)


def _open(front: FrontEnd, since: list[str]) -> Reply:
    from agent_undo.app.reviewing import LiveSession
    from agent_undo.ui.review import pane

    live = LiveSession(front.caller, *since)
    live.check()
    if not find_spec("textual"):
        raise Fault("The review screen needs textual (the extra `review`).", "Run: pip install textual")
    # Collecting among the objects that imports make would slow the start, and every pause after it.
    gc.disable()
    try:
        from agent_undo.ui.review.screen import ReviewApp
    finally:
        gc.freeze()
        gc.enable()

    app = ReviewApp(live)
    app.run()
    parting = app.job_queue.parting
    if handover.leave_last_words(parting, app.job_queue.branched):
        parting = []
    if parting and os.environ.get(pane.MARK):
        with suppress(EOFError):
            input(f"{lines.plain(parting)}\n{pane.CLOSING}")
        return Reply([])
    return Reply(parting, status=Fault.status if app.return_code else 0)


def _open_elsewhere(front: FrontEnd, since: list[str]) -> Reply:
    from agent_undo.app.reviewing import LiveSession
    from agent_undo.ui.review import pane

    live = LiveSession(front.caller, *since)
    live.check()
    words = ["review", *([] if live.since == REVIEW else [live.since]), "--session", live.session]
    may_open = permissions.allows(front.caller, permissions.REVIEW_PANE)
    if may_open and front.hands_over:
        return Reply([], hand_over=pasting.own_words(words))
    if may_open and pane.open_beside(words, live.root):
        return Reply(
            [Line("agent-undo: the review is open in a new tmux pane. There, ? helps and q closes.")]
        )
    advice = "agent-undo: the review needs a terminal of its own. Run this in one:"
    return Reply([Line(advice), Line(pasting.own_command(words))])
