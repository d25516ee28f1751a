"""What a job has to say or ask, in the wording of the commands."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agent_undo.app.outcome import Outcome, SkippedView
from agent_undo.app.showing import FileDiff
from agent_undo.errors import Refused, UndoError
from agent_undo.record.missed import reason_for
from agent_undo.ui import grammar
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import outcomes, phrases
from agent_undo.undo.plan import Cause

_COMMAND = uuid.uuid4().hex  # stands where the wording names a command to type; no file holds it
_NO_NEWS = (Cause.ALREADY, Cause.REVERTED)


@dataclass(frozen=True)
class Job:
    title: str
    run: Callable[[], Report]


@dataclass(frozen=True)
class Choice:
    key: str  # none of the main screen's, as a question may come up while the user types on
    label: str
    job: Job


@dataclass(frozen=True)
class Report:
    lines: Sequence[Line] = ()
    title: str = ""  # with one it opens over the panes; without, its first line is the status
    choices: Sequence[Choice] = ()
    diffs: Sequence[FileDiff] = ()
    parting: Sequence[Line] = ()  # to be said again when the screen closes
    branched: Outcome | None = None  # what made a new session


def failure(error: Exception) -> Report:
    said = str(error) if isinstance(error, UndoError) else f"{reason_for(error)}. Run {phrases.SLASH} doctor."
    line = Line(grammar.replace_word(said, phrases.SLASH, phrases.TERMINAL), Style.WARNING)
    return Report([line], "Refused" if isinstance(error, Refused) else "Fault")


def of_outcome(title: str, result: Outcome, choices: Sequence[Choice] = (), hint: str = "") -> Report:
    news = tuple(each for each in result.left if each.cause not in _NO_NEWS)
    told = replace(result, diffs=(), left=news if news or result.done else result.left)
    remarks = list(phrases.remarks(replace(result.remarks, damaged_lines=0), phrases.TERMINAL))
    lines = [*remarks, *_without_commands(outcomes.outcome(told, _COMMAND))]
    if not (choices or news or remarks or result.cautions or result.branch):
        return Report([Line(lines[0].text + hint if result.done else lines[0].text)])
    shown = "\n".join(line.text for line in lines)
    for each in news:
        if not all(text.rstrip() in shown for text in (*each.before, *each.after, *each.now)):
            lines += _in_full(each)
    if not (result.branch and result.branch.session):
        return Report(lines, title, choices, result.diffs)
    parting = outcomes.outcome(replace(told, done=(), left=(), cautions=()), phrases.TERMINAL)
    return Report(
        list(_set_apart(lines, result.branch.session)), title, parting=list(parting), branched=result
    )


def _without_commands(lines: Iterable[Line]) -> Iterator[Line]:
    """The lines without the sentences that say what to type, since here the next step is a key."""
    for text, style in lines:
        head, command, _ = text.partition(_COMMAND)
        kept = head[: head.rfind(". ") + 1] if command else text
        if kept.startswith("agent-undo: "):
            kept = kept.removeprefix("agent-undo: ")
            kept = kept[:1].upper() + kept[1:]
        if kept or not command:
            yield Line(kept, style)


def _in_full(conflict: SkippedView) -> Iterator[Line]:
    """A conflict's three sides in full. A command shortens them, as it cannot scroll."""
    yield from (Line(""), Line(f"{conflict.path}, in full", Style.TITLE))
    for label, side, style in (
        ("before", conflict.before, Style.REMOVED),
        ("after", conflict.after, Style.ADDED),
        ("now", conflict.now, Style.PLACE),
    ):
        yield from (Line(f"   {'' if at else label:>8} | {text}", style) for at, text in enumerate(side))


def _set_apart(lines: Iterable[Line], session: str) -> Iterator[Line]:
    """Give the command that resumes a line of its own, so that it can be copied whole."""
    for line in lines:
        lead, colon, command = line.text.rpartition(": ")
        if colon and session in command:
            yield from (Line(f"{lead}:"), Line(f"   {command}", Style.TITLE))
        else:
            yield line
