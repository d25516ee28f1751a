"""Which lines of a later version are the same lines as before, though moved, formatted or renamed in."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from agent_undo.patch.align import likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.evidence import distinctive
from agent_undo.patch.hunks import Edit
from agent_undo.patch.languages import WORD, Language
from agent_undo.patch.tokens import LARGEST, Tokens, tokens_of

Kin = dict[int, range]  # by a line of the new version, the old lines that it is made of; all from 0


def moved(before: bytes, after: bytes, edits: Sequence[Edit]) -> Kin:
    """The runs of lines that one edit took out and another put in, each with a line that is like no other."""
    old, new = Document(before), Document(after)
    gone = {line + 1 for edit in edits for line in edit.old_lines}
    came = {line + 1 for edit in edits for line in edit.new_lines}
    kin: Kin = {}
    seen: set[int] = set()
    for line in sorted(came):
        key = new.keys[line]
        if line in seen or key not in new.unique or old.unique.get(key) not in gone:
            continue
        run = {}
        for direction in (-1, +1):
            i, j = old.unique[key], line
            while i in gone and j in came and old.keys[i] == new.keys[j]:
                run[j] = i
                i, j = i + direction, j + direction
        seen.update(run)
        if distinctive(new.keys[j] for j in run):
            kin.update((j - 1, range(i - 1, i)) for j, i in run.items())
    return kin


def formatted(before: bytes, after: bytes, edits: Sequence[Edit], language: Language, renames: bool) -> Kin:
    """The rewritten lines whose tokens all stood there before. With `renames`, some under another name."""
    if max(len(before), len(after)) > LARGEST:
        return {}
    old, new = tokens_of(before, language), tokens_of(after, language)
    sources = {j: i for i, j in likely_pairs(old.document, new.document)}
    if renames:
        sources.update(list(_renamed(old.document, new.document, sources)))
    kept = set(sources.values())
    kin: Kin = {}
    for edit in edits:
        for line in range(edit.new_start + 1, edit.new_start + edit.new_count + 1) if edit.old_count else ():
            tokens = _tokens_on(new, line)
            if not tokens or any(token not in sources for token in tokens):
                continue
            first, last = (bisect_right(old.starts, sources[token]) - 1 for token in (tokens[0], tokens[-1]))
            if kept.issuperset(range(old.starts[first], old.starts[last + 1])):
                kin[line - 1] = range(first - 1, last)
    return kin


def _tokens_on(tokens: Tokens, line: int) -> range:
    """A line's tokens. One that has only optional marks goes by the token before it."""
    start, stop = tokens.starts[line], tokens.starts[line + 1]
    return range(start, stop) if start < stop else range(max(start - 1, 1), start)


def _renamed(old: Document, new: Document, sources: dict[int, int]) -> Iterator[tuple[int, int]]:
    """The new names that stand, between equal tokens, for a name that the file used again and again."""
    for j, name in enumerate(new.keys):
        if j in sources or j - 1 not in sources or name in old.counts:
            continue
        i = sources[j - 1] + 1
        former = old.keys[i]
        is_gone = old.counts[former] > 1 and former not in new.counts
        if is_gone and re.fullmatch(WORD, former) and re.fullmatch(WORD, name):
            yield j, i
