"""Each file's versions, from its recorded past, through the disk, to what the plan has made of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from agent_undo.model import ABSENT, Change, GitItem, GitKind, Kind, State, git_item, parents
from agent_undo.patch.markers import holds_markers
from agent_undo.scan.reader import is_current, state_of
from agent_undo.store.capture import capture
from agent_undo.store.coverage import EXCLUDED, Coverage
from agent_undo.store.lineage import Link
from agent_undo.store.objects import LARGE, Damaged, TooLargeToRead, token_for
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import files, sqlite_files
from agent_undo.system.settings import MIB
from agent_undo.system.spelling import Spelling
from agent_undo.undo import contents, disk
from agent_undo.undo.git_state import GitState

_MOST_VERSIONS = 400
_MOST_BYTES = 96 * MIB


@dataclass(frozen=True)
class Version:
    state: State
    link: Link | None = None  # the change that made it; None for one that nobody saw happen


class Track:
    def __init__(self, path: str, links: Iterable[Link], now: State) -> None:
        self.path = path
        self.versions: list[Version] = []
        self._index: dict[int, int] = {}
        for link in links:
            self.reach(link.change.before)
            self._index[link.change.id] = len(self.versions)
            self.versions.append(Version(link.change.after, link))
        self.reach(now)
        self.found = now  # on the disk
        # The history had the planned reverts never happened: versions up to `_cut`, then `_tail`.
        # Without it, undoing n changes of one file would follow each through all n.
        self._cut = len(self.versions)
        self._tail = list[State]()

    @property
    def now(self) -> State:
        return self.versions[-1].state

    def reach(self, state: State) -> None:
        if not self.versions or self.now != state:
            self.versions.append(Version(state))

    def since(self, origin: Change) -> list[Version]:
        """The versions from this change's on. With no record of it, only the present is known."""
        index = self._index.get(origin.id)
        return [Version(origin.after), self.versions[-1]] if index is None else self.versions[index:]

    def before(self, origin: Change) -> list[Version]:
        return self.versions[: self._index.get(origin.id, 0)]

    def was_put_back(self, origin: Change) -> bool:
        """Whether someone else returned the whole file to an earlier state, as Claude Code's /rewind does."""
        earlier = {version.state.blob for version in self.before(origin)} - {""}
        outside = (v for v in self.since(origin)[1:] if not (v.link and (v.link.author or v.link.move)))
        for version in reversed(list(outside)):
            if version.state.blob == origin.after.blob:
                return False
            if version.state.blob in earlier:
                return True
        return False

    def departure(self, origin: Change) -> list[Link]:
        """The links up to the rename that took this change's file away, if the path is empty since."""
        last = self.versions[-1].link
        if not (last and last.whole.source == self.path and origin.id in self._index):
            return []
        if self.files_over(origin) != (-1 if last.whole.left.blob else 0):
            return []
        # Whatever had this name between a removal and the rename was another file, unless we put it back.
        versions = self.since(origin)
        taken_back = {each.link.move.reverses for each in versions if each.link and each.link.move}
        for version in versions[:-1]:
            link = version.link
            if version.state.absent and not (link and (link.move or link.change.id in taken_back)):
                return []
        return [version.link for version in self.versions if version.link]

    def files_over(self, origin: Change) -> int:
        """How many files later renames have put in the place of this change's.

        It is -1 if this change's file had itself replaced one, and was moved back.
        """
        count = 0
        for rename in (version.link.whole for version in self.since(origin)[1:] if version.link):
            if rename.path == self.path and rename.replaced.blob not in ("", rename.after.blob):
                count += 1
            elif rename.source == self.path and rename.left.blob not in ("", rename.before.blob):
                count -= 1
        return count

    def shortcut(self, origin: Change) -> list[State] | None:
        index = self._index.get(origin.id)
        if index is None or not index < self._cut < len(self.versions):
            return None
        return [*(version.state for version in self.versions[index : self._cut]), *self._tail]

    def advance(self, link: Link, origin: Change, rebased: Sequence[State]) -> None:
        """Add the version that a revert made.

        `rebased` is the origin's version and those after it, with the revert done in each.
        """
        self.versions.append(Version(link.change.after, link))
        index = self._index.get(origin.id, 0)
        self._cut, self._tail = (index, list(rebased)) if rebased else (0, [])


