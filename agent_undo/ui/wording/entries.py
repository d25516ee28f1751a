"""The list and the status line."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from agent_undo.app.listing import Listing
from agent_undo.app.status import Status
from agent_undo.app.views import EntryView, HunkView, PartView
from agent_undo.claude.events import tool_title
from agent_undo.model import top_of
from agent_undo.store.records import Motion
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import PARTLY_UNDONE, SLASH, clock, count, shorten, some, uncovered

_MOST_PARTS = 12
_MOST_HUNKS = 6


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
    edited = _edited_file(entry)
    if edited:
        words.append(edited.path)
        if edited.change == "created":
            words.append("(new file)")
    elif files := sum(not part.git for part in entry.parts):
        words.append(f"({count(files, 'file')})")
    if entry.background:
        words.append("(in the background)")
    if entry.agent:
        words.append(f"(subagent {entry.agent[:8]})")
    title = " ".join(filter(None, words))
    if entry.gap:
        how = "not fully recorded" if entry.parts else "not recorded"
        title += f"  ({how}: {entry.gap})"
    if edited and not edited.hunks:
        title += flags(edited)
    return title


def part_title_pieces(part: PartView) -> tuple[str, str]:
    """What stands before the path, and the rest."""
    if part.git:
        return f"{part.ref} ", git.title(part.git, part.change)
    if part.change == "renamed":
        return f"{part.ref} renamed {part.source} -> ", part.path + (
            ", replacing it" if part.replaces else ""
        )
    noun = {"text": "file", "binary": "binary file", "unknown": "file"}.get(part.kind, part.kind)
    verb = {"created": f"new {noun}", "mode": "changed the mode of"}.get(part.change, part.change)
    lead = f"{part.ref} {verb} "
    if part.kind == "folder":
        return lead, f"{part.path}/"
    if part.kind in ("binary", "link") and part.change != "created":
        return lead, f"{part.path} ({part.kind})"
    return lead, part.path


def hunk_title(hunk: HunkView) -> str:
    where = f"cell {hunk.cell}" if hunk.cell else f"line {hunk.line}"
    title = f"{hunk.ref} {where}: -{hunk.removed} +{hunk.added}  {shorten(hunk.preview, 60)}".rstrip()
    return title + PARTLY_UNDONE * hunk.partly_undone


def flags(part: PartView) -> str:
    if part.reverted and part.git and part.git.what == "staged":
        return "  (since committed or put back)"
    if part.undone:
        return "  (put back outside agent-undo)" if part.reverted else "  (undone)"
    if part.partly_undone and not part.hunks:
        return PARTLY_UNDONE
    if part.dropped:
        return f"  (can no longer be undone: {part.unrecorded})"
    if part.unrecorded:
        return f"  (not recorded: {part.unrecorded})"
    if part.uncertain:
        return f"  (uncertain: {part.doubt})"
    return "  (kept)" if part.kept else ""


def _edited_file(entry: EntryView) -> PartView | None:
    return entry.parts[0] if entry.is_edit and entry.parts else None


def _parts(entry: EntryView, command: str, everything: bool) -> Iterator[Line]:
    data = [] if everything else [part for part in entry.parts if part.is_data and not part.noise]
    is_summed = len(data) > 1 or (bool(data) and any(part.noise for part in entry.parts))
    parts = [part for part in entry.parts if not (part.git or (part.is_data and is_summed))]
    parts = [part for part in parts if everything or not part.noise]
    is_cut = not everything and len(parts) > _MOST_PARTS
    shown = parts[: _MOST_PARTS - 2] if is_cut else parts
    for part in shown:
        if entry.is_edit:
            yield from (Line(f"   {hunk_title(hunk)}{flags(part)}", _style(part)) for hunk in part.hunks)
            continue
        yield Line(f"   {''.join(part_title_pieces(part))}{flags(part)}", _style(part))
        if not is_cut:
            yield from _hunks(part, command, everything)
    rest = []
    if is_cut:
        rest.append(count(len(parts) - len(shown), "more", "more"))
    if is_summed:
        yield _data_line(entry, command)
    elif noise := sum(part.noise and not everything for part in entry.parts):
        rest.append(count(noise, "ignored file"))
    if rest:
        yield Line(f"   … {' and '.join(rest)}: {command} show {entry.ref} --stat", Style.DIM)
    of_git = [part for part in entry.parts if part.git]
    shown = of_git if everything else of_git[:_MOST_PARTS]
    yield from (Line(f"   {''.join(part_title_pieces(part))}{flags(part)}", _style(part)) for part in shown)
    if more := len(of_git) - len(shown):
        yield Line(
            f"   … {count(more, 'more', 'more')} of git's: {command} show {entry.ref} --stat", Style.DIM
        )


def _data_line(entry: EntryView, command: str) -> Line:
    """All that a command did to ignored data, and what of it cannot come back."""
    parts = [part for part in entry.parts if part.is_data]
    verbs = Counter(
        {"created": "new", "renamed": "moved", "mode": "changed"}.get(part.change, part.change)
        for part in parts
    )
    names = list(dict.fromkeys(top_of(part.path) for part in parts))
    counts = ", ".join(f"{number:,} {verb}" for verb, number in verbs.items())
    text = f"   ignored data in {some(names)}: {counts}"
    lost = [part for part in parts if part.unrecorded and not part.noise]
    if lost:
        text += f"  (not recorded: {some([part.path for part in lost], 2)}, as {lost[0].unrecorded})"
    elif all(part.undone or part.noise for part in parts):
        return Line(f"{text}  (undone)", Style.DIM)
    elif doubt := next((part.doubt for part in parts if part.doubt), ""):
        text += f"  (uncertain: {doubt})"
    return Line(f"{text}: {command} show {entry.ref} --stat", Style.WARNING if lost else Style.PLAIN)


def _hunks(part: PartView, command: str, everything: bool) -> Iterator[Line]:
    shown = part.hunks if everything else part.hunks[:_MOST_HUNKS]
    for hunk in shown:
        mark = "  (undone)" if hunk.undone and not part.undone else ""
        yield Line(f"       {hunk_title(hunk)}{mark}", Style.DIM if hunk.undone else Style.PLAIN)
    if more := len(part.hunks) - len(shown):
        yield Line(f"       … {count(more, 'more hunk')}: {command} show {part.ref}", Style.DIM)


def _style(part: PartView) -> Style:
    if part.undone:
        return Style.DIM
    return Style.WARNING if part.uncertain or part.unrecorded else Style.PLAIN


def _next_step(result: Listing, command: str) -> str:
    parts = [(entry, part) for entry in result.entries for part in entry.parts]
    for entry, part in parts:
        is_commit = part.git and part.git.motion is Motion.COMMIT
        if not (part.undone or part.unrecorded or part.noise or part.change == "created" or is_commit):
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
    words = []
    if status.entry:
        words.append(_newest(status.entry))
    if status.starting:
        words.append("taking the first snapshot")
    if status.uncovered:
        words.append(f"commands not recorded: {status.uncovered}")
    return " · ".join([*words, SLASH]) if words else ""


def _newest(entry: EntryView) -> str:
    edited = _edited_file(entry)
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
