"""`3`, `3.2`, `t4`, ranges, names, places and `SESSION:REF`: from what was typed to what it means."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from agent_undo.app import file_names, near_misses, walking_back
from agent_undo.app.context import Context, sessions_like
from agent_undo.errors import Refused, UsageError
from agent_undo.store.history import Session
from agent_undo.store.records import Entry
from agent_undo.undo.targets import Target, whole_parts

ENTRY = re.compile(r"#?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?", re.ASCII)
TURN = re.compile(r"[tT](\d{1,9})", re.ASCII)
PLACE = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", re.DOTALL)
_ENTRIES = re.compile(r"#?(\d{1,9})-#?(\d{1,9})", re.ASCII)
_TURNS = re.compile(r"[tT](\d{1,9})-[tT]?(\d{1,9})", re.ASCII)
_OF_A_SESSION = re.compile(r"#?([0-9a-f]{8}[0-9a-f-]{0,28}):(\S*)")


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
    more_files: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[str, ...]:
        return self.more_files if self.file is None else (self.file, *self.more_files)

    def __bool__(self) -> bool:
        return bool(self.files) or self.agent is not None

    def apply(self, context: Context, targets: Iterable[Target]) -> list[Target]:
        if self.agent == "main":
            targets = (target for target in targets if not target.entry.agent)
        elif self.agent is not None:
            agents = _agents_like(context.session, self.agent)
            targets = (target for target in targets if target.entry.agent in agents)
        if self.files:
            paths = {path for typed in self.files for path in file_names.matching(context, typed)}
            targets = (target for target in targets if not paths.isdisjoint(target.part.change.paths))
        return list(targets)


def _agents_like(session: Session, typed: str) -> set[str]:
    """The subagents whose id starts so; if there is none, those whose task holds these words."""
    entries = [entry for entry in session.entries.values() if entry.agent]
    by_id = {entry.agent for entry in entries if entry.agent.startswith(typed)}
    return by_id or {entry.agent for entry in entries if typed.casefold() in entry.task.casefold()}


def signed(ref: str) -> str:
    """An entry's reference as it is shown."""
    return ref if ":" in ref else f"#{ref}"


def words_in(operand: str) -> list[str]:
    """The operand, split at commas and spaces, unless those are in a place's path."""
    words = [word for word in re.split(r"[,\s]+", operand) if word]
    return [operand] if PLACE.fullmatch(operand) and not all(map(PLACE.fullmatch, words)) else words


def is_reference(session: Session, word: str) -> bool:
    """Whether it names entries or turns, be they there or not."""
    return is_about_turns(session, word) or bool(ENTRY.fullmatch(word) or _ENTRIES.fullmatch(word))


def has_the_shape_of_a_reference(word: str) -> bool:
    return any(shape.fullmatch(word) for shape in (ENTRY, _ENTRIES, TURN, _TURNS, PLACE, _OF_A_SESSION))


def is_about_turns(session: Session, word: str) -> bool:
    return word in session.marks or bool(TURN.fullmatch(word) or _TURNS.fullmatch(word))


def is_last(session: Session, word: str) -> bool:
    return word == walking_back.LAST and word not in session.marks


def may_name_a_session(word: str) -> bool:
    return bool(_OF_A_SESSION.fullmatch(word))


def resolve(context: Context, words: Sequence[str]) -> tuple[Context, list[str]]:
    """The session that these words are about, and the words as plain references within it."""
    context, words = reach(context, words)
    found = []
    for word in words:
        if word == walking_back.LAST and is_last(context.session, word):
            found.append(str(walking_back.last_applied(context).number))
        else:
            found.append(word)
    return context, found


def reach(context: Context, words: Sequence[str]) -> tuple[Context, list[str]]:
    """The session that these words are about, and the words without its id. `SESSION:` leaves none."""
    pairs = [_session_and_rest(context, word) for word in words]
    named = {session for session, _ in pairs if session}
    if not named:
        return context, list(words)
    own = context.home.session
    if any(not session and (is_reference(own, word) or is_last(own, word)) for session, word in pairs):
        named.add(own.id)
    if len(named) > 1:
        raise UsageError(
            "These references are of more than one session.", "Give each session a command of its own."
        )
    return context.reaching(named.pop()), [word for _, word in pairs if word]


