"""Small pieces that several messages share."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from agent_undo.app.context import Remarks
from agent_undo.record.saving import Unsaved
from agent_undo.store.notes import RootState
from agent_undo.ui.lines import Line, Style

SLASH = "/agent-undo"
TERMINAL = "agent-undo"
PARTLY_UNDONE = "  (partly undone)"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(words: Sequence[str], most: int = 3) -> str:
    rest = len(words) - most
    return ", ".join(words[:most]) + f" and {rest:,} more" if rest > 1 else ", ".join(words)


def shorten(text: str, length: int) -> str:
    """A text's first line, cut to this length."""
    first, _, rest = text.strip().partition("\n")
    return first[: length - 1].rstrip() + "…" if rest or len(first) > length else first


def clock(moment: float) -> str:
    then = time.localtime(moment)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%b %d %H:%M", then)


def size(amount: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if amount < 1024:
            return f"{amount:.1f} MiB" if unit == "MiB" else f"{amount:.0f} {unit}"
        amount /= 1024
    return f"{amount:.1f} GiB"


def remarks(said: Remarks, command: str) -> Iterator[Line]:
    for step in said.interrupted:
        how_far = f"after {step.done} of {count(step.files, 'file')}"
        yield Line(
            f"An earlier {step.verb} was interrupted {how_far}. Each file is wholly old or wholly new;",
            Style.WARNING,
        )
        yield Line("running it again finishes it.", Style.WARNING)
    if said.damaged_lines:
        skipped = count(said.damaged_lines, "damaged journal line was", "damaged journal lines were")
        yield Line(f"{skipped} skipped; all else is intact. See {command} doctor", Style.WARNING)
    if said.successor:
        went_on = f"This session has ended, and its Claude Code has gone on to {said.successor[:8]}."
        yield Line(f"{went_on} Add --live to mean that one.", Style.WARNING)


def uncovered(said: Remarks) -> str:
    if said.root_state is RootState.SNAPSHOTTING:
        return "The first snapshot is still being taken; until then, commands are not recorded."
    if said.root_state is RootState.HOME:
        advice = "Start Claude Code in a project's folder."
    else:
        advice = "Raise the limit or add exclude rules in the settings."
    return f"Edits are recorded, but Bash and MCP calls are not: {said.uncovered}. {advice}"


def unsaved(items: Sequence[Unsaved]) -> str:
    """The reason for a permission question."""
    largest = sorted(items, key=lambda item: -item.size)
    named = [f"{item.path} ({size(item.size)})" if item.size else item.path for item in largest]
    total = (
        f" That is {size(sum(item.size for item in items))} in all."
        if largest[1:] and largest[1].size
        else ""
    )
    return f"agent-undo could not bring back {some(named)}: {largest[0].reason}.{total}"


def keeps_more(settings_file: str) -> str:
    return (
        "It now also keeps copies of ignored data, of what commands name outside the project, and of .git."
        f' To turn that off, set "save_ignored", "save_named" and "save_git" to false in {settings_file}.'
    )
