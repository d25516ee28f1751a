"""From chosen flips to a plan: newest first, each file whole or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from agent_undo.model import ABSENT, Change, Kind
from agent_undo.patch import syntax
from agent_undo.store.coverage import Coverage
from agent_undo.store.history import Hunk, Session
from agent_undo.store.lineage import Link, lineages
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.store.records import Move
from agent_undo.undo import obstacles
from agent_undo.undo.blockers import Blame
from agent_undo.undo.flipping import Flipper
from agent_undo.undo.plan import Cause, Caution, Concern, Flip, Left, Options, Plan, Stuck, writes_of
from agent_undo.undo.standing import Standing, Target, whole_parts
from agent_undo.undo.workspace import Workspace

_SYNTAX_BUDGET = 2_000_000  # bytes parsed for one plan


@dataclass
class Planner:
    project: Project
    coverage: Coverage
    session: Session
    standing: Standing
    options: Options

    def for_targets(
        self, undo: Sequence[Target], redo: Sequence[Target] = (), wishes: Sequence[Change] = ()
    ) -> Plan:
        flips, skipped = self._choose(undo, redo)
        plan = self.for_flips(flips, wishes)
        plan.left = skipped + plan.left
        return plan

    def _choose(self, undo: Sequence[Target], redo: Sequence[Target]) -> tuple[list[Flip], list[Left]]:
        flips, skipped = [], []
        for targets, applies in ((undo, False), (redo, True)):
            for target in targets:
                change, own = target.part.change, self.standing.flips(target, applies)
                if not own:
                    cause = Cause.REVERTED if change.id in self.standing.reverted else Cause.ALREADY
                    skipped.append(Left(target.ref(target.hunks), change.path, cause))
                elif not applies and target.part.doubt and not (target.named or self.options.uncertain):
                    skipped.append(Left(own[0].ref, change.path, Cause.UNCERTAIN, target.part.doubt))
                else:
                    flips += own
        return flips, skipped

    def for_flips(self, flips: Sequence[Flip], wishes: Sequence[Change] = ()) -> Plan:
        """Once the flips are done, each wish's path is given its `after`, whatever stands there."""
        flips = list(flips)
        while True:
            plan, workspace = self._attempt(flips)
            if not (self.options.cascade and (more := self._cascade(plan, flips))):
                break
            flips = more
        for wish in wishes:
            _grant(plan, workspace, wish)
        plan.give_up({left.path for left in plan.left if left.cause.is_conflict})
        while reasons := obstacles.find(self.project, plan, self.options):
            plan.refuse(reasons)
        plan.cautions += _syntax_cautions(workspace, writes_of(plan.moves).values())
        return plan

    def _attempt(self, flips: list[Flip]) -> tuple[Plan, Workspace]:
        paths = Counter(path for flip in flips for path in flip.origin.paths)
        known = (
            lineages(self.project, self.standing.steps, self.session.id, paths, self._since())
            if paths
            else {}
        )
        workspace, plan = Workspace(self.project, self.coverage, known), Plan()
        planned: dict[Hunk, bool] = {}

        def is_applied(hunk: Hunk) -> bool:
            recorded = self.standing.steps.is_applied(hunk) and hunk[0] not in self.standing.reverted
            return planned.get(hunk, recorded)

        flipper = Flipper(workspace, Blame(workspace, self.session.id, is_applied), self.options)
        stuck: set[str] = set()
        for flip in sorted(flips, key=lambda flip: -flip.origin.id):
            origin = flip.origin
            paths.subtract(origin.paths)
            try:
                if not stuck.isdisjoint(origin.paths):
                    raise Stuck(Cause.SAME_FILE)
                flipped = flipper.flip(flip, more_to_come=paths[origin.path] > 0)
            except (Stuck, Damaged) as error:
                left = (
                    error.left if isinstance(error, Stuck) else Left("", "", Cause.CANNOT, obstacles.DAMAGED)
                )
                plan.left.append(replace(left, ref=flip.ref, path=origin.path, ignored=origin.ignored))
                if left.cause.is_conflict:
                    stuck.update(origin.paths)
                continue
            part = flip.part.change.id if flip.part else 0
            move = Move(
                flipped.change, abs(origin.id), part, tuple(sorted(flip.hunks)), flip.applies, flip.ref
            )
            for side in flipped.change.by_path():
                rebased = [ABSENT] if side.after.absent else flipped.rebased
                workspace.track(side.path).advance(Link(replace(side, id=0), move=move), origin, rebased)
            planned.update(((part, index), flip.applies) for index in flip.hunks)
            plan.moves.append(move)
            plan.cautions += flipped.cautions
        return plan, workspace

    def _since(self) -> int:
        return min((turn.id for turn in self.session.turns.values()), default=0)

    def _cascade(self, plan: Plan, flips: list[Flip]) -> list[Flip] | None:
        """The flips, with this session's later changes that they lie under. Never a change of the user's."""
        chosen: dict[int, frozenset[int]] = {}
        for flip in flips:
            if flip.part and not flip.applies:
                chosen[flip.part.change.id] = chosen.get(flip.part.change.id, frozenset()) | flip.hunks
        parts = {target.part.change.id: target for target in whole_parts(self.session.entries.values())}
        grown = {}
        for blocker in (blocker for left in plan.left for blocker in left.blockers):
            target, have = parts.get(blocker.part), chosen.get(blocker.part, frozenset())
            if target and blocker.hunks - have and (self.options.uncertain or not target.part.doubt):
                chosen[blocker.part] = have | blocker.hunks
                grown[blocker.part] = replace(target, hunks=chosen[blocker.part])
        kept = [flip for flip in flips if flip.applies or not flip.part or flip.part.change.id not in grown]
        more = [flip for target in grown.values() for flip in self.standing.flips(target, False)]
        return (
            kept + more if sum(len(f.hunks) for f in kept + more) > sum(len(f.hunks) for f in flips) else None
        )


def _grant(plan: Plan, workspace: Workspace, wish: Change) -> None:
    now = workspace.track(wish.path).now
    if now.kind is Kind.FOLDER and wish.after.kind is not Kind.FOLDER:
        now = ABSENT  # as in a flip: other moves may clear the way
    if now == wish.after:
        return
    if not (now.known and wish.after.known):
        plan.left.append(Left("", wish.path, Cause.UNRECORDED, now.reason or wish.after.reason))
    else:
        plan.moves.append(Move(replace(wish, before=now)))


def _syntax_cautions(workspace: Workspace, writes: Iterable[Change]) -> list[Caution]:
    cautions, budget = [], _SYNTAX_BUDGET
    for write in writes:
        if budget > 0 and write.rewrites_file and write.path.endswith((".py", ".pyi", ".json", ".ipynb")):
            now = workspace.text_of(write.after)
            budget -= len(now)
            if trouble := syntax.broke(write.path, workspace.text_of(write.before), now):
                cautions.append(Caution(write.path, Concern.SYNTAX, trouble))
    return cautions
