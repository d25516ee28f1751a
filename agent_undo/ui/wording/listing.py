"""The list: entries under their turns. People get the newest last, next to the prompt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from agent_undo.app.listing import Heading, Listing
from agent_undo.app.near_misses import suggestion
from agent_undo.app.references import signed
from agent_undo.app.views import EntryView
from agent_undo.store.records import Motion, lead_of
from agent_undo.ui import width
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording.entries import Look, entry_lines
from agent_undo.ui.wording.phrases import clock, count, uncovered

ENTRIES_ON_A_SCREEN = 12
_SCREEN = 27  # rows, which leave three of 30 for the command and the client's framing
_MOST_IN_A_CALL = 7  # lines, before it is folded
_MOST_IN_A_MATCH = 14
_FOLDED_TURNS = 4  # that the newest turn leaves room for
_FOR_CLAUDE = 1800  # characters, before the closing lines


def screenful(result: Listing, look: Look) -> Iterator[Line]:
    """The bare list. What does not fit is folded, and says how to open it."""
    opening = list(_opening(result, look))
    shown = next((each for each in (result, *result.earlier) if each.entries), None)
    if shown is None:
        yield from opening
        return
    closing = list(_closing([shown], look))
    if shown is not result:
        said = f"Nothing has changed in this session yet. The one before it, {_id_of(shown)}:"
        opening.append(Line(said))
    room = _SCREEN - _rows([*opening, *closing], look) - 1
    body, is_whole = _newest_turns(shown, look, room)
    if not is_whole:
        lead = "" if shown is result else f" {lead_of(_id_of(shown))}"
        opening.append(Line(f"Older entries: {look.command} list{lead} --all", Style.DIM))
    elif result.previous:
        opening.append(Line(f"The session before: {look.command} list {lead_of(result.previous)}", Style.DIM))
    yield from (*opening, *body, *closing)


def page(result: Listing, look: Look, again: str) -> Iterator[Line]:
    """A list that was asked for by name or filter. `again` is its command."""
    results = [each for each in (result, *result.earlier) if each.entries]
    yield from _opening(result, look, again)
    if results and any(each.more for each in (result, *result.earlier)):
        yield Line(f"Older entries: {again} --before {results[-1].entries[-1].ref}", Style.DIM)
    for each in reversed(results):
        for turn, entries in groupby(reversed(each.entries), lambda entry: entry.turn):
            yield _heading(each, turn, look)
            for entry in entries:
                yield from entry_lines(entry, look)
    yield from _closing(results, look)


def for_claude(result: Listing, look: Look, again: str) -> Iterator[Line]:
    """Newest first, in about 2,000 characters."""
    yield from _opening(result, look, again)
    results = [result, *result.earlier]
    room = _FOR_CLAUDE
    last: EntryView | None = None
    heading = None
    is_cut = False
    found = ((listed, view) for listed in results for view in listed.entries)
    for each, entry in found:
        lines = entry_lines(entry, look, _MOST_IN_A_MATCH if result.narrowed else _MOST_IN_A_CALL)
        if heading != (heading := _heading(each, entry.turn, look)):
            lines.insert(0, heading)
        room -= sum(len(line.text) + 1 for line in lines)
        if is_cut := room < 0 and last is not None:
            break
        yield from lines
        last = entry
    if last and (is_cut or any(each.more for each in results)):
        yield Line(f'There are older ones. Call again with before "{last.ref}".')


def _opening(result: Listing, look: Look, again: str = "") -> Iterator[Line]:
    if result.remarks.uncovered:
        yield Line(uncovered(result.remarks), Style.WARNING)
    if any(each.entries for each in (result, *result.earlier)):
        return
    if not result.narrowed:
        yield Line("agent-undo: no changes are recorded in this session yet.")
        return
    yield Line(f"agent-undo: no change matches. {suggestion(result.near)}".rstrip())
    if result.previous:
        yield Line(f"Search earlier sessions too: {again} --all-sessions", Style.DIM)


def _newest_turns(result: Listing, look: Look, room: int) -> tuple[list[Line], bool]:
    """The newest turns in full and older ones folded, oldest first; and whether that leaves none out."""
    lines: list[Line] = []
    waiting = {heading.number: heading.entries for heading in result.turns}
    for turn, group in groupby(result.entries, lambda entry: entry.turn):
        entries = list(group)
        others = sum(bool(left) for number, left in waiting.items() if number != turn)
        left = room - _rows(lines, look) - min(others, _FOLDED_TURNS) - 1
        blocks = [entry_lines(entry, look, _MOST_IN_A_CALL) for entry in entries]
        is_last = entries[-1] is result.entries[-1]
        is_all = not (is_last and waiting.get(turn, 0) > len(entries))
        if is_all and sum(_rows(block, look) for block in blocks) <= left:
            lines[:0] = [
                _heading(result, turn, look),
                *(line for block in reversed(blocks) for line in block),
            ]
            waiting[turn] = max(waiting.get(turn, 0) - len(entries), 0)
            continue
        if left > _SCREEN // 2 or not lines:
            lines[:0] = _end_of_turn(result, turn, blocks, waiting.get(turn, len(blocks)), look, left)
            waiting[turn] = 0
        break
    folded = [heading for heading in result.turns if waiting[heading.number]]
    while folded and _rows([*lines, line := _folded_turn(folded[0], look)], look) <= room:
        lines.insert(0, line)
        del folded[0]
    listed = sum(heading.entries for heading in result.turns)
    return lines, not folded and listed >= int(result.entries[0].ref.rpartition(":")[2])


def _end_of_turn(
    result: Listing, turn: int, blocks: Sequence[list[Line]], total: int, look: Look, room: int
) -> list[Line]:
    """As many of a turn's newest entries as fit, and one line for the others."""
    lines: list[Line] = []
    for block in blocks:
        if lines and _rows([*block, *lines], look) >= room:
            break
        lines[:0] = block
        total -= 1
    if total > 0:
        lead = result.entries[0].ref.rpartition(":")[:2]
        way_in = f"{look.command} list {''.join(lead)}t{turn}"
        lines.insert(0, Line(f"… {count(total, 'earlier change')}: {way_in}", Style.DIM))
    return [_heading(result, turn, look), *lines]


