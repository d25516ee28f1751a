"""Files that a command brought in from beyond the snapshot. They look new, but may be the only copy."""

from __future__ import annotations

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_undo.model import ABSENT, Change, is_within, parents
from agent_undo.record.attribution import UNPLACED
from agent_undo.record.operands import named_together
from agent_undo.record.parts import as_rename
from agent_undo.record.scratch_files import ScratchFiles
from agent_undo.scan.reader import rounding, tick
from agent_undo.store.calls import CallInfo, Operand
from agent_undo.store.coverage import Coverage
from agent_undo.store.late_files import is_stand_in
from agent_undo.store.project import Project
from agent_undo.store.records import Part
from agent_undo.system import files
from agent_undo.system.naming import Named

# These programs give a copy its original's time, as a move does.
_KEEPS_TIMES = re.compile(
    r"(?:^|[;&|(\n]|\b(?:do|then|sudo|xargs|make|docker)\s|\s-m\s|\s-exec\s)[ \t]*(?:[\w./-]*/)?"
    r"(?:cp|rsync|scp|ditto|install|tar|unzip|gunzip|gzip|xz|7z|curl|wget|npm|npx|pnpm|yarn|pip3?|uv|cargo)"
    r"(?:\s|$)"
)
_MOVES_THE_UNNAMED = re.compile(r"\bmv\s[^;&|\n]{0,1000}[$`]|(?:xargs|-exec)\s[^;&|\n]{0,100}\bmv\s")


def traced(parts: Sequence[Part], call: CallInfo, project: Project, coverage: Coverage) -> tuple[Part, ...]:
    """The parts, with what is known of where their contents came from."""
    if call.path or not parts:
        return tuple(parts)
    tracer = _Tracer(call, project, coverage)
    parts = [tracer.trace(part) for part in parts]
    sources = {part.change.source for part in parts} | tracer.moved_folders
    # An ignored folder, a file that was too large to store, or a named one had been seen to go.
    return tuple(part for part in parts if not (part.change.path in sources and _went_unpaired(part.change)))


def _went_unpaired(change: Change) -> bool:
    return change.after.absent and (change.beyond or not change.before.known)


