"""An outcome's next steps as keys. The steps of several files that have one remedy are one key."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from agent_undo.app.outcome import Outcome, SkippedView
from agent_undo.ui.wording.phrases import some
from agent_undo.undo.next_steps import NextStep, Option, Remedy
from agent_undo.undo.plan import Cause

# In the order in which they are shown.
_KEYS = {
    Remedy.REMOVE: "y",
    Remedy.CONSENT: "i",
    Remedy.CASCADE: "c",
    Remedy.PARTIAL: "p",
    Remedy.MARKERS: "m",
    Remedy.FORCE: "F",
    Remedy.GIT: "R",
}
_LABELS = {
    Remedy.CONSENT: "include the uncertain changes",
    Remedy.GIT: "refs: move git's own state too",
    Remedy.PARTIAL: "partial: move the other files only",
    Remedy.MARKERS: "markers: keep both, between conflict markers",
    Remedy.FORCE: "force: overwrite what is there now (redo returns it)",
}


@dataclass(frozen=True)
class Offer:
    key: str
    label: str
    options: dict[str, bool]  # to set in the request's options
    refs: tuple[str, ...] = ()  # if there are any, they replace the selection


def offers(result: Outcome) -> Iterator[Offer]:
    for remedy in _KEYS:
        items = [item for item in result.left if any(step.remedy is remedy for step in item.next_steps)]
        every_step = (*result.next_steps, *(step for item in items for step in item.next_steps))
        if steps := [step for step in every_step if step.remedy is remedy]:
            yield _offer(remedy, steps, items)


def _offer(remedy: Remedy, steps: list[NextStep], items: list[SkippedView]) -> Offer:
    options = {option.value: True for step in steps for option in step.options}
    options.update((option.value, False) for step in steps for option in step.dropped)
    label = _label(remedy, items)
    if remedy is Remedy.CONSENT:
        return Offer(_KEYS[remedy], label, {**options, Option.UNCERTAIN.value: True})
    # Consent and removal are for the files named, not for all else in the selection that they would reach.
    refs = tuple(dict.fromkeys(ref for step in steps for ref in step.refs))
    if Option.UNCERTAIN.value in options:
        return Offer(_KEYS[remedy], f"{label}, with the uncertain changes", options, refs)
    if remedy is Remedy.CASCADE and Option.DELETE_CREATED.value in options:
        return Offer(_KEYS[remedy], label, options, refs)
    return Offer(_KEYS[remedy], label, options)


def _label(remedy: Remedy, items: list[SkippedView]) -> str:
    if remedy is Remedy.REMOVE:
        return f"yes, remove {some([item.path for item in items if item.cause is Cause.CREATED])}"
    if remedy is Remedy.CASCADE:
        later = dict.fromkeys(blocker.ref for item in items for blocker in item.blockers)
        label = f"cascade: undo {some(list(later))} as well"
        created = [item.path for item in items if item.cause is Cause.CREATED_AND_CHANGED]
        return f"{label}, and remove {some(created)}" if created else label
    return _LABELS[remedy]
