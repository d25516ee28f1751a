"""From a parsed request to a reply, for every front end."""

from __future__ import annotations

import dataclasses
import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from agent_undo import __version__
from agent_undo.app import blame, listing, recover, showing, travel, undoing
from agent_undo.app.context import Caller, NothingRecorded, Remarks, reading
from agent_undo.app.outcome import Outcome
from agent_undo.app.references import Filter
from agent_undo.errors import Fault, UndoError, UsageError
from agent_undo.record.missed import reason_for
from agent_undo.ui import grammar
from agent_undo.ui.grammar import Request
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import diffs, entries, history, outcomes, phrases
from agent_undo.undo.plan import Options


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
    """The one error boundary."""
    try:
        request = grammar.parse(words)
        if request.session and request.session != front.caller.session:
            # Every command that we suggest must act on the same session.
            caller = replace(front.caller, session=request.session, idle=False)
            front = replace(front, caller=caller, command=f"{front.command} --session {request.session}")
        reply = _handler(request.command)(request, front)
    except UndoError as error:
        reply = _failure(error, front)
    except Exception as error:
        expected = isinstance(error, (OSError, sqlite3.Error))
        cause = f"{'Stopped by a fault: ' * expected}{reason_for(error)}."
        reply = _failure(Fault(cause, "Run /agent-undo doctor."), front)
    if "--json" in words:
        reply = replace(
            reply, verbatim=json.dumps(reply.data, default=_as_json).encode() + b"\n", is_error=False
        )
    return reply


def answer(result: Any, lines: Iterable[Line], front: FrontEnd) -> Reply:
    remarks = phrases.remarks(getattr(result, "remarks", Remarks()), front.command)
    return Reply([*remarks, *lines], result, getattr(result, "status", 0))


def answer_outcome(result: Outcome, front: FrontEnd) -> Reply:
    return answer(result, outcomes.outcome(result, front.command, front.switches), front)


def way_of(request: Request) -> travel.Way:
    return travel.Way(request.partial, request.exact, request.uncertain, request.force, request.dry_run)


def _handler(command: str) -> Callable[[Request, FrontEnd], Reply]:
    if command in _HANDLERS:
        return _HANDLERS[command]
    from agent_undo.ui import occasional  # what these import would slow every list and undo

    return occasional.HANDLERS[command]


def _failure(error: UndoError, front: FrontEnd) -> Reply:
    hint = error.hint.replace(phrases.SLASH, front.command)
    data = {"error": error.cause, "hint": hint, "status": error.status}
    return Reply(
        [Line(f"agent-undo: {error.cause} {hint}".rstrip(), Style.WARNING)], data, error.status, is_error=True
    )


def _as_json(value: Any) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if dataclasses.is_dataclass(value):
        return {**vars(value), "status": value.status} if hasattr(value, "status") else vars(value)
    raise TypeError(value)


def _list(request: Request, front: FrontEnd) -> Reply:
    query = listing.Query(
        request.all, Filter(request.file, request.agent), request.turn, request.grep, request.pending
    )
    result = listing.list_entries(front.caller, query)
    return answer(result, entries.listing(result, front.command, request.all), front)


def _undo(request: Request, front: FrontEnd) -> Reply:
    if request.guessed and not _is_a_name(request.operands[0], front.caller):
        raise grammar.not_a_command(request.operands[0])
    options = Options(request.cascade, request.force, request.uncertain, request.delete_created)
    only = Filter(request.file, request.agent)
    return answer_outcome(
        undoing.undo(front.caller, _refs(request), only, options, request.why or "", request.dry_run), front
    )


def _is_a_name(word: str, caller: Caller) -> bool:
    try:
        with reading(caller) as context:
            return word in context.session.marks
    except NothingRecorded:
        return False


def _refs(request: Request) -> list[str]:
    return [ref for word in request.operands for ref in re.split(r"[,\s]+", word) if ref]


def _redo(request: Request, front: FrontEnd) -> Reply:
    return answer_outcome(undoing.redo(front.caller, _refs(request), request.force, request.dry_run), front)


def _show(request: Request, front: FrontEnd) -> Reply:
    return _answer_diff(
        showing.show(front.caller, _refs(request), request.stat, request.patch), request, front
    )


def _diff(request: Request, front: FrontEnd) -> Reply:
    start, end = (*request.operands, None)[:2]
    return _answer_diff(
        showing.diff(front.caller, str(start), end, request.stat, request.patch), request, front
    )


def _answer_diff(result: showing.Diff, request: Request, front: FrontEnd) -> Reply:
    return replace(answer(result, diffs.diff(result, request.stat), front), verbatim=result.patch)


def _keep(request: Request, front: FrontEnd) -> Reply:
    kept = listing.keep(front.caller, _refs(request))
    return Reply([Line(f"agent-undo: kept {phrases.count(kept, 'hunk')}.")], {"kept": kept}, int(not kept))


def _turns(request: Request, front: FrontEnd) -> Reply:
    result = travel.turns(front.caller)
    return answer(result, history.turns(result, front.command, request.all), front)


def _mark(request: Request, front: FrontEnd) -> Reply:
    if request.operands[0] in grammar.COMMANDS:
        raise UsageError(f'"{request.operands[0]}" is a command, so it cannot be a name.', "Pick another.")
    result = travel.mark(front.caller, *request.operands)
    return Reply([history.marked(result, front.command)], result)


def _goto(request: Request, front: FrontEnd) -> Reply:
    return answer_outcome(
        travel.goto(front.caller, request.operands[0], way_of(request), request.why or ""), front
    )


def _blame(request: Request, front: FrontEnd) -> Reply:
    path, line = request.operands[0], None
    if match := re.fullmatch(r"(.+):([0-9]{1,9})", path, re.DOTALL):
        path, line = match[1], int(match[2])
    result = blame.blame(front.caller, path, line)
    return answer(result, history.blame(result, front.command), front)


def _recover(request: Request, front: FrontEnd) -> Reply:
    return answer_outcome(
        recover.recover(front.caller, request.operands[0], request.at, request.to, request.dry_run), front
    )


def _help(request: Request, front: FrontEnd) -> Reply:
    topic = request.operands[0] if request.operands else None
    if topic == "version":
        return Reply([Line(f"agent-undo {__version__}")], {"version": __version__})
    lines = list(grammar.help_lines(topic, front.command))
    return Reply(lines, {"commands": {topic: grammar.COMMANDS[topic]} if topic else grammar.COMMANDS})


_HANDLERS: dict[str, Callable[[Request, FrontEnd], Reply]] = {
    "list": _list,
    "undo": _undo,
    "redo": _redo,
    "show": _show,
    "diff": _diff,
    "keep": _keep,
    "turns": _turns,
    "mark": _mark,
    "goto": _goto,
    "blame": _blame,
    "recover": _recover,
    "help": _help,
}
