"""The contents of private files, and what another text has in common with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from agent_undo.store import telling

_CROWDED = 8  # marks under one word, past which the word is too common to find them by

Pieces = frozenset[bytes]


@dataclass(frozen=True, eq=False)
class Original:
    """One version of a private file."""

    path: str
    since: float  # when it was first seen; 0 if it was there from the start
    data: bytes  # comparable
    is_secret: bool  # else it is only ignored or excluded, and may be a log or a build of the source
    is_tracked: bool = False  # a secret name that git tracks, like `.envrc`, is mostly on ordinary text

    @cached_property
    def lines(self) -> Pieces:
        return telling.lines_of(self.data)

    def found_in(self, lines: Pieces, uncommon: Pieces) -> Pieces:
        """What gives this file away in a text with these lines, of which those are not commonplace."""
        if self.lines <= lines and (self.is_secret or len(lines) <= 2 * len(self.lines)):
            return self.lines
        shared = self.lines & uncommon
        if self.is_secret and not self.is_tracked:
            return shared | self._with_other_values_in(lines)
        twice = 2 * len(shared)
        if not shared or twice > self._uncommon_lines or twice >= max(len(self.lines), len(lines)):
            return shared
        return frozenset(line for line in shared if any(telling.credentials(line)))

    @cached_property
    def _uncommon_lines(self) -> int:
        return sum(not telling.is_commonplace(line) for line in self.lines)

    @cached_property
    def _names(self) -> Pieces:
        return frozenset(map(telling.name_of, self.lines))

    def _with_other_values_in(self, lines: Pieces) -> Pieces:
        """The credentials of a text that sets mostly the same names as this file."""
        if not len(self.lines) / 2 < len(lines) < 2 * len(self.lines):
            return frozenset()
        alike = [line for line in lines if telling.name_of(line) in self._names]
        if 2 * len(alike) <= max(len(lines), len(self.lines)):
            return frozenset()
        return frozenset(line for line in alike if any(telling.credentials(line)))


class Originals:
    """Each search costs about as much as reading the text once, however many marks there are."""

    def __init__(self, originals: Iterable[Original]) -> None:
        self._all = list(originals)
        self.paths = {each.path for each in self._all}
        self._secret = [each for each in self._all if each.is_secret]
        self._lines = frozenset().union(*(each.lines for each in self._all))
        self._holders: dict[bytes, list[Original]] = defaultdict(list)  # by mark
        self._marks: dict[bytes, list[bytes]] = defaultdict(list)  # by a word in them; b"" is in any text
        marks_of = cache(telling.marks_of)
        for original in self._secret:
            for line in sorted(original.lines):
                for mark in marks_of(line, original.is_tracked):
                    self._add(mark, original)

    def __bool__(self) -> bool:
        return bool(self._all)

    def in_file(self, data: bytes) -> dict[Original, Pieces]:
        """What a file's comparable data holds of each original."""
        found = self._marks_in(data)
        lines = telling.lines_of(data)
        shared = lines & self._lines
        uncommon = frozenset(line for line in shared if not telling.is_commonplace(line))
        for original in self._all if shared else self._secret:
            if pieces := original.found_in(lines, uncommon):
                found[original] = found.get(original, frozenset()) | pieces
        return found

    def in_prose(self, data: bytes) -> dict[Original, Pieces]:
        """The same for a command or a prompt, where a line stands among other words."""
        found = self._marks_in(data)
        ignored = [each for each in self._all if not each.is_secret]
        for quoted in {*telling.credentials(data)} if ignored else ():
            for original in ignored:
                if quoted in original.data:
                    lines = (line for line in original.lines if quoted in line)
                    held = frozenset(line for line in lines if quoted in telling.credentials(line))
                    found[original] = found.get(original, frozenset()) | held
        return found

    def _add(self, mark: bytes, original: Original) -> None:
        if mark not in self._holders:
            # Two words, as `cat a b` joins the last word of one file to the first of the next.
            words = sorted(set(telling.words_of(mark)), key=lambda word: (-len(word), word))
            first, second, *_ = *sorted(words, key=self._is_crowded), b"", b""
            self._marks[first].append(mark)
            if not self._is_crowded(second):
                self._marks[second].append(mark)
        self._holders[mark].append(original)

    def _is_crowded(self, word: bytes) -> bool:
        return len(self._marks.get(word, ())) >= _CROWDED

    def _marks_in(self, data: bytes) -> dict[Original, Pieces]:
        words = self._marks.keys() & (b"", *telling.words_of(data)) if self._marks else ()
        found: dict[Original, set[bytes]] = defaultdict(set)
        for mark in {mark for word in words for mark in self._marks[word]}:
            if mark in data:
                for original in self._holders[mark]:
                    found[original].add(mark)
        return {original: frozenset(marks) for original, marks in found.items()}
