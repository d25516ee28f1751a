"""No undo removes the last copy of what the agent only moved or copied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from agent_undo.model import Change
from agent_undo.store.history import HunkId
from agent_undo.store.lineage import Sightings
from agent_undo.store.records import Move
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import git
from agent_undo.undo import disk
from agent_undo.undo.contents import Lines, lines_of
from agent_undo.undo.plan import Blocker, Cause, FileConflict, Plan, Skipped, writes_of
from agent_undo.undo.provenance import Provenance
from agent_undo.undo.targets import Target
from agent_undo.undo.workspace import Workspace

_FROM_BEYOND = "what was moved here from a place that is not recorded"


class LastCopies:
    def __init__(
        self,
        plan: Plan,
        workspace: Workspace,
        sightings: Sightings,
        outside: Iterable[Change],
        parts: Mapping[int, Target],
        is_applied: Callable[[HunkId], bool],
    ) -> None:
        self._plan = plan
        self._workspace = workspace
        self._parts = parts
        self._is_applied = is_applied
        self._writes = writes_of(plan.moves)
        self._moves = [move for move in plan.moves if self._may_cost_lines(move)]
        blobs = {parts[move.part].part.change.after.blob for move in self._moves}
        holding = StatCache(workspace.project.db).holding(blobs) if blobs else {}
        holders: dict[str, list[str]] = defaultdict(list)
        for path in sorted(holding, key=self._writes.__contains__):  # those that stay come first
            holders[holding[path]].append(path)
        self._provenance = Provenance(workspace, sightings, parts, holders, outside if blobs else ())
        self._on_disk: dict[str, Lines] = {}
        self._spared = set[bytes]()

    def endangered(self) -> dict[int, Skipped]:
        """Why each part must stay, by its change's id. Of several copies, the oldest is the one."""
        found = {}
        for move in reversed(self._moves):
            if item := self._why_it_stays(move, self._parts[move.part]):
                found[move.part] = item
        return found

    def _may_cost_lines(self, move: Move) -> bool:
        target = self._parts.get(move.part)
        if not target or move.applies or target.part.change.source or not target.part.change.after.blob:
            return False
        # Not even --force removes a new file that should stay.
        options = self._plan.options
        return not options.exact and (target.part.change.before.absent or not options.force)

    def _why_it_stays(self, move: Move, target: Target) -> Skipped | None:
        part = target.part
        unreadable = self._provenance.unreadable_source(target)
        if unreadable and self._is_gone(unreadable.path) and self._provenance.added_by(part.change):
            detail = f"it may hold the last copy of what was in {unreadable.path}, which is no longer stored"
            return _stays(part.change, detail)
        sources = self._provenance.sources(target)
        is_from_beyond = part.carried_in or bool(part.copy_of and self._is_gone(part.copy_of))
        if not (is_from_beyond or (sources and not self._is_in_git(part.change, sources))):
            return None
        lost = (self._provenance.added_by(move.change.inverse()) & self._overwritten) - self._spared
        versions = {source.before for source in sources}
        if not is_from_beyond:
            lost &= Lines().union(*map(self._provenance.not_the_agents, versions))
        for lines in self._what_remains(move.change.path, sources) if lost else ():
            if not (lost := lost - lines):
                break
        if not lost:
            return None
        self._spared |= lost
        blockers = tuple(blocker for source in sources for blocker in self._blocker(source))
        detail = _FROM_BEYOND if part.carried_in else f"what was in {part.copy_of or sources[0].path}"
        if all(source.path == part.change.path for source in sources) and not is_from_beyond:
            detail = "lines that the agent had taken out of it"
        return _stays(part.change, f"it holds the last copy of {detail}", blockers)

    def _what_remains(self, path: str, sources: Sequence[Change]) -> Iterator[Lines]:
        """The lines of the files that may hold a copy once the plan is done, the likeliest first."""
        for each in dict.fromkeys((path, *(source.path for source in sources))):
            yield self._lines_left_at(each)
        yield self._written
        yield self._taken_again
        if any(source.path == path for source in sources) and path in self._committed:
            yield lines_of(git.committed(self._workspace.project.root, path))

    def _lines_left_at(self, path: str) -> Lines:
        if path not in self._on_disk:
            if path in self._writes:
                self._on_disk[path] = self._provenance.lines(self._writes[path].after)
            else:
                self._on_disk[path] = lines_of(disk.state_at(self._workspace.project, path)[1])
        return self._on_disk[path]

    def _is_in_git(self, change: Change, sources: Sequence[Change]) -> bool:
        """Whether a branch has these contents, for this file or for an original that is still there."""
        paths = (change.path, *(source.path for source in sources))
        committed = (path for path in paths if change.after.blob in self._committed.get(path, ()))
        lines = self._provenance.lines(change.after)
        return any(
            path == change.path or not lines.isdisjoint(self._lines_left_at(path)) for path in committed
        )

    @cached_property
    def _committed(self) -> dict[str, set[str]]:
        return git.blobs_on_branches(self._workspace.project.root)

    @cached_property
    def _overwritten(self) -> Lines:
        return Lines().union(*(self._provenance.lines(write.before) for write in self._writes.values()))

    @cached_property
    def _written(self) -> Lines:
        return Lines().union(*(self._provenance.lines(write.after) for write in self._writes.values()))

    @cached_property
    def _taken_again(self) -> Lines:
        """The lines that go because the plan puts the agent's removal of them back."""
        redone = (move.change for move in self._plan.moves if move.applies)
        sides = (side for change in redone for side in change.by_path() if side.path != change.source)
        return Lines().union(*(self._provenance.added_by(side.inverse()) for side in sides))

    def _is_gone(self, path: str) -> bool:
        return disk.state_at(self._workspace.project, path, limit=0)[0].absent

    def _blocker(self, source: Change) -> Iterator[Blocker]:
        """The agent's change that took the original away, if undoing it would bring that back."""
        target = self._parts.get(source.id)
        if target and source.path != target.part.change.source:
            hunks = frozenset(index for index in target.hunks if self._is_applied((source.id, index)))
            if hunks:
                ref = target.ref(target.hunks)
                uncertain = bool(target.part.doubt)
                yield Blocker(ref, target.entry.turn, part=source.id, hunks=hunks, uncertain=uncertain)


def _stays(change: Change, detail: str, blockers: tuple[Blocker, ...] = ()) -> Skipped:
    if change.before.absent:
        return Skipped("", "", Cause.LAST_COPY, detail, blockers)
    return Skipped("", "", Cause.CONFLICT, detail, blockers, FileConflict.LAST_COPY)
