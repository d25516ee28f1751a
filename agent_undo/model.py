"""The one record that edits, commands, outside changes and undos all use: a path, before and after."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

EDIT_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})


class Kind(Enum):
    ABSENT = "absent"
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"
    GIT = "git"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class State:
    """What stands at a path. A link's blob holds its target; an unknown state has a reason."""

    kind: Kind
    blob: str = ""
    mode: int = 0
    reason: str = ""
    value: str = ""  # of git's own state: an object's name, a ref's target, a work tree's place
    holds: tuple[str, ...] = field(default=(), compare=False)  # the blobs that bring that back
    pack: str = field(default="", compare=False)  # and the one with the objects that it needs
    stamp: str = field(default="", compare=False)  # a file's inode, size and mtime; a stash entry's depth

    @staticmethod
    def unknown(reason: str, stamp: str = "") -> State:
        return State(Kind.UNKNOWN, reason=reason, stamp=stamp)

    @property
    def blobs(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.blob, *self.holds, self.pack)))

    @property
    def absent(self) -> bool:
        return self.kind is Kind.ABSENT

    @property
    def known(self) -> bool:
        return self.kind is not Kind.UNKNOWN


ABSENT = State(Kind.ABSENT)


@dataclass(frozen=True)
class Change:
    """One path, before and after.

    Paths are relative to the project, or absolute outside it. The id is when the change was seen, in
    microseconds, and orders all of a project's changes.
    """

    id: int
    path: str
    before: State
    after: State
    source: str = ""  # where a renamed file came from
    ignored: bool = False
    folders: tuple[tuple[str, int], ...] = ()  # parents that came or went with the file, and their modes
    replaced: State = ABSENT  # what a rename overwrote
    left: State = ABSENT  # what stands at its source afterwards, when we take such a rename back
    beyond: bool = False  # it lies outside every root, and was seen only since a command named it

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.source, self.path) if self.source else (self.path,)

    @property
    def unrecorded(self) -> str:
        """Why this change cannot be reversed, if one of its sides is unknown."""
        return "" if self.moves_unstored else self.before.reason or self.after.reason

    @property
    def moves_unstored(self) -> bool:
        """Whether it renames something that is known only by its stamp."""
        return bool(self.source and self.before.stamp) and not self.before.known

    @property
    def git_item(self) -> GitItem | None:
        return git_item(self.path)

    @property
    def rewrites_file(self) -> bool:
        return self.before.kind is self.after.kind is Kind.FILE and self.before.blob != self.after.blob

    @property
    def sets_mode_only(self) -> bool:
        before, after = self.before, self.after
        return (before.kind, before.blob) == (after.kind, after.blob) and before.mode != after.mode

    def by_path(self) -> tuple[Change, ...]:
        """A rename as what happened at its two ends; any other change as itself."""
        if not self.source:
            return (self,)
        plain = replace(self, source="", replaced=ABSENT, left=ABSENT)
        return replace(plain, path=self.source, after=self.left), replace(plain, before=self.replaced)

    def inverse(self) -> Change:
        swapped = replace(self, before=self.after, after=self.before)
        if not self.source:
            return swapped
        return replace(swapped, path=self.source, source=self.path, replaced=self.left, left=self.replaced)


class GitKind(Enum):
    """The kinds of git's own state, in the order that they are listed and written.

    Each value is where it is filed, below the `.git` of its work tree.
    """

    REPOSITORY = ""
    MODULE = "modules/"  # a submodule's repository
    BRANCH = "refs/heads/"
    TAG = "refs/tags/"
    HEAD = "HEAD"
    STASH = "stash/"
    WORK_TREE = "worktrees/"
    STAGED = "index"
    OPERATION = "under-way"  # a merge or the like. It is no part, and only tells of an abort

    @property
    def rank(self) -> int:
        return list(GitKind).index(self)


class GitItem(NamedTuple):
    """One piece of git's own state. Its path files it in the records, and need not exist on the disk."""

    tree: str
    kind: GitKind
    name: str = ""

    @property
    def path(self) -> str:
        return "/".join(filter(None, (self.tree, ".git", self.ref)))

    @property
    def is_whole(self) -> bool:
        """Whether it is a git folder, which does stand at its path."""
        return self.kind in (GitKind.REPOSITORY, GitKind.MODULE)

    @property
    def ref(self) -> str:
        return self.kind.value + self.name


def git_item(path: str) -> GitItem | None:
    tree, found, rest = f"/{path}/".partition("/.git/")
    for kind in GitKind if found else ():
        if rest[:-1] == kind.value or (kind.value.endswith("/") and rest.startswith(kind.value)):
            return GitItem(tree[1:], kind, rest[len(kind.value) : -1])
    return None


class RenameGraph:
    """Which paths the renames among some changes tie together."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._ties: dict[str, set[str]] = {}
        for change in changes:
            if change.source:
                self.tie(change.source, change.path)

    def tie(self, one: str, other: str) -> None:
        self._ties.setdefault(one, set()).add(other)
        self._ties.setdefault(other, set()).add(one)

    def __contains__(self, path: str) -> bool:
        return path in self._ties

    def around(self, paths: Iterable[str]) -> set[str]:
        """These paths, and all that renames lead to from them, forward or back."""
        found = set(paths)
        queue = list(found)
        while queue:
            fresh = self._ties.get(queue.pop(), set()) - found
            found |= fresh
            queue += fresh
        return found


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, without the project itself or the file system's root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies in it. The folder "" is the project."""
    return path == folder or path.startswith(folder + "/") if folder else not path.startswith("/")


def top_of(path: str) -> str:
    """The project's file or folder that a path lies in; outside the project, its own folder."""
    return path.rpartition("/")[0] + "/" if path.startswith("/") else "".join(path.partition("/")[:2])
