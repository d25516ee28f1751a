"""What each key does to the project, and the ways on if that is refused. Jobs run on another thread."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from agent_undo.app import conversation, listing, showing, travel, undoing
from agent_undo.app.context import Caller
from agent_undo.app.outcome import Outcome, SkippedView
from agent_undo.app.travel import GotoOptions
from agent_undo.errors import Refused
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.review.reports import Choice, Job, Report, of_outcome
from agent_undo.ui.wording import phrases
from agent_undo.undo.plan import Cause, Options

_FORCE = "force: overwrite what is there now (redo returns it)"


class Jobs:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._undid: dict[Sequence[str], list[str]] = {}  # what the latest undo of a selection took out

    def keep(self, name: str, refs: Sequence[str]) -> Job:
        def run() -> Report:
            hunks = listing.keep(self._caller, refs)
            return Report([Line(f"Kept {name}" + f" ({phrases.count(hunks, 'hunk')})" * (hunks > 1) + ".")])

        return Job(f"keeping {name}", run)

    def undo(self, name: str, refs: Sequence[str], why: str = "", options: Options = Options()) -> Job:
        def run() -> Report:
            result = undoing.undo(self._caller, refs, options=options, why=why)
            if result.done:
                earlier = self._undid.get(refs, []) if options != Options() else []
                self._undid[refs] = earlier + [ref for done in result.done for ref in done.ref.split()]
            choices = [
                Choice(key, label, self.undo(name, refs, why, more))
                for key, label, more in _ways_to_undo(result.left, options)
            ]
            return of_outcome(
                f"Undo {name}", result, choices, " U redoes it." + " Claude gets your note." * bool(why)
            )

        return Job(f"undoing {name}", run)

    def redo(self, name: str, refs: Sequence[str], force: bool = False) -> Job:
        """If nothing there is undone, this offers to reverse the latest step instead."""

        def run() -> Report:
            chosen = self._undid.pop(refs, refs)
            result = undoing.redo(self._caller, chosen, force)
            if not result.done and all(left.cause is Cause.ALREADY for left in result.left):
                return self.redo(name, refs).run() if chosen is not refs else self.redo_latest().run()
            forcible = not force and _yields_to_force(result.left)
            return of_outcome(
                f"Redo {name}", result, [Choice("F", _FORCE, self.redo(name, tuple(chosen), True))] * forcible
            )

        return Job(f"redoing {name}", run)

    def redo_latest(self) -> Job:
        def run() -> Report:
            try:
                return _plan("redo", lambda way: undoing.redo(self._caller, (), way.force, way.dry_run)).run()
            except Refused as error:
                return Report([Line(error.cause)])

        return Job("planning redo", run)

    def travel(self, verb: str, turn: str) -> Job:
        move: Callable[[GotoOptions], Outcome] = (
            partial(travel.goto, self._caller, turn)
            if verb == "goto"
            else partial(conversation.rewind, self._caller, turn, in_place=verb == "rewind")
        )
        return _plan(f"{verb} {turn}", move)

    def diff(self, turn: str) -> Job:
        def run() -> Report:
            files = showing.diff(self._caller, turn, None).files
            if not files:
                return Report([Line(f"The files are as {turn} left them.")])
            return Report(title=f"From {turn} to now", diffs=files)

        return Job(f"comparing {turn} with now", run)


def _plan(name: str, move: Callable[[GotoOptions], Outcome], way: GotoOptions = GotoOptions()) -> Job:
    def ask(plan: Outcome, *preface: Line) -> Report:
        choices = [
            Choice(key, label, _plan(name, move, more)) for key, label, more in _ways_to_move(plan, way)
        ]
        if plan.done or plan.branch:
            choices.insert(0, Choice("y", f"yes, {name}", Job(f"running {name}", partial(apply_plan, plan))))
        report = of_outcome(f"Plan: {name}", plan, choices)
        return replace(report, lines=[*preface, *report.lines])

    def apply_plan(shown: Outcome) -> Report:
        # Claude may have gone on working while the plan was read.
        plan = move(replace(way, dry_run=True))
        if replace(plan, remarks=shown.remarks) != shown:
            return ask(plan, Line("The plan has changed since it was shown.", Style.WARNING))
        return of_outcome(name.capitalize(), move(way), hint=" U reverses it." * (name != "redo"))

    return Job(f"planning {name}", lambda: ask(move(replace(way, dry_run=True))))


def _ways_to_undo(left: Sequence[SkippedView], tried: Options) -> Iterator[tuple[str, str, Options]]:
    created = [each.path for each in left if each.cause is Cause.CREATED]
    if created and not tried.delete_created:
        yield "y", f"yes, remove {phrases.some(created)}", replace(tried, delete_created=True)
    if not tried.uncertain and any(each.cause is Cause.UNCERTAIN for each in left):
        yield "i", "include the uncertain changes", replace(tried, uncertain=True)
    later = [
        blocker.ref
        for each in left
        if each.cause is Cause.CONFLICT and all(b.ref and not (b.session or b.is_undo) for b in each.blockers)
        for blocker in each.blockers
    ]
    if later and not tried.cascade:
        yield (
            "c",
            f"cascade: undo {phrases.some(list(dict.fromkeys(later)))} as well",
            replace(tried, cascade=True),
        )
    if not tried.force and _yields_to_force(left):
        yield "F", _FORCE, replace(tried, cascade=False, force=True)


def _ways_to_move(plan: Outcome, tried: GotoOptions) -> Iterator[tuple[str, str, GotoOptions]]:
    if plan.held_back and any(each.cause is Cause.UNCERTAIN for each in plan.left):
        yield "i", "include the uncertain changes", replace(tried, uncertain=True)
    if plan.held_back:
        yield "p", "partial: move the other files only", replace(tried, partial=True)
    if not tried.force and _yields_to_force(plan.left):
        yield "F", _FORCE, replace(tried, force=True)


def _yields_to_force(left: Sequence[SkippedView]) -> bool:
    return any(each.cause in (Cause.CONFLICT, Cause.HARD_LINK) for each in left)