class Workspace:
    def __init__(self, project: Project, coverage: Coverage, lineages: Mapping[str, Sequence[Link]]) -> None:
        self.project = project
        self._coverage = coverage
        self._lineages = lineages
        self._tracks: dict[str, Track] = {}
        self._spelling = Spelling()
        self.git = GitState(project, coverage.settings)

    def track(self, path: str) -> Track:
        if path not in self._tracks:
            self._tracks[path] = Track(path, self._lineages.get(path, ()), self._on_disk(path))
        return self._tracks[path]

    def planned(self, path: str) -> State:
        """What the plan so far has made of a path; absent if it has not come to it."""
        return self._tracks[path].now if path in self._tracks else ABSENT

    def home_of(self, origin: Change) -> Track:
        """The track of the file that this change left. If it was renamed, that goes on under the new name."""
        track = self.track(origin.path)
        met = {origin.path}
        while origin.after.blob and not origin.replaced.blob and (away := track.departure(origin)):
            last = away[-1]
            if last.whole.path in met:
                break
            met.add(last.whole.path)
            onward = self.track(last.whole.path)
            new = [version.link for version in onward.versions if version.link]
            arrival = next((n for n, link in enumerate(new) if link.whole == last.whole), None)
            if arrival is None:
                break
            # The rename's two sides become one link, at which the bytes stay.
            carried = replace(last, change=replace(last.change, after=last.change.before))
            track = Track(onward.path, [*away[:-1], carried, *new[arrival + 1 :]], onward.now)
        return track

    def routes(self, track: Track, origin: Change) -> Iterator[list[State]]:
        """The ways from this change's version to the present. The last is the one that the file took."""
        if shortcut := track.shortcut(origin):
            yield [version.state for version in _without_loops(map(Version, shortcut))]
        yield [version.state for version in self.history(track, origin)]

    def history(self, track: Track, origin: Change) -> list[Version]:
        """The versions since this change, without those that cancel out.

        They include those that the file had while it went by another name.
        """
        versions = track.since(origin)
        found = list[Version]()
        for version, following in zip(versions, versions[1:]):
            away, back = version.link, following.link
            if away and back and _is_round_trip(track.path, away.whole, back.whole):
                other = self.track(away.whole.path).versions
                ends = [n for n, v in enumerate(other) if v.link and v.link.whole in (away.whole, back.whole)]
                found += other[ends[0] : ends[-1]] if len(ends) > 1 else [version]
            elif not (found and version.state.absent and self._is_refill(found[-1].state, following)):
                found.append(version)
        return _without_loops([*found, versions[-1]])

    def _is_refill(self, lost: State, version: Version) -> bool:
        """Whether the user brought a lost file back with this version."""
        is_users = not (version.link and version.link.author)
        return is_users and contents.resembles(self.text_of(lost), self.text_of(version.state))

    def blocked(self, path: str) -> str:
        """Why nothing can stand at this path, if a link or a file has taken a folder's place above it."""
        for folder in reversed(list(parents(path))):
            now = (
                self._tracks[folder].now
                if folder in self._tracks
                else disk.state_at(self.project, folder, 0)[0]
            )
            if now.kind is not Kind.FOLDER:
                return "" if now.absent else f"{folder} is now a link or a file"
        return ""

    def read(self, state: State) -> bytes:
        return self.project.objects.get(state.blob)

    def text_of(self, state: State) -> bytes:
        """The bytes of a version in between, where anything but a readable file holds no lines."""
        try:
            return self.read(state) if state.kind is Kind.FILE else b""
        except TooLargeToRead:
            return token_for(state.blob)
        except Damaged:
            return b""

    def is_file_by_file(self, database: str) -> bool:
        """Whether an earlier release recorded this database's side files, as files of their own."""
        return any(database + suffix in self._lineages for suffix in sqlite_files.SIDES)

    def load(self, states: Sequence[State]) -> tuple[list[int], list[bytes]]:
        """The versions' bytes and their indexes. Of a very long history, an even sample."""
        first, last = self.read(states[0]), self.read(states[-1])
        most = max(2, min(_MOST_VERSIONS, _MOST_BYTES // (len(first) + 1)))
        between = range(1, len(states) - 1, 1 + len(states) // most)
        texts = {index: self.text_of(states[index]) for index in between}
        # Conflict markers would be taken for the neighbours of the lines between them.
        kept = {
            index: data for index, data in texts.items() if not holds_markers(data) or holds_markers(first)
        }
        return [0, *kept, len(states) - 1], [first, *kept.values(), last]

    def file(self, data: bytes, mode: int) -> State:
        return State(Kind.FILE, self.project.objects.put(data), mode)

    def _on_disk(self, path: str) -> State:
        """What stands there, once it is stored."""
        if (item := git_item(path)) and not disk.is_impossible(path):
            return self.git.state_of(item, self.planned(GitItem(item.tree, GitKind.REPOSITORY).path))
        if reason := disk.why_forbidden(self.project, path):
            return State.unknown(reason)
        if self._coverage.is_excluded(path):
            return State.unknown(EXCLUDED)
        plain = self.is_file_by_file(path)
        limit = self._coverage.settings.max_file_mib * MIB
        state, data = disk.state_at(self.project, path, limit, self._spelling, plain)
        try:
            if state.reason == disk.TOO_LARGE and not plain:
                return self._large_file(path, state)
            if data.startswith(sqlite_files.MAGIC) and not plain:
                into = self.project.objects.large if len(data) > LARGE else None
                return replace(state, blob=capture(self.project.objects, self.project.locate(path), into))
        except OSError as error:
            return State.unknown(f"it cannot be read ({files.explain(error)})")
        if state.blob:
            self.project.objects.ensure(state.blob, data)
        return state

    def _large_file(self, path: str, unread: State) -> State:
        project, settings = self.project, self._coverage.settings
        found = sqlite_files.lstat(project.locate(path))
        limit = max(
            settings.max_data_file_mib * settings.save_ignored, settings.max_named_mib * settings.save_named
        )
        links = self._lineages.get(path, ())
        only_moves = bool(links) and links[-1].whole.moves_unstored
        if found is None or found.st_size > limit * MIB or only_moves:
            return unread
        row = StatCache(project.db).get(path)
        if row and row.state.blob and is_current(row, found) and project.objects.has(row.state.blob):
            return replace(row.state, stamp=unread.stamp)
        blob = capture(project.objects, project.locate(path), project.objects.large)
        return replace(state_of(found, blob), stamp=unread.stamp)


def _is_round_trip(path: str, away: Change, back: Change) -> bool:
    return away.source == path and back.source == away.path and away.left.absent


def _without_loops(versions: Iterable[Version]) -> list[Version]:
    """The versions, less all that came between two with the same contents, as with a stash and its pop."""
    kept: dict[tuple[Kind, str], Version] = {}
    for version in versions:
        key = version.state.kind, version.state.blob
        kept.setdefault(key, version)
        while next(reversed(kept)) != key:
            kept.popitem()
    return list(kept.values())
