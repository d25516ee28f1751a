"""Where the contents that the agent put in a file came from, and which of their lines are not its own."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from agent_undo.model import Change, State
from agent_undo.store.lineage import Link, Sightings
from agent_undo.undo.contents import Lines, lines_of
from agent_undo.undo.targets import Target
from agent_undo.undo.workspace import Workspace

_FEWEST_LINES = 3  # fewer may be alike by chance, unless one call took and put them
_ENOUGH = 8  # sources of the same contents, or of one line; more would tell nothing new
_MOST_BYTES = 32 << 20  # of one turn's deleted files


class _Takings:
    """The lines that some changes took out of their files."""

    def __init__(self) -> None:
        self._takers: dict[bytes, list[int]] = defaultdict(list)
        self._changes: dict[int, Change] = {}
        self._listed = Counter[int]()
        self.size: dict[int, int] = {}
        self.unreadable: list[Change] = []

    def add(self, change: Change, taken: Lines) -> None:
        self._changes[change.id] = change
        self.size[change.id] = len(taken)
        for line in taken:
            if len(self._takers[line]) < _ENOUGH:
                self._takers[line].append(change.id)
                self._listed[change.id] += 1

    def mostly_in(self, lines: Lines) -> list[Change]:
        found = Counter(taker for line in lines for taker in self._takers.get(line, ()))
        return [
            self._changes[taker] for taker, count in found.most_common() if 2 * count >= self._listed[taker]
        ]


class Provenance:
    def __init__(
        self,
        workspace: Workspace,
        sightings: Sightings,
        parts: Mapping[int, Target],
        holders: Mapping[str, Sequence[str]],
        outside: Iterable[Change],
    ) -> None:
        """It answers for one session's `parts`. `holders` has the paths that hold each of their blobs."""
        self._workspace = workspace
        self._sightings = sightings
        self._parts = parts
        self._holders = holders
        self._deleted_outside = [change for change in outside if _is_a_loss(change)]
        self._commands: dict[str, list[Change]] = defaultdict(list)  # by path
        self._deletions: dict[int, list[Change]] = defaultdict(list)  # by turn
        for _, target in sorted(parts.items()):
            change = target.part.change
            if change.before.blob and not (change.source or target.entry.is_edit):
                self._commands[change.path].append(change)
                if _is_a_loss(change):
                    self._deletions[target.entry.turn].append(change)
        self._takings: dict[int | str | None, _Takings] = {}
        self._makings: dict[str, tuple[Lines, list[State]]] = {}
        self._alike: dict[str, list[Change]] = {}
        self._theirs: dict[str, Lines] = {}

    def lines(self, state: State) -> Lines:
        return lines_of(self._workspace.text_of(state))

    def added_by(self, change: Change) -> Lines:
        return self.lines(change.after) - self.lines(change.before)

    def sources(self, target: Target) -> list[Change]:
        """The changes that took this part's lines from somewhere.

        A file that has the same contents, and has not changed, is given as a change that did nothing.
        """
        change = target.part.change
        sources = [each for each in self._with_contents(change.after) if each.path != change.path]
        if change.before.absent or not target.entry.is_edit:
            sources += self._deleted_for(target)
            sources += self._deleted_after(change)
        commands = self._commands.get(change.path)
        if commands and commands[0].id < change.id and not target.entry.is_edit:
            takers = self._taken(change.path, commands).mostly_in(self.added_by(change))
            sources += (each for each in takers if each.id < change.id)
        return sources

    def unreadable_source(self, target: Target) -> Change | None:
        """A deletion that may have fed this part, though nothing can tell, as its stored copy is gone."""
        change = target.part.change
        if target.entry.is_edit and not change.before.absent:
            return None
        turn = target.entry.turn
        own = self._taken(turn, self._deletions.get(turn, ())).unreadable
        users = (each for each in self._taken(None, self._deleted_outside).unreadable if each.id > change.id)
        return next((each for each in chain(own, users) if each.path != change.path), None)

    def _with_contents(self, state: State) -> list[Change]:
        if state.blob not in self._alike:
            seen = (link.change for link in self._sightings.of(state.blob))
            leaving = [change for change in seen if change.before.blob == state.blob]
            holders = self._holders.get(state.blob, ())
            unchanged = (Change(0, path, state, state) for path in holders[:_ENOUGH])
            self._alike[state.blob] = [*leaving[-_ENOUGH:], *unchanged]
        return self._alike[state.blob]

    def not_the_agents(self, state: State) -> Lines:
        """The lines of this version that were there before the session, or that someone else wrote."""
        if state.blob not in self._theirs:
            theirs = set[bytes]()
            met = {"", state.blob}
            queue = [state]
            while queue:
                lines, earlier = self._making_of(queue.pop())
                theirs |= lines
                queue += (each for each in earlier if each.blob not in met)
                met.update(each.blob for each in earlier)
            self._theirs[state.blob] = self.lines(state) & theirs
        return self._theirs[state.blob]

    def _making_of(self, state: State) -> tuple[Lines, list[State]]:
        """The lines that others put in this version, and the versions that its other lines came from."""
        if state.blob not in self._makings:
            link = self._maker(state.blob)
            target = self._parts.get(link.change.id) if link else None
            if link is None:
                making = self.lines(state), list[State]()
            elif target and not (target.part.carried_in or target.part.copy_of or link.whole.source):
                making = Lines(), [link.change.before, *(each.before for each in self.sources(target))]
            else:
                making = Lines() if link.move else self.added_by(link.change), [link.change.before]
            self._makings[state.blob] = making
        return self._makings[state.blob]

    def _maker(self, blob: str) -> Link | None:
        """The change that first wrote these contents; None if they were found somewhere."""
        made: dict[str, Link] = {}
        for link in self._sightings.of(blob):
            if link.change.before.blob == blob and link.change.path not in made:
                return None
            made.setdefault(link.change.path, link)
        if any(path not in made for path in self._holders.get(blob, ())):
            return None
        return next(iter(made.values()), None)

    def _deleted_for(self, target: Target) -> Iterator[Change]:
        """The same turn's deletions of files whose lines this part put elsewhere."""
        change = target.part.change
        deletions = self._deletions.get(target.entry.turn)
        if deletions:
            takings = self._taken(target.entry.turn, deletions)
            for each in takings.mostly_in(self.added_by(change)):
                is_sure = self._parts[each.id].entry is target.entry or takings.size[each.id] >= _FEWEST_LINES
                if is_sure and each.path != change.path:
                    yield each

    def _deleted_after(self, change: Change) -> Iterator[Change]:
        """The user's deletions of files that this change had copied most of."""
        if self._deleted_outside:
            takings = self._taken(None, self._deleted_outside)
            for each in takings.mostly_in(self.added_by(change)):
                if each.id > change.id and takings.size[each.id] >= _FEWEST_LINES:
                    maker = self._maker(each.before.blob)
                    if each.path != change.path and not (maker and maker.change.id >= change.id):
                        yield each

    def _taken(self, key: int | str | None, changes: Iterable[Change]) -> _Takings:
        if key not in self._takings:
            takings = self._takings[key] = _Takings()
            budget = _MOST_BYTES
            for change in changes:
                if self._workspace.project.objects.is_dropped(change.before.blob):
                    takings.unreadable.append(change)
                elif budget > 0:
                    data = self._workspace.text_of(change.before)
                    budget -= len(data)
                    takings.add(change, lines_of(data) - self.lines(change.after))
        return self._takings[key]


def _is_a_loss(change: Change) -> bool:
    return bool(change.before.blob) and change.after.absent and not change.ignored
