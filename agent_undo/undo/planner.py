"""From chosen flips to a plan: newest first, each file whole or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agent_undo.model import ABSENT, Change, Kind
from agent_undo.store.coverage import Coverage
from agent_undo.store.history import Hunk, Session
from agent_undo.store.lineage import Link, lineages_across_renames
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Move
from agent_undo.undo import cautions, obstacles
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.flipping import Flipper
from agent_undo.undo.plan import Cause, Flip, Left, Options, Plan, Stuck
from agent_undo.undo.standing import Standing, Target, by_change
from agent_undo.undo.workspace import Workspace


@dataclass
class Planner:
    project: Project
    coverage: Coverage
    session: Session
    standing: Standing
    options: Options

    @cached_property
    def _parts(self) -> dict[int, Target]:
        return by_change(self.session.entries.values())

    def for_targets(
        self, undo: Sequence[Target], redo: Sequence[Target] = (), wishes: Sequence[Change] = ()
    ) -> Plan:
        flips, skipped = [], []
        for targets, applies in ((undo, False), (redo, True)):
            for target in targets:
                own = self.standing.flips(target, applies)
                if left := self._why_skipped(target, own):
                    skipped.append(left)
                else:
                    flips += own
        return self.for_flips(flips, wishes, skipped)

    def _why_skipped(self, target: Target, flips: Sequence[Flip]) -> Left | None:
        change, doubt = target.part.change, target.part.doubt
        if not flips:
            outside = change.id in self.standing.reverted and target.hunks <= self.standing.undone(
                target.part
            )
            return Left(target.ref(target.hunks), change.path, Cause.REVERTED if outside else Cause.ALREADY)
        if not doubt or flips[0].applies or target.named or self.options.uncertain or change.unrecorded:
            return None
        stays = flips[0].removes_new_file and not self.options.delete_created
        ref = " ".join(flip.ref for flip in flips)
        return Left(
            ref, change.path, Cause.CREATED if stays else Cause.UNCERTAIN, doubt, ignored=change.ignored
        )

    def for_flips(
        self, flips: Sequence[Flip], wishes: Sequence[Change] = (), skipped: Sequence[Left] = ()
    ) -> Plan:
        """Once the flips are done, each wish's path is given its `after`, whatever stands there."""
        flips = list(flips)
        while True:
            plan, workspace = self._attempt(flips, {e.path for e in skipped if e.cause.is_conflict})
            if not (self.options.cascade and (more := self._cascade(plan, flips))):
                break
            flips = more
        for wish in wishes:
            _grant(plan, workspace, wish)
        plan.left[:0] = skipped
        plan.give_up({left.path for left in plan.left if left.cause.is_conflict})
        while reasons := obstacles.find(self.project, plan, self.options):
            plan.refuse(reasons)
        plan.cautions = cautions.of(plan, workspace)
        return plan

    def _attempt(self, flips: list[Flip], stuck: set[str]) -> tuple[Plan, Workspace]:
        paths = Counter(path for flip in flips for path in flip.origin.paths)
        since = min((turn.id for turn in self.session.turns.values()), default=0)
        known = lineages_across_renames(self.project, self.standing.steps, self.session.id, paths, since)
        workspace, plan = Workspace(self.project, self.coverage, known), Plan(options=self.options)
        planned: dict[Hunk, bool] = {}

        def is_applied(hunk: Hunk) -> bool:
            return planned[hunk] if hunk in planned else self.standing.is_applied(hunk)

        blockers = Blockers(workspace, self.session.id, self._parts, is_applied)
        flipper = Flipper(workspace, blockers, self.options)
        returning = Counter(map(_brings_back, flips))
        for flip in sorted(flips, key=lambda flip: -flip.origin.id):
            origin = flip.origin
            paths.subtract(origin.paths)
            returning[_brings_back(flip)] -= 1
            try:
                if not stuck.isdisjoint(origin.paths):
                    raise Stuck(Cause.SAME_FILE)
                flipped = flipper.flip(flip, paths[origin.path] > 0, returning[origin.path] > 0)
            except (Stuck, Damaged) as error:
                left = _left(flip, error, workspace)
                plan.left.append(left)
                if left.cause.is_conflict:
                    stuck.update((*origin.paths, left.path))
                continue
            part = flip.part.change.id if flip.part else 0
            hunks = tuple(sorted(flip.hunks))
            move = Move(flipped.change, abs(origin.id), part, hunks, flip.applies, flip.ref, flipped.forced)
            plan.moves += [Move(flipped.clearing), move] if flipped.clearing else [move]
            for side in flipped.change.by_path():
                rebased = [ABSENT] if side.after.absent else flipped.rebased
                workspace.track(side.path).advance(Link(replace(side, id=0), move=move), origin, rebased)
            planned.update(((part, index), flip.applies) for index in flip.hunks)
            plan.cautions += flipped.cautions
        return plan, workspace

    def _cascade(self, plan: Plan, flips: list[Flip]) -> list[Flip] | None:
        """The flips, with this session's later changes that they lie under. Never a change of the user's."""
        chosen: dict[int, frozenset[int]] = {}
        for flip in flips:
            if flip.part and not flip.applies:
                chosen[flip.part.change.id] = chosen.get(flip.part.change.id, frozenset()) | flip.hunks
        grown = {}
        wanted = (left for left in plan.left if left.cause.is_refusal or self.options.delete_created)
        for blocker in (blocker for left in wanted for blocker in left.blockers):
            target, have = self._parts.get(blocker.part), chosen.get(blocker.part, frozenset())
            if target and blocker.hunks - have and (self.options.uncertain or not target.part.doubt):
                chosen[blocker.part] = have | blocker.hunks
                grown[blocker.part] = replace(target, hunks=chosen[blocker.part])
        kept = [flip for flip in flips if flip.applies or not flip.part or flip.part.change.id not in grown]
        more = [flip for target in grown.values() for flip in self.standing.flips(target, False)]
        return (
            kept + more if sum(len(f.hunks) for f in kept + more) > sum(len(f.hunks) for f in flips) else None
        )


def _brings_back(flip: Flip) -> str:
    """The path that this flip fills, if it fills one."""
    origin = flip.origin
    return origin.source or (origin.path if origin.after.absent and origin.before.known else "")


def _left(flip: Flip, error: Stuck | Damaged, workspace: Workspace) -> Left:
    """Under the name that the file has now."""
    left = error.left if isinstance(error, Stuck) else Left("", "", Cause.CANNOT, obstacles.DAMAGED)
    origin = flip.origin
    path = origin.path if left.cause is Cause.SAME_FILE else workspace.home_of(origin).path
    ignored = origin.ignored if path == origin.path else workspace.is_private(origin)
    return replace(left, ref=flip.ref, path=path, ignored=ignored)


def _grant(plan: Plan, workspace: Workspace, wish: Change) -> None:
    now = workspace.track(wish.path).now
    if now.kind is Kind.FOLDER and wish.after.kind is not Kind.FOLDER:
        now = ABSENT  # as in a flip: other moves may clear the way
    if now == wish.after:
        return
    if not wish.after.known or (plan.options.exact and not now.known):
        plan.left.append(Left("", wish.path, Cause.UNRECORDED, wish.after.reason or now.reason))
    elif not now.known:
        plan.left.append(Left("", wish.path, Cause.CANNOT, now.reason))
    else:
        plan.moves.append(Move(replace(wish, before=now)))
