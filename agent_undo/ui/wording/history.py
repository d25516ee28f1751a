"""The timeline and blame."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from agent_undo.app.blame import Blame
from agent_undo.app.claiming import Claimed
from agent_undo.app.steps_taken import StepsTaken, StepView
from agent_undo.app.travel import Marked, Turns, TurnView
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import PARTLY_UNDONE, clock, count, shorten, some

PAGE = 30
_MOST_NAMED = 12
_HERE = "  <- the code is here"


def turns(result: Turns, command: str, everything: bool = False) -> Iterator[Line]:
    if not result.turns:
        yield Line("agent-undo: no turns are recorded in this session yet.")
        return
    shown = result.turns if everything else result.turns[-PAGE:]
    width = len(shown[-1].ref)
    for turn in reversed(shown):
        names = "".join(f" [{name}]" for name in turn.names)
        prompt = shorten(turn.prompt, 60) or "(prompt not seen)"
        title = f"{turn.ref:{width}} {clock(turn.time)} {prompt}{names}"
        if turn.ref == result.current:
            yield Line(title + _HERE, Style.TITLE)
        else:
            yield Line(title, Style.DIM if turn.undone == "wholly" else Style.PLAIN)
        if turn.entries:
            yield Line(f"{'':{width}} {turn_summary(turn)}", Style.DIM)
    if len(shown) < len(result.turns):
        yield Line(f"Older turns: {command} turns --all", Style.DIM)
    start = f"{'t0':{width}} the session's start"
    yield Line(start + _HERE, Style.TITLE) if result.current == "t0" else Line(start)
    if result.current is None:
        yield Line("The code is at no turn's end: some changes were moved or put back, and others not.")
    other = next((t.ref for t in reversed(result.turns[:-1]) if t.ref != result.current), "t0")
    yield Line(
        f"Move the code: {command} goto {other}   and the conversation: {command} rewind {other}", Style.DIM
    )


def turn_summary(turn: TurnView) -> str:
    entries = f"#{turn.entries[0]}"
    if len(turn.entries) > 1:
        entries += f" to #{turn.entries[-1]}"
    undone = {"wholly": "  (undone)", "partly": PARTLY_UNDONE}.get(turn.undone, "")
    stat = f"{count(len(turn.files), 'file')}, +{turn.added} -{turn.removed}"
    if turn.files:
        stat += f": {some(turn.files)}"
    return f"{stat} ({entries}){undone}"


def marked(result: Marked, command: str) -> Line:
    turn, name = result.turn, result.name
    return Line(f"agent-undo: {turn} is now also {name}. To come back: {command} goto {name}")


def blame(result: Blame, command: str) -> Iterator[Line]:
    if result.incomplete:
        yield Line(f"agent-undo: old versions of {result.path} were dropped, so not every author is known.")
    elif not result.lines:
        what = f"no line of {result.path} was"
        if result.line:
            what = f"line {result.line} of {result.path} was not"
        yield Line(f"agent-undo: {what} written by the agent in a recorded session.")
    for _, run in groupby(result.lines, key=lambda line: line.place):
        lines = list(run)
        first = lines[0]
        session = f", session {first.session[:8]}" if first.session != result.session else ""
        doubt = " (uncertain)" if first.uncertain else ""
        yield Line(f'{first.ref} (t{first.turn}{session}){doubt} "{shorten(first.prompt, 60)}"', Style.TITLE)
        yield from (Line(f"   {line.line:>4} | {line.text[:200]}".rstrip()) for line in lines)
        yield Line(f"   Undo it: {command} {first.place}", Style.DIM)


def steps(result: StepsTaken, command: str) -> Iterator[Line]:
    if not result.steps:
        yield Line("agent-undo: nothing has been undone in this session.")
    if result.more:
        yield Line(f"Older steps: {command} list --steps --all", Style.DIM)
    for step in reversed(result.steps):
        yield Line(f"t{step.turn} {clock(step.time)} {step_title(step)}{' (by Claude)' * step.by_claude}")
        yield from (Line(f"   {line}", Style.DIM) for line in step.why.splitlines())


def step_title(step: StepView) -> str:
    files = some(list(map(git.name_of_path, step.paths)), _MOST_NAMED)
    what = f"{some(step.refs, _MOST_NAMED)} in {files}" if step.refs else files
    return f"{step.verb.value} {step.target}: {what}" if step.target else f"{step.verb.value} {what}"


def after_review(result: StepsTaken) -> Iterator[Line]:
    taken = [step for step in reversed(result.steps) if not step.by_claude]
    if not taken:
        yield Line("agent-undo: the review is closed, and changed no file.")
        return
    yield Line("agent-undo: the review is closed. With your next prompt, Claude is told of this:")
    yield from (Line(f"   {step_title(step)}") for step in taken)


def claimed(result: Claimed, command: str) -> Iterator[Line]:
    what = f"{some(result.refs)} in {some(list(map(git.name_of_path, result.paths)))}"
    counts = "counts" if len(result.refs) == 1 else "count"
    if result.cleared:
        yield Line(f"agent-undo: {what} {counts} as the agent's again.")
        return
    yield Line(f"agent-undo: {what} {counts} as your own edit, which an undo or a goto leaves.")
    if len(result.refs) <= _MOST_NAMED:
        yield Line(f"If that was a mistake: {command} mine {' '.join(result.refs)} --clear", Style.DIM)
