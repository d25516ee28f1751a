"""What each key does to the project, and the ways on if that is refused. Jobs run on another thread."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from agent_undo.app import conversation, listing, net_picking, showing, travel, undoing
from agent_undo.app.context import Caller
from agent_undo.app.outcome import Outcome
from agent_undo.app.travel import GotoOptions
from agent_undo.errors import Refused
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.offers import Offer, offers
from agent_undo.ui.review.net_keys import Chosen
from agent_undo.ui.review.reports import Choice, Job, Report, of_outcome
from agent_undo.ui.wording import phrases
from agent_undo.undo.next_steps import Option
from agent_undo.undo.plan import Cause, Options


class Jobs:
    def __init__(self, caller: Caller, since: str) -> None:
        self._since = since
        self._caller = caller
        self._undid: dict[Sequence[str], list[str]] = {}  # what the latest undo of a selection took out

    def keep(self, name: str, refs: Sequence[str]) -> Job:
        def run() -> Report:
            hunks = listing.keep(self._caller, refs)
            said = f"Kept {name} ({phrases.count(hunks, 'hunk')})." if hunks > 1 else f"Kept {name}."
            return Report([Line(said)])

        return Job(f"keeping {name}", run)

    def undo(
        self,
        name: str,
        selection: Sequence[str],
        why: str = "",
        options: Options = Options(),
        only: Sequence[str] = (),
    ) -> Job:
        """Undo the selection, or `only` these references within it."""

        def choice(offer: Offer) -> Choice:
            more = _with(options, offer)
            return Choice(offer.key, offer.label, self.undo(name, selection, why, more, offer.refs or only))

        def run() -> Report:
            result = undoing.undo(self._caller, only or selection, options=options, why=why)
            if result.done:
                earlier = self._undid.get(selection, []) if options != Options() else []
                self._undid[selection] = earlier + [ref for done in result.done for ref in done.ref.split()]
            hint = " U redoes it. Claude gets your note." if why else " U redoes it."
            if result.places:
                hint = " U on its hunk redoes it."
            return of_outcome(f"Undo {name}", result, list(map(choice, offers(result))), hint)

        return Job(f"undoing {name}", run)

    def keep_net(self, chosen: Chosen) -> Job:
        def run() -> Report:
            if chosen.refs:
                listing.keep(self._caller, chosen.refs)
            if chosen.strokes:
                net_picking.keep_shown(
                    self._caller, frozenset().union(*chosen.strokes.values()), chosen.unkept
                )
            return Report([Line(f"Kept {chosen.name}.")])

        return Job(f"keeping {chosen.name}", run)

    def undo_net(self, chosen: Chosen, why: str = "", options: Options = Options()) -> Job:
        if chosen.refs:
            return self.undo(chosen.name, chosen.refs, why)

        def choice(offer: Offer) -> Choice:
            return Choice(offer.key, offer.label, self.undo_net(chosen, why, _with(options, offer)))

        def run() -> Report:
            result = undoing.undo_shown(self._caller, chosen.strokes, chosen.shown, self._since, options, why)
            hint = " U redoes it. Claude gets your note." if why else " U redoes it."
            return of_outcome(f"Undo {chosen.name}", result, list(map(choice, offers(result))), hint)

        return Job(f"undoing {chosen.name}", run)

    def redo(self, name: str, refs: Sequence[str], force: bool = False, markers: bool = False) -> Job:
        """Redo the selection. If nothing there is undone, offer to reverse the latest step instead."""

        def run() -> Report:
            chosen = self._undid.pop(refs, refs)
            result = undoing.redo(self._caller, chosen, force, markers=markers)
            if not result.done and all(item.cause is Cause.ALREADY for item in result.left):
                instead = self.redo_latest() if chosen is refs else self.redo(name, refs)
                return instead.run()
            choices = [
                Choice(offer.key, offer.label, self.redo(name, tuple(chosen), **offer.options))
                for offer in offers(result)
            ]
            return of_outcome(f"Redo {name}", result, choices)

        return Job(f"redoing {name}", run)

    def redo_latest(self) -> Job:
        def move(options: GotoOptions) -> Outcome:
            return undoing.redo(self._caller, (), options.force, options.dry_run, options.markers)

        def run() -> Report:
            try:
                return _plan("redo", move).run()
            except Refused as error:
                return Report([Line(error.cause)])

        return Job("planning redo", run)

    def travel(self, verb: str, turn: str) -> Job:
        def move(options: GotoOptions) -> Outcome:
            if verb == "goto":
                return travel.goto(self._caller, turn, options)
            return conversation.rewind(self._caller, turn, options, in_place=verb == "rewind")

        return _plan(f"{verb} {turn}", move)

    def diff(self, turn: str) -> Job:
        def run() -> Report:
            files = showing.diff(self._caller, turn, None).files
            if not files:
                return Report([Line(f"The files are as {turn} left them.")])
            return Report(title=f"From {turn} to now", diffs=files)

        return Job(f"comparing {turn} with now", run)


def _with(options: Options, offer: Offer) -> Options:
    more = replace(options, **offer.options)
    # Force is chosen in place of the cascade.
    return replace(more, cascade=False) if Option.FORCE.value in offer.options else more


def _plan(name: str, move: Callable[[GotoOptions], Outcome], options: GotoOptions = GotoOptions()) -> Job:
    """A job that shows a move's plan, and asks whether to apply it."""

    def dry_run() -> Outcome:
        return move(replace(options, dry_run=True))

    def ask(plan: Outcome, *preface: Line) -> Report:
        choices = []
        if plan.done or plan.branch:
            choices.append(Choice("y", f"yes, {name}", Job(f"running {name}", partial(apply, plan))))
        for offer in offers(plan):
            again = _plan(name, move, replace(options, **offer.options))
            choices.append(Choice(offer.key, offer.label, again))
        report = of_outcome(f"Plan: {name}", plan, choices)
        return replace(report, lines=[*preface, *report.lines])

    def apply(shown: Outcome) -> Report:
        # Claude may have gone on working while the plan was read.
        plan = dry_run()
        if replace(plan, remarks=shown.remarks) != shown:
            return ask(plan, Line("The plan has changed since it was shown.", Style.WARNING))
        return of_outcome(name.capitalize(), move(options), hint="" if name == "redo" else " U reverses it.")

    return Job(f"planning {name}", lambda: ask(dry_run()))
