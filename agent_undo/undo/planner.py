"""From chosen reverts to a plan: newest first, each file whole or not at all."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agent_undo.model import ABSENT, Change, Kind
from agent_undo.patch.markers import holds_markers
from agent_undo.store.coverage import Coverage
from agent_undo.store.history import HunkId, Session
from agent_undo.store.lineage import Link, Sightings, lineages_across_renames
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Move, Outside, Piece, Step
from agent_undo.system.sqlite_files import database_beside
from agent_undo.undo import aliases, cautions, git_obstacles, git_reverts, marking, obstacles
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.cancelling import cancelling
from agent_undo.undo.committed import committed_since
from agent_undo.undo.databases import Databases
from agent_undo.undo.last_copies import LastCopies
from agent_undo.undo.next_steps import needs_consent
from agent_undo.undo.plan import CannotRevert, Cause, Options, Plan, Revert, Reverted, SetAside, Skipped
from agent_undo.undo.reversal import reversal
from agent_undo.undo.revert import Reverter
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target, by_change, entry_of, hunks_of, whole_parts
from agent_undo.undo.workspace import Workspace


@dataclass
class Planner:
    project: Project
    coverage: Coverage
    session: Session
    state: UndoState
    options: Options
    is_redo: bool = False  # it returns the files to a state that the user has seen

    @cached_property
    def _began(self) -> int:
        return min((turn.id for turn in self.session.turns.values()), default=0)

    @cached_property
    def _parts(self) -> dict[int, Target]:
        return by_change(self.session.entries.values())

    def for_targets(
        self, undo: Sequence[Target], redo: Sequence[Target] = (), restores: Sequence[Change] = ()
    ) -> Plan:
        reverts, skipped = [], []
        for targets, applies in ((undo, False), (redo, True)):
            for target in targets:
                if not applies and (mine := self._mine_in(target) & target.hunks):
                    skipped.append(Skipped(target.ref(mine), target.part.change.path, Cause.MINE))
                    target = target.without(mine)
                    if not target.hunks:
                        continue
                own = self.state.reverts_for(target, applies)
                if item := self._why_skipped(target, own):
                    skipped.append(item)
                else:
                    reverts += own
        return self.for_reverts(reverts, restores, skipped)

    def for_reverts(
        self, reverts: Sequence[Revert], restores: Sequence[Change] = (), skipped: Sequence[Skipped] = ()
    ) -> Plan:
        """Plan the reverts. Then give each restore's path its `after`, whatever stands there."""
        reverts = self._with_markers(reverts)
        if self.options.cascade and self.options.markers:
            reverts = self._cascaded(reverts, skipped)
        aside: dict[int, Skipped] = {}  # why a part is left alone, by its change's id
        while True:
            plan, workspace = self._attempt(reverts, _held_up(skipped), aside)
            if self.options.cascade and (more := self._cascade(plan, reverts)):
                reverts = more
                aside = {}
                continue
            if self.options.markers and len(split := marking.hunk_by_hunk(plan, reverts)) > len(reverts):
                reverts = split
                continue
            self._settle(plan, workspace, restores, skipped)
            found = (
                _cancelling(plan, reverts, aside)
                or git_reverts.companions(plan, reverts, self._parts)
                or self._last_copies(plan, workspace)
            )
            if not found:
                break
            aside.update(found)
        if self.options.markers and any(move.forced for move in plan.moves):
            marking.mark(plan, workspace, self._attempt(reverts, _held_up(skipped), aside, yields=True)[1])
        overwritten = {move.change.path for move in plan.moves if move.forced}
        plan.skipped = [
            each for each in plan.skipped if each.cause is not Cause.MINE or each.path not in overwritten
        ]
        plan.cautions = [
            *cautions.of(plan, workspace),
            *aliases.cautions(self.project, plan),
            *self._databases(workspace).cautions(plan),
            *committed_since(workspace, plan),
        ]
        return plan

    def _cascaded(self, reverts: list[Revert], skipped: Sequence[Skipped]) -> list[Revert]:
        """The reverts with all that a cascade adds, so that markers stand only around what it cannot take."""
        plain = replace(self, options=replace(self.options, markers=False))
        while more := plain._cascade(plain._attempt(reverts, _held_up(skipped), {})[0], reverts):
            reverts = more
        return reverts

    def _mine_in(self, target: Target) -> frozenset[int]:
        return self.state.steps.mine_in(target.part.change.id)

    def _takes_out_mine(self, revert: Revert) -> bool:
        """Whether it would take out what the user calls their own, as the reversal of a goto may."""
        mine = self.state.steps.mine_in(revert.part.change.id) if revert.part else frozenset()
        return not revert.applies and not mine.isdisjoint(hunks_of(revert.pieces))

    def _with_markers(self, reverts: Sequence[Revert]) -> list[Revert]:
        """The reverts. Where one reverses a move that markers still stand on, all of that goes together."""
        origins = {revert.origin.id for revert in reverts}
        more = []
        for path in {revert.origin.path for revert in reverts if not revert.literal}:
            for move, step in self.state.steps.moves_on.get(path, ()):
                if move.marks and move.applies:
                    more += self._unmarking(move, step, origins)
        return [*reverts, *more]

    def _unmarking(self, marks: Move, step: Step, origins: set[int]) -> list[Revert]:
        """What must go along if any of the `origins` lies under these markers, and they still stand."""
        path = marks.change.path
        under = [move for move in step.moves if move.change.path == path and move.forced]
        others = tuple(move for move in under if move.change.id not in origins)
        if len(others) == len(under):
            return []
        workspace = Workspace(self.project, self.coverage, {})
        now = workspace.track(path).now
        if not holds_markers(workspace.text_of(now)):
            return []
        rest = reversal(replace(step, moves=others), self._parts, self.state, {path: now})
        return [Revert(marks.change, marks=True), *rest]

    def _settle(
        self, plan: Plan, workspace: Workspace, restores: Sequence[Change], skipped: Sequence[Skipped]
    ) -> None:
        """Add the restores, and drop all that could not be written."""
        databases = self._databases(workspace)
        for restore in restores:
            _restore(plan, workspace, restore)
        if self.options.force and not restores:
            _complete_databases(plan, workspace, databases)
        plan.skipped[:0] = skipped
        plan.give_up(_held_up(plan.skipped))
        while (
            reasons := obstacles.find(self.project, plan, self.options)
            or databases.troubles(plan)
            or git_obstacles.troubles(workspace, plan)
        ):
            plan.refuse(reasons)
        plan.skipped = databases.explained(plan.skipped)

    def _databases(self, workspace: Workspace) -> Databases:
        return Databases(workspace, self.state.steps, self.session.id, self._began)

    def _last_copies(self, plan: Plan, workspace: Workspace) -> dict[int, Skipped]:
        if self.is_redo:
            return {}
        sightings = Sightings(self.project, self.state.steps, self.session.id, self._began, len(plan.moves))
        copies = LastCopies(plan, workspace, sightings, self._outside(), self._parts, self.state.is_applied)
        return copies.endangered()

    def _outside(self) -> Iterator[Change]:
        for record in self.project.journal(self.session.id).read_only(Outside):
            yield from record.changes

    def _why_skipped(self, target: Target, reverts: Sequence[Revert]) -> Skipped | None:
        part = target.part
        change = part.change
        if not reverts:
            is_outside = change.id in self.state.reverted_outside and target.hunks <= self.state.undone(part)
            return Skipped(
                target.ref(target.hunks), change.path, Cause.REVERTED if is_outside else Cause.ALREADY
            )
        if reverts[0].applies or change.unrecorded or not needs_consent(part, target.named, self.options):
            return None
        stays = reverts[0].removes_new_file and not self.options.delete_created
        return Skipped(
            ref=" ".join(revert.ref for revert in reverts),
            path=change.path,
            cause=Cause.CREATED if stays else Cause.UNCERTAIN,
            detail=part.doubt,
            ignored=change.ignored,
            needs_consent=True,
        )

    def _attempt(
        self, reverts: list[Revert], held_up: set[str], aside: Mapping[int, Skipped], yields: bool = False
    ) -> tuple[Plan, Workspace]:
        """Do the reverts in a workspace, newest first. A path that is `held_up` is left as it is."""
        to_come = Counter(path for revert in reverts for path in revert.origin.paths)
        returning = Counter(map(_brings_back, reverts))
        since = min([self._began, *(revert.part.change.id for revert in reverts if revert.part)])
        known = lineages_across_renames(self.project, self.state.steps, self.session.id, to_come, since)
        workspace = Workspace(self.project, self.coverage, known)
        plan = Plan(options=self.options)
        planned: dict[HunkId, bool] = {}

        def is_applied(hunk: HunkId) -> bool:
            return planned[hunk] if hunk in planned else self.state.is_applied(hunk)

        new_files = {revert.origin.path for revert in reverts if revert.removes_new_file}

        def is_side_file(path: str) -> bool:
            """Whether it belongs to a database that is no new file itself."""
            database = database_beside(path)
            return bool(database) and database not in new_files and databases.is_database(database)

        with_git = {entry_of(revert.ref) for revert in reverts if revert.origin.git_item}

        def goes_with_head(revert: Revert) -> bool:
            return bool(revert.part and revert.part.checked_out) and entry_of(revert.ref) in with_git

        databases = self._databases(workspace)
        blockers = Blockers(workspace, self.session, self._parts, is_applied, self.state.steps.mine_in)
        reverter = Reverter(workspace, blockers, self.options, yields)
        for revert in sorted(reverts, key=lambda revert: -revert.origin.id):
            origin = revert.origin
            to_come.subtract(origin.paths)
            returning[_brings_back(revert)] -= 1
            try:
                if not held_up.isdisjoint(origin.paths):
                    raise CannotRevert(Cause.SAME_FILE)
                if revert.part and revert.part.change.id in aside:
                    raise SetAside(aside[revert.part.change.id])
                if self._takes_out_mine(revert):
                    raise CannotRevert(Cause.CANNOT, "you have said that it is your own change")
                must_go = returning[origin.path] > 0 or is_side_file(origin.path) or goes_with_head(revert)
                result = reverter.revert(revert, more_to_come=to_come[origin.path] > 0, must_go=must_go)
            except (CannotRevert, Damaged) as error:
                item = _skipped(revert, error, workspace)
                if item.cause is Cause.REVERTED and is_side_file(origin.path):
                    item = replace(item, cause=Cause.CHECKPOINTED, detail=database_beside(origin.path))
                plan.skipped.append(item)
                if item.cause.is_conflict:
                    held_up.update((*origin.paths, item.path))
            else:
                move = _add(plan, workspace, revert, result)
                left = hunks_of(revert.applied - revert.pieces)
                planned.update(((move.part, index), move.applies or index in left) for index in move.touched)
        return plan, workspace

    def _cascade(self, plan: Plan, reverts: list[Revert]) -> list[Revert] | None:
        """The reverts, with this session's later changes that they lie under; None if there are no more."""
        chosen: dict[int, frozenset[Piece]] = defaultdict(frozenset)
        for revert in reverts:
            if revert.part and not revert.applies:
                chosen[revert.part.change.id] |= revert.pieces
        grown = {}
        wanted = (item for item in plan.skipped if item.cause.is_refusal or self.options.delete_created)
        for blocker in (blocker for item in wanted for blocker in item.blockers):
            target = self._parts.get(blocker.part)
            if target is None:
                continue
            has_git = any(part.change.git_item for part in target.entry.parts)  # then it goes back whole
            for each in whole_parts([target.entry]) if has_git else [replace(target, hunks=blocker.hunks)]:
                own = each.part.change.id
                more = self.state.steps.pieces_of(own, each.hunks - self._mine_in(each)) - chosen[own]
                if more and not needs_consent(each.part, named=False, options=self.options):
                    chosen[own] |= more
                    grown[own] = each.only(chosen[own])
        wider = [
            each for each in reverts if each.applies or not each.part or each.part.change.id not in grown
        ]
        for target in grown.values():
            wider += self.state.reverts_for(target, applies=False)
        return wider if _count_pieces(wider) > _count_pieces(reverts) else None


