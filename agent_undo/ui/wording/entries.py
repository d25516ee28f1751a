"""One entry, as lists show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from agent_undo.app.references import signed
from agent_undo.app.views import EntryView, HunkView, PartView
from agent_undo.claude.events import tool_title
from agent_undo.model import top_of
from agent_undo.ui import width
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import git
from agent_undo.ui.wording.contrast import contrast
from agent_undo.ui.wording.phrases import PARTLY_UNDONE, clock, count, shorten, some

_MOST_PARTS = 12
_MOST_HUNKS = 6
_WIDE = 100  # columns, from which a title has room for its time
_LONGEST_TASK = 28
_YOURS = "  (yours)"


@dataclass(frozen=True)
class Look:
    """How entries are to be shown."""

    command: str
    width: int = 120
    everything: bool = False
    needle: str = ""  # the text that was searched for


def entry_lines(entry: EntryView, look: Look, most: int = 0) -> list[Line]:
    """The entry with its parts. If they would take over `most` lines, it is folded."""
    title = Line(entry_title(entry, look.width), Style.DIM if entry.undone else Style.TITLE)
    for with_hunks in (True, False):
        lines = list(_parts(entry, look, with_hunks))
        if not most or len(lines) <= most:
            return [title, *lines]
    style = Style.WARNING if any(part.unrecorded and not part.noise for part in entry.parts) else title.style
    return [Line(entry_title(entry, look.width, f": {look.command} list {entry.ref}"), style)]


def entry_title(entry: EntryView, columns: int = 240, way_in: str = "") -> str:
    """With a `way_in` the title stands for all of the entry, and ends in the command that opens it."""
    words = [signed(entry.ref), clock(entry.time) if columns >= _WIDE else "", tool_title(entry.tool)]
    head = " ".join(filter(None, words))
    edited = edited_file(entry)
    facts = _folded_facts(entry) if way_in else _facts(entry)
    notes = [", ".join(facts), "in the background" * entry.background]
    if entry.agent:
        notes.append(
            f"subagent: {shorten(entry.task, _LONGEST_TASK)}" if entry.task else f"subagent {entry.agent[:8]}"
        )
    tail = "".join(f" ({note})" for note in notes if note)
    if entry.gap:
        tail += f"  ({'not fully recorded' if entry.parts else 'not recorded'}: {entry.gap})"
    if edited and not edited.hunks:
        tail += flags(edited)
    if edited:
        return width.fit(f"{head} ", edited.path, tail + way_in, columns, keep_end=True)
    said = _purpose(entry, columns - width.cells(head + tail + way_in))
    return width.fit(f"{head} ", said, tail + way_in, columns) if said else head + tail + way_in


def _purpose(entry: EntryView, room: int) -> str:
    """What Claude said that a command is for, and the command too where there is room."""
    described, command = shorten(entry.description, 200), shorten(entry.label, 200)
    if described and command and room - width.cells(described) > width.LEAST_ROOM:
        return f"{described} · {command}"
    return described or command


def _facts(entry: EntryView) -> list[str]:
    if edited := edited_file(entry):
        return ["new file"] if edited.change == "created" else []
    files = sum(not part.git for part in entry.parts)
    return [count(files, "file")] if files else []


def _folded_facts(entry: EntryView) -> list[str]:
    """A fold must not hide a loss, or a doubt."""
    parts = [part for part in entry.parts if not part.noise]
    files = [part for part in parts if not part.git]
    facts = [count(len(parts), "hunk")] if entry.is_edit else _facts(entry)
    counts = {
        "deleted": sum(part.change == "deleted" for part in files),
        "not recorded": sum(bool(part.unrecorded) for part in parts),
        "uncertain": sum(part.uncertain and not part.mine for part in parts),
        "undone": sum(part.undone for part in parts),
        "yours": sum(part.mine for part in parts),
    }
    facts += (
        word if number == len(parts) else f"{number:,} {word}" for word, number in counts.items() if number
    )
    return facts + [git.title(part.git, part.change) for part in parts if part.git][:1]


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


def hunk_line(hunk: HunkView, indent: str, marks: str, look: Look) -> str:
    where = f"cell {hunk.cell}" if hunk.cell else f"line {hunk.line}"
    counts = (
        f"-{hunk.removed} +{hunk.added}  "
        if max(hunk.removed, hunk.added) > 1 or not (hunk.old or hunk.new)
        else ""
    )
    head = f"{indent}{hunk.ref} {where}: {counts}"
    tail = PARTLY_UNDONE * hunk.partly_undone + marks
    text = contrast(hunk.old, hunk.new, look.width - width.cells(head + tail), look.needle)
    return (head + (text or shorten(hunk.preview, 60))).rstrip() + tail


def flags(part: PartView) -> str:
    if part.mine:
        return _YOURS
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


def edited_file(entry: EntryView) -> PartView | None:
    return entry.parts[0] if entry.is_edit and entry.parts else None


def _parts(entry: EntryView, look: Look, with_hunks: bool) -> Iterator[Line]:
    command, everything = look.command, look.everything
    data = [] if everything else [part for part in entry.parts if part.is_data and not part.noise]
    is_summed = len(data) > 1 or (bool(data) and any(part.noise for part in entry.parts))
    parts = [part for part in entry.parts if not (part.git or (part.is_data and is_summed))]
    parts = [part for part in parts if (everything or not part.noise) and _is_found(entry, part)]
    is_cut = not everything and len(parts) > _MOST_PARTS
    shown = parts[: _MOST_PARTS - 2] if is_cut else parts
    for part in shown:
        if entry.is_edit:
            yield from (Line(hunk_line(hunk, "   ", flags(part), look), _style(part)) for hunk in part.hunks)
            continue
        yield _part_line(part, look)
        if with_hunks and not is_cut:
            yield from _hunks(part, look)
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
    yield from (_part_line(part, look) for part in shown)
    if more := len(of_git) - len(shown):
        yield Line(
            f"   … {count(more, 'more', 'more')} of git's: {command} show {entry.ref} --stat", Style.DIM
        )


def _is_found(entry: EntryView, part: PartView) -> bool:
    """Whether to show it: a search leaves out an Edit's other hunks."""
    return not entry.is_edit or all(hunk.is_found for hunk in part.hunks)


def _part_line(part: PartView, look: Look) -> Line:
    lead, named = part_title_pieces(part)
    if part.git:
        return Line(f"   {lead}{named}{flags(part)}", _style(part))
    return Line(width.fit(f"   {lead}", named, flags(part), look.width, keep_end=True), _style(part))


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


def _hunks(part: PartView, look: Look) -> Iterator[Line]:
    found = [hunk for hunk in part.hunks if hunk.is_found]
    shown = found if look.everything else found[:_MOST_HUNKS]
    for hunk in shown:
        mark = "  (undone)" if hunk.undone and not part.undone else _YOURS * (hunk.mine and not part.mine)
        yield Line(hunk_line(hunk, "       ", mark, look), Style.DIM if hunk.undone else Style.PLAIN)
    if more := len(found) - len(shown):
        yield Line(f"       … {count(more, 'more hunk')}: {look.command} show {part.ref}", Style.DIM)


def _style(part: PartView) -> Style:
    if part.undone:
        return Style.DIM
    return Style.WARNING if part.uncertain or part.unrecorded else Style.PLAIN
