"""Claude's tools: the same grammar, less what is the user's alone."""

from __future__ import annotations

from typing import Any

from agent_undo.app import callers, permissions
from agent_undo.app.context import Caller
from agent_undo.errors import UndoError, UsageError
from agent_undo.ui import commands, grammar, lines
from agent_undo.ui.slash import bounded
from agent_undo.ui.vocabulary import COMMANDS, takes_value


def only_reads(arguments: dict[str, Any]) -> bool:
    try:
        request = grammar.parse(_words(arguments))
    except UndoError:
        return True  # it will be refused
    return permissions.only_reads(request.command, request.dry_run)


def call(tool: str, arguments: dict[str, Any], call_id: str, folder: str) -> tuple[str, bool]:
    """The answer, and whether it is an error."""
    try:
        words = _words(arguments)
        request = grammar.parse(words)
        permissions.check_tool([request.command, *request.flags])
        origin = callers.look_up(call_id, folder)
        if not permissions.only_reads(request.command, request.dry_run):
            permissions.check_writing(tool, origin.permission_mode)
    except UndoError as error:
        return lines.clean(f"agent-undo: {error}"), True
    caller = Caller(origin.cwd, origin.session or None, seen_by_claude=True, is_claude=True)
    reply = commands.run(words, commands.FrontEnd(caller))
    return lines.plain(bounded(reply)), reply.status != 0


def _words(arguments: dict[str, Any]) -> list[str]:
    """The tool's arguments as a command line."""
    ref = arguments.get("ref")
    if isinstance(ref, (float, bool, list, dict)):  # 3.10 is not 3.1
        raise UsageError("ref must be a string.", 'For example "3.2".')
    words = grammar.split("" if ref is None else str(ref))
    takes_a_reason = "--why" in COMMANDS[grammar.read(words).command].all_flags
    for name, value in arguments.items():
        if name == "ref" or not value or (name == "why" and not takes_a_reason):
            continue
        flag = f"--{name.replace('_', '-')}"
        if takes_value(flag):
            words.append(f"{flag}={value}")
        elif value is True:
            words.append(flag)
        else:
            raise UsageError(f"{name} must be true or false.")
    return words