def _session_and_rest(context: Context, word: str) -> tuple[str, str]:
    match = _OF_A_SESSION.fullmatch(word)
    if not match or os.path.isfile(os.path.join(context.caller.cwd, match[1])):  # then it is a place
        return "", word
    alike = sessions_like(context.project, match[1])
    if len(alike) > 1:
        raise Refused(f"{len(alike)} sessions start with {match[1]}.", "Give more of the id.")
    if not alike:
        known = [journal.session[:8] for journal in context.project.journals()]
        guess = near_misses.suggestion(f"{near}:{match[2]}" for near in get_close_matches(match[1], known, 1))
        raise Refused(f"This project has no session {match[1]}.", guess or "/agent-undo sessions lists them.")
    return alike[0], match[2]


def turn_number(session: Session, word: str) -> int:
    match = TURN.fullmatch(word)
    number = int(match[1]) if match else session.marks.get(word, -1)
    if number == 0 or number in session.turns:
        return number
    if may_name_a_session(word):
        raise UsageError(
            f'"{word}" is of another session, which this command does not reach.',
            "To move the code alone, use /agent-undo goto. For the rest, /resume that session first.",
        )
    turns = f"t0 to t{session.last_turn}" if session.turns else "only t0"
    names = f", and the names {', '.join(session.marks)}" if session.marks else ""
    guess = "" if match else near_misses.suggestion(near_misses.turns(session, word))
    has = f"{_name_of(session)} has {turns}{names}."
    raise Refused(f"There is no turn {word}.", f"{guess} {has}".lstrip())


def turns_of(session: Session, word: str) -> Sequence[int]:
    """The one turn that a word names, or those of a range."""
    return turn_range(session, word) or [turn_number(session, word)]


def turn_range(session: Session, word: str) -> range | None:
    """The turns of a word like t2-t4; None if it is no such range."""
    match = None if word in session.marks else _TURNS.fullmatch(word)
    if match is None:
        return None
    return _range(session, word, *(turn_number(session, f"t{number}") for number in match.groups()))


def entries_of(session: Session, word: str) -> list[Entry]:
    """The entries that a reference lies in."""
    if match := ENTRY.fullmatch(word):
        return [_entry(session, match[1])]
    if match := _ENTRIES.fullmatch(word):
        numbers = _range(session, word, *(_entry(session, number).number for number in match.groups()))
        return [session.entries[number] for number in numbers if number in session.entries]
    if PLACE.fullmatch(word):
        raise UsageError(
            f'"{word}" is a place, which only undo and keep take.', "/agent-undo lists the references."
        )
    if not is_about_turns(session, word):
        guess = near_misses.suggestion(near_misses.references(session, word))
        raise UsageError(
            f'"{word}" is not a reference.', guess or "Use one like 3, 3.2 or t4; /agent-undo lists them."
        )
    turns = turns_of(session, word)
    return [entry for _, entry in sorted(session.entries.items()) if entry.turn in turns]


def _entry(session: Session, number: str) -> Entry:
    if entry := session.entries.get(int(number)):
        return entry
    hint = "This session has changed no files yet; /agent-undo lists what an earlier one changed."
    if session.entries:
        listing = f"/agent-undo list {session.lead}" if session.lead else "/agent-undo"
        hint = f"{_name_of(session)} has #1 to #{max(session.entries)}; {listing} lists them."
    raise Refused(f"There is no entry {signed(f'{session.lead}{int(number)}')}.", hint)


def _range(session: Session, word: str, first: int, last: int) -> range:
    if last < first:
        turned = "-".join(reversed(word.split("-")))
        raise UsageError(f'"{word}" ends before it starts.', near_misses.suggestion([session.lead + turned]))
    return range(first, last + 1)


def _name_of(session: Session) -> str:
    return "That session" if session.lead else "This session"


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
        raise _no_such(word, signed(entry.name), len(entry.parts), "file")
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
