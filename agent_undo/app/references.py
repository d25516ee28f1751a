"""`3`, `3.2`, `3.2.1`, `t4`, names and places: from what was typed to what it means."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from agent_undo.app.context import Context
from agent_undo.errors import Refused, UsageError
from agent_undo.model import is_within
from agent_undo.store.history import Session
from agent_undo.store.records import Entry
from agent_undo.undo.targets import Target, whole_parts

ENTRY = re.compile(r"#?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?", re.ASCII)
TURN = re.compile(r"[tT](\d{1,9})", re.ASCII)
PLACE = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", re.DOTALL)


@dataclass(frozen=True)
class Place:
    """Lines of a file as it stands now, from 1, the last included."""

    path: str
    first: int
    last: int


def place_of(word: str) -> Place | None:
    match = PLACE.fullmatch(word)
    if not match:
        return None
    place = Place(match[1], int(match[2]), int(match[3] or match[2]))
    if place.last < place.first:
        raise UsageError(f'"{word}" ends before it starts.', "Give the first line, then the last.")
    return place


@dataclass(frozen=True)
class Filter:
    file: str | None = None
    agent: str | None = None

    def __bool__(self) -> bool:
        return self.file is not None or self.agent is not None

    def apply(self, context: Context, targets: Iterable[Target]) -> list[Target]:
        if self.agent == "main":
            targets = (target for target in targets if not target.entry.agent)
        elif self.agent is not None:
            targets = (target for target in targets if target.entry.agent.startswith(self.agent))
        if self.file is not None:
            key = context.key(self.file)
            targets = (t for t in targets if any(is_within(path, key) for path in t.part.change.paths))
        return list(targets)


def turn_number(session: Session, word: str) -> int:
    match = TURN.fullmatch(word)
    number = int(match[1]) if match else session.marks.get(word, -1)
    if number == 0 or number in session.turns:
        return number
    turns = f"t0 to t{session.last_turn}" if session.turns else "only t0"
    names = f", and the names {', '.join(session.marks)}" if session.marks else ""
    raise Refused(f"There is no turn {word}.", f"This session has {turns}{names}.")


def entries_of(session: Session, word: str) -> list[Entry]:
    """The entries that a reference lies in."""
    if match := ENTRY.fullmatch(word):
        if entry := session.entries.get(int(match[1])):
            return [entry]
        hint = "This session has changed no files yet."
        if session.entries:
            hint = f"This session has #1 to #{max(session.entries)}; /agent-undo lists them."
        raise Refused(f"There is no entry #{int(match[1])}.", hint)
    if PLACE.fullmatch(word):
        raise UsageError(f'"{word}" is a place, which only undo takes.', "/agent-undo lists the references.")
    if not (TURN.fullmatch(word) or word in session.marks):
        raise UsageError(
            f'"{word}" is not a reference.', "Use one like 3, 3.2 or t4; /agent-undo lists them."
        )
    turn = turn_number(session, word)
    return [entry for _, entry in sorted(session.entries.items()) if entry.turn == turn]


def targets_of(session: Session, word: str) -> list[Target]:
    entries = entries_of(session, word)
    match = ENTRY.fullmatch(word)
    numbers = [int(number) - 1 for number in match.groups()[1:] if number] if match else []
    if not numbers:
        return whole_parts(entries)
    entry = entries[0]
    if entry.is_edit and len(numbers) == 1:
        numbers.insert(0, 0)
    index = numbers[0]
    hunk = numbers[1] if len(numbers) > 1 else None
    if not 0 <= index < len(entry.parts):
        raise _no_such(word, f"#{entry.number}", len(entry.parts), "file")
    part = entry.parts[index]
    if hunk is not None and hunk not in part.all_hunks:
        raise _no_such(word, entry.ref(index), len(part.hunks), "hunk")
    return [Target(entry, index, part.all_hunks if hunk is None else frozenset({hunk}), named=True)]


def select(context: Context, words: Sequence[str], only: Filter) -> list[Target]:
    """The parts that these references and the filter pick, each once. No reference means all of them."""
    session = context.session
    if words:
        found = [target for word in words for target in targets_of(session, word)]
    else:
        found = whole_parts(session.entries.values())
    merged: dict[int, Target] = {}
    for target in only.apply(context, found):
        other = merged.get(target.part.change.id, target)
        joined = replace(target, hunks=target.hunks | other.hunks, named=target.named or other.named)
        merged[target.part.change.id] = joined
    return list(merged.values())


def _no_such(word: str, holder: str, count: int, noun: str) -> Refused:
    has = f"1 {noun}" if count == 1 else f"{count} {noun}s"
    return Refused(f"There is no {word}: {holder} has {has}.", f"See /agent-undo show {holder.lstrip('#')}")