def _add(plan: Plan, workspace: Workspace, revert: Revert, result: Reverted) -> Move:
    """Put a finished revert in the plan, and its result in the workspace."""
    hunks = {piece.hunk for piece in revert.pieces if not piece.edit}
    move = Move(
        change=result.change,
        reverses=abs(revert.origin.id),
        part=revert.part.change.id if revert.part else 0,
        hunks=tuple(sorted(hunks)),
        applies=revert.applies,
        ref=revert.ref,
        forced=result.forced,
        marks=revert.marks,
        pieces=tuple(sorted(piece for piece in revert.pieces if piece.hunk not in hunks)),
        spared=tuple(sorted(piece for piece in revert.every - revert.pieces if piece.hunk in hunks)),
    )
    plan.moves.append(move)
    plan.cautions += result.cautions
    for side in result.change.by_path():
        rebased = [side.after] if side.after.absent or result.change.source else result.rebased
        workspace.track(side.path).advance(Link(replace(side, id=0), move=move), revert.origin, rebased)
    return move


def _cancelling(plan: Plan, reverts: list[Revert], aside: Mapping[int, Skipped]) -> dict[int, Skipped]:
    """The parts that cancel out, in the files where following them one by one has failed."""
    troubled = {item.path for item in plan.skipped if item.cause.is_conflict or item.cause is Cause.REVERTED}
    whole = [each for each in reverts if each.origin.path in troubled and each.whole and not each.literal]
    ids = cancelling(revert.origin for revert in whole)
    parts = (revert.part.change.id for revert in whole if revert.part and revert.origin.id in ids)
    item = Skipped("", "", Cause.CANCELS_OUT)
    return {part: item for part in parts if aside.get(part) != item}


