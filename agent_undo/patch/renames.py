"""The rename rule: where a name became another all through the file, the restored lines take the new one."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from agent_undo.patch.align import gaps, likely_pairs
from agent_undo.patch.document import Document
from agent_undo.patch.languages import COMMENTS, STRINGS, WORD, Language
from agent_undo.patch.outcome import Note, Remark
from agent_undo.patch.text import flatten, readable, unflatten, wide_codec
from agent_undo.patch.trail import TextChange

_WORD = re.compile(rb"(?<![\w$\x80-\xff])" + WORD)
_DECLARING = re.compile(rb"\b(?:def|class|function|fn|func|let|mut|const|var|val|struct|enum|type|for|as) +$")
_INTRODUCING = re.compile(
    rb"[ \t]*(?:from|import|use)\b|.*(?:\b(?:def|function|fn|func)\b|=>)|[ \t]*\w+(?::.*|,)$", re.M
)
_IMPORTING = re.compile(rb"[ \t]*(?:from \S+ )?import\b")
_ASSIGNED = re.compile(rb" *:?=(?![=>])")
_VALUES = frozenset(b"true false null none nil undefined and or not is in if else elif while".split())
_MOST_NAMES = 20
_MOST_ALIKE = 20


class Role(Enum):
    """An editor's rename takes some of these and leaves the others. Search and replace takes them all."""

    PLAIN = "plain"
    ATTRIBUTE = "attribute"
    KEYWORD = "keyword"  # of an argument, or a key in an object
    IMPORTED = "imported"
    STRING = "string"
    COMMENT = "comment"


class Use(NamedTuple):
    start: int
    line: int
    role: Role


class Renamed(NamedTuple):
    """Both sides of the change with the renames made in them, and what to say about it."""

    after: bytes
    wanted: bytes
    notes: tuple[Note, ...]


def suspects(restored: bytes, old: Document, new: Document) -> set[bytes]:
    """The words of the restored lines that may have been renamed. It is cheap, and looks at lines only."""
    went = set(old.keys).difference(new.keys)
    names = set(_WORD.findall(restored)).intersection(_WORD.findall(b"\n".join(went)))
    if not names:
        return names
    came = set(new.keys).difference(old.keys)
    left = names.difference(_WORD.findall(b"\n".join(came)))
    found = {name for name in sorted(left)[: 10 * _MOST_NAMES] if name not in new.body} if came else set()
    by_shape = defaultdict(list)
    for line in sorted(came):
        by_shape[_WORD.sub(b"w", line).strip()].append(_WORD.findall(line))
    for line in went:
        words = _WORD.findall(line)
        for others in by_shape.get(_WORD.sub(b"w", line).strip(), [])[:_MOST_ALIKE]:
            differing = {word for word, other in zip(words, others) if word != other}
            if len(differing) == 1:
                found |= differing & names
    return found


def carry(change: TextChange, after: bytes, wanted: bytes, now: bytes, language: Language | None) -> Renamed:
    """Make in `after` and `wanted` the renames that `now` shows, as far as they bear on the change."""
    old, goal, new = (_Text(data, language) for data in (after, wanted, now))
    own = {line for hunk in change.hunks for line in hunk.after}
    restored = {line for hunk in change.hunks for line in hunk.wanted}
    lines = [*(change.after.keys[line] for line in own), *(change.wanted.keys[line] for line in restored)]
    used = set(_WORD.findall(b"\n".join(lines)))
    renames = [each for each in _renames(old, new) if each.name in used][:_MOST_NAMES]
    made: dict[bytes, tuple[bytes, set[Role]]] = {}
    notes = []
    for rename in renames:
        uses = old.uses(rename.name)
        taken = [use for use in uses if use.start in rename.starts]
        if not _is_more_than_an_edit(old, rename.name, taken, own):
            continue
        roles = _roles_to_carry(taken, new.uses(rename.name)) if rename.new_name not in goal.names else set()
        returning = [use for use in goal.uses(rename.name) if use.line in restored]
        detail = f"{readable(rename.name)} to {readable(rename.new_name)}"
        if roles:
            made[rename.name] = rename.new_name, roles
        if any(use.role in roles for use in returning):
            notes.append(Note(Remark.RENAMED, detail))
        if any(use.role not in roles and _may_be_stale(use, uses, taken) for use in returning):
            notes.append(Note(Remark.STALE_NAME, detail))
    return Renamed(old.renamed(made), goal.renamed(made), tuple(notes))


class _Rename(NamedTuple):
    name: bytes
    new_name: bytes
    starts: set[int]  # of the uses that took it


def _renames(old: _Text, new: _Text) -> Iterator[_Rename]:
    """The words that were replaced, each by one word that the file did not have."""
    fresh = new.names - old.names
    if not fresh:
        return
    was, now = Document.of(old.words), Document.of(new.words)
    votes: dict[bytes, dict[int, bytes]] = defaultdict(dict)
    for rows, columns in gaps(likely_pairs(was, now)):
        if len(rows) == len(columns):
            for row, column in zip(rows, columns):
                if now.keys[column] in fresh:
                    votes[was.keys[row]][old.starts[row - 1]] = now.keys[column]
    claims = Counter(new_name for voters in votes.values() for new_name in set(voters.values()))
    for name, voters in votes.items():
        (new_name, *rivals) = set(voters.values())
        if not rivals and claims[new_name] == 1 and _VALUES.isdisjoint((name.lower(), new_name.lower())):
            yield _Rename(name, new_name, set(voters))


