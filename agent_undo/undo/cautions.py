"""What is worth a look once a plan is done."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from agent_undo.patch import syntax, text
from agent_undo.undo.plan import Caution, Concern, Plan, writes_of
from agent_undo.undo.workspace import Workspace

_SYNTAX_BUDGET = 2_000_000  # bytes parsed for one plan
_MOST_A_FILE = 3
_PARSED = (".py", ".pyi", ".pyw", ".json", ".ipynb")


def of(plan: Plan, workspace: Workspace) -> list[Caution]:
    writes = writes_of(plan.moves)
    by_path: dict[str, dict[Caution, None]] = {}
    for caution in reversed(_summed(plan.cautions)):
        write = writes.get(caution.path)
        own = by_path.setdefault(caution.path, {})
        if not caution.lines:
            own[caution] = None
        elif write and write.after.blob and len(own) < _MOST_A_FILE:
            own[_in_result(caution, workspace.text_of(write.after))] = None
    found = [caution for own in reversed(by_path.values()) for caution in reversed(own)]
    budget = _SYNTAX_BUDGET
    marked = {caution.path for caution in found if caution.concern is Concern.MARKERS}
    for write in writes.values():
        if (
            budget > 0
            and write.path not in marked
            and write.rewrites_file
            and write.path.lower().endswith(_PARSED)
        ):
            now = workspace.text_of(write.after)
            budget -= len(now)
            if trouble := syntax.broke(write.path, workspace.text_of(write.before), now):
                found.append(Caution(write.path, Concern.SYNTAX, trouble))
    return found


def _summed(cautions: list[Caution]) -> list[Caution]:
    """The cautions, each with all the lines that force took from its file."""
    taken = Counter[str]()
    for caution in cautions:
        taken[caution.path] += caution.taken or 0
    return [each if each.taken is None else replace(each, taken=taken[each.path]) for each in cautions]


def _in_result(caution: Caution, result: bytes) -> Caution:
    """Find a caution's lines in the final file, as later moves may have shifted or changed them."""
    lines = text.split(result)
    shown = list(caution.lines)
    starts = (n for n, line in enumerate(lines) if line == shown[0] and lines[n : n + len(shown)] == shown)
    start = min(starts, key=lambda n: abs(n - caution.line), default=None)
    return replace(caution, line=0, lines=()) if start is None else replace(caution, line=start)
