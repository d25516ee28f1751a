"""The one gate between a file's contents and a reply."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from agent_undo.app.context import Context
from agent_undo.model import ABSENT, Change, State
from agent_undo.patch import text
from agent_undo.store.objects import Damaged
from agent_undo.store.privacy import withheld_command
from agent_undo.store.records import Entry, Turn

T = TypeVar("T")
Sides = tuple[list[bytes], list[bytes]]  # a file's lines before and after a change


def reveal(
    context: Context,
    change: Change,
    read: Callable[[], T],
    in_a_list: bool = False,
    data: bytes | None = None,
) -> T | None:
    """What `read` gives of this change's file; None if the file is private.

    The user may ask to see a private file where Claude cannot read along, but no list or search shows one.
    `data` is for `file_at`: it is all that `read` draws on.
    """
    if (in_a_list or context.caller.seen_by_claude) and context.privacy.is_private(change, data):
        return None
    return read()


def file_at(path: str, ignored: bool) -> Change:
    """A change that stands for every version of a file, where there is no single change to ask about."""
    return Change(0, path, ABSENT, ABSENT, ignored=ignored)


def overwriting(change: Change) -> Change | None:
    """What a move onto an existing name did to the file there."""
    return None if change.replaced.absent else change.by_path()[-1]


def sides(context: Context, change: Change) -> Sides:
    """A file's lines before and after a change. It raises Damaged. Call it through `reveal`."""
    return _lines(context, change.before), _lines(context, change.after)


def sides_for_a_list(context: Context, change: Change) -> Sides | None:
    """The sides for a preview or a search; None if the file is private or its stored copy is damaged."""
    try:
        return reveal(context, change, lambda: sides(context, change), in_a_list=True)
    except Damaged:
        return None


def label_of(context: Context, entry: Entry) -> str:
    """The entry's command. The recorder has cut it if it wrote a file that is private by its own name."""
    if not entry.label:
        return ""
    for change in entry.written():
        if not change.ignored and context.privacy.is_private_by_rename(change.path):
            return withheld_command(entry.label)
    return context.privacy.without_secrets(entry.label)


def prose(context: Context, words: str) -> str:
    """Claude's own words for a call or a subagent, unless they quote a private file."""
    return context.privacy.without_secrets(words) if words else ""


def prompt_of(context: Context, turn: Turn) -> str:
    """The turn's prompt. It may be from a session that Claude has not seen."""
    return context.privacy.without_secrets(turn.prompt) if context.caller.seen_by_claude else turn.prompt


def _lines(context: Context, state: State) -> list[bytes]:
    return text.split(context.project.objects.get(state.blob)) if state.blob else []
