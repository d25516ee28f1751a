"""Exact bytes, kept as git blobs. Whatever is read back is checked against its name."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from agent_undo.errors import Refused
from agent_undo.store import growth
from agent_undo.store.large_files import LargeFiles, name_of_file
from agent_undo.system import copying, files
from agent_undo.system.copying import open_plain
from agent_undo.system.files import TEMP_PREFIX, make_durable, replace_file
from agent_undo.system.git import GitFailed, PrivateGit

MANY = 200  # from here on one pack is quicker than loose objects
LARGE = 4 << 20  # bytes that take too long to compress or to compare while a call waits
_MOST_REMEMBERED = 32 << 20
MOST_READ = 16 << 20  # of a blob that is kept as a plain file; a larger one is only ever copied
_HEAD = 100
_BETTER_IN_GIT = 256 << 10


class Damaged(Refused):
    reason = "the stored copy is missing or damaged"
    next_step = "Run /agent-undo doctor."

    def __init__(self) -> None:
        super().__init__(f"{self.reason.capitalize()}.", self.next_step)


class Dropped(Damaged):
    """The copy is gone on purpose."""

    reason = "the stored copy was dropped to keep the store under max_store_mib"
    next_step = "To keep more from now on, raise that setting."


class TooLargeToRead(Damaged):
    reason = "it is too large to compare"
    next_step = "It can be undone whole."


def token_for(name: str) -> bytes:
    """What stands for contents that are too large to read: binary, and equal to nothing else."""
    return b"\0" + name.encode()


def name_of(data: bytes, kind: bytes = b"blob") -> str:
    digest = hashlib.sha1(b"%s %d\0" % (kind, len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


class Objects:
    def __init__(self, git: PrivateGit) -> None:
        self.git = git
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None
        self._reader = ExitStack()
        self._folder = f"{git.folder}/objects"
        self._verified: dict[str, bytes] | None = None
        self._verified_size = 0
        self._dropped: set[str] | None = None
        self.large = LargeFiles(git.folder / "large")
        self.passing = LargeFiles(git.folder / "passing")  # these go soon, unless a record comes to name them

    def plain_file(self, name: str) -> str:
        """Where a blob is kept as a plain file; empty if it is not."""
        paths = (self.large.path(name), self.passing.path(name)) if name else ()
        return next(filter(os.path.exists, paths), "")

    def is_too_large_to_read(self, name: str) -> bool:
        path = self.plain_file(name)
        return bool(path) and os.path.getsize(path) > MOST_READ

    def head(self, name: str) -> bytes:
        """A blob's first bytes; none if it cannot be read."""
        if path := self.plain_file(name):
            return files.head(path, _HEAD)
        with suppress(Damaged):
            return self.get(name)[:_HEAD] if name else b""
        return b""

    def has(self, name: str) -> bool:
        return bool(self.plain_file(name)) or self.loose(name).exists() or self._read_packed(name) is not None

    def keep(self, names: Iterable[str]) -> None:
        """Make those of these blobs last that are only passing. Hold the project's lock."""
        passing = self.passing.names()
        for name in passing.intersection(names) if passing else ():
            path = Path(self.passing.path(name))
            size = path.stat().st_size
            if size <= _BETTER_IN_GIT:
                self.put(path.read_bytes())
                path.unlink()
            else:
                self.large.take(str(path), name)
                growth.add(size)

    def give_to_git(self, name: str) -> None:
        """See that git can read a blob that may be kept as a plain file."""
        if self.plain_file(name):
            self.put(self.get(name))

    def check(self, name: str) -> None:
        """Raise Damaged unless the blob is whole."""
        try:
            self.get(name)
        except TooLargeToRead:
            with open_plain(self.plain_file(name)) as file:
                if name_of_file(file.fileno()) != name:
                    raise Damaged from None

    def copy_out(self, name: str, target: str, folder: int | None = None) -> None:
        """Make a new file of a blob, for its owner alone."""
        try:
            data = self.get(name)
        except TooLargeToRead:
            with open_plain(self.plain_file(name)) as source:
                copying.copy(source.fileno(), target, folder=folder)
            with open_plain(target, folder) as copy:
                if name_of_file(copy.fileno()) != name:
                    raise Damaged from None
            return
        with copying.create(target, folder) as file:
            file.write(data)

    @contextmanager
    def as_file(self, name: str) -> Iterator[str]:
        """A file with a blob's bytes, for reading only."""
        if path := self.plain_file(name):
            yield path
            return
        with self.passing.scratch() as path:
            self.copy_out(name, path)
            yield path

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Read and check each blob once. Hold the project's lock, so that none is dropped meanwhile."""
        self._verified = {}
        self._verified_size = 0
        try:
            yield
        finally:
            self._verified = None

    def loose(self, name: str) -> Path:
        return Path(f"{self._folder}/{name[:2]}/{name[2:]}")

    def put(self, data: bytes, kind: bytes = b"blob", level: int = 1) -> str:
        name = name_of(data, kind)
        is_known = name in (self._verified or ()) and not self.plain_file(name)
        if not is_known and self._read_loose(name) != data:
            stored = zlib.compress(b"%s %d\0%s" % (kind, len(data), data), level)
            replace_file(self.loose(name), stored)
            growth.add(len(stored))
        self._remember(name, data)
        return name

    def discard(self, name: str) -> None:
        """Remove an object that was put for one use."""
        self.loose(name).unlink(missing_ok=True)
        if self._verified:
            self._verified.pop(name, None)

    def put_quickly(self, data: bytes) -> str:
        """Like `put`, but large contents stay uncompressed until `compress` or a packing."""
        return self.put(data, level=0 if len(data) > LARGE else 1)

    def compress(self, name: str) -> None:
        """Finish what `put_quickly` left. It only saves space, so a failure is no fault."""
        path = self.loose(name)
        with suppress(OSError, zlib.error):
            if path.stat().st_size > LARGE:
                stored = path.read_bytes()
                plain = zlib.decompress(stored)
                if len(plain) < len(stored):
                    # An undo may have made the old file durable, and count on that.
                    smaller = path.with_name(f"{TEMP_PREFIX}{path.name}")
                    replace_file(smaller, zlib.compress(plain, 1))
                    make_durable([smaller])
                    smaller.replace(path)

    def ensure(self, name: str, data: bytes) -> None:
        """Like `put`, for bytes that are likely to be in a pack already."""
        try:
            self.get(name)
        except Damaged:
            self.put(data)

    @contextmanager
    def batch(self, count: int, quickly: bool = False) -> Iterator[Callable[[bytes], str]]:
        """A `put` suited to about this many blobs. They can be read once the block has ended."""
        if count < MANY:
            yield self.put_quickly if quickly else self.put
            return
        sizes = []
        with self.git.talk("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--depth=0") as pipes:

            def put(data: bytes) -> str:
                pipes[0].write(b"blob\ndata %d\n%s\n" % (len(data), data))
                sizes.append(len(data))
                return name_of(data)

            yield put
        growth.add(sum(sizes))

    def secure(self, names: Iterable[str]) -> None:
        """Make these outlast a power cut. Git has already flushed those in packs."""
        names = set(names)
        self.keep(names)
        paths = [path for path in map(self.loose, names) if path.exists()]
        paths += (Path(self.large.path(name)) for name in self.large.names() & names)
        make_durable([*paths, *{path.parent for path in paths}, self.git.folder / "objects"])

    def get(self, name: str) -> bytes:
        if self._verified and name in self._verified:
            return self._verified[name]
        for read in (self._read_loose, self._read_plain, self._read_packed):
            data = read(name)
            if data is not None and name_of(data) == name:
                self._remember(name, data)
                return data
        if self.is_too_large_to_read(name):
            raise TooLargeToRead
        raise Dropped if name in self.dropped() else Damaged

    def size(self, name: str) -> int:
        """The length of a blob, unchecked; 0 if it cannot be read."""
        try:
            with open(self.loose(name), "rb", 0) as file:
                head = zlib.decompressobj().decompress(file.read(1024), 32)
            return int(head.partition(b"\0")[0].removeprefix(b"blob "))
        except (OSError, zlib.error, ValueError):
            path = self.plain_file(name)
            return os.path.getsize(path) if path else len(self._read_packed(name) or b"")

    def dropped(self) -> set[str]:
        """The blobs that went to hold the size cap. One may have been stored again since."""
        if self._dropped is None:
            try:
                self._dropped = set((self.git.folder / "dropped").read_text("ascii", "replace").split())
            except FileNotFoundError:
                self._dropped = set()
        return self._dropped

    def is_dropped(self, name: str) -> bool:
        return name in self.dropped() and not self.has(name)

    def note_dropped(self, names: set[str]) -> None:
        """Replace that list. Do it before they go, so that no kill makes them look damaged."""
        if names != self.dropped():
            replace_file(self.git.folder / "dropped", "".join(f"{name}\n" for name in names).encode())
            self._dropped = names

    def is_broken(self, name: str) -> bool:
        """Whether its loose file is damaged, as a power cut can leave it, and no pack has a good copy."""
        if not self.loose(name).exists():
            return False
        try:
            self.get(name)
        except Damaged:
            return True
        return False

    def close(self) -> None:
        self._pipes = None
        self._dropped = None
        with suppress(GitFailed):  # it died on a damaged object, which `get` has reported
            self._reader.close()

    def _remember(self, name: str, data: bytes) -> None:
        if self._verified is not None and name not in self._verified:
            self._verified_size += len(data)
            if self._verified_size > _MOST_REMEMBERED:
                self._verified = {}
                self._verified_size = len(data)
            self._verified[name] = data

    def _read_loose(self, name: str) -> bytes | None:
        try:
            with open(f"{self._folder}/{name[:2]}/{name[2:]}", "rb", 0) as file:
                return zlib.decompress(file.read()).partition(b"\0")[2]
        except (OSError, zlib.error):
            return None

    def _read_plain(self, name: str) -> bytes | None:
        with suppress(OSError):
            path = self.plain_file(name)
            return Path(path).read_bytes() if path and os.path.getsize(path) <= MOST_READ else None
        return None

    def _read_packed(self, name: str) -> bytes | None:
        self._pipes = self._pipes or self._reader.enter_context(self.git.talk("cat-file", "--batch"))
        questions, answers = self._pipes
        try:
            questions.write(name.encode() + b"\n")
            questions.flush()
            head = answers.readline().split()
            return None if head[1] == b"missing" else answers.read(int(head[2]) + 1)[:-1]
        except (OSError, IndexError, ValueError):
            self.close()
            return None
