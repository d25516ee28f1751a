"""`list --steps`: the session's undos, redos and gotos, with their reasons."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.app.context import Caller, NothingRecorded, reading
from agent_undo.store.records import Step, Verb

PAGE = 10


@dataclass(frozen=True)
class StepView:
    verb: Verb
    target: str
    turn: int
    time: float
    refs: tuple[str, ...]
    paths: tuple[str, ...]
    why: str
    by_claude: bool


@dataclass(frozen=True)
class StepsTaken:
    session: str | None
    steps: tuple[StepView, ...] = ()  # newest first
    more: bool = False


def steps_taken(caller: Caller, everything: bool = False, since: float = 0) -> StepsTaken:
    try:
        with reading(caller) as context:
            views = [_view(step) for step in reversed(context.steps.done) if context.session.made(step)]
            views = [view for view in views if view.time >= since]
            shown = views if everything else views[:PAGE]
            return StepsTaken(context.session.id, tuple(shown), len(shown) < len(views))
    except NothingRecorded:
        return StepsTaken(caller.session)


def _view(step: Step) -> StepView:
    return StepView(
        verb=step.verb,
        target=step.target,
        turn=step.turn,
        time=step.id / 1e6,
        refs=tuple(dict.fromkeys(ref for move in step.moves for ref in move.ref.split())),
        paths=tuple(dict.fromkeys(move.change.path for move in step.moves)),
        why=step.why,
        by_claude=step.by_claude,
    )
