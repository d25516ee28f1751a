"""What an undo, a redo, a goto or a rewind did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_undo.app.outcome import Branch, Done, Outcome
from agent_undo.app.views import EntryView
from agent_undo.store.records import Verb
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import cautions, diffs, git, refusals
from agent_undo.ui.wording.entries import Look, entry_lines
from agent_undo.ui.wording.phrases import count, some
from agent_undo.undo.targets import entry_of

_MOST_FILES = 12
_MOST_RECALLED_LINES = 4


def outcome(result: Outcome, command: str, switches: bool = False, columns: int = 120) -> Iterator[Line]:
    """All that a reply says of an outcome. `switches` says that the front end moves to a new session."""
    if result.done:
        yield from _done(result, command)
        yield from _reminder(result, Look(command, columns))
    elif result.held_back:
        would = "would be" if result.dry_run else "was"
        yield Line(f"agent-undo: cannot go to {result.target}, so nothing {would} changed.", Style.TITLE)
    elif not result.left and not result.branch:
        said = f"the code already stands at {result.target}" if result.target else "nothing to do"
        yield Line(f"agent-undo: {said}.")
    yield from cautions.all_of(result.cautions, result.dry_run)
    yield from refusals.left(result, command)
    if result.walks_on:
        yield Line(f"To go on to the change before it: {command} {' '.join(result.walks_on)}", Style.DIM)
    yield from diffs.preview(result.diffs)
    if result.branch:
        yield from _branch(result, result.branch, switches)
        yield from map(Line, what_stays(result, command))


def _reminder(result: Outcome, look: Look) -> Iterator[Line]:
    if not result.recalled:
        return
    puts, takes = ("It would put", "take") if result.dry_run else ("It puts", "takes")
    is_mixed = not all(done.applied for done in result.done if done.ref)
    does = f"{puts} back, or {takes} out again" if is_mixed else f"{puts} back"
    yield Line(f"That step was taken in {result.taken_in}, before your last prompt. {does}:", Style.WARNING)
    for entry in reversed(result.recalled):
        yield from entry_lines(_without_marks(entry), look, _MOST_RECALLED_LINES)
    if more := len({entry_of(done.ref) for done in result.done if done.ref}) - len(result.recalled):
        yield Line(f"… and {count(more, 'older change')}", Style.DIM)


def _without_marks(entry: EntryView) -> EntryView:
    parts = (
        replace(part, undone=False, hunks=tuple(replace(hunk, undone=False) for hunk in part.hunks))
        for part in entry.parts
    )
    return replace(entry, undone=False, parts=tuple(parts))


def what_stays(result: Outcome, command: str) -> list[str]:
    """Whether the turn that a rewind named stays or goes. People expect either."""
    if result.dropped:
        return [f"Turn {result.dropped[1:]} is dropped, with all that came after it."]
    if result.target == "t0" or (result.branch and result.branch.summarized):
        return []
    again = f"{command} {result.typed or 'rewind'} before {result.target}"
    return [f"Turn {result.target[1:]} stays, with its prompt and its work. To drop it too: {again}"]


def _done(result: Outcome, command: str) -> Iterator[Line]:
    by_path: dict[str, list[Done]] = {}
    of_git: dict[str, str] = {}
    for done in result.done:
        if done.git:
            of_git[done.path] = git.subject(done.git)
        else:
            by_path.setdefault(done.path, []).extend((*by_path.pop(done.source, ()), done))
    files = list(by_path) if len(by_path) < 2 else [count(len(by_path), "file")]
    *others, last = *files, *list(of_git.values())[:3], *[f"{len(of_git) - 3} more"] * (len(of_git) > 3)
    where = f"{', '.join(others)} and {last}" if others else last
    past, present = _what_was_done(result, where)
    if result.turns and not result.has_markers and any(item.refused for item in result.left):
        what = f"only part of {some(result.turns)}, in {where}"
        past, present = f"undid {what}", f"undo {what}"
    if result.dry_run:
        yield Line(f"agent-undo: would {present}. Nothing was changed.", Style.TITLE)
    elif result.verb is Verb.REDO:
        yield Line(f"agent-undo: {past}.", Style.TITLE)
    else:
        yield Line(f"agent-undo: {past}. Changed your mind? {command} redo", Style.TITLE)
    if len(by_path) > 1 or any(done.change in ("deleted", "renamed") for done in result.done):
        for path, moves in sorted(by_path.items())[:_MOST_FILES]:
            yield Line(f"   {_action(path, moves)}", Style.PLAIN)
        if len(by_path) > _MOST_FILES:
            yield Line(f"   … and {count(len(by_path) - _MOST_FILES, 'more file')}", Style.DIM)


def _what_was_done(result: Outcome, where: str) -> tuple[str, str]:
    """The phrase in the past tense and in the present."""
    if result.verb.travels:
        partly = (
            "partly "
            if result.has_markers or any(left.cause.is_conflict and left.refused for left in result.left)
            else ""
        )
        what = f"the code to {result.target} ({where})"
        return f"{partly}moved {what}", f"{partly}move {what}"
    if result.verb is Verb.RECOVER:
        return f"recovered {where}", f"recover {where}"
    if result.verb is Verb.REDO and result.target not in ("", "undo"):
        partly = "partly " if result.status else ""
        what = f"the {result.target} ({where})"
        return f"{partly}reversed {what}", f"{partly}reverse {what}"
    refs = sorted({ref for done in result.done for ref in done.ref.split()}, key=_in_order)
    whole = {ref for done in result.done if not done.partly for ref in done.ref.split()}
    names = [ref if ref in whole else f"part of {ref}" for ref in refs]
    what = f"{some(names)} in {where}" if refs else where
    if result.places:
        what = some(result.places) + f" (from {some(refs)})" * bool(refs)
    if result.has_markers:
        verb = result.verb.value
        return f"the {verb} of {what} has conflicts", f"{verb} {what}, with conflicts"
    if result.verb is Verb.REDO:
        return f"redid {what}", f"redo {what}"
    return f"undid {what}", f"undo {what}"


def _action(path: str, moves: Sequence[Done]) -> str:
    was = next((move.source for move in moves if move.source), path)
    if moves[-1].change == "deleted":
        return f"removed  {was}"
    if moves[0].change == "created":
        return f"restored {path}"
    return f"changed  {path}" if was == path else f"moved    {was} -> {path}"


def _in_order(ref: str) -> list[int]:
    return [int(number) for number in ref.rpartition(":")[2].split(".") if number.isdigit()]


def _branch(result: Outcome, branch: Branch, switches: bool) -> Iterator[Line]:
    kept = f"the conversation up to {branch.last_turn or result.target}"
    if branch.summarized:
        kept += " and a summary of the rest"
    lead = "" if result.done or result.left else "agent-undo: "
    if result.dry_run:
        yield Line(f"{lead}A new session would hold {kept}.")
        return
    yield Line(
        f"{lead}A new session holds {kept}. This one stays as it is.", Style.TITLE if lead else Style.PLAIN
    )
    if branch.is_for_editor:
        yield Line(f"You are still in the old one. Have your editor resume session {branch.session}")
    elif not branch.in_place:
        yield Line(f"Open it in another terminal: claude --resume {branch.session}")
    else:
        how = "Switching to it. If that does not happen" if switches else "To switch to it"
        yield Line(f"{how}, type: /resume {branch.session}")
    if branch.prompt:
        yield Line("The next prompt was:", Style.DIM)
        yield from (Line(f"   {line}") for line in branch.prompt.split("\n"))
