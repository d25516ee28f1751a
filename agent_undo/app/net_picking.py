"""Keeping and undoing some of what the net view shows.

An undo goes by place, so that the journals know which of the agent's steps are undone. Where those steps
cannot be parted as the view shows them, the shown lines are written as they are.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from agent_undo.app import places
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.lines import AuthoredFile
from agent_undo.app.net_history import Histories, Rewrite
from agent_undo.app.net_scope import REVIEW, Scope, span_of
from agent_undo.app.outcome import planner
from agent_undo.app.references import Place
from agent_undo.errors import Refused
from agent_undo.model import Change
from agent_undo.store import format
from agent_undo.store.lineage import was_ignored
from agent_undo.store.records import Kept
from agent_undo.undo import net
from agent_undo.undo.authorship import Stroke, StrokeId
from agent_undo.undo.net import NetEdit
from agent_undo.undo.plan import Cause, Caution, Concern, Options, Plan, Skipped, writes_of
from agent_undo.undo.targets import paths_of

_SEE_THE_DIFF = "See /agent-undo diff --agent-only"
_TANGLED = {Cause.CONFLICT, Cause.SAME_FILE, Cause.REVERTED, Cause.CANCELS_OUT, Cause.ALREADY}
_SECOND_TRIES = (Concern.LAYOUT, Concern.RENAMED, Concern.STALE_NAME)


@dataclass(frozen=True)
class Picked:
    file: AuthoredFile
    places: Sequence[Place]
    edits: Sequence[NetEdit]
    every: Sequence[NetEdit]  # that the file has

    @property
    def strokes(self) -> list[Stroke]:
        groups = {id(edit.strokes): edit.strokes for edit in self.edits}
        return [stroke for group in groups.values() for stroke in group]


def at_places(context: Context, at: Sequence[Place], since: str) -> list[Picked]:
    found = []
    for path, own in places.by_path(context, at).items():
        file, every = _edits_in(context, path, since)
        hit = [edit for place in own for edit in _edits_at(context, file, every, place)]
        found.append(_picked(file, own, hit, every))
    return found


def as_shown(
    context: Context, chosen: Mapping[Place, Set[StrokeId]], shown: Set[StrokeId], since: str
) -> list[Picked]:
    """The edits that a view showed with these strokes. Their lines may have moved since."""
    found = []
    for path in dict.fromkeys(place.path for place in chosen):
        file, every = _edits_in(context, path, since)
        own = {place: ids for place, ids in chosen.items() if place.path == path}
        ids = set().union(*own.values())
        hit = [edit for edit in every if any(stroke.id in ids for stroke in edit.strokes)]
        picked = _picked(file, list(own), hit, every)
        if not hit or any(stroke.id not in shown for stroke in picked.strokes):
            raise Refused(f"Those lines of {path} have changed since they were shown.", "Look at them again.")
        is_in_place = all(any(_touches(edit, file, place) for edit in hit) for place in own)
        spans = [Place(path, *span_of(edit, file)) for edit in hit]
        found.append(picked if is_in_place else replace(picked, places=spans))
    return found


def keep(context: Context, chosen: Set[StrokeId], shown: Set[StrokeId]) -> int:
    """Keep some of the strokes that a view shows. A hunk of which it has no more is kept whole."""
    unfinished = {(part, piece.hunk) for part, piece in shown - chosen}
    touched = {(part, piece.hunk) for part, piece in chosen}
    pieces = tuple((part, piece) for part, piece in chosen if (part, piece.hunk) in unfinished)
    context.journal.append(format.encode(Kept(tuple(sorted(touched - unfinished)), pieces)), 0)
    return len(touched)


def keep_places(context: Context, at: Sequence[Place]) -> int:
    """Returns the number of hunks."""
    picks = at_places(context, at, REVIEW)
    shown = {stroke.id for each in picks for stroke in replace(each, edits=each.every).strokes}
    return keep(context, {stroke.id for each in picks for stroke in each.strokes}, shown)


def keep_shown(caller: Caller, chosen: Set[StrokeId], shown: Set[StrokeId]) -> int:
    with writing(caller) as context:
        return keep(context, chosen, shown)


def plan_undo(context: Context, picks: Sequence[Picked], options: Options) -> tuple[Plan, places.Selection]:
    selection = places.Selection()
    for each in picks:
        path = each.file.key
        selection.typed[path] = tuple(places.typed(context, path, at.first, at.last) for at in each.places)
        beyond = (edit for edit in each.edits if not any(_touches(edit, each.file, at) for at in each.places))
        if spans := tuple(span_of(edit, each.file) for edit in beyond):
            selection.cautions.append(Caution(path, Concern.WIDENED, spans=spans))
    by_place = [each for each in picks if not any(isinstance(s.author.part, Rewrite) for s in each.strokes)]
    plan = _plan(context, by_place, [], options)
    by_place = [each for each in by_place if _does_as_shown(context, each, plan)]
    if len(by_place) < len(picks):
        written = [each for each in picks if not any(each is other for other in by_place)]
        plan = _plan(context, by_place, written, options)
    return plan, selection


def _plan(context: Context, by_place: Sequence[Picked], written: Sequence[Picked], options: Options) -> Plan:
    targets = [target for each in by_place for target in places.targets_of(context, each.strokes)]
    paths = {each.file.key for each in (*by_place, *written)} | paths_of(target.part for target in targets)
    doubts = {each.file.key: edit.doubt for each in written for edit in each.edits if edit.doubt}
    doubts = {} if options.uncertain else doubts
    changes = [_as_shown(context, each) for each in written if each.file.key not in doubts]
    plan = planner(context, context.look_and_judge(paths), options).for_targets(targets, (), changes)
    plan.skipped += (
        Skipped("", path, Cause.UNCERTAIN, why, needs_consent=True) for path, why in doubts.items()
    )
    writes = writes_of(plan.moves)
    for change in changes:
        if change.path in writes and writes[change.path].before != change.before:
            raise Refused(f"{change.path} changed just now.", "Try again.")
    return plan


def _as_shown(context: Context, picked: Picked) -> Change:
    file = picked.file
    blob = context.project.objects.put(file.joined(net.without(picked.edits, file.lines)[0]))
    return Change(0, file.key, file.now, replace(file.now, blob=blob), ignored=was_ignored(file.links))


def _does_as_shown(context: Context, picked: Picked, plan: Plan) -> bool:
    """Whether to go by the plan for this file. It knows better after a formatter, and about consent."""
    path = picked.file.key
    causes = {item.cause for item in plan.skipped if item.path == path}
    if any(edit.is_formatted for edit in picked.edits) or causes - _TANGLED:
        return True
    write = writes_of(plan.moves).get(path)
    if write is None or causes:
        return False
    wanted = _as_shown(context, picked).after.blob
    is_second_try = any(each.path == path and each.concern in _SECOND_TRIES for each in plan.cautions)
    is_emptied = write.after.absent and not context.project.objects.get(wanted)
    return write.after.blob == wanted or is_second_try or is_emptied


def _edits_in(context: Context, path: str, since: str) -> tuple[AuthoredFile, list[NetEdit]]:
    scope = Scope(context, context.look_and_judge([path]), since)
    links = Histories(context, scope, [path]).of(path).links
    file = AuthoredFile(context, context.project.locate(path), "review", links)
    if file.is_notebook:
        raise Refused(f"{path} is a notebook, which the net view names by references.", _SEE_THE_DIFF)
    return file, scope.edits_in(file)


def _edits_at(context: Context, file: AuthoredFile, every: Sequence[NetEdit], place: Place) -> list[NetEdit]:
    """The edits of these lines, and deletions between them. If there is none, deletions next to them."""
    file.check(place.first)
    touched = [edit for edit in every if _touches(edit, file, place)]
    if not touched:
        where = places.typed(context, file.key, place.first, place.last)
        raise Refused(f"No new work of the agent's stands at {where}.", _SEE_THE_DIFF)
    spans = ((edit, *span_of(edit, file)) for edit in touched)
    return [
        edit for edit, first, last in spans if edit.count or place.first <= first <= last <= place.last
    ] or touched


def _touches(edit: NetEdit, file: AuthoredFile, place: Place) -> bool:
    first, last = span_of(edit, file)
    return first <= place.last and place.first <= last


def _picked(
    file: AuthoredFile, at: Sequence[Place], hit: Iterable[NetEdit], every: Sequence[NetEdit]
) -> Picked:
    groups = {id(edit.strokes) for edit in hit}
    return Picked(file, at, [edit for edit in every if id(edit.strokes) in groups], every)
