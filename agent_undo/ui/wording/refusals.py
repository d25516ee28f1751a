"""What was left, why, and what to type next."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from agent_undo.app.outcome import BlockerView, Outcome, SkippedView
from agent_undo.model import is_within
from agent_undo.patch.reason import Reason
from agent_undo.store.records import Verb
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording.phrases import count, some
from agent_undo.undo.plan import CHANGED_SINCE, GONE, Cause

_IN_FULL, _MOST_LINES = 5, 8
_TRAVELS = (Verb.GOTO, Verb.REWIND)
_NEW_FILES = (Cause.CREATED, Cause.CREATED_AND_CHANGED)
_SETTLED = (Cause.ALREADY, Cause.REVERTED, Cause.UNRECORDED)


def left(result: Outcome, command: str) -> Iterator[Line]:
    by_cause: dict[Cause, list[SkippedView]] = {}
    # Logs and caches, beside something that matters more.
    noise = {each for each in result.left if each.ignored and each.cause in _NEW_FILES}
    noise = noise if result.done or len(noise) < len(result.left) else set()
    for each in sorted(
        result.left, key=lambda each: (not each.refused, each.cause is Cause.SAME_FILE, each.path)
    ):
        if each not in noise:
            by_cause.setdefault(each.cause, []).append(each)
    # Among things that were done, what had been undone already is no news.
    if result.done and len(result.left) > 3:
        by_cause.pop(Cause.ALREADY, None)
    first = not (result.done or result.held_back)
    for cause, items in by_cause.items():
        for each in items[:_IN_FULL]:
            sentence = _sentence(result, each, command)
            text = f"agent-undo: {sentence}" if first else sentence[0].upper() + sentence[1:]
            yield Line(text, Style.WARNING if each.refused else Style.PLAIN)
            first = False
            if cause is Cause.CONFLICT:
                yield from _conflict(result, each, command)
        if rest := items[_IN_FULL:]:
            yield Line(
                f"… and likewise {count(len(rest), 'more', 'more')}: {some([e.path or e.ref for e in rest])}",
                Style.DIM,
            )
    if noise:
        yield Line(f"{count(len(noise), 'new ignored file stays', 'new ignored files stay')}.", Style.DIM)
    if result.held_back:
        yield from _ways_on(result, command, set(by_cause))


def _sentence(result: Outcome, each: SkippedView, command: str) -> str:
    where = f"{each.ref} in {each.path}" if each.ref and each.path else each.path or f"#{each.ref}"
    verb = "move" if result.verb in _TRAVELS else result.verb.value
    cause, again, cannot = each.cause, partial(_again, result, each, command), f"cannot {verb} {where}"
    if cause is Cause.CREATED and each.detail:
        removal = again("--delete-created", "--uncertain")
        return f"the new file {each.path} stays, and is uncertain: {each.detail}. To remove it: {removal}"
    if cause is Cause.CREATED:
        return f"the new file {each.path} stays. To remove it: {again('--delete-created')}"
    if cause is Cause.CREATED_AND_CHANGED:
        stays = f"the new file {each.path} stays, as it has changed since the agent made it."
        if verb == "undo" and (flags := _cascade(each)):
            return f"{stays} To undo those changes and remove it: {again('--delete-created', *flags)}"
        return stays
    if cause is Cause.ALREADY and result.verb is Verb.REDO:
        return f"{where} is not undone, so there is nothing to redo."
    if cause is Cause.ALREADY:
        return f"{where} is already undone. To put it back: {command} redo {each.ref}"
    if cause is Cause.REVERTED and verb == "move":
        return f"{where} stays out: it was put back outside agent-undo. To have it: {command} redo {each.ref}"
    if cause is Cause.REVERTED:
        return f"{where} was already put back outside agent-undo; the file is left as it is."
    if cause is Cause.SAME_FILE:
        return f"left {where} too: a file is done whole or not at all."
    if cause is Cause.UNCERTAIN:
        alone = "." in each.ref and sum(other.path == each.path for other in result.left) == 1
        consent = again() if alone and verb == "undo" else again("--uncertain")
        return f"skipped {where}: {each.detail}." + f" To undo it anyway: {consent}" * (not result.held_back)
    if cause is Cause.UNRECORDED:
        return f"{cannot}: it was not recorded, as {each.detail}."
    if cause is Cause.HARD_LINK:
        return f"{cannot}: {each.detail}. To split it from them: {again('--force')}"
    if cause is Cause.IN_THE_WAY:
        step = f"or: {again('--delete-created')}" if _new_files_at(result, each) else "and try again."
        return f"{cannot}: {each.detail}. Move that away, {step}"
    return f"{cannot}: {_obstacle(each)}."


def _new_files_at(result: Outcome, each: SkippedView) -> list[SkippedView]:
    """The agent's new files that have taken the place of this one, or of its folder."""
    created = (other for other in result.left if other.cause is Cause.CREATED)
    return [new for new in created if is_within(new.path, each.path) or is_within(each.path, new.path)]


