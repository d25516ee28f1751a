"""`turns`, `mark` and `goto`."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from agent_undo.app import clients, contents, references
from agent_undo.app.context import Caller, Context, NothingRecorded, Remarks, reading, writing
from agent_undo.app.outcome import Outcome, apply_plan, new_step, planner
from agent_undo.app.reasons import check_reason
from agent_undo.claude.memory import Memory
from agent_undo.errors import Refused, UsageError
from agent_undo.model import Change
from agent_undo.store import format, sessions
from agent_undo.store.editor_files import is_auto_save, without_editors_own
from agent_undo.store.lineage import lineages
from agent_undo.store.records import Entry, Mark, Part, Turn, Verb
from agent_undo.undo import left_by_goto, timeline
from agent_undo.undo.plan import Cause, Options, Plan, Skipped, gaps_in
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target, paths_in, whole_parts
from agent_undo.undo.timeline import Timeline

_NAME = re.compile(r"[^\W\d][\w.-]{0,63}")


@dataclass(frozen=True)
class TurnView:
    ref: str
    number: int
    time: float
    prompt: str
    names: tuple[str, ...]
    entries: tuple[str, ...]
    files: tuple[str, ...]
    added: int
    removed: int
    undone: str  # "", "partly" or "wholly"


@dataclass(frozen=True)
class Turns:
    session: str | None
    turns: tuple[TurnView, ...] = ()  # oldest first
    current: str | None = None  # where the code stands; None if at no turn's end
    remarks: Remarks = field(default_factory=Remarks)


@dataclass(frozen=True)
class Marked:
    name: str
    turn: str


@dataclass(frozen=True)
class GotoOptions:
    """How to go to a turn."""

    partial: bool = False
    exact: bool = False
    uncertain: bool = False
    force: bool = False
    dry_run: bool = False
    markers: bool = False
    git: bool = False


Way = GotoOptions  # its released name


def turns(caller: Caller) -> Turns:
    try:
        with reading(caller) as context:
            session = context.session
            state = context.look_and_judge(paths_in(session.entries.values()))
            by_turn: dict[int, list[Entry]] = defaultdict(list)
            for entry in session.entries.values():
                by_turn[entry.turn].append(entry)
            views = (
                _view(context, state, turn, by_turn[number]) for number, turn in sorted(session.turns.items())
            )
            position = Timeline(session, state, _left_alone(context)).position()
            current = None if position is None else f"t{position}"
            return Turns(session.id, tuple(views), current, context.remarks())
    except NothingRecorded:
        return Turns(caller.session)


def mark(caller: Caller, name: str, turn: str | None = None) -> Marked:
    """Name a turn: the one that the code stands at, unless another is given."""
    if not _NAME.fullmatch(name) or references.TURN.fullmatch(name):
        raise UsageError(
            f'"{name}" cannot be a name.', "Use one word that starts with a letter, such as tests-green."
        )
    with writing(caller) as context:
        session = context.session
        if turn:
            number = references.turn_number(session, turn)
        else:
            state = context.look_and_judge(paths_in(session.entries.values()))
            position = Timeline(session, state, _left_alone(context)).position()
            number = session.last_turn if position is None else position
        context.journal.append(format.encode(Mark(name, number)), 0)
        return Marked(name, f"t{number}")


def goto(
    caller: Caller, turn: str, way: GotoOptions = GotoOptions(), why: str = "", before: bool = False
) -> Outcome:
    """Move the code to how a turn left it; or with `before`, to how it found it."""
    check_reason(why)
    with writing(caller) as context:
        context, words = references.reach(context, [turn])
        named = references.turn_number(context.session, words[0] if words else turn.lstrip("#")[:8])
        number = code_before(context, named) if before else named
        if ":" not in turn:  # SESSION:tN says which session it means
            clients.check_not_cleared(context, f"t{number}")
        step = new_step(context, Verb.GOTO, f"{context.session.lead}t{number}", why)
        outcome = apply_plan(context, step, plan_goto(context, number, way), way.dry_run, not way.partial)
        return replace(outcome, dropped=f"{context.session.lead}t{named}") if before else outcome


def code_before(context: Context, turn: int) -> int:
    """The turn at which the code stood when this one began: the one before it, unless a goto came between."""
    session = context.session
    if not turn:
        raise Refused("t0 is the session's start, so nothing lies before it.", 'Leave out "before".')
    previous = max((number for number in session.turns if number < turn), default=0)
    earlier = [step for step in context.steps.done if session.made(step) and step.id < session.turns[turn].id]
    reversed_steps = {step.redoes for step in earlier}
    for step in reversed(earlier):
        match = references.TURN.fullmatch(step.target)
        if match and step.turn >= previous and step.id not in reversed_steps:
            return int(match[1])
    return previous


def plan_goto(context: Context, turn: int, way: GotoOptions) -> Plan:
    if way.exact:
        if context.uncovered:
            raise Refused(f"There is no snapshot to restore: {context.uncovered}.", "Leave out --exact.")
        context.look_everywhere()
    session = context.session
    state = context.look_and_judge(paths_in(session.entries.values()))
    is_left_alone = _left_alone(context, way)
    line = Timeline(session, state, is_left_alone)
    undo, redo, spared = (
        [t for t in side if not _is_moot(context, t)] for side in line.way_to(turn, way.exact)
    )
    restores = []
    if way.exact:
        moment = line.moment(turn)
        known = without_editors_own(lineages(context.project, context.steps, session.id, since=moment))
        restores = [each for each in timeline.between(known, timeline.NOW, moment) if not is_left_alone(each)]
        # A file that has not changed since is right as it is, even if the user had put a change back by then.
        changed = {path for path, links in known.items() if links[-1].change.id > moment}
        undo, redo = (
            [t for t in side if not changed.isdisjoint(t.part.change.paths)] for side in (undo, redo)
        )
    options = Options(
        force=way.force,
        uncertain=way.uncertain or way.exact,
        delete_created=True,
        exact=way.exact,
        markers=way.markers,
        git=way.git,
    )
    plan = planner(context, state, options).for_targets(undo, redo, restores)
    plan.skipped = [left for left in plan.skipped if left.cause not in (Cause.REVERTED, Cause.CANCELS_OUT)]
    plan.skipped += [Skipped(each.ref(each.hunks), each.part.change.path, Cause.REVERTED) for each in spared]
    plan.skipped += left_by_goto.not_asked(session, state, turn, way.git)
    plan.skipped += left_by_goto.users_switches(context.project, context.journal, line.moment(turn))
    plan.skipped += gaps_in(entry for entry in session.entries.values() if entry.turn > turn)
    return plan


def _left_alone(context: Context, way: GotoOptions = GotoOptions()) -> Callable[[Change], bool]:
    """A test for changes that are no part of the code at any turn.

    Those are Claude's own notes, uncertain auto-saves, what lies beyond the project and, unless asked for,
    git's doing.
    """
    project = context.project
    with project.locked():
        chosen = sessions.load(project, context.session.id).memory
    memory = Memory(project.root, {turn.transcript for turn in context.session.turns.values()}, chosen)
    parts = [target.part for target in whole_parts(context.session.entries.values())]
    left = {part.change.id for part in parts if part.doubt and all(map(is_auto_save, part.change.paths))}
    if not way.git:
        left |= {part.change.id for part in parts if part.change.git_item or (part.by_git and not way.exact)}

    def is_left_alone(change: Change) -> bool:
        is_memory = all(project.locate(path) in memory for path in change.paths)
        return is_memory or change.beyond or change.id in left

    return is_left_alone


def _is_moot(context: Context, target: Target) -> bool:
    """Whether the change was made in a subagent's work tree that has gone."""
    path = target.part.change.path
    tree = "/".join(path.split("/")[:3])
    return timeline.in_agent_work_tree(path) and not os.path.isdir(context.project.locate(tree))


def _how_far_undone(state: UndoState, parts: list[Part]) -> str:
    undone = sum(len(state.undone(part)) for part in parts)
    if not undone:
        hunks = ((part.change.id, index) for part in parts for index in part.all_hunks)
        return "partly" if any(map(state.is_partly_undone, hunks)) else ""
    return "wholly" if undone == sum(len(part.hunks) for part in parts) else "partly"


def _view(context: Context, state: UndoState, turn: Turn, entries: list[Entry]) -> TurnView:
    parts = [part for entry in entries for part in entry.parts]
    counted = [
        part
        for entry in entries
        for part in entry.parts
        if entry.is_edit or not (part.change.ignored or part.change.git_item)
    ]
    edits = [edit for part in counted for edit in part.edits]
    return TurnView(
        ref=f"t{turn.number}",
        number=turn.number,
        time=turn.time,
        prompt=contents.prompt_of(context, turn),
        names=tuple(name for name, number in context.session.marks.items() if number == turn.number),
        entries=tuple(str(entry.number) for entry in entries),
        files=tuple(sorted({part.change.path for part in counted})),
        added=sum(edit.new_count for edit in edits),
        removed=sum(edit.old_count for edit in edits),
        undone=_how_far_undone(state, parts),
    )
