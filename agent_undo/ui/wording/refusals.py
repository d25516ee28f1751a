"""What was left, why, and what to type next."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agent_undo.app.outcome import InTheWay, NotDone, Outcome
from agent_undo.store.records import Verb
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording.phrases import count, some
from agent_undo.undo.plan import Cause

_IN_FULL, _MOST_LINES = 5, 8
_TRAVELS = (Verb.GOTO, Verb.REWIND)


def left(result: Outcome, command: str) -> Iterator[Line]:
    by_cause: dict[Cause, list[NotDone]] = {}
    for each in sorted(result.left, key=lambda each: (not each.refused, each.cause is Cause.SAME_FILE)):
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
    if result.held_back:
        yield from _ways_on(result, command, set(by_cause))


def _sentence(result: Outcome, each: NotDone, command: str) -> str:
    where = f"{each.ref} in {each.path}" if each.ref and each.path else each.path or f"#{each.ref}"
    verb = "move" if result.verb in _TRAVELS else result.verb.value
    cause, again, cannot = each.cause, _again(result, each, command), f"cannot {verb} {where}"
    if cause is Cause.CREATED:
        return f"the new file {each.path} stays. To remove it: {again} --delete-created"
    if cause is Cause.CREATED_AND_CHANGED:
        return f"the new file {each.path} stays, as it has changed since the agent made it."
    if cause is Cause.ALREADY and result.verb is Verb.REDO:
        return f"{where} is not undone, so there is nothing to redo."
    if cause is Cause.ALREADY:
        return f"{where} is already undone. To put it back: {command} redo {each.ref}"
    if cause is Cause.REVERTED:
        return f"{where} was already put back outside agent-undo; the file is left as it is."
    if cause is Cause.SAME_FILE:
        return f"left {where} too: a file is done whole or not at all."
    if cause is Cause.UNCERTAIN:
        consent = f"{command} {each.ref}{' --uncertain' * ('.' not in each.ref)}"
        return f"skipped {where}: {each.detail}." + f" To undo it anyway: {consent}" * (verb != "move")
    if cause is Cause.UNRECORDED:
        return f"{cannot}: it was not recorded, as {each.detail}."
    if cause is Cause.HARD_LINK:
        return f"{cannot}: {each.detail}. To split it from them: {again} --force"
    if cause is Cause.IN_THE_WAY:
        created = any(other.cause is Cause.CREATED for other in result.left)
        step = f"or: {again} --delete-created" if created else "and try again."
        return f"{cannot}: {each.detail}. Move that away, {step}"
    return f"{cannot}: {_obstacle(each)}."


def _again(result: Outcome, each: NotDone, command: str) -> str:
    if result.verb in _TRAVELS:
        return f"{command} {result.verb.value} {result.target}"
    if result.verb is Verb.REDO:
        return f"{command} redo {'' if result.target else each.ref}".rstrip()
    in_the_way = each.cause is Cause.IN_THE_WAY
    same_file = (
        e.ref for e in result.left if e.path == each.path or (in_the_way and e.cause is Cause.CREATED)
    )
    refs = dict.fromkeys(ref for refs in same_file for ref in refs.split())
    return f"{command} {' '.join(refs) if len(refs) <= 6 else '--file ' + each.path}"


def _obstacle(each: NotDone) -> str:
    lines = bool(each.before or each.after or each.now)
    if not each.blockers:
        return each.detail
    names = some(list(dict.fromkeys(map(_name, each.blockers))))
    if lines and "changed" not in each.detail:
        return f"{each.detail} (by {names})"
    return (
        f"{each.detail} ({names})"
        if "gone" in each.detail
        else f"{names} changed {'these lines' if lines else 'it since'}"
    )


def _name(blocker: InTheWay) -> str:
    if not blocker.ref:
        return "a change made outside Claude"
    if blocker.session:
        return f"{blocker.ref} of session {blocker.session[:8]}"
    return f"the undo of {blocker.ref}" if blocker.is_undo else blocker.ref


def _conflict(result: Outcome, each: NotDone, command: str) -> Iterator[Line]:
    if each.before or each.after or each.now:
        was, became = ("wanted", "expected") if result.verb is not Verb.UNDO else ("before", "after")
        yield from _side(was, each.before, Style.REMOVED)
        yield from _side(became, each.after, Style.ADDED)
        if each.line is not None:
            yield from _side("now", each.now, Style.PLACE, f"  (line {each.line})")
    if result.verb in _TRAVELS:
        return
    again, own = _again(result, each, command), [b for b in each.blockers if b.ref and not b.session]
    later, undone = [b for b in own if not b.is_undo], [b.ref for b in own if b.is_undo]
    if later and len(later) == len(each.blockers) and result.verb is Verb.UNDO:
        turns = some([str(turn) for turn in sorted({b.turn for b in later if b.turn})])
        names = some([b.ref for b in later]) + f" (turn {turns})" * bool(turns)
        yield Line(f"   Undo {names} as well: {again} --cascade")
    elif undone:
        yield Line(f"   Put that back first: {command} redo {' '.join(undone[:6])}")
    yield Line(f"   Overwrite what is there now (redo returns it): {again} --force")


def _side(label: str, lines: Sequence[str], style: Style, note: str = "") -> Iterator[Line]:
    shown = [
        *lines[:_MOST_LINES],
        *[f"… {count(len(lines) - _MOST_LINES, 'more line')}"] * (len(lines) > _MOST_LINES),
    ]
    for number, text in enumerate(shown or ["(no lines)"]):
        yield Line(f"   {'' if number else label:>8} | {text[:200]}{'' if number else note}".rstrip(), style)


def _ways_on(result: Outcome, command: str, causes: set[Cause]) -> Iterator[Line]:
    again = f"{command} {result.verb.value} {result.target}"
    if Cause.UNCERTAIN in causes:
        yield Line(f"Take the uncertain changes along: {again} --uncertain")
    yield Line(f"Move the other files only: {again} --partial")
    if Cause.CONFLICT in causes:
        yield Line(f"Overwrite the lines in the way (redo returns them): {again} --force")
