"""The list and the status line."""

from __future__ import annotations

import os
from collections.abc import Iterator

from agent_undo.app.listing import Listing
from agent_undo.app.status import Status
from agent_undo.app.views import EntryView, HunkView, PartView
from agent_undo.claude.events import tool_title
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording.phrases import SLASH, clock, count, shorten, uncovered

_MOST_PARTS, _MOST_HUNKS = 12, 6


def listing(result: Listing, command: str, everything: bool = False) -> Iterator[Line]:
    if result.remarks.uncovered:
        yield Line(uncovered(result.remarks), Style.WARNING)
    if not result.entries:
        nothing = "no change matches." if result.narrowed else "no changes are recorded in this session yet."
        yield Line(f"agent-undo: {nothing}")
        return
    for entry in result.entries:
        yield Line(entry_title(entry), Style.DIM if entry.undone else Style.TITLE)
        yield from _parts(entry, command, everything)
    if result.more:
        yield Line(f"Older entries: {command} list --all", Style.DIM)
    if hint := _next_step(result, command):
        yield Line(hint, Style.DIM)


def entry_title(entry: EntryView) -> str:
    words = [f"#{entry.ref}", clock(entry.time), tool_title(entry.tool), shorten(entry.label, 60)]
    if entry.is_edit and entry.parts:
        part = entry.parts[0]
        words += [part.path, "(new file)" * (part.change == "created")]
    elif entry.parts:
        words.append(f"({count(len(entry.parts), 'file')})")
    words += ["(in the background)" * entry.background, f"(subagent {entry.agent[:8]})" * bool(entry.agent)]
    title = " ".join(filter(None, words))
    if entry.gap:
        title += f"  (not {'fully ' * bool(entry.parts)}recorded: {entry.gap})"
    return title + (
        flags(entry.parts[0]) if entry.is_edit and entry.parts and not entry.parts[0].hunks else ""
    )


def part_title(part: PartView) -> str:
    if part.change == "renamed":
        return f"{part.ref} renamed {part.source} -> {part.path}"
    noun = {"text": "file", "binary": "binary file", "unknown": "file"}.get(part.kind, part.kind)
    verb = {"created": f"new {noun}", "mode": "changed the mode of"}.get(part.change, part.change)
    kind = f" ({part.kind})" * (part.kind in ("binary", "link") and part.change != "created")
    return f"{part.ref} {verb} {part.path}{'/' * (part.kind == 'folder')}{kind}"


def hunk_title(hunk: HunkView) -> str:
    return f"{hunk.ref} line {hunk.line}: -{hunk.removed} +{hunk.added}  {shorten(hunk.preview, 60)}".rstrip()


def flags(part: PartView) -> str:
    if part.undone:
        return "  (put back outside agent-undo)" if part.reverted else "  (undone)"
    if part.unrecorded:
        return f"  (not recorded: {part.unrecorded})"
    return f"  (uncertain: {part.doubt})" if part.uncertain else "  (kept)" * part.kept


def _parts(entry: EntryView, command: str, everything: bool) -> Iterator[Line]:
    noise = [] if everything else [part for part in entry.parts if part.noise]
    parts = [part for part in entry.parts if everything or not part.noise]
    shown = parts if everything or len(parts) <= _MOST_PARTS else parts[: _MOST_PARTS - 2]
    for part in shown:
        style = (
            Style.DIM if part.undone else Style.WARNING if part.uncertain or part.unrecorded else Style.PLAIN
        )
        if entry.is_edit:
            yield from (Line(f"   {hunk_title(hunk)}{flags(part)}", style) for hunk in part.hunks)
            continue
        yield Line(f"   {part_title(part)}{flags(part)}", style)
        hunks = part.hunks if everything else part.hunks[:_MOST_HUNKS] if len(parts) <= _MOST_PARTS else ()
        for hunk in hunks:
            mark = "  (undone)" * (hunk.undone and not part.undone)
            yield Line(f"       {hunk_title(hunk)}{mark}", Style.DIM if hunk.undone else Style.PLAIN)
        if hunks and len(hunks) < len(part.hunks):
            yield Line(
                f"       … {count(len(part.hunks) - len(hunks), 'more hunk')}: {command} show {part.ref}",
                Style.DIM,
            )
    rest = [count(len(parts) - len(shown), "more", "more")] if len(shown) < len(parts) else []
    rest += [count(len(noise), "ignored file")] if noise else []
    if rest:
        yield Line(f"   … {' and '.join(rest)}: {command} show {entry.ref} --stat", Style.DIM)


def _next_step(result: Listing, command: str) -> str:
    parts = [(entry, part) for entry in result.entries for part in entry.parts]
    for entry, part in parts:
        if not (part.undone or part.unrecorded or part.noise or part.change == "created"):
            return f"Undo one: {command} {part.ref}   all of #{entry.ref}: {command} {entry.ref}"
    undone = [(entry, part) for entry, part in parts if part.undone]
    if result.has_steps_to_redo and any(not part.reverted for _, part in undone):
        return f"Put it back: {command} redo"
    if undone:
        oldest, _ = undone[-1]  # later ones may lie on top of it
        return f"Put it back: {command} redo {oldest.ref}"
    for entry, part in parts:
        if part.change == "created":
            return f"Remove a new file: {command} {entry.ref} --delete-created"
    return ""


def status_line(status: Status) -> str:
    if status.stopped:
        return f"not recording: {shorten(status.stopped, 60)} · {SLASH} doctor"
    words = [_newest(status.entry)] if status.entry else []
    words += ["taking the first snapshot"] * status.starting
    words += [f"commands not recorded: {status.uncovered}"] * bool(status.uncovered)
    return " · ".join([*words, SLASH]) if words else ""


def _newest(entry: EntryView) -> str:
    name = os.path.basename(entry.parts[0].path) if entry.is_edit and entry.parts else tool_title(entry.tool)
    lost = entry.gap or next(
        (part.unrecorded for part in entry.parts if part.unrecorded and not part.noise), ""
    )
    if lost and (not entry.parts or all(part.unrecorded for part in entry.parts)):
        return f"#{entry.ref} {shorten(name, 40)} not recorded: {lost}"
    created = entry.is_edit and entry.parts[0].change == "created"
    facts = ["new file" if created else count(len(entry.parts), "hunk" if entry.is_edit else "file")]
    undone = sum(part.undone for part in entry.parts)
    facts += ["undone" if entry.undone else f"{undone} undone"] * bool(undone)
    facts += [f"not all recorded: {lost}"] * bool(lost)
    return f"#{entry.ref} {shorten(name, 40)} ({', '.join(facts)})"
