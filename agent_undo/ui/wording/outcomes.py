"""What an undo, a redo, a goto or a rewind did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agent_undo.app.notices import Moved, News
from agent_undo.app.outcome import Branch, Done, Outcome
from agent_undo.store.records import Verb
from agent_undo.ui.lines import Line, Style, clean
from agent_undo.ui.wording import cautions, diffs, git, refusals
from agent_undo.ui.wording.phrases import count, some

_MOST_FILES = 12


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
    yield from cautions.all_of(result.cautions, result.dry_run)
    yield from refusals.left(result, command)
    yield from diffs.preview(result.diffs)
    if result.branch:
        yield from _branch(result, result.branch, switches)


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
        what = f"{some(result.places)} (from {some(refs)})"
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
    return [int(number) for number in ref.split(".") if number.isdigit()]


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
        out = [_name(each) for each in item.moved if not each.applied]
        back = [_name(each) for each in item.moved if each.applied]
        if item.target:
            told.append(
                f"The user moved the code to how turn {item.target[1:]} left it, keeping their own edits."
            )
        if out:
            verb = "recovered the file" if item.verb is Verb.RECOVER else "undid your change"
            told.append(f"The user {verb} {some(out, 20)}.")
        if back:
            told.append(f"The user restored your change {some(back, 20)}.")
        if item.marked:
            files = clean(some(item.marked, 20))
            told.append(f"There are now git-style conflict markers in {files}, for the user to settle.")
        if item.why:
            told.append(f"Their reason: {clean(item.why)}")
    told.append(
        "Do not put back what was undone unless asked to. Read these files again before you edit them."
    )
    return "\n".join(told)


def _name(moved: Moved) -> str:
    ref = f"{moved.ref} (some of its lines)" if moved.partly else moved.ref
    return clean(f"{ref} in {git.name_of_path(moved.path)}".removeprefix(" in "))