def _heading(result: Listing, turn: int, look: Look) -> Line:
    heading = next((each for each in result.turns if each.number == turn), None)
    if heading is None:
        return Line(f"t{turn}", Style.PLACE)
    return Line(
        width.fit(f"{heading.ref} {clock(heading.time)} > ", _prompt(heading), "", look.width), Style.PLACE
    )


def _folded_turn(heading: Heading, look: Look) -> Line:
    tail = f" ({count(heading.entries, 'change')}): {look.command} list {heading.ref}"
    return Line(width.fit(f"{heading.ref} > ", _prompt(heading), tail, look.width), Style.DIM)


def _prompt(heading: Heading) -> str:
    return " ".join(heading.prompt.split()) or "(prompt not seen)"


def _id_of(result: Listing) -> str:
    return (result.session or "")[:8]


def _rows(lines: Sequence[Line], look: Look) -> int:
    return sum(width.rows(line.text, look.width) for line in lines)


def _closing(results: Sequence[Listing], look: Look) -> Iterator[Line]:
    if results and (hint := _next_step(results, look.command)):
        is_too_long = width.cells(hint) > look.width
        yield Line(hint.partition("   ")[0] if is_too_long else hint, Style.DIM)


def _next_step(results: Sequence[Listing], command: str) -> str:
    parts = [(entry, part) for result in results for entry in result.entries for part in entry.parts]
    for entry, part in parts:
        is_commit = part.git and part.git.motion is Motion.COMMIT
        if not (
            part.undone or part.unrecorded or part.noise or part.mine or part.change == "created" or is_commit
        ):
            return f"Undo one: {command} {part.ref}   all of {signed(entry.ref)}: {command} {entry.ref}"
    undone = [(entry, part) for entry, part in parts if part.undone]
    if results[0].has_steps_to_redo and any(not part.reverted for _, part in undone):
        return f"Put it back: {command} redo"
    if undone:
        oldest, _ = undone[-1]  # later ones may lie on top of it
        return f"Put it back: {command} redo {oldest.ref}"
    for entry, part in parts:
        if part.change == "created" and not part.mine:
            return f"Remove a new file: {command} {entry.ref} --delete-created"
    return ""
