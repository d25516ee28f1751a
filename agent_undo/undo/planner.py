"""From chosen flips to a plan: newest first, each file whole or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agent_undo.model import ABSENT, Change, Kind
from agent_undo.store.coverage import Coverage
from agent_undo.store.history import HunkId, Session
from agent_undo.store.lineage import Link, lineages_across_renames
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Move
from agent_undo.undo import cautions, obstacles
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.plan import CannotRevert, Cause, Options, Plan, Revert, Skipped
from agent_undo.undo.revert import Reverter
from agent_undo.undo.state import UndoState
from agent_undo.undo.targets import Target, by_change
from agent_undo.undo.workspace import Workspace


@dataclass
class Planner:
    project: Project
    coverage: Coverage
    session: Session
    state: UndoState
    options: Options

    @cached_property
    def _parts(self) -> dict[int, Target]:
        return by_change(self.session.entries.values())

    def for_targets(
        self, undo: Sequence[Target], redo: Sequence[Target] = (), restores: Sequence[Change] = ()
    ) -> Plan:
        reverts, skipped = [], []
        for targets, applies in ((undo, False), (redo, True)):
            for target in targets:
                own = self.state.reverts_for(target, applies)
                if item := self._why_skipped(target, own):
                    skipped.append(item)
                else:
                    reverts += own
        return self.for_reverts(reverts, restores, skipped)

    def _why_skipped(self, target: Target, reverts: Sequence[Revert]) -> Skipped | None:
        change, doubt = target.part.change, target.part.doubt
        if not reverts:
            outside = change.id in self.state.reverted_outside and target.hunks <= self.state.undone(
                target.part
            )
            return Skipped(
                target.ref(target.hunks), change.path, Cause.REVERTED if outside else Cause.ALREADY
            )
        if not doubt or reverts[0].applies or target.named or self.options.uncertain or change.unrecorded:
            return None
        stays = reverts[0].removes_new_file and not self.options.delete_created
        ref = " ".join(revert.ref for revert in reverts)
        return Skipped(
            ref, change.path, Cause.CREATED if stays else Cause.UNCERTAIN, doubt, ignored=change.ignored
        )

    def for_reverts(
        self, reverts: Sequence[Revert], restores: Sequence[Change] = (), skipped: Sequence[Skipped] = ()
    ) -> Plan:
        """Once the flips are done, each wish's path is given its `after`, whatever stands there."""
        reverts = list(reverts)
        while True:
            plan, workspace = self._attempt(reverts, {e.path for e in skipped if e.cause.is_conflict})
            if not (self.options.cascade and (more := self._cascade(plan, reverts))):
                break
            reverts = more
        for restore in restores:
            _restore(plan, workspace, restore)
        plan.skipped[:0] = skipped
        plan.give_up({item.path for item in plan.skipped if item.cause.is_conflict})
        while reasons := obstacles.find(self.project, plan, self.options):
            plan.refuse(reasons)
        plan.cautions = cautions.of(plan, workspace)
        return plan

    def _attempt(self, reverts: list[Revert], stuck: set[str]) -> tuple[Plan, Workspace]:
        paths = Counter(path for revert in reverts for path in revert.origin.paths)
        since = min((turn.id for turn in self.session.turns.values()), default=0)
        known = lineages_across_renames(self.project, self.state.steps, self.session.id, paths, since)
        workspace, plan = Workspace(self.project, self.coverage, known), Plan(options=self.options)
        planned: dict[HunkId, bool] = {}

        def is_applied(hunk: HunkId) -> bool:
            return planned[hunk] if hunk in planned else self.state.is_applied(hunk)

        blockers = Blockers(workspace, self.session.id, self._parts, is_applied)
        reverter = Reverter(workspace, blockers, self.options)
        returning = Counter(map(_brings_back, reverts))
        for revert in sorted(reverts, key=lambda revert: -revert.origin.id):
            origin = revert.origin
            paths.subtract(origin.paths)
            returning[_brings_back(revert)] -= 1
            try:
                if not stuck.isdisjoint(origin.paths):
                    raise CannotRevert(Cause.SAME_FILE)
                result = reverter.revert(revert, paths[origin.path] > 0, returning[origin.path] > 0)
            except (CannotRevert, Damaged) as error:
                item = _skipped(revert, error, workspace)
                plan.skipped.append(item)
                if item.cause.is_conflict:
                    stuck.update((*origin.paths, item.path))
                continue
            part = revert.part.change.id if revert.part else 0
            hunks = tuple(sorted(revert.hunks))
            move = Move(result.change, abs(origin.id), part, hunks, revert.applies, revert.ref, result.forced)
            plan.moves += [Move(result.clearing), move] if result.clearing else [move]
            for side in result.change.by_path():
                rebased = [ABSENT] if side.after.absent else result.rebased
                workspace.track(side.path).advance(Link(replace(side, id=0), move=move), origin, rebased)
            planned.update(((part, index), revert.applies) for index in revert.hunks)
            plan.cautions += result.cautions
        return plan, workspace

    def _cascade(self, plan: Plan, reverts: list[Revert]) -> list[Revert] | None:
        """The flips, with this session's later changes that they lie under. Never a change of the user's."""
        chosen: dict[int, frozenset[int]] = {}
        for revert in reverts:
            if revert.part and not revert.applies:
                chosen[revert.part.change.id] = chosen.get(revert.part.change.id, frozenset()) | revert.hunks
        grown = {}
        wanted = (item for item in plan.skipped if item.cause.is_refusal or self.options.delete_created)
        for blocker in (blocker for item in wanted for blocker in item.blockers):
            target, have = self._parts.get(blocker.part), chosen.get(blocker.part, frozenset())
            if target and blocker.hunks - have and (self.options.uncertain or not target.part.doubt):
                chosen[blocker.part] = have | blocker.hunks
                grown[blocker.part] = replace(target, hunks=chosen[blocker.part])
        kept = [
            revert
            for revert in reverts
            if revert.applies or not revert.part or revert.part.change.id not in grown
        ]
        more = [revert for target in grown.values() for revert in self.state.reverts_for(target, False)]
        return (
            kept + more
            if sum(len(f.hunks) for f in kept + more) > sum(len(f.hunks) for f in reverts)
            else None
        )


def _brings_back(revert: Revert) -> str:
    """The path that this flip fills, if it fills one."""
    origin = revert.origin
    return origin.source or (origin.path if origin.after.absent and origin.before.known else "")


def _skipped(revert: Revert, error: CannotRevert | Damaged, workspace: Workspace) -> Skipped:
    """Under the name that the file has now."""
    item = (
        error.skipped if isinstance(error, CannotRevert) else Skipped("", "", Cause.CANNOT, obstacles.DAMAGED)
    )
    origin = revert.origin
    path = origin.path if item.cause is Cause.SAME_FILE else workspace.home_of(origin).path
    return replace(item, ref=revert.ref, path=path, ignored=origin.ignored)


def _restore(plan: Plan, workspace: Workspace, restore: Change) -> None:
    now = workspace.track(restore.path).now
    if now.kind is Kind.FOLDER and restore.after.kind is not Kind.FOLDER:
        now = ABSENT  # as in a flip: other moves may clear the way
    if now == restore.after:
        return
    if not restore.after.known or (plan.options.exact and not now.known):
        plan.skipped.append(Skipped("", restore.path, Cause.UNRECORDED, restore.after.reason or now.reason))
    elif not now.known:
        plan.skipped.append(Skipped("", restore.path, Cause.CANNOT, now.reason))
    else:
        plan.moves.append(Move(replace(restore, before=now)))
