"""Telling Claude, once, what was taken back."""

from __future__ import annotations

from dataclasses import dataclass, replace

from agent_undo.store.history import Session, Steps
from agent_undo.store.notes import SessionState
from agent_undo.store.project import Project
from agent_undo.store.records import Move, Step, Verb


@dataclass(frozen=True)
class Moved:
    ref: str
    path: str
    applied: bool
    partly: bool = False


@dataclass(frozen=True)
class News:
    verb: Verb
    target: str
    why: str
    moved: tuple[Moved, ...]
    marked: tuple[str, ...] = ()  # the files that it left with conflict markers


def take_news(project: Project, state: SessionState) -> list[News]:
    """The steps that Claude has not heard of, which now count as told. Hold the project's lock."""
    size = project.steps.size()
    if size == state.told_size:
        return []
    fresh = [step for step in Steps(project.steps).done if step.id > state.told]
    state.told = max([state.told, *(step.id for step in fresh)])
    state.told_size = size
    # Claude has read the answer to its own call.
    fresh = [step for step in fresh if not (step.by_claude and step.session == state.session)]
    if not fresh:
        return []
    session = Session.load(project.journal(state.session))
    news = [each for step in fresh if (each := _news(step, session, state.unheard_of))]
    state.unheard_of = 0
    marked = {move.change.path: move.applies for step in fresh for move in step.moves if move.marks}
    return [replace(each, marked=tuple(filter(marked.get, each.marked))) for each in news]


def _news(step: Step, session: Session, unheard_of: int) -> News | None:
    numbers = {part.change.id: entry.number for entry in session.entries.values() for part in entry.parts}

    def concerns_it(move: Move) -> bool:
        if move.part not in numbers:
            return step.session == session.id or (not move.part and session.made(step))
        return not unheard_of or numbers[move.part] < unheard_of

    moves = list(filter(concerns_it, step.moves))
    if not moves and not (step.verb is Verb.REWIND and session.made(step)):
        return None
    moved = (
        Moved(move.ref, move.change.path, move.applies, bool(move.pieces)) for move in moves if not move.marks
    )
    paths = {move.change.path for move in moves}
    marked = (
        move.change.path for move in step.moves if move.marks and move.applies and move.change.path in paths
    )
    return News(step.verb, step.target, step.why, tuple(dict.fromkeys(moved)), tuple(marked))
