"""How a change was taken back, where that is worth a look."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agent_undo.app.outcome import Notice
from agent_undo.model import git_item
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording import git
from agent_undo.ui.wording.phrases import count, some
from agent_undo.undo.plan import Concern

_FIXED = {
    Concern.ADJACENT: "a later change is right next to it, so check that it still makes sense",
    Concern.MOVED: "the block had moved, so check that it still makes sense",
    Concern.RESPELLED: "every file has the folder's spelling now, as this disk holds a folder under only one",
    Concern.ABORTED: "this is as before the abort, but the merge or rebase itself is not under way again",
    Concern.BLOCK: "lines were added right beside the block since, and they stay",
    Concern.LAYOUT: "the lines had been formatted since. The restored ones have their old layout",
}
_NO_DOUBT = (Concern.BLOCK, Concern.LAYOUT, Concern.RENAMED)
_MOST_SPANS = 12


def all_of(notices: Sequence[Notice], dry_run: bool) -> Iterator[Line]:
    committed = [notice.path for notice in notices if notice.concern is Concern.COMMITTED]
    for notice in notices:
        if notice.concern is not Concern.COMMITTED:
            yield from caution(notice, dry_run)
    if committed:
        dirty = f"{'would show' if dry_run else 'shows'} {some(committed)} as dirty"
        yield Line(f"That had been committed since. The commit stays, so git {dirty}.")


def caution(notice: Notice, dry_run: bool) -> Iterator[Line]:
    said = _FIXED.get(notice.concern) or _sentence(notice, dry_run)
    end = ":" if notice.lines else "."
    yield Line(
        f"In {git.name_of_path(notice.path)}, {said}{end}",
        Style.PLAIN if notice.concern in _NO_DOUBT else Style.WARNING,
    )
    for number, text in enumerate(notice.lines, notice.line):
        yield Line(f"   {number:>4} | {text[:200]}".rstrip())


def _sentence(notice: Notice, dry_run: bool) -> str:
    concern = notice.concern
    which = f" ({notice.detail})" if notice.detail else ""  # a private file gives no names
    if concern is Concern.FORCED:
        were = "would be" if dry_run else "were"
        said = f"later changes to those lines {were} overwritten{_cost(notice)}"
        return f"{said}. They are stored, and redo returns them"
    if concern is Concern.FORCED_WHOLE:
        was = "would be" if dry_run else "was"
        if git_item(notice.path):
            return f"what stood there {was} overwritten. It is stored, and redo returns it"
        return f"the whole file {was} put back{_cost(notice)}. What it held is stored, and redo returns it"
    if concern is Concern.NO_BRANCH:
        return f"the branch {notice.detail} is gone, so git shows no commits there. Undo its removal too"
    if concern is Concern.STILL_OPEN:
        return (
            f"{notice.detail or 'a process'} still has the removed database open. Restart it to see the rows"
        )
    if concern is Concern.MARKERS:
        stand = "would stand" if dry_run else "stand"
        return f"conflict markers {stand} at {_where(notice)}. Keep one side of each; the upper is the later"
    if concern is Concern.WIDENED:
        return f"the same edit also made {_where(notice)}, and it cannot be split"
    if concern is Concern.RENAMED:
        return f"the restored lines follow a later rename{which}"
    if concern is Concern.STALE_NAME:
        return f"the restored lines use a name that seems to have been renamed since{which}, so check them"
    if concern is Concern.STALE_OUTPUT:
        return f"the output of {_where(notice)} is stale: it came from other code. Run the cell again"
    return f"it parsed before, and {notice.detail or 'no longer does'}"


def _cost(notice: Notice) -> str:
    return "" if notice.lines_taken is None else f", which takes {count(notice.lines_taken, 'line')} of yours"


def _where(notice: Notice) -> str:
    if notice.cells:
        return f"{'cells' if notice.cells[1:] else 'cell'} {some(list(map(str, notice.cells)), _MOST_SPANS)}"
    spans = [f"{first}" if first == last else f"{first}-{last}" for first, last in notice.spans]
    listed = some(spans, _MOST_SPANS)
    return f"line {listed}" if listed.isdigit() else f"lines {listed}"