class _Tracer:
    def __init__(self, call: CallInfo, project: Project, coverage: Coverage) -> None:
        self._call = call
        self._project = project
        self._coverage = coverage
        self._keeps_times = _KEEPS_TIMES.search(call.command) and not _MOVES_THE_UNNAMED.search(call.command)
        self._scratch = ScratchFiles(project.db)
        self.moved_folders: set[str] = set()
        self._named = Named(call.command if call.operands else "", call.cwd)
        self._operands = {each.path: each for each in call.operands}
        self._gone = {path: each for path, each in self._operands.items() if not self._stamps(path)}
        self._heirs = self._heirs_of_the_gone()
        self._gone_folders = [each for each in self._gone.values() if each.is_folder]
        self._copied_folders = [each for each in call.operands if each.is_folder and self._is_copied(each)]
        self._by_size: dict[int, list[Operand]] = defaultdict(list)
        for operand in call.operands:
            if not operand.is_folder:
                self._by_size[operand.size].append(operand)
        self._counterparts: dict[str, list[str]] = {}

    def trace(self, part: Part) -> Part:
        change = part.change
        if change.git_item or change.beyond:
            return part
        has_new_contents = not change.source and not change.after.absent and not change.sets_mode_only
        found = self._stamps(change.path) if has_new_contents else None
        if found is None or stat.S_ISDIR(found.st_mode):
            return part
        is_older = found.st_mtime + rounding(found.st_mtime) < self._call.opened
        if went := self._moved_alone(change, found) or self._moved_in_a_folder(change):
            operand = self._operands.get(went.path)
            if self._is_scratch(operand) if operand else self._scratch.holds(went.path, found.st_mtime):
                return part
            was_edited = went.folders and not is_older
            is_stored = change.before.known and (change.after.known or is_stand_in(change.after))
            if was_edited or not is_stored or not self._may_return(went.path):
                return replace(part, carried_in=True)
            return replace(part, change=as_rename(went, change))
        if original := self._original(change.path, found):
            return replace(part, copy_of=original)
        was_moved = is_older and part.doubt != UNPLACED and not self._keeps_times
        if (was_moved and self._shows_a_move(change, found)) or self._took_the_place_of_one_gone(change.path):
            return replace(part, carried_in=True)
        return part

    def _shows_a_move(self, change: Change, found: os.stat_result) -> bool:
        """A move sets a file's ctime, unless it goes with its folder. A file's times lag the clock."""
        if found.st_ctime + tick(found.st_ctime) < self._call.opened:
            return bool(change.folders)
        return found.st_ctime_ns > found.st_mtime_ns

    def _moved_alone(self, change: Change, found: os.stat_result) -> Change | None:
        """The going of the operand that this file is."""
        alike = [each for each in self._by_size.get(found.st_size, ()) if each.path in self._gone]
        same = [each for each in alike if (each.inode, each.modified) == (found.st_ino, found.st_mtime_ns)]
        # Another disk gives it another inode, and a copy another time.
        same = same or self._namesakes(alike, change.path)
        if len(same) != 1:
            return None
        del self._gone[same[0].path]
        return self._going(same[0].path, change)

    def _moved_in_a_folder(self, change: Change) -> Change | None:
        """The going of this file, if a folder above it is an operand."""
        for folder in reversed(list(parents(change.path))) if self._gone_folders else ():
            if source := self._folder_that_became(folder):
                self.moved_folders.add(source)
                inner = (each for each in change.folders if is_within(each[0], folder))
                folders = tuple((source + path[len(folder) :], mode) for path, mode in inner)
                return replace(self._going(source + change.path[len(folder) :], change), folders=folders)
        return None

    def _folder_that_became(self, folder: str) -> str:
        if found := self._stamps(folder):
            same = [each for each in self._gone_folders if each.inode == found.st_ino]
            as_old = [each for each in self._gone_folders if each.modified == found.st_mtime_ns]
            for operand in same or self._namesakes(as_old, folder):
                return operand.path
        return ""

    def _going(self, source: str, change: Change) -> Change:
        # Within the project, only what is ignored lies beyond the snapshot.
        return Change(0, source, change.after, ABSENT, ignored=not source.startswith("/"))

    def _may_return(self, source: str) -> bool:
        return not (files.under_version_control(source) or self._coverage.is_excluded(source))

    def _took_the_place_of_one_gone(self, path: str) -> bool:
        """Whether an operand has gone without a trace, and this may be it, copied or moved and edited."""
        way = (path, *parents(path), "") if self._heirs else ()
        names = (name for each in way for name in (self._project.locate(each), os.path.basename(each)))
        return any(heir in self._gone for name in names for heir in self._heirs.get(name, ()))

    def _heirs_of_the_gone(self) -> dict[str, list[str]]:
        """The operands that have gone, by their own names and by the paths that were named with them."""
        heirs: dict[str, list[str]] = defaultdict(list)
        gone = [each for each in self._gone.values() if not self._is_scratch(each)]
        for operand in gone:
            heirs[os.path.basename(operand.path)].append(operand.path)
        for named in named_together(self._call) if gone else ():
            own = [each for each in gone if self._project.locate(each.path) in named]
            for location in named if own else ():
                is_folder = os.path.isdir(location)  # which a file enters under its own name
                heirs[location] += (each.path for each in own if each.is_folder or not is_folder)
        return heirs

    def _is_scratch(self, operand: Operand) -> bool:
        return self._scratch.holds(operand.path, operand.modified / 1e9)

    def _original(self, path: str, found: os.stat_result) -> str:
        """The operand, or the file in one, that this seems to be a copy of."""
        alike = [each for each in self._by_size.get(found.st_size, ()) if self._is_copied(each)]
        for operand in self._namesakes(alike, path):
            return operand.path
        folder, name = os.path.split(path)
        if folder not in self._counterparts:
            self._counterparts[folder] = list(filter(self._stamps, self._folders_like(folder)))
        for other in (f"{each}/{name}" for each in self._counterparts[folder]):
            stamps = self._stamps(other)
            if stamps and stamps.st_size == found.st_size and stamps.st_ino != found.st_ino:
                return other
        return ""

    def _folders_like(self, folder: str) -> Iterator[str]:
        names = list(filter(None, folder.split("/")))
        for operand in self._copied_folders:
            for depth in range(len(names) + 1):
                yield "/".join((operand.path, *names[depth:]))

    def _is_copied(self, operand: Operand) -> bool:
        return operand.path not in self._gone and not self._is_scratch(operand)

    def _namesakes(self, operands: list[Operand], path: str) -> list[Operand]:
        """Those with this file's name, or all if the command spells the new name out."""
        name = os.path.basename(path)
        namesakes = [each for each in operands if os.path.basename(each.path) == name]
        return namesakes or (operands if operands and self._is_named(path) else [])

    def _is_named(self, path: str) -> bool:
        return self._project.locate(path) in self._named

    def _stamps(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._project.locate(path))
        except OSError:
            return None
