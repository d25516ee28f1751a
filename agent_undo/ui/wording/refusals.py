"""What was left, why, and what to type next."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_undo.app.outcome import BlockerView, Outcome, SkippedView
from agent_undo.app.references import signed
from agent_undo.model import git_item
from agent_undo.patch.reason import Reason
from agent_undo.store.records import Motion, Verb
from agent_undo.system.quoting import quote
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import count, some
from agent_undo.undo.next_steps import NextStep, Option, Remedy, is_part_of_the_rest
from agent_undo.undo.plan import Cause, FileConflict
from agent_undo.undo.targets import entry_of

_IN_FULL = 5  # refusals of one cause
_MOST_LINES = 8  # of each side of a conflict
_NEW_FILES = (Cause.CREATED, Cause.CREATED_AND_CHANGED)
_HELD_WITH_OTHERS = (Cause.SAME_FILE, Cause.SAME_CALL)
_BY_HAND = "Delete it yourself if you do not need it."
_FOR_A_PLAN = {
    Remedy.CONSENT: "Take the uncertain changes along",
    Remedy.GIT: "Move git's own state too",
    Remedy.PARTIAL: "Move the other files only",
    Remedy.MARKERS: "Write conflict markers where lines are in the way",
    Remedy.FORCE: "Overwrite the lines in the way (redo returns them)",
}


def left(result: Outcome, command: str) -> Iterator[Line]:
    news, noise = _without_noise(result)
    if result.rest:
        news = [
            replace(item, next_steps=()) if is_part_of_the_rest(item.next_steps) else item for item in news
        ]
    is_first_line = not (result.done or result.held_back)
    for cause, items in _by_cause(result, news).items():
        if cause in _NEW_FILES:
            for sentence in _new_files(result, items, command):
                yield Line(_opening(sentence, is_first_line))
                is_first_line = False
            continue
        for item in items[:_IN_FULL]:
            sentence = _sentence(result, item, command)
            yield Line(_opening(sentence, is_first_line), Style.WARNING if item.refused else Style.PLAIN)
            is_first_line = False
            if cause is Cause.CONFLICT:
                yield from _conflict(result, item, command)
        if rest := items[_IN_FULL:]:
            names = some([git.name_of_path(item.path) or item.ref for item in rest])
            yield Line(f"… and likewise {count(len(rest), 'more', 'more')}: {names}", Style.DIM)
    if noise:
        yield Line(f"{count(noise, 'new ignored file stays', 'new ignored files stay')}.", Style.DIM)
    for step in result.next_steps:
        yield Line(f"{_FOR_A_PLAN[step.remedy]}: {_to_type(result, step, command)}")
    if result.rest:
        refused = (item for item in result.left if item.refused and item.cause not in _HELD_WITH_OTHERS)
        is_all = all(is_part_of_the_rest(item.next_steps) for item in refused)
        what = (
            "For more of it" if not is_all else "For the rest" if result.done else "To undo it all the same"
        )
        yield Line(f"{what}: {_to_type(result, result.rest, command)}")
        yield Line(f"   That {_what_the_rest_does(result, result.rest)}.", Style.DIM)


def _what_the_rest_does(result: Outcome, rest: NextStep) -> str:
    firsts = ((item, item.next_steps[0]) for item in result.left if item.next_steps)
    later = [each for item, step in firsts if Option.CASCADE in step.options for each in item.blockers]
    does = {
        Option.CASCADE: f"undoes {_later_changes(later)} as well",
        Option.UNCERTAIN: "takes the uncertain changes along",
        Option.DELETE_CREATED: "removes the new files",
        Option.MARKERS: "writes conflict markers where other lines are in the way",
    }
    *others, last = (does[option] for option in rest.options)
    return f"{', '.join(others)}, and {last}" if others else last


def _opening(sentence: str, is_first_line: bool) -> str:
    return f"agent-undo: {sentence}" if is_first_line else sentence[0].upper() + sentence[1:]


def _new_files(result: Outcome, items: Sequence[SkippedView], command: str) -> Iterator[str]:
    """One sentence for all the new files that stay for one reason, and go by one command."""
    groups: dict[tuple[bool, tuple[Option, ...]], list[SkippedView]] = {}
    for item in items:
        options = item.next_steps[0].options if item.next_steps else ()
        groups.setdefault((item.cause is Cause.CREATED and bool(item.detail), options), []).append(item)
    for (is_uncertain, options), group in groups.items():
        paths = list(dict.fromkeys(item.path for item in group))
        it, stays, has, is_ = ("them", "stay", "have", "are") if paths[1:] else ("it", "stays", "has", "is")
        said = f"the new file{'s' * bool(paths[1:])} {some(paths)} {stays}"
        way = f"To remove {it}"
        if group[0].cause is Cause.CREATED_AND_CHANGED:
            said += f", as {'they' if paths[1:] else 'it'} {has} changed since the agent made {it}"
            way = f"To undo those changes and remove {it}"
        elif is_uncertain:
            said += f", and {is_} uncertain: {group[0].detail}"
        if not options:
            yield f"{said}."
            continue
        refs = tuple(dict.fromkeys(ref for item in group for ref in item.next_steps[0].refs))
        # The words that were asked reach further than these files, so they carry no consent.
        if len(refs) > _IN_FULL and result.asked and options == (Option.DELETE_CREATED,):
            refs = result.asked
        yield f"{said}. {way}: {_to_type(result, replace(group[0].next_steps[0], refs=refs), command)}"


def _without_noise(result: Outcome) -> tuple[Sequence[SkippedView], int]:
    """What was left, less the new logs and caches, and how many those are. By themselves they are news."""
    news = [item for item in result.left if not (item.ignored and item.cause in _NEW_FILES)]
    if news or result.done:
        return news, len(result.left) - len(news)
    return result.left, 0


def _by_cause(result: Outcome, items: Sequence[SkippedView]) -> dict[Cause, list[SkippedView]]:
    """The items in groups, refusals first."""
    by_cause: dict[Cause, list[SkippedView]] = {}
    for item in sorted(
        items,
        key=lambda item: (not item.refused, item.cause in _HELD_WITH_OTHERS, item.path),
    ):
        by_cause.setdefault(item.cause, []).append(item)
    if result.done and Cause.REVERTED in by_cause:  # staging that a commit has since taken is no news
        by_cause[Cause.REVERTED] = [
            item for item in by_cause[Cause.REVERTED] if not item.path.endswith(".git/index")
        ]
    # Among things that were done, what had been undone already is no news.
    if result.done and (len(result.left) > 3 or result.turns):
        by_cause.pop(Cause.ALREADY, None)
    return by_cause


def _sentence(result: Outcome, item: SkippedView, command: str) -> str:
    name = git.name_of_path(item.path)
    where = f"{item.ref} in {name}" if item.ref and name else name or signed(item.ref)
    cannot = f"cannot {'move' if result.verb.travels else result.verb.value} {where}"
    again = _to_type(result, item.next_steps[0], command) if item.next_steps else ""
    cause = item.cause
    if cause is Cause.MINE:
        return f"{where} stays: you have said that it is your own change."
    if cause is Cause.LAST_COPY:
        stays = f"the new file {item.path} stays: {item.detail}."
        if result.rest and not again:
            return stays
        return (
            f"{stays} To bring the original back and remove it: {again}" if again else f"{stays} {_BY_HAND}"
        )
    if cause is Cause.CHECKPOINTED:
        earlier = "`recover` with --at and --to gives an earlier version"
        return f"{cannot}: it has since been written into the database {item.detail}. {earlier}."
    if cause is Cause.COMMITTED and not git_item(item.path):
        return f"{where} stays: it came with a pull, and the branch stays where it is."
    if cause is Cause.COMMITTED:
        dirty = (
            " So git shows what was undone as dirty." if _is_partly_done(result, entry_of(item.ref)) else ""
        )
        return f"{where} stays: it only added commits, and an undo never drops those.{dirty}"
    if cause is Cause.SAME_CALL or (cause is Cause.SAME_FILE and git_item(item.path)):
        return f"left {where} too: a call's files and git's state go back together."
    if cause is Cause.NOT_ASKED:
        return _not_asked(item, name, command)
    if cause is Cause.CANCELS_OUT:
        return f"{where} and another of these changes cancel out, so both are left."
    if cause is Cause.ALREADY and again:
        return f"{where} is already undone. To put it back: {again}"
    if cause is Cause.ALREADY:
        return f"{where} is not undone, so there is nothing to redo."
    if cause is Cause.REVERTED and again:
        return f"{where} stays out: it was put back outside agent-undo. To have it: {again}"
    if cause is Cause.REVERTED:
        what = "it" if git_item(item.path) else "the file"
        return f"{where} was already put back outside agent-undo; {what} is left as it is."
    if cause is Cause.SAME_FILE:
        return f"left {where} too: a file is done whole or not at all."
    if cause is Cause.UNCERTAIN:
        skipped = f"skipped {where}: {item.detail}."
        return f"{skipped} To undo it anyway: {again}" if again else skipped
    if cause is Cause.UNRECORDED and not item.path and _is_partly_done(result, item.ref):
        return f"{where} may have changed more: it was not fully recorded, as {item.detail}."
    if cause is Cause.UNRECORDED:
        return f"{cannot}: it was not recorded, as {item.detail}."
    if cause is Cause.HARD_LINK:
        return f"{cannot}: {item.detail}. To split it from them: {again}"
    if cause is Cause.IN_THE_WAY:
        otherwise = f"or: {again}" if again else "and try again."
        return f"{cannot}: {item.detail}. Move that away, {otherwise}"
    return f"{cannot}: {_obstacle(item)}."


def _not_asked(item: SkippedView, name: str, command: str) -> str:
    entry = entry_of(item.ref)
    if not git_item(item.path):
        return f"{item.ref} in {name} stays, as it lies outside the project. To undo it: {command} {item.ref}"
    if what := {Motion.SWITCH: "a branch switch", Motion.PULL: "a pull or merge"}.get(item.motion):
        if not entry:
            return f"{what} outside Claude lies in between. It stays, with the files that it changed."
        return f"#{entry} is {what}, and not the agent's writing. It stays, with the files that it changed."
    return f"{item.ref} changed {name}, which stays as it is."


def _is_partly_done(result: Outcome, entry: str) -> bool:
    return any(entry_of(done.ref) == entry for done in result.done)


def _to_type(result: Outcome, step: NextStep, command: str) -> str:
    if step.remedy is Remedy.REDO:
        return " ".join([command, "redo", *step.refs])
    if result.verb.travels:
        turn = f"before {result.dropped}" if result.dropped else result.target
        words = [result.typed or result.verb.value, turn]
    elif result.verb is Verb.REDO:
        # A redo with a target reversed the latest step, and named no reference.
        words = ["redo"] if result.target else ["redo", *step.refs]
    else:
        words = list(step.refs)
    dropped = {option.flag for option in step.dropped}
    flags = [
        *(flag for flag in result.flags if flag not in dropped),
        *(option.flag for option in step.options),
    ]
    return " ".join([command, *dict.fromkeys(words + flags)])


def _obstacle(item: SkippedView) -> str:
    if not item.blockers:
        return item.detail
    names = some(list(dict.fromkeys(map(_name, item.blockers))))
    if item.reason is Reason.CHANGED:
        return f"{names} changed these lines"
    if item.reason in (FileConflict.CHANGED, Reason.BINARY):
        return f"{names} changed it since"
    if item.reason in (FileConflict.GONE, FileConflict.LAST_COPY):
        return f"{item.detail} (removed by {names})"
    return f"{item.detail} (by {names})"


def _name(blocker: BlockerView) -> str:
    if blocker.are_markers:
        return "the conflict markers"
    if not blocker.ref:
        return "a change made outside Claude"
    if blocker.session:
        return f"{blocker.ref} of session {blocker.session[:8]}"
    return f"the undo of {blocker.ref}" if blocker.is_undo else blocker.ref


def _conflict(result: Outcome, item: SkippedView, command: str) -> Iterator[Line]:
    if item.before or item.after or item.now:
        was, became = ("before", "after") if result.verb is Verb.UNDO else ("wanted", "expected")
        yield from _side(was, item.before, Style.REMOVED)
        yield from _side(became, item.after, Style.ADDED)
        if item.line is not None:
            where = f"cell {item.cell}" if item.cell else f"line {item.line}"
            yield from _side("now", item.now, Style.PLACE, f"  ({where})")
    if item.reason is FileConflict.REPOSITORY and result.verb is Verb.UNDO:
        old, beside = quote(item.path), quote(item.path.replace(".git/modules/", "") + "-old")
        yield Line(f"   Put the old one beside it: {command} recover {old} --at {item.ref} --to {beside}")
    if not result.verb.travels:
        for step in item.next_steps:
            yield Line(f"   {_past_a_conflict(item, step)}: {_to_type(result, step, command)}")


def _past_a_conflict(item: SkippedView, step: NextStep) -> str:
    if step.remedy is Remedy.REDO:
        return "Put that back first"
    if step.remedy is Remedy.MARKERS:
        return "Keep both, between conflict markers"
    if step.remedy is Remedy.FORCE:
        return "Overwrite what is there now (redo returns it)"
    return f"Undo {_later_changes(item.blockers)} as well"


def _later_changes(blockers: Sequence[BlockerView]) -> str:
    names = some(list(dict.fromkeys(blocker.ref for blocker in blockers)))
    turns = sorted({blocker.turn for blocker in blockers if blocker.turn})
    return f"{names} (turn {some([str(turn) for turn in turns])})" if turns else names


def _side(label: str, lines: Sequence[str], style: Style, note: str = "") -> Iterator[Line]:
    shown = list(lines[:_MOST_LINES]) or ["(no lines)"]
    if len(lines) > _MOST_LINES:
        shown.append(f"… {count(len(lines) - _MOST_LINES, 'more line')}")
    first, *rest = shown
    yield Line(f"   {label:>8} | {first[:200]}{note}".rstrip(), style)
    for text in rest:
        yield Line(f"   {'':>8} | {text[:200]}".rstrip(), style)
