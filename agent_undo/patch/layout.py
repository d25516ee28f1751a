"""The layout rule: find a hunk by its tokens, after a formatter has rewritten its lines."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from agent_undo.patch.align import Alignment
from agent_undo.patch.blocks import as_seen
from agent_undo.patch.budget import Budget
from agent_undo.patch.document import Document
from agent_undo.patch.edges import parted, with_new_edges, with_new_gaps
from agent_undo.patch.evidence import context, distinctive, occurrences, undisputed
from agent_undo.patch.indentation import Shift, indentation, unit_of
from agent_undo.patch.languages import Language
from agent_undo.patch.literals import jsx_text_differs
from agent_undo.patch.tokens import Tokens, tokens_of
from agent_undo.patch.trail import Hunk, TextChange
from agent_undo.patch.write import Swap, undo_hunk, write

_WIDEST = 200  # lines on each side that may return to their old layout with the hunk
_NEAR = 8  # lines in which the formatter must have left a trace
_SOME_CONTEXT = 8  # tokens
_AMPLE_CONTEXT = 40
_REACH = 4000


class Splice(NamedTuple):
    """A hunk, widened until it starts and ends at line breaks that the current version has too."""

    hunk: Hunk
    place: range
    run: range  # the tokens around it that are unchanged
    shift: int  # how far they have moved


class Layout:
    """One step in which a formatter may have run. `after` and `wanted` are the two sides of `change`."""

    def __init__(
        self, change: TextChange, after: bytes, wanted: bytes, now: bytes, language: Language
    ) -> None:
        self._change, self._now, self._language = change, Document(now), language
        self._old, self._goal, self._new = (tokens_of(data, language) for data in (after, wanted, now))
        self._step = Alignment(self._old.document, self._new.document, Budget())
        self._is_pure = self._old.document.keys == self._new.document.keys

    def undo(self, lost: Collection[Hunk], strict: bool) -> bytes | None:
        """The current version less the change. `strict` asks for ample context on both sides of a hunk."""
        splices = self._splices(strict)
        if not splices:
            return None
        firsts = [splice.hunk.after.start for splice in splices]
        for hunk in lost:
            if not self._was_formatted(hunk, splices[max(bisect_right(firsts, hunk.after.stop) - 1, 0)]):
                return None
        # Where the change was one of layout alone, the later layout is what stays.
        splices = [each for each in splices if self._alters_tokens(each.hunk) or not self._differs(each)]
        if not splices or any(
            self._leaves_strings_in_doubt(each) or self._alters_text(each) for each in splices
        ):
            return None
        result = write(self._change, self._now, map(self._swap, splices))
        return result if tokens_of(result, self._language).document.keys == self._expected(splices) else None

    def _splices(self, strict: bool) -> list[Splice] | None:
        splices: list[Splice] = []
        for hunk in self._hunks():
            splice = self._splice(hunk, strict)
            while splice and splices and splices[-1].hunk.after.stop >= splice.hunk.after.start:
                splice = self._splice(_united(splices.pop().hunk, hunk), strict)
            if splice is None or (splices and splices[-1].place.stop > splice.place.start):
                return None
            splices.append(splice)
        return splices

    def _hunks(self) -> Iterable[Hunk]:
        """The change's hunks, and the other lines whose tokens it altered, as by making a comma the last."""
        old, goal = self._old, self._goal
        row = column = 1
        end = len(self._change.after.keys) - 1
        for whole in [*self._change.hunks, None]:
            hunk = whole and self._as_seen(whole)
            for i, j in zip(range(row, hunk.after.start if hunk else end), range(column, len(goal.starts))):
                if old.of_lines(i, i + 1) != goal.of_lines(j, j + 1):
                    yield Hunk(range(i, i + 1), range(j, j + 1))
            if hunk:
                yield hunk
                row, column = hunk.after.stop, hunk.wanted.stop

    def _as_seen(self, hunk: Hunk) -> Hunk:
        """The block that an insertion is. Not if some of it has gone: a twin could stand in for that."""
        was, now = self._old.document.counts, self._new.document.counts
        is_intact = all(
            now[token] >= was[token] for token in self._old.of_lines(hunk.after.start, hunk.after.stop)
        )
        return (as_seen(self._change, hunk) or [hunk])[0] if is_intact else hunk

    def _splice(self, hunk: Hunk, strict: bool) -> Splice | None:
        starts = self._old.starts
        found = self._find(range(starts[hunk.after.start], starts[hunk.after.stop]), strict)
        if found is None:
            return None
        run, shift = found
        top = self._shared_cut(hunk.after.start, -1, run, shift)
        bottom = self._shared_cut(hunk.after.stop, +1, run, shift)
        if top is None or bottom is None:
            return None
        above, below = hunk.after.start - top[0], bottom[0] - hunk.after.stop
        wider = Hunk(range(top[0], bottom[0]), range(hunk.wanted.start - above, hunk.wanted.stop + below))
        return Splice(wider, range(top[1], bottom[1]), run, shift)

    def _find(self, tokens: range, strict: bool) -> tuple[range, int] | None:
        """The unchanged run that holds these tokens, and its shift. The look-alike guards apply."""
        step = self._step
        if self._is_pure:
            return range(len(step.old.keys)), 0
        block = tokens or range(tokens.start - 1, tokens.start + 1)
        middle = block[len(block) // 2]
        match = step.match(middle)
        if match is None:
            return None
        shift = match - middle
        start = block.start + shift
        own = step.old.keys[block.start : block.stop]
        if start < 0 or step.new.keys[start : start + len(own)] != own or not undisputed(step, block, start):
            return None
        above, below = context(step, block, start, _REACH)
        step.budget.spend(len(block) + (above + below) // 4)
        run = range(block.start - above, block.stop + below)
        # An edge of the file is as good as any amount of context.
        above = _REACH if run.start == 0 else above
        below = _REACH if run.stop == len(step.old.keys) else below
        if min(above, below) >= _AMPLE_CONTEXT:
            return run, shift
        is_sole = not strict and occurrences(step, block) == (1, 1) and distinctive(own)
        return (run, shift) if is_sole and max(above, below) >= _SOME_CONTEXT else None

    def _shared_cut(self, line: int, direction: int, run: range, shift: int) -> tuple[int, int] | None:
        """The nearest line start, up or down, that both versions have, past any blank lines."""
        old, new = self._old, self._new
        for here in range(line, line + direction * _WIDEST, direction):
            if not 0 < here < len(old.starts) or not run.start <= old.starts[here] <= run.stop:
                return None
            cut = old.cut(here)
            beyond = here + direction
            if cut is None or (0 < beyond < len(old.starts) and old.cut(beyond) == cut):
                continue
            cut = cut._replace(token=cut.token + shift)
            lines = range(bisect_left(new.starts, cut.token), bisect_right(new.starts, cut.token))
            for there in lines[::-direction]:
                if new.cut(there) == cut:
                    return here, there
        return None

    def _was_formatted(self, hunk: Hunk, splice: Splice) -> bool:
        """Whether the layout changed here. If not, the line rules had another reason to refuse."""
        was, now = self._change.after.keys, self._now.keys
        own, place = splice.hunk.after, splice.place
        old, new = was[own.start : own.stop], now[place.start : place.stop]
        if list(filter(None, old)) != list(filter(None, new)):
            return True
        if b"\n".join(parted(was[hunk.after.start : hunk.after.stop])[1]) not in b"\n".join(new):
            return True  # blank lines came or went among its own
        # One that went beside them is an edit, unless no formatter would have kept so many.
        top, _, bottom = parted(old)
        if len(new) < len(old) and max(len(top), len(bottom)) > (
            2 if self._language is Language.PYTHON else 1
        ):
            return self._is_pure
        for edge, there, direction in ((own.start, place.start, -1), (own.stop, place.stop, +1)):
            for distance in range(1, _NEAR + 1):
                if cut := self._shared_cut(edge + direction * distance, direction, splice.run, splice.shift):
                    (a, b), (c, d) = sorted((edge, cut[0])), sorted((there, cut[1]))
                    if list(filter(None, was[a:b])) != list(filter(None, now[c:d])):
                        return True
        return False

    def _alters_tokens(self, hunk: Hunk) -> bool:
        old = self._old.of_lines(hunk.after.start, hunk.after.stop)
        return old != self._goal.of_lines(hunk.wanted.start, hunk.wanted.stop)

    def _alters_text(self, splice: Splice) -> bool:
        was, now = _lines(self._change.after, splice.hunk.after), _lines(self._now, splice.place)
        return self._language is Language.JAVASCRIPT and jsx_text_differs(b"".join(was), b"".join(now))

    def _differs(self, splice: Splice) -> bool:
        own, place = splice.hunk.after, splice.place
        return self._change.after.keys[own.start : own.stop] != self._now.keys[place.start : place.stop]

    def _swap(self, splice: Splice) -> Swap:
        hunk, place = splice.hunk, splice.place
        shift, goal = self._shift_at(splice), self._goal
        lines = [
            line if index in goal.verbatim else shift.applied_to(line, goal.inset.get(index, 0))
            for index, line in zip(hunk.wanted, undo_hunk(self._change, hunk, self._now, place).lines)
        ]
        was, now = _lines(self._change.after, hunk.after), _lines(self._now, place)
        lines = with_new_edges(lines, _lines(self._change.wanted, hunk.wanted), was, now)
        cuts = (self._old.cut(hunk.after.start), self._old.cut(hunk.after.stop))
        is_in_string = any(cut and cut.inside for cut in cuts)  # where blank lines are content
        return Swap(place, lines if is_in_string else with_new_gaps(lines, was, now))

    def _leaves_strings_in_doubt(self, splice: Splice) -> bool:
        """Whether indented lines return inside a string, and what re-indented the file may not spare such."""
        lines = _indented_in_strings(self._goal, self._change.wanted)
        return (
            any(line in splice.hunk.wanted for line in lines)
            and self._shift_at(splice).moves
            and not self._spares_strings
        )

    @cached_property
    def _spares_strings(self) -> bool:
        """Whether the tool knew the language: it left such a line alone, or did more than indent."""
        old, after = self._old, self._change.after
        if self._is_pure and list(map(bytes.strip, after.keys)) != list(map(bytes.strip, self._now.keys)):
            return True
        tokens = (old.document.keys[old.starts[line]] for line in _indented_in_strings(old, after))
        return any(token in self._new.document.counts for token in tokens)

    def _shift_at(self, splice: Splice) -> Shift:
        """How the indentation changed, by the nearest line that starts with the same token in both."""
        was, now = self._change.after.keys, self._now.keys
        own = splice.hunk.after
        for line in [
            *range(own.start, min(own.stop + _NEAR, len(was) - 1)),
            *range(own.start - 1, 0, -1)[:_NEAR],
        ]:
            cut = self._old.cut(line)
            is_content = line in self._old.verbatim or self._old.inset.get(line)
            if cut and was[line].strip() and not is_content and cut.token in splice.run:
                there = bisect_right(self._new.starts, cut.token + splice.shift) - 1
                if self._new.cut(there) == cut._replace(token=cut.token + splice.shift):
                    return Shift(indentation(was[line]), indentation(now[there]), *self._units)
        return Shift(b"", b"", *self._units)

    @cached_property
    def _units(self) -> tuple[bytes, bytes]:
        old = unit_of(self._change.after.keys) or unit_of(self._change.wanted.keys)
        return old, unit_of(self._now.keys)

    def _expected(self, splices: list[Splice]) -> list[bytes]:
        """The tokens that the result must have."""
        keys: list[bytes] = []
        done = 0
        for hunk, place, _, _ in splices:
            keys += self._new.document.keys[done : self._new.starts[place.start]]
            keys += self._goal.of_lines(hunk.wanted.start, hunk.wanted.stop)
            done = self._new.starts[place.stop]
        return keys + self._new.document.keys[done:]


def _united(first: Hunk, last: Hunk) -> Hunk:
    return Hunk(range(first.after.start, last.after.stop), range(first.wanted.start, last.wanted.stop))


def _indented_in_strings(tokens: Tokens, document: Document) -> list[int]:
    verbatim = (
        line for line in tokens.verbatim if document.keys[line].lstrip() not in (document.keys[line], b"")
    )
    return [*verbatim, *(line for line, inset in tokens.inset.items() if inset)]


def _lines(document: Document, span: range) -> list[bytes]:
    return document.lines[span.start : span.stop]
