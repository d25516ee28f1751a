"""What an undo, a redo, a goto or a rewind did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agent_undo.app.notices import News
from agent_undo.app.outcome import Branch, Done, Notice, Outcome
from agent_undo.store.records import Verb
from agent_undo.ui.lines import Line, Style, clean
from agent_undo.ui.wording import diffs, refusals
from agent_undo.ui.wording.phrases import count, some
from agent_undo.undo.plan import Concern

_MOST_FILES = 12
_CONCERNS = {
    Concern.ADJACENT: "a later change is right next to it, so check that it still makes sense",
    Concern.MOVED: "the block had moved, so check that it still makes sense",
    Concern.FORCED: "later changes to those lines were overwritten. They are stored, and redo returns them",
    Concern.RESPELLED: "every file has the folder's spelling now, as this disk holds a folder under only one",
    Concern.FORCED_WHOLE: "the whole file was put back. What it held is stored, and redo returns it",
}


def outcome(result: Outcome, command: str, switches: bool = False) -> Iterator[Line]:
    """All that a reply says of an outcome. `switches` says that the front end moves to a new session."""
    if result.done:
        yield from _done(result, command)
    elif result.held_back:
        would = "would be" if result.dry_run else "was"
        yield Line(f"agent-undo: cannot go to {result.target}, so nothing {would} changed.", Style.TITLE)
    elif not result.left and not result.branch:
        said = f"the code already stands at {result.target}" if result.target else "nothing to do"
        yield Line(f"agent-undo: {said}.")
    for notice in result.cautions:
        yield from _caution(notice)
    yield from refusals.left(result, command)
    yield from diffs.preview(result.diffs)
    if result.branch:
        yield from _branch(result, result.branch, switches)


def _done(result: Outcome, command: str) -> Iterator[Line]:
    by_path: dict[str, list[Done]] = {}
    for done in result.done:
        by_path.setdefault(done.path, []).extend((*by_path.pop(done.source, ()), done))
    where = next(iter(by_path)) if len(by_path) == 1 else count(len(by_path), "file")
    past, present = _what_was_done(result, where)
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
        partly = "partly " if any(left.cause.is_conflict for left in result.left) else ""
        what = f"the code to {result.target} ({where})"
        return f"{partly}moved {what}", f"{partly}move {what}"
    if result.verb is Verb.RECOVER:
        return f"recovered {where}", f"recover {where}"
    if result.verb is Verb.REDO and result.target not in ("", "undo"):
        partly = "partly " if any(left.refused for left in result.left) else ""
        what = f"the {result.target} ({where})"
        return f"{partly}reversed {what}", f"{partly}reverse {what}"
    refs = sorted({ref for done in result.done for ref in done.ref.split()}, key=_in_order)
    what = f"{some(refs)} in {where}" if refs else where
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
    return [int(number) for number in ref.split(".") if number.isdigit()]


def _caution(notice: Notice) -> Iterator[Line]:
    said = _CONCERNS.get(notice.concern) or f"it parsed before, and {notice.detail or 'no longer does'}"
    end = ":" if notice.lines else "."
    yield Line(f"In {notice.path}, {said}{end}", Style.WARNING)
    for number, text in enumerate(notice.lines, notice.line):
        yield Line(f"   {number:>4} | {text[:200]}".rstrip())


def _branch(result: Outcome, branch: Branch, switches: bool) -> Iterator[Line]:
    kept = f"the conversation up to {result.target}"
    if branch.summarized:
        kept += " and a summary of the rest"
    lead = "" if result.done or result.left else "agent-undo: "
    if result.dry_run:
        yield Line(f"{lead}A new session would hold {kept}.")
        return
    yield Line(
        f"{lead}A new session holds {kept}. This one stays as it is.", Style.TITLE if lead else Style.PLAIN
    )
    if not branch.in_place:
        yield Line(f"Open it in another terminal: claude --resume {branch.session}")
    else:
        how = "Switching to it. If that does not happen" if switches else "To switch to it"
        yield Line(f"{how}, type: /resume {branch.session}")
    if branch.prompt:
        yield Line("The next prompt was:", Style.DIM)
        yield from (Line(f"   {line}") for line in branch.prompt.split("\n"))


def for_claude(news: Sequence[News]) -> str:
    """The news as Claude is told it, so that it does not put back what the user took out."""
    told = ["agent-undo: files were changed outside your tool calls."]
    for item in news:
        out = [
            clean(f"{each.ref} in {each.path}".removeprefix(" in "))
            for each in item.moved
            if not each.applied
        ]
        back = [clean(f"{each.ref} in {each.path}") for each in item.moved if each.applied]
        if item.target:
            told.append(
                f"The user moved the code to how turn {item.target[1:]} left it, keeping their own edits."
            )
        if out:
            verb = "recovered the file" if item.verb is Verb.RECOVER else "undid your change"
            told.append(f"The user {verb} {some(out, 20)}.")
        if back:
            told.append(f"The user restored your change {some(back, 20)}.")
        if item.why:
            told.append(f"Their reason: {clean(item.why)}")
    told.append(
        "Do not put back what was undone unless asked to. Read these files again before you edit them."
    )
    return "\n".join(told)
