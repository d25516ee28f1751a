"""From a parsed request to a reply, for every front end."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from agent_undo.app import confinement, permissions
from agent_undo.app.context import Caller, Remarks
from agent_undo.errors import Fault, UndoError
from agent_undo.record.missed import reason_for
from agent_undo.store.database import is_damage
from agent_undo.system.quoting import quote
from agent_undo.ui import grammar, json
from agent_undo.ui.grammar import CommandLine, Request
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.vocabulary import NEWER_COMMANDS
from agent_undo.ui.wording import phrases

if TYPE_CHECKING:
    from agent_undo.app.outcome import Outcome

# By name, since importing is most of a command's time.
_HANDLERS = {
    "list": "handlers.listing.list_entries",
    "keep": "handlers.listing.keep",
    "mine": "handlers.listing.mine",
    "terminal": "handlers.upkeep.terminal",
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
_REPEATABLE = ("list", "show", "diff", "turns", "blame", "review", "sessions", "doctor", "help")


@dataclass(frozen=True)
class FrontEnd:
    caller: Caller
    command: str = phrases.SLASH  # what its user types
    switches: bool = False  # it can move to another session by itself
    has_terminal: bool = False
    width: int = 120  # the columns that a line has
    hands_over: bool = False  # it can lend its terminal to the review
    is_tool: bool = False  # every character goes into the conversation


@dataclass(frozen=True)
class Reply:
    lines: Sequence[Line]
    data: object = None  # for --json
    status: int = 0
    verbatim: bytes | None = None  # a patch or JSON, for a program to read
    is_error: bool = False
    is_json: bool = False
    ask_again: Sequence[str] | None = ()  # the words that give it again; None if that would act again
    hand_over: Sequence[str] = ()  # the command to lend the terminal to


def run(words: Sequence[str], front: FrontEnd) -> Reply:
    return run_line(grammar.read(words), front)


def run_line(line: CommandLine, front: FrontEnd) -> Reply:
    """Run a command line. This is the one error boundary."""
    try:
        line = as_meant(line, front.caller)
        request = line.request()
        permissions.check(front.caller, request.command, *request.flags)
        front = _for_session(request, front)
        if request.command != "help":
            confinement.check(front.caller)
        reply = _answer(request, front)
        reply = replace(reply, ask_again=_to_ask_again(line, request, front))
    except UndoError as error:
        return failure(error, front.command, line.wants_json)
    except Exception as error:
        cause = f"{reason_for(error)}."
        if isinstance(error, (OSError, sqlite3.Error)):
            cause = f"Stopped by a fault: {cause}"
        return failure(Fault(cause, "Run /agent-undo doctor."), front.command, line.wants_json)
    return _as_json(reply, _for_programs(line, reply, front)) if line.wants_json else reply


def _for_session(request: Request, front: FrontEnd) -> FrontEnd:
    caller = front.caller
    if request.session and request.session != caller.session:
        caller = replace(caller, session=request.session, idle=False, is_named=True)
    if request.session and request.live:
        from agent_undo.app.clients import live_session

        caller = replace(caller, session=live_session(caller))
    if caller == front.caller:
        return front
    # Every command that we suggest must act on the same session.
    return replace(front, caller=caller, command=f"{front.command} --session {quote(caller.session or '')}")


def _for_programs(line: CommandLine, reply: Reply, front: FrontEnd) -> object:
    """The reply's data. An outcome also gets its words and its ways on."""
    if not hasattr(reply.data, "next_steps"):
        return reply.data
    from agent_undo.ui.ways import described

    return described(cast("Outcome", reply.data), line, front.command)


def as_meant(line: CommandLine, caller: Caller) -> CommandLine:
    """The line as an undo, if it starts with a newer command's word that is a turn's name here."""
    if line.name not in NEWER_COMMANDS:
        return line
    from agent_undo.app.wishes import is_a_name

    session = line.values.get("--session")
    asker = replace(caller, session=session) if isinstance(session, str) else caller
    try:
        return line.as_undo() if is_a_name(asker, line.name) else line
    except UndoError:
        return line  # the command itself says what is wrong, if that concerns it


def failure(error: UndoError, command: str = phrases.SLASH, as_json: bool = False) -> Reply:
    hint = grammar.replace_word(error.hint, phrases.SLASH, command)
    data = {"error": error.cause, "hint": hint, "status": error.status}
    said = Line(f"agent-undo: {error.cause} {hint}".rstrip(), Style.WARNING)
    reply = Reply([said], data, error.status, is_error=True)
    return _as_json(reply, data) if as_json else reply


def answer(result: Any, lines: Iterable[Line], front: FrontEnd) -> Reply:
    remarks = phrases.remarks(getattr(result, "remarks", Remarks()), front.command)
    return Reply([*remarks, *lines], result, getattr(result, "status", 0))


def _answer(request: Request, front: FrontEnd) -> Reply:
    handler = handler_of(request.command)
    try:
        return handler(request, front)
    except sqlite3.Error as error:
        if not (is_damage(error) and request.command in _REPEATABLE):
            raise
    return handler(request, front)  # the damaged working state has been discarded


def handler_of(command: str) -> Callable[[Request, FrontEnd], Reply]:
    module, _, name = _HANDLERS[command].rpartition(".")
    handler: Callable[[Request, FrontEnd], Reply] = getattr(import_module(f"agent_undo.ui.{module}"), name)
    return handler


def _as_json(reply: Reply, data: object) -> Reply:
    return replace(reply, verbatim=json.encode(data), is_error=False, is_json=True)


def _to_ask_again(line: CommandLine, request: Request, front: FrontEnd) -> list[str] | None:
    if not (request.dry_run or request.command in _REPEATABLE):
        return None
    session = {"--session": front.caller.session} if front.caller.session else {}
    return replace(line, values={**line.values, **session}).words()
