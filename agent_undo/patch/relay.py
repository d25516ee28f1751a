"""Takes a change through the versions in legs: the line rules as far as they go, then a second try."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from agent_undo.patch import renames
from agent_undo.patch.document import Document
from agent_undo.patch.languages import Language, language_of
from agent_undo.patch.line_rules import by_lines
from agent_undo.patch.outcome import Conflict, Note, Undone
from agent_undo.patch.reason import Reason
from agent_undo.patch.text import is_text, split

_WORK = 12_000_000  # bytes: the sizes of the files of all second tries, together
_MOST_TRIES = 40


class Relay:
    """`first` and `wanted` are as far as it has come: a version, and that version less the change."""

    def __init__(self, versions: Sequence[bytes], wanted: bytes, path: str) -> None:
        self._versions, self._path = list(versions), path
        self.first, self.wanted = 0, wanted
        self._legs: list[tuple[Callable[[], list[bytes | None]], int]] = []  # each with the versions leapt
        self._notes: list[Note] = []
        self._tries = min(_MOST_TRIES, _WORK // (4 * len(versions[-1]) + 1))

    def run(self) -> Undone | Conflict:
        plain = None  # what the line rules alone made of it
        while True:
            first, rest = self.first, self._versions[self.first :]
            outcome = by_lines(rest, self.wanted)
            if isinstance(outcome, Undone):
                plain = plain if first else outcome
                step = self._step_of_a_rename(outcome, rest)
                if step is None or not self._cross(step, may_leap=False):
                    return self._finished(outcome, plain)
            elif outcome.reason is Reason.BINARY or not self._cross(outcome.step, may_leap=True):
                return outcome._replace(step=first + outcome.step)

    def _cross(self, step: int, may_leap: bool) -> bool:
        """Go on to the version at this distance, or to an earlier one at which the line rules fail."""
        from agent_undo.patch import second_try  # an undo by the line rules does not pay for this import

        rest = self._versions[self.first :]
        while self._tries > 0:
            leg = by_lines(rest[:step], self.wanted) if step > 1 else _standing(self.wanted)
            if isinstance(leg, Conflict):
                self._tries -= 1
                step = leg.step
                continue
            # A hunk that was rewritten, formatted and put back is whole again only in a later version.
            for target in dict.fromkeys((step, len(rest) - 1) if may_leap else (step,)):
                self._tries -= 1
                carried = second_try.carry(
                    rest[step - 1], leg.data, rest[target], self._language, target > step
                )
                if carried and carried.data != rest[target]:
                    self._legs.append((leg.rebased, target - step))
                    self._notes += carried.notes
                    self.first, self.wanted = self.first + target, carried.data
                    return True
            break
        return False

    def _step_of_a_rename(self, outcome: Undone, rest: list[bytes]) -> int | None:
        """The first version that may have renamed something in the restored lines."""
        if rest[0] == rest[-1] or not any(place.count for place in outcome.places):
            return None
        lines = split(outcome.data)
        restored = b"".join(
            line for place in outcome.places for line in lines[place.start : place.start + place.count]
        )
        names = renames.suspects(restored, Document(rest[0]), Document(rest[-1]))
        for step in range(1, len(rest)) if names else ():
            old, new = rest[step - 1], rest[step]
            if (
                is_text(old)
                and is_text(new)
                and renames.suspects(b" ".join(names), Document(old), Document(new))
            ):
                return step
        return None

    def _finished(self, last: Undone, plain: Undone | None) -> Undone:
        notes = tuple(dict.fromkeys(self._notes))
        if plain and plain.data == last.data:
            return plain._replace(notes=notes)

        def rebased() -> list[bytes | None]:
            earlier = (data for leg, leapt in self._legs for data in [*leg(), *[None] * leapt])
            return [*earlier, *last.rebased()]

        return Undone(last.data, last.places, rebased, notes)

    @cached_property
    def _language(self) -> Language | None:
        return language_of(self._path, self._versions[0])


def _standing(wanted: bytes) -> Undone:
    return Undone(wanted, (), lambda: [wanted])
