"""The one engine: take one change back in the workspace. Undo, redo and goto differ only in which."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.patch import text
from agent_undo.patch.force import force
from agent_undo.patch.hunks import revert as revert_edits
from agent_undo.patch.reverse import Conflict, Reversed, reverse
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.plan import (
    Blocker,
    CannotRevert,
    Cause,
    Caution,
    Concern,
    FileConflict,
    InConflict,
    Options,
    Revert,
)
from agent_undo.undo.workspace import Track, Workspace

_CONTEXT = 2
_MOST_LINES = 14
_MOST_CAUTIONS = 3


@dataclass(frozen=True)
class Reverted:
    change: Change
    rebased: Sequence[State] = ()
    cautions: Sequence[Caution] = ()
    forced: bool = False


class Reverter:
    def __init__(self, workspace: Workspace, blockers: Blockers, options: Options) -> None:
        self._workspace = workspace
        self._blockers = blockers
        self._options = options
        self._overrules = options.force or options.exact

    def revert(self, revert: Revert, more_to_come: bool, must_go: bool) -> Reverted:
        """Take one change back, or raise CannotRevert.

        `must_go` says that a new file cannot stay, as when an older one is to return to its path.
        """
        origin = revert.origin
        if origin.unrecorded:
            raise CannotRevert(Cause.UNRECORDED, origin.unrecorded)
        if revert.literal:
            return Reverted(origin.inverse())
        track = self._workspace.home_of(origin)
        if track.path != origin.path:
            origin = replace(origin, path=track.path)
            revert = replace(revert, origin=origin)
        if not track.now.known:
            raise CannotRevert(Cause.CANNOT, track.now.reason)
        if track.now.absent and origin.after.blob and (why := self._workspace.blocked(origin.path)):
            raise CannotRevert(Cause.IN_THE_WAY, why)
        if revert.removes_new_file and not self._options.exact:
            self._spare_new_file(origin, track, must_go)
        if origin.source:
            return self._move_back(origin, track)
        if origin.rewrites_file:
            return self._take_back_lines(revert, track, more_to_come)
        if origin.before.kind is origin.after.kind is track.now.kind is not Kind.LINK:
            return self._put_mode_back(origin, track)
        return self._put_back_whole(origin, track)

    def _spare_new_file(self, origin: Change, track: Track, must_go: bool) -> None:
        """Refuse to remove a new file, even by force, unless that was asked and it is unchanged."""
        if track.now.absent:
            raise CannotRevert(Cause.REVERTED)
        if not _same_content(track.now, origin.after):
            raise CannotRevert(Cause.CREATED_AND_CHANGED, blockers=self._changers(origin, track))
        if not (self._options.delete_created or must_go):
            raise CannotRevert(Cause.CREATED)

    def _move_back(self, origin: Change, track: Track) -> Reverted:
        """Undo a rename. Later edits travel with the file, and what it overwrote returns."""
        home = self._workspace.track(origin.source)
        now = track.now
        has_left = _same_content(now, origin.replaced) or not now.blob
        if origin.source == origin.path or (has_left and home.now.blob == origin.before.blob):
            raise CannotRevert(Cause.REVERTED)
        if not home.now.known:
            raise CannotRevert(Cause.CANNOT, home.now.reason)
        overwrites = self._overwrites_at_home(origin, home, now)
        in_place = home.now if home.now.blob else ABSENT
        if origin.replaced.blob and _same_content(now, origin.replaced):
            # What it overwrote has been put back, so only the file that moved is missing.
            change = Change(0, origin.source, in_place, origin.before, ignored=origin.ignored)
            return Reverted(replace(change, folders=origin.folders), [change.after], forced=overwrites)
        is_gone = not now.blob or track.files_over(origin) > 0
        if is_gone and not self._overrules:
            raise self._changed_since(origin, track)
        change = replace(origin.inverse(), replaced=in_place)
        if not is_gone:
            change = replace(change, before=now, after=now)
        elif now.blob or origin.replaced.blob:
            change = replace(change, before=now)
        else:
            change = replace(change, source="", before=in_place, replaced=ABSENT)
        return Reverted(change, forced=is_gone or overwrites)

    def _overwrites_at_home(self, origin: Change, home: Track, now: State) -> bool:
        """Whether moving back costs what stands at the old name. Raises CannotRevert unless it may."""
        if not home.now.blob or home.now in (now, origin.left):  # a copy loses nothing
            return False
        if origin.left.blob and not self._overrules:
            raise InConflict(FileConflict.CHANGED, self._blockers.on_file(home.since(origin)))
        if origin.left.absent and not self._options.exact:
            raise CannotRevert(Cause.IN_THE_WAY, f"there is a new {origin.source}")
        return True

    def _put_mode_back(self, origin: Change, track: Track) -> Reverted:
        if track.now.mode == origin.before.mode:
            raise CannotRevert(Cause.REVERTED)
        if track.now.mode != origin.after.mode and not self._overrules:
            raise self._changed_since(origin, track)
        return Reverted(replace(origin, before=track.now, after=replace(track.now, mode=origin.before.mode)))

    def _put_back_whole(self, origin: Change, track: Track) -> Reverted:
        now = track.now
        if _same_content(now, origin.before):
            raise CannotRevert(Cause.REVERTED)
        if now.kind is Kind.FOLDER and origin.after.absent:
            now = ABSENT  # the plan's last check is that its other moves clear the way
        if _same_content(now, origin.after):
            return Reverted(replace(origin, before=now, after=origin.before), [origin.before])
        same_kind = now.absent or now.kind in (origin.before.kind, origin.after.kind)
        if self._options.exact or (self._options.force and same_kind):
            forced = Caution(origin.path, Concern.FORCED_WHOLE)
            return Reverted(replace(origin, before=now, after=origin.before), cautions=[forced], forced=True)
        if not same_kind:
            raise CannotRevert(Cause.IN_THE_WAY, f"it is now a {now.kind.value}")
        raise self._changed_since(origin, track)

    def _take_back_lines(self, revert: Revert, track: Track, more_to_come: bool) -> Reverted:
        origin, now = revert.origin, track.now
        start, wanted = self._ends(revert)
        if now.kind is not Kind.FILE:
            if self._options.exact or (now.absent and self._options.force):
                return Reverted(replace(origin, before=now, after=wanted), forced=True)
            if now.absent:
                raise self._changed_since(origin, track)
            raise CannotRevert(Cause.IN_THE_WAY, f"it is now a {now.kind.value}")
        mode = _mode_after(revert, now)
        if now.blob == start.blob:
            result = replace(wanted, mode=mode)
            return Reverted(replace(origin, before=now, after=result), [result])
        if now.blob == wanted.blob and not revert.applies:
            raise CannotRevert(Cause.REVERTED)

        lead = [] if start.blob == origin.after.blob else [start]
        goal = self._workspace.read(wanted)
        for states in self._workspace.routes(track, origin):
            indexes, versions = self._workspace.load([*lead, *states])
            outcome = reverse(versions, goal)
            if isinstance(outcome, Reversed):
                return self._reversed(origin, now, mode, outcome, more_to_come)
        assert isinstance(outcome, Conflict)
        if not revert.applies and _was_put_back(origin, track):
            raise CannotRevert(Cause.REVERTED)
        if self._overrules:
            data = None if self._options.exact else force(versions, goal)
            result = self._workspace.file(goal if data is None else data, mode)
            if result == now and not self._options.exact:
                raise CannotRevert(Cause.REVERTED)
            forced = Caution(origin.path, Concern.FORCED_WHOLE if data is None else Concern.FORCED)
            return Reverted(replace(origin, before=now, after=result), cautions=[forced], forced=True)
        stood = max(0, indexes[outcome.step - 1] - len(lead))
        blockers = self._blockers.on_lines(self._workspace.history(track, origin)[stood:], outcome.span)
        raise InConflict(outcome.reason, blockers, outcome)

    def _ends(self, revert: Revert) -> tuple[State, State]:
        """A version that has the hunks as they are now, and the same with them reverted."""
        if revert.whole or not revert.part:
            return revert.origin.after, revert.origin.before
        part, workspace = revert.part, self._workspace
        before, after = workspace.read(part.change.before), workspace.read(part.change.after)
        applied = part.all_hunks if revert.origin.id == part.change.id else revert.applied

        def with_only(hunks: frozenset[int]) -> State:
            chosen = {edit for index in part.all_hunks - hunks for edit in part.hunks[index]}
            return workspace.file(revert_edits(before, after, part.edits, chosen), part.change.after.mode)

        try:
            return with_only(applied), with_only(applied ^ revert.hunks)
        except ValueError:
            raise CannotRevert(Cause.CANNOT, "its line in the journal is damaged") from None

    def _reversed(self, origin: Change, now: State, mode: int, outcome: Reversed, rebase: bool) -> Reverted:
        result = self._workspace.file(outcome.data, mode)
        if result == now:
            raise CannotRevert(Cause.REVERTED)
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
        return Reverted(replace(origin, before=now, after=result), rebased, cautions)

    def _changed_since(self, origin: Change, track: Track) -> CannotRevert:
        if _was_put_back(origin, track):
            return CannotRevert(Cause.REVERTED)
        reason = FileConflict.GONE if track.now.absent else FileConflict.CHANGED
        return InConflict(reason, self._changers(origin, track))

    def _changers(self, origin: Change, track: Track) -> list[Blocker]:
        """Who changed the file since. Changes that cancel out count only if there are no others."""
        on_file = self._blockers.on_file
        return on_file(self._workspace.history(track, origin)) or on_file(track.since(origin))


def _same_content(one: State, other: State) -> bool:
    return (one.kind, one.blob) == (other.kind, other.blob)


def _mode_after(revert: Revert, now: State) -> int:
    """The file's mode after the revert.

    A mode that came with the lines goes with the last of them. One that the user set later stays.
    """
    if not (revert.part and revert.part.change.rewrites_file):
        origin = revert.origin
        return origin.before.mode if now.mode == origin.after.mode else now.mode
    change = revert.part.change
    old, new = (change.before, change.after) if revert.applies else (change.after, change.before)
    last = not revert.applied if revert.applies else revert.applied <= revert.hunks
    return new.mode if last and now.mode == old.mode else now.mode


def _was_put_back(origin: Change, track: Track) -> bool:
    """Whether someone else returned the whole file to an earlier state, as Claude Code's /rewind does."""
    earlier = {version.state.blob for version in track.before(origin)} - {""}
    outside = (v for v in track.since(origin)[1:] if not (v.link and (v.link.author or v.link.move)))
    for version in reversed(list(outside)):
        if version.state.blob == origin.after.blob:
            return False
        if version.state.blob in earlier:
            return True
    return False
