"""From a parsed request to a reply, for every front end."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from agent_undo.app import permissions
from agent_undo.app.context import Caller, Remarks
from agent_undo.errors import Fault, UndoError
from agent_undo.record.missed import reason_for
from agent_undo.ui import grammar, json
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import phrases

# By name, since importing is most of a command's time.
_HANDLERS = {
    "list": "handlers.listing.list_entries",
    "keep": "handlers.listing.keep",
    "undo": "handlers.undoing.undo",
    "redo": "handlers.undoing.redo",
    "show": "handlers.showing.show",
    "diff": "handlers.showing.diff",
    "turns": "handlers.travel.turns",
    "mark": "handlers.travel.mark",
    "goto": "handlers.travel.goto",
    "blame": "handlers.travel.blame",
    "recover": "handlers.travel.recover",
    "rewind": "handlers.conversation.rewind",
    "fork": "handlers.conversation.rewind",
    "summarize": "handlers.conversation.summarize",
    "review": "review.launch.review",
    "statusline": "handlers.upkeep.statusline",
    "sessions": "handlers.upkeep.sessions",
    "gc": "handlers.upkeep.gc",
    "purge": "handlers.upkeep.purge",
    "doctor": "handlers.upkeep.doctor",
    "demo": "handlers.upkeep.demo",
    "help": "handlers.help.show_help",
}


@dataclass(frozen=True)
class FrontEnd:
    caller: Caller
    command: str = phrases.SLASH  # what its user types
    switches: bool = False  # it can move to another session by itself
    has_terminal: bool = False


@dataclass(frozen=True)
class Reply:
    lines: Sequence[Line]
    data: object = None  # for --json
    status: int = 0
    verbatim: bytes | None = None  # a patch or JSON, for a program to read
    is_error: bool = False


def run(words: Sequence[str], front: FrontEnd) -> Reply:
    """Run a command line. This is the one error boundary."""
    line = grammar.read(words)
    try:
        request = line.request()
        permissions.check(front.caller, request.command, *request.flags)
        if request.session and request.session != front.caller.session:
            # Every command that we suggest must act on the same session.
            caller = replace(front.caller, session=request.session, idle=False)
            front = replace(front, caller=caller, command=f"{front.command} --session {request.session}")
        reply = _handler(request.command)(request, front)
    except UndoError as error:
        reply = _failure(error, front)
    except Exception as error:
        cause = f"{reason_for(error)}."
        if isinstance(error, (OSError, sqlite3.Error)):
            cause = f"Stopped by a fault: {cause}"
        reply = _failure(Fault(cause, "Run /agent-undo doctor."), front)
    if line.wants_json:
        reply = replace(reply, verbatim=json.encode(reply.data), is_error=False)
    return reply


def answer(result: Any, lines: Iterable[Line], front: FrontEnd) -> Reply:
    remarks = phrases.remarks(getattr(result, "remarks", Remarks()), front.command)
    return Reply([*remarks, *lines], result, getattr(result, "status", 0))


def _handler(command: str) -> Callable[[Request, FrontEnd], Reply]:
    module, _, name = _HANDLERS[command].rpartition(".")
    handler: Callable[[Request, FrontEnd], Reply] = getattr(import_module(f"agent_undo.ui.{module}"), name)
    return handler


def _failure(error: UndoError, front: FrontEnd) -> Reply:
    hint = error.hint.replace(phrases.SLASH, front.command)
    data = {"error": error.cause, "hint": hint, "status": error.status}
    return Reply(
        [Line(f"agent-undo: {error.cause} {hint}".rstrip(), Style.WARNING)], data, error.status, is_error=True
    )
