"""Takes back a change to the lines of a file that is there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from agent_undo.model import Change, State
from agent_undo.patch import text
from agent_undo.patch.line_by_line import line_by_line
from agent_undo.patch.notebook.file import is_notebook
from agent_undo.patch.outcome import Conflict, Note, Undone
from agent_undo.patch.reason import Reason
from agent_undo.patch.reverse import take_back
from agent_undo.store.records import Piece
from agent_undo.undo import overwritten, pieces
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.plan import (
    CannotRevert,
    Cause,
    Caution,
    Concern,
    InConflict,
    Options,
    Revert,
    Reverted,
)
from agent_undo.undo.workspace import Track, Workspace

_CONTEXT = 2
_MOST_LINES = 14
_MOST_CAUTIONS = 3


class _Refusal(NamedTuple):
    conflict: Conflict
    versions: list[bytes]
    stood: int  # the index in the file's history of the last version that had the hunk


class LineReverter:
    def __init__(self, workspace: Workspace, blockers: Blockers, options: Options, yields: bool) -> None:
        """If it `yields`, the later lines win a conflict that is to be marked."""
        self._workspace, self._blockers, self._options, self._yields = workspace, blockers, options, yields

    def revert(self, revert: Revert, track: Track, more_to_come: bool) -> Reverted:
        origin, now = revert.origin, track.now
        change = replace(origin, before=now, folders=())
        mode = _mode_after(revert, now)
        attempts = list(self._attempts(revert))
        for _, start, wanted in attempts:
            if now.blob == start.blob:
                result = replace(wanted, mode=mode)
                return Reverted(replace(change, after=result), [result])
        if now.blob == attempts[-1][2].blob and not revert.applies:
            raise CannotRevert(Cause.REVERTED)
        for since, start, wanted in attempts:
            outcome = self._follow(track, since, start, wanted)
            if revert.by_place and isinstance(outcome, _Refusal) and not is_notebook(track.path):
                outcome = line_by_line(outcome.versions, self._workspace.read(wanted)) or outcome
            if isinstance(outcome, Undone):
                return self._reversed(change, mode, outcome, more_to_come and since is origin)
        assert isinstance(outcome, _Refusal)
        if not revert.applies and track.was_put_back(origin):
            raise CannotRevert(Cause.REVERTED)
        to_wanted = replace(change, after=replace(wanted, mode=mode))
        if self._options.exact:
            return Reverted(to_wanted, cautions=[Caution(change.path, Concern.FORCED_WHOLE)], forced=True)
        history = self._workspace.history(track, origin)[outcome.stood :]
        blockers = self._blockers.on_lines(history, outcome.conflict.span)
        if blockers and all(blocker.is_undo for blocker in blockers):
            from agent_undo.patch.unformat import unformat  # only a conflict pays for this import

            if done := unformat(outcome.versions, self._workspace.read(wanted), track.path):
                return self._reversed(change, mode, done, more_to_come)
        can_mark = outcome.conflict.reason is not Reason.BINARY
        if self._options.force or (self._options.markers and can_mark):
            return self._overruled(to_wanted, track, outcome.versions)
        raise InConflict(outcome.conflict.reason, blockers, outcome.conflict, can_mark)

    def ends(self, revert: Revert) -> tuple[State, State]:
        """A version that has the pieces as they are now, and the same with them reverted."""
        if not revert.part or (revert.whole and revert.origin.rewrites_file):
            return revert.origin.after, revert.origin.before
        applied = revert.every if revert.origin.id == revert.part.change.id else revert.applied
        return self.with_only(revert, applied), self.with_only(revert, applied ^ revert.pieces)

    def with_only(self, revert: Revert, kept: frozenset[Piece]) -> State:
        assert revert.part
        change, workspace = revert.part.change, self._workspace
        sides = workspace.read(change.before) if change.before.blob else b"", workspace.read(change.after)
        try:
            return workspace.file(pieces.with_only(revert.part, sides, kept, revert.every), change.after.mode)
        except ValueError:
            raise CannotRevert(Cause.CANNOT, "its line in the journal is damaged") from None

    def _attempts(self, revert: Revert) -> Iterator[tuple[Change, State, State]]:
        """From which change to follow the lines, and their two ends. The last starts at the origin."""
        # A hunk that is partly undone stands in the file only as our last move left it.
        if revert.latest and revert.latest.id != revert.origin.id:
            applied = revert.applied
            yield (
                revert.latest,
                self.with_only(revert, applied),
                self.with_only(revert, applied ^ revert.pieces),
            )
        yield (revert.origin, *self.ends(revert))

    def _follow(self, track: Track, since: Change, start: State, wanted: State) -> Undone | _Refusal:
        lead = [] if start.blob == since.after.blob else [start]
        for states in self._workspace.routes(track, since):
            indexes, versions = self._workspace.load([*lead, *states])
            outcome = take_back(versions, self._workspace.read(wanted), track.path)
            if isinstance(outcome, Undone):
                return outcome
        assert isinstance(outcome, Conflict)
        return _Refusal(outcome, versions, max(0, indexes[outcome.step - 1] - len(lead)))

    def _overruled(self, change: Change, track: Track, versions: list[bytes]) -> Reverted:
        """The revert past a conflict. `change` leads from the file as it is to the wanted version."""
        from agent_undo.patch.force import settle  # only a conflict pays for this import

        wanted = self._workspace.read(change.after)
        sides = settle(versions, wanted, change.path)
        result = self._workspace.file(sides.kept if self._yields else sides.forced, change.after.mode)
        if result == change.before and not self._yields:
            raise CannotRevert(Cause.REVERTED)
        cautions = []
        if not self._options.markers:
            cautions.append(overwritten.caution(self._workspace, track, change, sides, (versions[0], wanted)))
        return Reverted(replace(change, after=result), cautions=cautions, forced=True)

    def _reversed(self, change: Change, mode: int, outcome: Undone, rebase: bool) -> Reverted:
        result = self._workspace.file(outcome.data, mode)
        if result == change.before:
            raise CannotRevert(Cause.REVERTED)
        between = [data for data in outcome.rebased()[:-1] if data is not None] if rebase else []
        rebased = [*(self._workspace.file(data, mode) for data in dict.fromkeys(between)), result]
        cautions = [_caution(change.path, note) for note in outcome.notes]
        doubtful = [place for place in outcome.places if place.moved or place.adjacent][:_MOST_CAUTIONS]
        lines = text.split(outcome.data) if doubtful else []
        for place in doubtful:
            first = max(0, place.start - _CONTEXT)
            shown = tuple(lines[first : place.start + place.count + _CONTEXT][:_MOST_LINES])
            cautions.append(
                Caution(change.path, Concern.MOVED if place.moved else Concern.ADJACENT, "", first, shown)
            )
        return Reverted(replace(change, after=result), rebased, cautions)


def _caution(path: str, note: Note) -> Caution:
    concern = Concern(note.remark.value)
    if concern is Concern.STALE_OUTPUT:
        return Caution(path, concern, cells=(int(note.detail),))
    return Caution(path, concern, note.detail)


def _mode_after(revert: Revert, now: State) -> int:
    """The file's mode after the revert.

    A mode that came with the lines goes with the last of them. One that the user set later stays.
    """
    if not (revert.part and revert.part.change.rewrites_file):
        origin = revert.origin
        return origin.before.mode if origin.rewrites_file and now.mode == origin.after.mode else now.mode
    change = revert.part.change
    old, new = (change.before, change.after) if revert.applies else (change.after, change.before)
    last = not revert.applied if revert.applies else revert.applied <= revert.pieces
    return new.mode if last and now.mode == old.mode else now.mode