def _is_more_than_an_edit(old: _Text, name: bytes, taken: Sequence[Use], own: Collection[int]) -> bool:
    """Whether it is a rename. A word that was retyped in one place may be a second change to one value."""
    code = [use for use in taken if use.role not in (Role.STRING, Role.COMMENT)]
    is_declared = any(old.declares(use.start, name) for use in code)
    is_elsewhere = any(use.line not in own for use in code)
    if len({use.line for use in code}) < 2:
        return is_declared and is_elsewhere
    is_named = any(old.introduces(use.line) for use in code)
    return is_declared or (is_elsewhere and old.language is not None and (is_named or len(code) > 2))


def _roles_to_carry(taken: Sequence[Use], left: Sequence[Use]) -> set[Role]:
    """The roles in which the name changed everywhere."""
    changed, kept = {use.role for use in taken}, {use.role for use in left}
    if (changed & kept) - {Role.COMMENT, Role.STRING}:
        return set()
    return (changed | {Role.COMMENT}) - kept


def _may_be_stale(restored: Use, uses: Sequence[Use], taken: Sequence[Use]) -> bool:
    """Whether the nearest use in the same role was renamed, or there is none to go by."""
    alike = [use for use in uses if use.role is restored.role]
    nearest = min(alike, key=lambda use: abs(use.line - restored.line), default=None)
    return nearest is None or nearest in taken


class _Text:
    def __init__(self, data: bytes, language: Language | None) -> None:
        self._data, self._flat, self.language = data, flatten(data), language
        self.words: list[bytes] = _WORD.findall(self._flat)
        self.names = set(self.words)

    @cached_property
    def starts(self) -> list[int]:
        return [word.start() for word in _WORD.finditer(self._flat)]

    def uses(self, name: bytes) -> list[Use]:
        starts = (start for start, word in zip(self.starts, self.words) if word == name)
        return [
            Use(start, bisect_right(self._line_starts, start), self._role(start, name)) for start in starts
        ]

    def declares(self, start: int, name: bytes) -> bool:
        before = self._flat[max(start - 20, 0) : start]
        is_assigned = (
            _ASSIGNED.match(self._flat, start + len(name)) and self._role(start, name) != Role.KEYWORD
        )
        return bool(is_assigned or _DECLARING.search(before))

    def introduces(self, line: int) -> bool:
        """Whether the line imports names, or lists parameters."""
        return bool(_INTRODUCING.match(self._flat, self._line_starts[line - 1]))

    def renamed(self, renames: dict[bytes, tuple[bytes, set[Role]]]) -> bytes:
        def new_word(word: re.Match[bytes]) -> bytes:
            new_name, roles = renames.get(word[0], (b"", set()))
            return new_name if roles and self._role(word.start(), word[0]) in roles else word[0]

        return unflatten(_WORD.sub(new_word, self._flat), wide_codec(self._data)) if renames else self._data

    def _role(self, start: int, name: bytes) -> Role:
        flat = self._flat
        starts, found = self._literals
        literal = found[bisect_right(starts, start) - 1] if starts and starts[0] <= start else None
        if literal and start < literal.end():
            if literal[1] or literal[0].lstrip(b"rR").startswith((b'"""', b"'''")):
                return Role.COMMENT
            is_code = re.match(rb"`|[rR]?[fF]", literal[0])
            if not is_code or flat.rfind(b"{", literal.start(), start) <= flat.rfind(
                b"}", literal.start(), start
            ):
                return Role.STRING
            return Role.ATTRIBUTE if flat[start - 1 : start] == b"." else Role.PLAIN
        before = self._code[max(start - 200, 0) : start].rstrip()
        if before.endswith(b".") and not before.endswith(b".."):
            return Role.ATTRIBUTE
        if _IMPORTING.match(flat, flat.rfind(b"\n", 0, start) + 1):
            return Role.IMPORTED
        following = self._code[start + len(name) : start + len(name) + 40]
        return Role.KEYWORD if self._is_keyword(before, following) else Role.PLAIN

    def _is_keyword(self, before: bytes, following: bytes) -> bool:
        if self.language is Language.PYTHON:
            is_given = re.match(rb" *=(?!=)", following) and before.endswith((b"(", b","))
            return bool(is_given) and (following[:1] == b"=" or _innermost(before) == b"(")
        if not before.endswith((b"{", b",")):
            return False
        # Alone between braces, a name is a key too.
        is_shorthand = re.match(rb"\s*[,}]", following) and _innermost(before) == b"{"
        return bool(is_shorthand or re.match(rb":(?!:)", following))

    @cached_property
    def _code(self) -> bytes:
        """The text, with spaces for its comments."""
        code = bytearray(self._flat)
        for comment in (literal for literal in self._literals[1] if literal[1]):
            code[comment.start() : comment.end()] = b" " * len(comment[0])
        return bytes(code)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(ending.end() for ending in re.finditer(b"\n", self._flat))]

    @cached_property
    def _literals(self) -> tuple[list[int], list[re.Match[bytes]]]:
        if self.language is None:
            return [], []
        found = list(re.finditer(rb"(%s)|%s" % (COMMENTS[self.language], STRINGS[self.language]), self._flat))
        return [literal.start() for literal in found], found


def _innermost(code: bytes) -> bytes:
    """The last bracket that is still open."""
    opened: list[bytes] = []
    for bracket in re.findall(rb"[][(){}]", code):
        opened = [*opened, bracket] if bracket in b"([{" else opened[:-1]
    return opened[-1] if opened else b""
