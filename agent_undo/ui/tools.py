"""Claude's tools: the same grammar, less what is the user's alone."""

from __future__ import annotations

from typing import Any

from agent_undo.app import callers, permissions
from agent_undo.app.context import Caller
from agent_undo.errors import UndoError, UsageError
from agent_undo.ui import commands, grammar, lines
from agent_undo.ui.slash import bounded
from agent_undo.ui.vocabulary import COMMANDS, takes_value

INSTRUCTIONS = """\
When the user asks to undo, revert or take back a change that you made to their files, use the undo tool \
instead of editing the text back or running git. It restores exact bytes and keeps the user's later edits."""
_DESCRIPTION = """\
Take back one of your own changes to the user's files (Edit, Write, Bash or MCP, subagents' too), keeping \
everything else, the user's later edits included.
1. Call it with no ref to list the changes, newest first. Each has a reference: "3" is one tool call, "3.2" \
its second hunk (or a command's second file), "3.2.1" a hunk of that file, "t4" all of turn 4.
2. Pick the narrowest one that matches what the user described. If unsure, pass ref "show 3" to see the \
diff, or "list --grep TEXT" to search the changed lines.
3. Call it with that ref. Report what the answer says; if it refuses, pass on the reason and do not work \
around it.
ref also takes "redo", "redo 3.2", "goto t2" (all files as turn 2 left them), "recover PATH" (a deleted \
file), "turns", "diff t2", "blame PATH:LINE" and "help"."""
TOOLS = [
    {
        "name": "undo",
        "description": _DESCRIPTION,
        "inputSchema": {
            "type": "object",
            "properties": {
                "ref": {
                    "type": "string",
                    "description": 'Empty lists the changes; "3.2" or "3.1 5" undoes those.',
                },
                "why": {"type": "string", "description": "The user's reason, for the record."},
                "dry_run": {"type": "boolean", "description": "Only show what would change."},
                "cascade": {
                    "type": "boolean",
                    "description": "Also undo your later changes to the same lines.",
                },
                "delete_created": {"type": "boolean", "description": "Remove files that the change created."},
                "uncertain": {
                    "type": "boolean",
                    "description": "Include changes that may be the user's. Ask first.",
                },
            },
        },
        "_meta": {"anthropic/alwaysLoad": True},
    },
    {
        "name": "history",
        "description": "Read what you changed in the user's files. Changes nothing; works in plan mode.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "ref": {
                    "type": "string",
                    "description": 'Empty lists the changes. Or "show 3", "turns", "diff t1", "blame PATH".',
                }
            },
        },
        "annotations": {"readOnlyHint": True},
        "_meta": {"anthropic/alwaysLoad": True},
    },
]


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
