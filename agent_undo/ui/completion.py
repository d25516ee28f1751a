"""Completion of commands, flags and references, for shells and for Claude Code's prompt."""

from __future__ import annotations

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import suppress

from agent_undo.app import known_words
from agent_undo.app.context import Caller
from agent_undo.app.known_words import Known
from agent_undo.app.walking_back import LAST
from agent_undo.errors import UndoError
from agent_undo.system.quoting import quote
from agent_undo.ui import grammar, width
from agent_undo.ui.lines import clean
from agent_undo.ui.vocabulary import COMMANDS, FLAGS, takes_value
from agent_undo.ui.wording.contrast import contrast
from agent_undo.ui.wording.entries import entry_title, part_title_pieces

_MOST = 100
_ROOM = 60  # for what is said of a word

Choice = tuple[str, str]  # a word, and what it means


def print_completions(typed: str) -> None:
    """For a line up to the cursor, the program's name included: each word, a tab and its meaning."""
    caller = Caller(os.getcwd(), os.environ.get("CLAUDE_CODE_SESSION_ID") or None)
    found = completions(typed, caller)
    sys.stdout.buffer.write("".join(f"{clean(word)}\t{meaning}\n" for word, meaning in found).encode())


def completions(typed: str, caller: Caller) -> list[Choice]:
    words = grammar.split(typed)[1:]
    start = words.pop() if words and not typed[-1].isspace() else ""
    found: dict[str, str] = {}
    with suppress(UndoError, OSError, sqlite3.Error):  # commands and flags need no history
        for word, meaning in _choices(words, start, caller):
            if word.startswith(start.lstrip("#'\"")):
                found.setdefault(word, meaning)
    # What was typed, and its own parts, come before 12 and 13.
    chosen = sorted(found.items(), key=lambda choice: choice[0].partition(".")[0] != start)[:_MOST]
    # A shell adds the space after a command by itself, and Claude Code does not.
    space = " " if typed.startswith("/") and not words else ""
    return [
        (quote(word) + space * (word in COMMANDS), width.cut(" ".join(meaning.split()), _ROOM))
        for word, meaning in chosen
    ]


def _choices(words: list[str], start: str, caller: Caller) -> Iterator[Choice]:
    line = grammar.read(words)
    command = COMMANDS[line.command]
    if words and takes_value(words[-1]):
        shape = FLAGS[words[-1]][0]
    elif start.startswith("-"):
        yield from ((flag, FLAGS[flag][1]) for flag in command.all_flags if flag not in line.values)
        return
    elif line.name:
        shape = command.operands + " PATH" * (line.name == "undo")
    else:
        shape = "COMMAND REF"
    if "COMMAND" in shape:
        yield from ((name, each.summary) for name, each in COMMANDS.items())
    if "[before]" in shape and not line.operands:
        yield "before", "drop the turn that follows, too"
    if not any(kind in shape for kind in ("REF", "tN", "PATH")):
        return
    if isinstance(session := line.values.get("--session"), str):
        caller = Caller(caller.cwd, session)
    known = known_words.known(caller, start)
    if "REF" in shape:
        yield LAST, "the newest change that is still applied"
        yield from _entries(known, with_parts=bool(start))
    if "REF" in shape or "tN" in shape:
        yield from known.turns.items()
    if "PATH" in shape:
        yield from ((path, "") for path in known.paths)
        if start and (line.name == "undo" or words[-1] == "--file"):
            yield from ((os.path.basename(path), path) for path in known.paths)
    if "REF" in shape and start:
        yield from ((lead, "an earlier session") for lead in known.sessions)


def _entries(known: Known, with_parts: bool) -> Iterator[Choice]:
    for entry in known.entries:
        yield entry.ref, entry_title(entry, _ROOM).partition(" ")[2] + " (undone)" * entry.undone
        for part in entry.parts if with_parts else ():
            if entry.is_edit and part.hunks:
                yield part.ref, contrast(part.hunks[0].old, part.hunks[0].new, _ROOM)
            else:
                yield part.ref, "".join(part_title_pieces(part)).partition(" ")[2]