def _held_up(skipped: Iterable[Skipped]) -> set[str]:
    return {item.path for item in skipped if item.cause.is_conflict}


def _count_pieces(reverts: Iterable[Revert]) -> int:
    return sum(len(revert.pieces) for revert in reverts)


def _brings_back(revert: Revert) -> str:
    """The path that this revert fills, if it fills one."""
    origin = revert.origin
    if origin.source:
        return origin.source
    return origin.path if origin.after.absent and origin.before.known else ""


def _skipped(revert: Revert, error: CannotRevert | Damaged, workspace: Workspace) -> Skipped:
    """The refusal of a revert, under the name that its file has now."""
    item = error.skipped if isinstance(error, CannotRevert) else Skipped("", "", Cause.CANNOT, error.reason)
    origin = revert.origin
    path = origin.path if item.cause is Cause.SAME_FILE else workspace.home_of(origin).path
    return replace(item, ref=revert.ref, path=path, ignored=origin.ignored)


def _complete_databases(plan: Plan, workspace: Workspace, databases: Databases) -> None:
    restores = list(databases.completions(plan))
    for restore in restores:
        _restore(plan, workspace, restore)
    paths = {restore.path for restore in restores}
    plan.skipped = [item for item in plan.skipped if item.path not in paths or item.cause.is_conflict]


def _restore(plan: Plan, workspace: Workspace, restore: Change) -> None:
    now = workspace.track(restore.path).now
    if now.kind is Kind.FOLDER and restore.after.kind is not Kind.FOLDER:
        now = ABSENT  # as in a revert: other moves may clear the way
    if now == restore.after:
        return
    if not restore.after.known or (plan.options.exact and not now.known):
        plan.skipped.append(Skipped("", restore.path, Cause.UNRECORDED, restore.after.reason or now.reason))
    elif not now.known:
        plan.skipped.append(Skipped("", restore.path, Cause.CANNOT, now.reason))
    else:
        plan.moves.append(Move(replace(restore, before=now)))
