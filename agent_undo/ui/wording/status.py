"""The status line."""

from __future__ import annotations

import os

from agent_undo.app.status import Status
from agent_undo.app.views import EntryView, PartView
from agent_undo.claude.events import tool_title
from agent_undo.ui.wording import git
from agent_undo.ui.wording.entries import edited_file
from agent_undo.ui.wording.phrases import SLASH, count, shorten


def status_line(status: Status) -> str:
    if status.stopped:
        return f"not recording: {shorten(status.stopped, 60)} · {SLASH} doctor"
    words = []
    if status.entry:
        words.append(_newest(status.entry))
    if status.starting:
        words.append("taking the first snapshot")
    if status.uncovered:
        words.append(f"commands not recorded: {status.uncovered}")
    return " · ".join([*words, SLASH]) if words else ""


def _newest(entry: EntryView) -> str:
    edited = edited_file(entry)
    name = shorten(os.path.basename(edited.path) if edited else tool_title(entry.tool), 40)
    unrecorded = (part for part in entry.parts if part.unrecorded and not part.noise)
    lost = entry.gap or next((_loss(part, is_named=bool(edited)) for part in unrecorded), "")
    if lost and all(part.unrecorded for part in entry.parts):
        return f"#{entry.ref} {name} not recorded: {lost}"
    if edited and edited.change == "created":
        facts = ["new file"]
    else:
        files = sum(not part.git for part in entry.parts)
        facts = [count(files, "hunk" if edited else "file")] if files else []
        facts += [shorten(git.title(part.git, part.change), 50) for part in entry.parts if part.git][:1]
    if undone := sum(part.undone for part in entry.parts):
        facts.append("undone" if entry.undone else f"{undone} undone")
    if lost:
        facts.append(f"not all recorded: {lost}")
    return f"#{entry.ref} {name} ({', '.join(facts)})"


def _loss(part: PartView, is_named: bool) -> str:
    return part.unrecorded if is_named else f"{part.unrecorded} ({shorten(os.path.basename(part.path), 40)})"
