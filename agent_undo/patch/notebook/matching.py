"""Which cell of one version is which cell of another."""

from __future__ import annotations

from collections import Counter

from agent_undo.patch.align import gaps
from agent_undo.patch.evidence import SIMILAR, similar
from agent_undo.patch.notebook.file import Notebook
from agent_undo.patch.pairing import alike
from agent_undo.patch.subsequence import increasing

_MOST_COMPARISONS = 2500


def match(old: Notebook, new: Notebook) -> dict[int, int]:
    """The new index by the old one: by id, and by source among the cells that no id accounts for."""
    found = _by_sole_key(old.ids, new.ids)
    # Where the ids hold, a cell whose id is gone is gone, and an equal one is a copy.
    if found and all(old.ids) and all(new.ids):
        return found
    taken = set(found.values())
    by_source = _by_sole_key(old.sources, new.sources)
    found.update((i, j) for i, j in by_source.items() if i not in found and j not in taken)
    taken = set(found.values())
    for rows, columns in gaps([*in_order(found).items(), (len(old.cells), len(new.cells))]):
        left, right = [i for i in rows if i not in found], [j for j in columns if j not in taken]
        was = [old.sources[i].encode(errors="replace") for i in left]
        pairs = alike(was, [new.sources[j].encode(errors="replace") for j in right], SIMILAR)
        is_rewritten = len(left) == len(right) and all(i == j for i, j in pairs)
        found.update(zip(left, right) if is_rewritten else ((left[i], right[j]) for i, j in pairs))
    return {**found, **_moved_and_edited(old, new, found)}


def _moved_and_edited(old: Notebook, new: Notebook, found: dict[int, int]) -> dict[int, int]:
    left, right = set(range(len(old.cells))) - set(found), set(range(len(new.cells))) - set(found.values())
    pairs = {}
    for i in sorted(left) if len(left) * len(right) <= _MOST_COMPARISONS else ():
        source = old.sources[i].encode(errors="replace")
        likes = [j for j in right if similar(source, new.sources[j].encode(errors="replace"))]
        if len(likes) == 1:
            pairs[i] = likes[0]
            right.remove(likes[0])
    return pairs


def in_order(pairs: dict[int, int]) -> dict[int, int]:
    """The most pairs that have kept their order. The cells of the others have moved."""
    rows = sorted(pairs)
    return dict(zip(*increasing(rows, [pairs[row] for row in rows]))) if rows else {}


def _by_sole_key(old: list[str], new: list[str]) -> dict[int, int]:
    ours, theirs = Counter(old), Counter(new)
    places = {key: index for index, key in enumerate(new)}
    return {index: places[key] for index, key in enumerate(old) if key and ours[key] == theirs[key] == 1}
