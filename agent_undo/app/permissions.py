"""May Claude run it? One answer for each command and flag, through its tools and through its shell.

This is a guard rail, not a sandbox. What is allowed here still follows the user's permission rules.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from agent_undo.app.context import Caller
from agent_undo.errors import Refused


class Access(Enum):
    READS = "allowed, with no question and also in plan mode"
    WRITES = "allowed"
    USER_ONLY = "refused"


class Row(NamedTuple):
    tool: Access
    shell: Access


_READS = Row(tool=Access.READS, shell=Access.READS)
_WRITES = Row(tool=Access.WRITES, shell=Access.WRITES)
_SHELL_ONLY = Row(tool=Access.USER_ONLY, shell=Access.WRITES)
_USER_ONLY = Row(tool=Access.USER_ONLY, shell=Access.USER_ONLY)

# Uses that only the command itself can recognise.
TO_OUTSIDE = "--to outside the project"
TO_PRIVATE = "--to with a private file"
REVIEW_PANE = "opening a pane"

TABLE = {
    "list": _READS,
    "show": _READS,
    "turns": _READS,
    "diff": _READS,
    "blame": _READS,
    "help": _READS,
    "undo": _WRITES,
    "redo": _WRITES,
    "goto": _WRITES,
    "recover": _WRITES,
    "mark": _WRITES,
    "rewind": _SHELL_ONLY,
    "fork": _SHELL_ONLY,
    "summarize": _SHELL_ONLY,
    "review": _SHELL_ONLY,
    "keep": _SHELL_ONLY,
    "statusline": _SHELL_ONLY,
    "sessions": _SHELL_ONLY,
    "doctor": _SHELL_ONLY,
    "gc": _SHELL_ONLY,
    "demo": _SHELL_ONLY,
    "purge": _USER_ONLY,
    "mine": _USER_ONLY,
    "terminal": _USER_ONLY,
    "--all": _READS,
    "--file": _READS,
    "--turn": _READS,
    "--agent": _READS,
    "--grep": _READS,
    "--pending": _READS,
    "--before": _READS,
    "--all-sessions": _READS,
    "--steps": _READS,
    "--agent-only": _READS,
    "--since": _READS,
    "--stat": _READS,
    "--patch": _READS,
    "--json": _READS,
    "--dry-run": _READS,
    "--cascade": _WRITES,
    "--uncertain": _WRITES,
    "--delete-created": _WRITES,
    "--why": _WRITES,
    "--partial": _WRITES,
    "--markers": _WRITES,
    "--git": _WRITES,
    "--at": _WRITES,
    "--to": _WRITES,
    "--session": _SHELL_ONLY,
    "--live": _SHELL_ONLY,
    "--code": _SHELL_ONLY,
    "--conversation": _SHELL_ONLY,
    "--install": _SHELL_ONLY,
    "--uninstall": _SHELL_ONLY,
    "--project": _USER_ONLY,
    "--clear": _USER_ONLY,
    "--exact": _USER_ONLY,
    "--force": _USER_ONLY,
    TO_OUTSIDE: _USER_ONLY,
    TO_PRIVATE: _USER_ONLY,
    REVIEW_PANE: _USER_ONLY,
}


def allows(caller: Caller, name: str) -> bool:
    """Whether the caller may use a command or flag. A tool's call has passed `check_tool` before this."""
    return not caller.is_claude or TABLE[name].shell is not Access.USER_ONLY


def check(caller: Caller, *names: str) -> None:
    for name in names:
        if not allows(caller, name):
            raise _for_the_user(name)


def check_tool(names: Iterable[str]) -> None:
    for name in names:
        if TABLE[name].tool is Access.USER_ONLY:
            raise _for_the_user(name)


def only_reads(command: str, dry_run: bool) -> bool:
    """Whether a tool's call changes nothing."""
    access = TABLE[command].tool
    return access is Access.READS or (access is Access.WRITES and dry_run)


def check_writing(tool: str, permission_mode: str) -> None:
    """Refuse a call that does more than read, if its tool or its permission mode only reads."""
    if tool == "history":
        raise Refused(
            "This tool only reads.", 'To see a change, pass "show REF"; to undo it, use the undo tool.'
        )
    if permission_mode == "plan":
        raise Refused("Files are not changed in plan mode.", "The user can type /agent-undo themselves.")


def _for_the_user(name: str) -> Refused:
    return Refused(
        f"{name} is for the user alone.",
        "They can type it in the slash command, or in a terminal of their own.",
    )
