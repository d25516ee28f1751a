"""The one engine: take one change back in the workspace. Undo, redo and goto differ only in which."""

from __future__ import annotations

from dataclasses import replace

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.patch.outcome import Sides
from agent_undo.patch.text import is_text
from agent_undo.undo import git_reverts, overwritten
from agent_undo.undo.blockers import Blockers
from agent_undo.undo.lines import LineReverter
from agent_undo.undo.plan import (
    Blocker,
    CannotRevert,
    Cause,
    FileConflict,
    InConflict,
    Options,
    Revert,
    Reverted,
)
from agent_undo.undo.workspace import Track, Workspace


class Reverter:
    def __init__(self, workspace: Workspace, blockers: Blockers, options: Options, yields: bool) -> None:
        """If it `yields`, the later lines win a conflict that is to be marked."""
        self._workspace = workspace
        self._blockers = blockers
        self._options = options
        self._overrules = options.force or options.exact
        self._yields = yields
        self._lines = LineReverter(workspace, blockers, options, yields)

    def revert(self, revert: Revert, more_to_come: bool, must_go: bool) -> Reverted:
        """Take one change back, or raise CannotRevert.

        `must_go` says that a new file cannot stay, as when an older one is to return to its path.
        """
        origin = revert.origin
        if origin.unrecorded:
            raise CannotRevert(Cause.UNRECORDED, origin.unrecorded)
        if item := origin.git_item:
            return git_reverts.revert(item, revert, self._workspace, self._blockers, self._overrules)
        if origin.moves_unstored:
            return self._move_back_unread(origin)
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
        if revert.part and revert.part.change.before.absent and not revert.applies:
            if len(revert.every) > 1:
                origin = replace(origin, before=ABSENT, after=self._lines.with_only(revert, revert.applied))
            has_other_lines = revert.by_place and not _same_content(track.now, origin.after)
            if has_other_lines or not revert.removes_new_file:
                return self._take_back_lines(revert, track, more_to_come)
            if not self._options.exact:
                self._spare_new_file(origin, track, must_go)
        if origin.source:
            return self._move_back(origin, track)
        if origin.rewrites_file:
            blobs = (origin.before.blob, origin.after.blob, track.now.blob)
            if any(map(self._workspace.project.objects.is_too_large_to_read, blobs)):
                return self._put_back_whole(origin, track)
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

    def _move_back_unread(self, origin: Change) -> Reverted:
        """Undo the rename of something that is known only by its stamp."""
        track, home = self._workspace.track(origin.path), self._workspace.track(origin.source)
        now = track.now
        if home.now.stamp == origin.before.stamp:
            raise CannotRevert(Cause.REVERTED)
        if now.absent or not (now.stamp or now.blob):
            raise CannotRevert(
                Cause.CANNOT, now.reason or "it is gone. If a call removed it, undo that first"
            )
        links = (version.link for version in track.since(origin)[1:] if version.link)
        # What happens in a folder travels with it, and a file that we restored has a new stamp.
        is_itself = now.kind is Kind.FOLDER or (now.blob and any(link.move for link in links))
        if now.stamp != origin.before.stamp and not (is_itself or self._overrules):
            raise InConflict(FileConflict.CHANGED, self._changers(origin, track))
        if not (home.now.absent or (home.now.blob and home.now == origin.left)):
            raise CannotRevert(Cause.IN_THE_WAY, f"there is a new {origin.source}")
        moved = (
            now if now.blob and now.stamp != origin.before.stamp else replace(origin.before, stamp=now.stamp)
        )
        return Reverted(replace(origin.inverse(), before=moved, after=moved, replaced=home.now))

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
        change = replace(origin, before=now, after=origin.before)
        sides = Sides(self._workspace.text_of(now), self._workspace.text_of(origin.before), is_whole=True)
        if self._options.exact or (self._options.force and same_kind):
            ends = self._workspace.text_of(origin.after), sides.forced
            return Reverted(
                change,
                cautions=[overwritten.caution(self._workspace, track, origin, sides, ends)],
                forced=True,
            )
        if not same_kind:
            raise CannotRevert(Cause.IN_THE_WAY, f"it is now a {now.kind.value}")
        can_mark = change.rewrites_file and is_text(sides.kept) and is_text(sides.forced)
        if can_mark and self._options.markers and not track.was_put_back(origin):
            return Reverted(replace(change, after=now) if self._yields else change, forced=True)
        raise self._changed_since(origin, track, can_mark)

    def _take_back_lines(self, revert: Revert, track: Track, more_to_come: bool) -> Reverted:
        origin, now = revert.origin, track.now
        if now.kind is Kind.FILE:
            return self._lines.revert(revert, track, more_to_come)
        if self._options.exact or (now.absent and self._options.force):
            return Reverted(replace(origin, before=now, after=self._lines.ends(revert)[1]), forced=True)
        if now.absent:
            raise self._changed_since(origin, track)
        raise CannotRevert(Cause.IN_THE_WAY, f"it is now a {now.kind.value}")

    def _changed_since(self, origin: Change, track: Track, can_mark: bool = False) -> CannotRevert:
        if track.was_put_back(origin):
            return CannotRevert(Cause.REVERTED)
        reason = FileConflict.GONE if track.now.absent else FileConflict.CHANGED
        return InConflict(reason, self._changers(origin, track), can_mark=can_mark)

    def _changers(self, origin: Change, track: Track) -> list[Blocker]:
        """Who changed the file since. Changes that cancel out count only if there are no others."""
        on_file = self._blockers.on_file
        return on_file(self._workspace.history(track, origin)) or on_file(track.since(origin))


def _same_content(one: State, other: State) -> bool:
    return (one.kind, one.blob) == (other.kind, other.blob)
