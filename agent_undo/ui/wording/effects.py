"""What a dry run would do, on one line for a permission question."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agent_undo.app.outcome import Outcome
from agent_undo.app.showing import FileDiff
from agent_undo.ui import width
from agent_undo.ui.lines import Line
from agent_undo.ui.wording import git
from agent_undo.ui.wording.contrast import contrast
from agent_undo.ui.wording.phrases import count

_LONGEST = 400
_MOST_FILES = 3
_ROOM = 110  # for one file's lines


def in_brief(lines: Sequence[Line], result: object) -> str:
    said = next((line.text for line in lines if line.text.startswith("agent-undo: ")), "")
    said = said.removeprefix("agent-undo: ").removesuffix(" Nothing was changed.")
    if isinstance(result, Outcome) and result.done:
        # Removals first: they are what a user would most want to refuse.
        files = sorted(result.diffs, key=lambda file: file.change != "deleted")
        more = len({done.path for done in result.done}) - _MOST_FILES
        effects = [
            *(_effect(file, is_alone=not files[1:]) for file in files[:_MOST_FILES]),
            *[f"and {count(more, 'more file')}"] * (more > 0),
        ]
        said = f"{said} {'; '.join(effects)}"
    return width.cut(said[:1].upper() + said[1:], _LONGEST)


def _effect(file: FileDiff, is_alone: bool) -> str:
    if file.git:
        return git.title(file.git, file.change)
    path = width.cut(file.path, _ROOM // 3, keep_end=True)
    if file.change in ("created", "deleted"):
        return f"{'Restores' if file.change == 'created' else 'Removes'} {path}"
    old, new = (next(_marked(file, sign), "") for sign in "-+")
    counts = f" (-{file.removed} +{file.added})" if max(file.removed, file.added) > 1 else ""
    lines = contrast(old, new, _ROOM) + counts
    return lines if is_alone else f"{path}: {lines}".removesuffix(": ")


def _marked(file: FileDiff, sign: str) -> Iterator[str]:
    lines = (line[1:].strip() for hunk in file.hunks[:1] for line in hunk.lines if line[0] == sign)
    return filter(None, lines)