def _again(result: Outcome, each: SkippedView | None, command: str, *flags: str) -> str:
    """The request once more, for this file, with these flags beside those that it had."""
    if result.verb in _TRAVELS or each is None:
        words = [result.typed or result.verb.value, result.target]
        flags += ("--partial",) * (not result.held_back)
    elif result.verb is Verb.REDO and result.target:
        words = ["redo"]
    else:
        new = _new_files_at(result, each) if each.cause is Cause.IN_THE_WAY else []
        along = [e for e in result.left if any(is_within(e.path, other.path) for other in new)]
        own = [other for other in result.left if other.path == each.path and other.cause not in _SETTLED]
        words = ["redo"] * (result.verb is Verb.REDO) + [r for e in (*own, *along) for r in e.ref.split()]
        if any(other.cause is Cause.UNCERTAIN for other in own) and each.cause is not Cause.UNCERTAIN:
            flags += ("--uncertain",)
    return " ".join([command, *dict.fromkeys((*words, *result.flags, *flags))])


def _cascade(each: SkippedView) -> tuple[str, ...]:
    """The flags that would undo all that is in the way, if that is this session's own."""
    if not each.blockers or any(not b.ref or b.session or b.is_undo for b in each.blockers):
        return ()
    return ("--cascade", *["--uncertain"] * any(b.uncertain for b in each.blockers))


def _obstacle(each: SkippedView) -> str:
    if not each.blockers:
        return each.detail
    names = some(list(dict.fromkeys(map(_name, each.blockers))))
    if each.detail == Reason.CHANGED.value:
        return f"{names} changed these lines"
    if each.detail in (CHANGED_SINCE, Reason.BINARY.value):
        return f"{names} changed it since"
    return f"{each.detail} ({'removed ' * (each.detail == GONE)}by {names})"


def _name(blocker: BlockerView) -> str:
    if not blocker.ref:
        return "a change made outside Claude"
    if blocker.session:
        return f"{blocker.ref} of session {blocker.session[:8]}"
    return f"the undo of {blocker.ref}" if blocker.is_undo else blocker.ref


def _conflict(result: Outcome, each: SkippedView, command: str) -> Iterator[Line]:
    if each.before or each.after or each.now:
        was, became = ("wanted", "expected") if result.verb is not Verb.UNDO else ("before", "after")
        yield from _side(was, each.before, Style.REMOVED)
        yield from _side(became, each.after, Style.ADDED)
        if each.line is not None:
            yield from _side("now", each.now, Style.PLACE, f"  (line {each.line})")
    if result.verb in _TRAVELS:
        return
    again = partial(_again, result, each, command)
    undone = [b.ref for b in each.blockers if b.ref and b.is_undo and not b.session]
    flags = _cascade(each)
    if flags and result.verb is Verb.UNDO and not set(flags) <= set(result.flags):
        turns = some([str(turn) for turn in sorted({b.turn for b in each.blockers if b.turn})])
        names = some(list(dict.fromkeys(b.ref for b in each.blockers))) + f" (turn {turns})" * bool(turns)
        yield Line(f"   Undo {names} as well: {again(*flags)}")
    elif undone:
        yield Line(f"   Put that back first: {command} redo {' '.join(undone)}")
    yield Line(f"   Overwrite what is there now (redo returns it): {again('--force')}")


def _side(label: str, lines: Sequence[str], style: Style, note: str = "") -> Iterator[Line]:
    shown = [
        *lines[:_MOST_LINES],
        *[f"… {count(len(lines) - _MOST_LINES, 'more line')}"] * (len(lines) > _MOST_LINES),
    ]
    for number, text in enumerate(shown or ["(no lines)"]):
        yield Line(f"   {'' if number else label:>8} | {text[:200]}{'' if number else note}".rstrip(), style)


def _ways_on(result: Outcome, command: str, causes: set[Cause]) -> Iterator[Line]:
    """Only those that would get somewhere."""
    again = partial(_again, result, None, command)
    consent = ["--uncertain"] * (Cause.UNCERTAIN in causes)
    if consent and Cause.CONFLICT not in causes:
        yield Line(f"Take the uncertain changes along: {again(*consent)}")
    if result.others_could:
        yield Line(f"Move the other files only: {again('--partial')}")
    if Cause.CONFLICT in causes:
        yield Line(f"Overwrite the lines in the way (redo returns them): {again(*consent, '--force')}")
