"""The timeline and blame."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from agent_undo.app.blame import Blame
from agent_undo.app.travel import Marked, Turns, TurnView
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording.phrases import clock, count, shorten, some

PAGE = 30


def turns(result: Turns, command: str, everything: bool = False) -> Iterator[Line]:
    if not result.turns:
        yield Line("agent-undo: no turns are recorded in this session yet.")
        return
    shown = result.turns if everything else result.turns[-PAGE:]
    width = len(shown[-1].ref)
    for turn in reversed(shown):
        here = turn.ref == result.current
        style = Style.TITLE if here else Style.DIM if turn.undone == "wholly" else Style.PLAIN
        names = "".join(f" [{name}]" for name in turn.names)
        title = (
            f"{turn.ref:{width}} {clock(turn.time)} {shorten(turn.prompt, 60) or '(prompt not seen)'}{names}"
        )
        yield Line(title + "  <- the code is here" * here, style)
        if turn.entries:
            yield Line(f"{'':{width}} {turn_summary(turn)}", Style.DIM)
    if len(shown) < len(result.turns):
        yield Line(f"Older turns: {command} turns --all", Style.DIM)
    at_start = result.current == "t0"
    yield Line(
        f"{'t0':{width}} the session's start" + "  <- the code is here" * at_start,
        Style.TITLE if at_start else Style.PLAIN,
    )
    if result.current is None:
        yield Line("The code is at no turn's end: some changes were moved or put back, and others not.")
    other = next((t.ref for t in reversed(result.turns[:-1]) if t.ref != result.current), "t0")
    yield Line(
        f"Move the code: {command} goto {other}   and the conversation: {command} rewind {other}", Style.DIM
    )


def turn_summary(turn: TurnView) -> str:
    entries = f"#{turn.entries[0]}" + f" to #{turn.entries[-1]}" * (len(turn.entries) > 1)
    undone = {"wholly": "  (undone)", "partly": "  (partly undone)"}.get(turn.undone, "")
    stat = f"{count(len(turn.files), 'file')}, +{turn.added} -{turn.removed}"
    return f"{stat}{': ' * bool(turn.files)}{some(turn.files)} ({entries}){undone}"


def marked(result: Marked, command: str) -> Line:
    turn, name = result.turn, result.name
    return Line(f"agent-undo: {turn} is now also {name}. To come back: {command} goto {name}")


def blame(result: Blame, command: str) -> Iterator[Line]:
    if not result.lines:
        what = (
            f"line {result.line} of {result.path} was not" if result.line else f"no line of {result.path} was"
        )
        yield Line(f"agent-undo: {what} written by the agent in a recorded session.")
    for _, run in groupby(result.lines, key=lambda line: (line.session, line.ref)):
        lines = list(run)
        first = lines[0]
        session = f", session {first.session[:8]}" * (first.session != result.session)
        doubt = " (uncertain)" * first.uncertain
        yield Line(f'{first.ref} (t{first.turn}{session}){doubt} "{shorten(first.prompt, 60)}"', Style.TITLE)
        yield from (Line(f"   {line.line:>4} | {line.text[:200]}".rstrip()) for line in lines)
        yield Line(f"   Undo it: {command} {first.undo}", Style.DIM)
