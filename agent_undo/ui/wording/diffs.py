"""Diffs and diffstats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_undo.app.showing import Diff, FileDiff, HunkDiff
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import PARTLY_UNDONE, count

_STYLES = {"+": Style.ADDED, "-": Style.REMOVED, "\\": Style.DIM}
_LONGEST_LINE = 1000
_PREVIEW_LINES = 100
_PREVIEW_LINES_A_FILE = 30


def diff(result: Diff, stat: bool) -> Iterator[Line]:
    yield from (Line(f"{gap}.", Style.WARNING) for gap in result.gaps)
    if not result.files:
        yield Line("agent-undo: no files changed.")
    else:
        yield from _stat(result.files) if stat else files(result.files)


def net(result: Diff, stat: bool, command: str) -> Iterator[Line]:
    since = "the last review" if result.since.endswith("review") else result.since
    if not result.files:
        yield from (Line(f"{gap}.", Style.WARNING) for gap in result.gaps)
        yield Line(f"agent-undo: of the agent's work since {since}, no line stands as it left it.")
        return
    yield from diff(result, stat)
    place = next((hunk.ref for file in result.files if not file.ref for hunk in file.hunks), "")
    ref = next((file.ref for file in result.files if file.ref), "")
    if place:
        yield Line(f"Undo one: {command} {place} --since {result.since}", Style.DIM)
    elif ref:
        yield Line(f"Undo one: {command} {ref}", Style.DIM)
    if (place or ref) and result.since == "review":
        yield Line(
            f"Keep it: {command} keep {place or ref}   or go through them: {command} review", Style.DIM
        )


def files(diffs: Sequence[FileDiff]) -> Iterator[Line]:
    for file in diffs:
        yield Line(file_title(file), Style.TITLE)
        for hunk in file.hunks:
            ref = hunk.ref if file.change == "changed" or not file.ref else ""
            mark = "  (undone)" if hunk.undone and not file.undone else PARTLY_UNDONE * hunk.partly_undone
            yield Line(f"{ranges(hunk)} {ref}{mark}".rstrip(), Style.PLACE)
            for line in hunk.lines:
                cut = line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
                yield Line(cut, _STYLES.get(line[0], Style.PLAIN))


def ranges(hunk: HunkDiff) -> str:
    if hunk.cell:
        return f"@@ cell {hunk.cell} @@"
    if not (hunk.old_count or hunk.new_count):
        return "@@"
    return f"@@ -{hunk.old_start},{hunk.old_count} +{hunk.new_start},{hunk.new_count} @@"


def preview(diffs: Sequence[FileDiff]) -> Iterator[Line]:
    """What a dry run would write, in about a screen or two."""
    room = _PREVIEW_LINES
    for file in diffs:
        title, *lines = files([file if file.change == "changed" else replace(file, hunks=())])
        shown = lines[: min(room, _PREVIEW_LINES_A_FILE)]
        room -= len(shown)
        yield from (title, *shown)
        if len(shown) < len(lines):
            yield Line(f"… {count(len(lines) - len(shown), 'more line')}", Style.DIM)


def file_title(file: FileDiff) -> str:
    return " ".join(filter(None, (file.ref, _name(file), _facts(file))))


def _name(file: FileDiff) -> str:
    if file.git:
        return git.title(file.git, file.change)
    return f"{file.source} -> {file.path}" if file.source else file.path


def _facts(file: FileDiff) -> str:
    facts = [{"created": "new", "deleted": "deleted", "renamed": "renamed"}.get(file.change, "")]
    if file.git:
        facts = []
    if file.replaces:
        facts.append("replacing it")
    if file.kind not in ("text", "unknown", "git"):
        facts.append(file.kind)
    if file.old_mode and file.new_mode and file.old_mode != file.new_mode:
        facts.append(f"mode {file.old_mode} -> {file.new_mode}")
    facts.append(file.note)
    if file.undone:
        facts.append("undone")
    if file.doubt:
        facts.append(f"uncertain: {file.doubt}")
    return f"({', '.join(filter(None, facts))})" if any(facts) else ""


def _stat(diffs: Sequence[FileDiff]) -> Iterator[Line]:
    names = [f"{file.ref} {_name(file)}".lstrip() for file in diffs]
    width = min(max(map(len, names)), 60)
    for name, file in zip(names, diffs):
        yield Line(f"{name:{width}}  {f'+{file.added}':>5} {f'-{file.removed}':<5} {_facts(file)}".rstrip())
    added, removed = sum(file.added for file in diffs), sum(file.removed for file in diffs)
    yield Line(
        f"{count(len({file.path for file in diffs if not file.git}), 'file')}, +{added} -{removed}",
        Style.TITLE,
    )
