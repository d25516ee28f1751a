"""The one engine: take one change back in the workspace. Undo, redo and goto differ only in which."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.patch import text
from agent_undo.patch.force import force
from agent_undo.patch.hunks import revert
from agent_undo.patch.reverse import Conflict, Reversed, reverse
from agent_undo.undo.blockers import Blame
from agent_undo.undo.plan import Cause, Caution, Concern, Flip, Options, Stuck
from agent_undo.undo.workspace import Track, Workspace

_CONTEXT, _MOST_LINES, _MOST_CAUTIONS = 2, 14, 3


@dataclass(frozen=True)
class Flipped:
    change: Change
    rebased: Sequence[State] = ()
    cautions: Sequence[Caution] = ()


class Flipper:
    def __init__(self, workspace: Workspace, blame: Blame, options: Options) -> None:
        self._workspace, self._blame, self._options = workspace, blame, options
        self._overrules = options.force or options.exact

    def flip(self, flip: Flip, more_to_come: bool) -> Flipped:
        """Raises Stuck."""
        origin, track = flip.origin, self._workspace.track(flip.origin.path)
        if origin.unrecorded:
            raise Stuck(Cause.UNRECORDED, origin.unrecorded)
        if origin.before.absent and flip.part and not flip.applies and not self._options.delete_created:
            raise Stuck(Cause.REVERTED if track.now.absent else Cause.CREATED)
        if not track.now.known:
            raise Stuck(Cause.CANNOT, track.now.reason)
        if origin.source:
            return self._move_back(origin, track)
        if origin.rewrites_file:
            return self._take_back_lines(flip, track, more_to_come)
        if origin.before.kind is origin.after.kind is track.now.kind is not Kind.LINK:
            return self._put_mode_back(origin, track)
        return self._put_back_whole(flip, track)

    def _move_back(self, origin: Change, track: Track) -> Flipped:
        """Later edits travel with the file."""
        home = self._workspace.track(origin.source)
        if not track.now.blob:
            raise Stuck(Cause.REVERTED) if home.now == origin.before else self._changed_since(origin, track)
        if not home.now.known:
            raise Stuck(Cause.CANNOT, home.now.reason)
        # The same bytes at the old name are what an interrupted step leaves.
        if home.now not in (ABSENT, track.now) and home.now.kind is not Kind.FOLDER:
            raise Stuck(Cause.CANNOT, f"there is a new {origin.source}; move it away first")
        change = replace(origin, path=origin.source, source=origin.path, before=track.now, after=track.now)
        return Flipped(change, [track.now])

    def _put_mode_back(self, origin: Change, track: Track) -> Flipped:
        if track.now.mode == origin.before.mode:
            raise Stuck(Cause.REVERTED)
        if track.now.mode != origin.after.mode and not self._overrules:
            raise self._changed_since(origin, track)
        return Flipped(replace(origin, before=track.now, after=replace(track.now, mode=origin.before.mode)))

    def _put_back_whole(self, flip: Flip, track: Track) -> Flipped:
        origin, now = flip.origin, track.now
        if _same_content(now, origin.before):
            raise Stuck(Cause.REVERTED)
        if now.kind is Kind.FOLDER and origin.after.absent:
            now = ABSENT  # the plan's last check is that its other moves clear the way
        if _same_content(now, origin.after):
            return Flipped(replace(origin, before=now, after=origin.before), [origin.before])
        same_kind = now.absent or now.kind in (origin.before.kind, origin.after.kind)
        if self._options.exact or (self._options.force and same_kind):
            forced = Caution(origin.path, Concern.FORCED_WHOLE)
            return Flipped(replace(origin, before=now, after=origin.before), cautions=[forced])
        if origin.before.absent and flip.part and not flip.applies:
            raise Stuck(Cause.CREATED_AND_CHANGED)
        if not same_kind:
            raise Stuck(Cause.CANNOT, f"it is now a {now.kind.value}; move that away first")
        raise self._changed_since(origin, track)

    def _take_back_lines(self, flip: Flip, track: Track, more_to_come: bool) -> Flipped:
        origin, now = flip.origin, track.now
        start, wanted = self._ends(flip)
        if now.kind is not Kind.FILE:
            if self._options.exact or (now.absent and self._options.force):
                return Flipped(replace(origin, before=now, after=wanted))
            if now.absent:
                raise self._changed_since(origin, track)
            raise Stuck(Cause.CANNOT, f"it is now a {now.kind.value}; move that away first")
        mode = _mode_after(flip, now)
        if now.blob == start.blob:
            result = replace(wanted, mode=mode)
            return Flipped(replace(origin, before=now, after=result), [result])

        lead = [] if start.blob == origin.after.blob else [start]
        real, shortcut, goal = track.since(origin), track.shortcut(origin), self._workspace.read(wanted)
        history = [version.state for version in real]
        for states in (shortcut, history) if shortcut and shortcut != history else (history,):
            indexes, versions = self._workspace.load([*lead, *states])
            outcome = reverse(versions, goal)
            if isinstance(outcome, Reversed):
                return self._reversed(origin, now, mode, outcome, more_to_come)
        assert isinstance(outcome, Conflict)
        if _was_put_back(origin, track):
            raise Stuck(Cause.REVERTED)
        if self._overrules:
            data = None if self._options.exact else force(versions, goal)
            result = self._workspace.file(goal if data is None else data, mode)
            forced = Caution(origin.path, Concern.FORCED_WHOLE if data is None else Concern.FORCED)
            return Flipped(replace(origin, before=now, after=result), cautions=[forced])
        stood = max(0, indexes[outcome.step - 1] - len(lead))
        raise Stuck(
            Cause.CONFLICT, outcome.reason.value, self._blame.on_lines(real[stood:], outcome.span), outcome
        )

    def _ends(self, flip: Flip) -> tuple[State, State]:
        """A version that has the hunks as they are now, and the same with them flipped."""
        if flip.whole or not flip.part:
            return flip.origin.after, flip.origin.before
        part, workspace = flip.part, self._workspace
        before, after = workspace.read(part.change.before), workspace.read(part.change.after)
        applied = part.all_hunks if flip.origin.id == part.change.id else flip.applied

        def with_only(hunks: frozenset[int]) -> State:
            chosen = {edit for index in part.all_hunks - hunks for edit in part.hunks[index]}
            return workspace.file(revert(before, after, part.edits, chosen), part.change.after.mode)

        try:
            return with_only(applied), with_only(applied ^ flip.hunks)
        except ValueError:
            raise Stuck(Cause.CANNOT, "its line in the journal is damaged") from None

    def _reversed(self, origin: Change, now: State, mode: int, outcome: Reversed, rebase: bool) -> Flipped:
        result = self._workspace.file(outcome.data, mode)
        if result == now:
            raise Stuck(Cause.REVERTED)
        between = [data for data in outcome.rebased()[:-1] if data is not None] if rebase else []
        rebased = [*(self._workspace.file(data, mode) for data in dict.fromkeys(between)), result]
        doubtful = [place for place in outcome.places if place.moved or place.adjacent][:_MOST_CAUTIONS]
        lines = text.split(outcome.data) if doubtful else []
        cautions = []
        for place in doubtful:
            first = max(0, place.start - _CONTEXT)
            shown = tuple(lines[first : place.start + place.count + _CONTEXT][:_MOST_LINES])
            cautions.append(
                Caution(origin.path, Concern.MOVED if place.moved else Concern.ADJACENT, "", first, shown)
            )
        return Flipped(replace(origin, before=now, after=result), rebased, cautions)

    def _changed_since(self, origin: Change, track: Track) -> Stuck:
        if _was_put_back(origin, track):
            return Stuck(Cause.REVERTED)
        detail = "the file is gone" if track.now.absent else "the file has changed since"
        return Stuck(Cause.CONFLICT, detail, self._blame.on_file(track.since(origin)))


def _same_content(one: State, other: State) -> bool:
    return (one.kind, one.blob) == (other.kind, other.blob)


def _mode_after(flip: Flip, now: State) -> int:
    """A mode that came with the lines goes with the last of them. One that the user set later stays."""
    change = flip.part.change if flip.part else flip.origin
    old, new = (change.before, change.after) if flip.applies else (change.after, change.before)
    last = not flip.applied if flip.applies else flip.applied <= flip.hunks
    return new.mode if last and now.mode == old.mode else now.mode


def _was_put_back(origin: Change, track: Track) -> bool:
    """Someone else returned the whole file to an earlier state, as Claude Code's own /rewind does."""
    earlier = {version.state.blob for version in track.before(origin)} - {""}
    outside = (v for v in track.since(origin)[1:] if not (v.link and (v.link.author or v.link.move)))
    for version in reversed(list(outside)):
        if version.state.blob == origin.after.blob:
            return False
        if version.state.blob in earlier:
            return True
    return False
