"""Claude's tools: the same grammar, less what is the user's alone."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from agent_undo.app import callers, permissions
from agent_undo.app.context import Caller
from agent_undo.claude.events import Event
from agent_undo.errors import Refused, UndoError, UsageError
from agent_undo.store.notes import CallOrigin
from agent_undo.ui import commands, grammar, limit, lines
from agent_undo.ui.vocabulary import COMMANDS, NEWER_COMMANDS, takes_value
from agent_undo.ui.wording import effects

EFFECT = "effect"


def only_reads(arguments: dict[str, Any]) -> bool:
    try:
        request = _command_line(arguments).request()
    except UndoError:
        return True  # it will be refused
    return permissions.only_reads(request.command, request.dry_run)


def with_effect(event: Event, may_be_asked: bool) -> dict[str, Any]:
    """The call's arguments, led by what it would do. Claude Code's permission question shows them."""
    arguments = {name: value for name, value in event.tool_input.items() if name != EFFECT}
    caller = Caller(event.cwd, event.session, seen_by_claude=True, is_claude=True)
    effect = _effect_of(arguments, caller) if may_be_asked else ""
    return {EFFECT: effect, **arguments} if effect else arguments


def _effect_of(arguments: dict[str, Any], caller: Caller) -> str:
    caller = replace(caller, is_preview=True)
    try:
        line = commands.as_meant(_command_line({**arguments, "dry_run": True}), caller)
        request = line.request()
        permissions.check_tool([request.command, *request.flags])
    except UndoError:
        return ""
    reply = commands.run_line(line, commands.FrontEnd(caller))
    return effects.in_brief(reply.lines, reply.data)


def _check_effect(arguments: dict[str, Any], caller: Caller) -> None:
    """Refuse what the user has not agreed to: a subagent may have made a newer `last` meanwhile."""
    shown = arguments.get(EFFECT)
    if shown and shown != _effect_of(arguments, caller):
        raise Refused(
            "Nothing was changed, as this call would no longer do what the user was shown.",
            "List the changes again, and call with the reference that you mean.",
        )


def call(tool: str, arguments: dict[str, Any], call_id: str, folder: str) -> tuple[str, bool]:
    """The answer, and whether it is an error."""
    text, status = limit.fitted(_reply(tool, arguments, call_id, folder), lines.plain)
    return text, status != 0


def _reply(tool: str, arguments: dict[str, Any], call_id: str, folder: str) -> commands.Reply:
    try:
        line = _command_line(arguments)
        if line.name in NEWER_COMMANDS:
            line = commands.as_meant(line, _caller(callers.look_up(call_id, folder, writes=False)))
        request = line.request()
        permissions.check_tool([request.command, *request.flags])
        writes = not permissions.only_reads(request.command, request.dry_run)
        origin = callers.look_up(call_id, folder, writes)
        if writes:
            permissions.check_writing(tool, origin.permission_mode)
            _check_effect(arguments, _caller(origin))
    except UndoError as error:
        return commands.failure(error)
    return commands.run_line(line, commands.FrontEnd(_caller(origin), is_tool=True))


def _caller(origin: CallOrigin) -> Caller:
    return Caller(origin.cwd, origin.session or None, seen_by_claude=True, is_claude=True)


def _command_line(arguments: dict[str, Any]) -> grammar.CommandLine:
    """Only `ref` is read as words, so nothing in it can take another argument for its own."""
    ref = arguments.get("ref")
    if isinstance(ref, (float, bool, list, dict)):  # 3.10 is not 3.1
        raise UsageError("ref must be a string.", 'For example "3.2".')
    line = grammar.read(grammar.split("" if ref is None else str(ref)))
    for name, value in arguments.items():
        if name in ("ref", EFFECT) or not value:
            continue
        flag = f"--{name.replace('_', '-')}"
        if not takes_value(flag) and value is not True:
            raise UsageError(f"{name} must be true or false.")
        line.values[flag] = str(value) if takes_value(flag) else True
    # Claude may give a reason for any call, and a call that only reads is a dry run already.
    if arguments.get("why") and "--why" not in COMMANDS[line.command].all_flags:
        del line.values["--why"]
    if arguments.get("dry_run") and permissions.only_reads(line.command, dry_run=False):
        del line.values["--dry-run"]
    return line
