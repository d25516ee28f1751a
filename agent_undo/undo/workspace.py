"""Each file's versions, from its recorded past, through the disk, to what the plan has made of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent_undo.model import Change, Kind, State
from agent_undo.store.coverage import EXCLUDED, Coverage
from agent_undo.store.lineage import Link
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.system.settings import MIB
from agent_undo.undo import disk

_MOST_VERSIONS, _MOST_BYTES = 400, 96 * MIB


@dataclass(frozen=True)
class Version:
    state: State
    link: Link | None = None  # the change that made it; None for one that nobody saw happen


class Track:
    def __init__(self, links: Sequence[Link], now: State) -> None:
        self.versions: list[Version] = []
        self._index: dict[int, int] = {}
        for link in links:
            self.reach(link.change.before)
            self._index[link.change.id] = len(self.versions)
            self.versions.append(Version(link.change.after, link))
        self.reach(now)
        # The history had the planned flips never happened: versions up to `_cut`, then `_tail`.
        # Without it, undoing n changes of one file would follow each through all n.
        self._cut, self._tail = len(self.versions), list[State]()

    @property
    def now(self) -> State:
        return self.versions[-1].state

    def reach(self, state: State) -> None:
        if not self.versions or self.now != state:
            self.versions.append(Version(state))

    def since(self, origin: Change) -> list[Version]:
        """From the version that this change made. With no record of it, only the present is known."""
        index = self._index.get(origin.id)
        return [Version(origin.after), self.versions[-1]] if index is None else self.versions[index:]

    def before(self, origin: Change) -> list[Version]:
        return self.versions[: self._index.get(origin.id, 0)]

    def shortcut(self, origin: Change) -> list[State] | None:
        index = self._index.get(origin.id)
        if index is None or index >= self._cut:
            return None
        return [*(version.state for version in self.versions[index : self._cut]), *self._tail]

    def advance(self, link: Link, origin: Change, rebased: Sequence[State]) -> None:
        """`rebased` is the origin's version and those after it, with the flip done in each."""
        self.versions.append(Version(link.change.after, link))
        index = self._index.get(origin.id, 0)
        self._cut, self._tail = (index, list(rebased)) if rebased else (0, [])


class Workspace:
    def __init__(self, project: Project, coverage: Coverage, lineages: Mapping[str, Sequence[Link]]) -> None:
        self.project, self._coverage, self._lineages = project, coverage, lineages
        self._tracks: dict[str, Track] = {}

    def track(self, path: str) -> Track:
        if path not in self._tracks:
            self._tracks[path] = Track(self._lineages.get(path, ()), self._on_disk(path))
        return self._tracks[path]

    def read(self, state: State) -> bytes:
        return self.project.objects.get(state.blob)

    def text_of(self, state: State) -> bytes:
        """For the versions in between, where anything but a readable file holds no lines."""
        try:
            return self.read(state) if state.kind is Kind.FILE else b""
        except Damaged:
            return b""

    def load(self, states: Sequence[State]) -> tuple[list[int], list[bytes]]:
        """The versions' bytes and their indexes. Of a very long history, an even sample."""
        first, last = self.read(states[0]), self.read(states[-1])
        most = max(2, min(_MOST_VERSIONS, _MOST_BYTES // (len(first) + 1)))
        between = range(1, len(states) - 1, 1 + len(states) // most)
        return [0, *between, len(states) - 1], [first, *(self.text_of(states[i]) for i in between), last]

    def file(self, data: bytes, mode: int) -> State:
        return State(Kind.FILE, self.project.objects.put(data), mode)

    def _on_disk(self, path: str) -> State:
        if reason := disk.why_forbidden(self.project, path):
            return State.unknown(reason)
        if self._coverage.is_excluded(path):
            return State.unknown(EXCLUDED)
        state, data = disk.state_at(self.project, path, self._coverage.settings.max_file_mib * MIB)
        if state.blob:
            self.project.objects.put(data)
        return state
