"""One project's part of the store, and how to find it."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from agent_undo.errors import UsageError
from agent_undo.store import format
from agent_undo.store.database import Database, is_damage
from agent_undo.store.journal import Journal
from agent_undo.store.objects import Objects
from agent_undo.system import files, places
from agent_undo.system.git import PrivateGit
from agent_undo.system.pulse import PulsingLock

_SESSION_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class Project:
    def __init__(self, root: str) -> None:
        self.root = root
        digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        name = re.sub(r"[^\w-]", "_", os.path.basename(root), flags=re.ASCII)[:40]
        self.folder = places.store() / "projects" / f"{name}-{digest}"
        self.git = PrivateGit(self.folder / "git")
        self.objects = Objects(self.git)
        self.steps = Journal(self.folder / "steps.jsonl")
        self._state_file = self.folder / "state.db"
        self._journal_files: dict[str, Path] = {}  # making a path is slow, for a call that waits
        self._prefix = root.rstrip("/") + "/"
        self._database: Database | None = None
        self._identity = ""
        self._held = False
        self.hurried = False  # a tool call waits for us, so we wait for no silent holder of the lock

    def key(self, path: str) -> str:
        """How records name an absolute, resolved path."""
        return "" if path == self.root else path.removeprefix(self._prefix)

    def locate(self, key: str) -> str:
        if key.startswith("/"):
            return key
        return self._prefix + key if key else self.root

    def journal(self, session: str) -> Journal:
        if session not in self._journal_files:
            self._journal_files[session] = self.folder / "sessions" / f"{checked(session)}.jsonl"
        return Journal(self._journal_files[session])

    def journals(self) -> list[Journal]:
        """The one written to last comes first."""
        found = [(files.lstat(str(path)), path) for path in self.folder.glob("sessions/*.jsonl")]
        dated = sorted(((each.st_mtime_ns, path) for each, path in found if each), reverse=True)
        return [Journal(path) for _, path in dated]

    def last_used(self) -> int:
        """When its working state was last written, in nanoseconds."""
        found = files.lstat(str(self._state_file))
        return found.st_mtime_ns if found else 0

    def lock_file(self, job: str) -> Path:
        # Not in the project's folder, so that the folder can be removed under the lock.
        return places.store() / "locks" / f"{self.folder.name}.{job}"

    @contextmanager
    def locked(self, timeout: float = 30, urgent: bool = False) -> Iterator[None]:
        """Hold the lock that guards the database, the journals' ends and our writes. It can be nested.

        Hooks wait for it only while its holder computes, or does `urgent` work.
        """
        if self._held:
            yield
            return
        with self._lock.held(timeout, urgent, self.hurried):
            self._held = True
            try:
                self._open()
                yield
            except Exception as error:
                if is_damage(error):
                    self._discard_database()
                raise
            finally:
                self._held = False
                self.objects.close()

    @property
    def db(self) -> Database:
        assert self._database, "the project is not locked"
        return self._database

    def next_id(self, count: int = 1) -> int:
        """The first of `count` fresh ids. They never go back, even if the clock does."""
        first = max(time.time_ns() // 1000, (self.db.load(format.CLOCK) or 0) + 1)
        self.db.save(format.CLOCK, first + count - 1)
        return first

    def close(self) -> None:
        self.objects.close()
        if self._database:
            self._database.close()
        self._database = None

    @cached_property
    def _lock(self) -> PulsingLock:
        return PulsingLock(self.lock_file("lock"), self.lock_file("pulse"))

    def _open(self) -> None:
        path = self._state_file
        if self._database and self._identity == _file_identity(path) and self.git.exists():
            return
        self.close()  # another process purged the project, or this is the first use
        if not (self.folder / "root").exists():
            files.replace_file(self.folder / "root", os.fsencode(self.root))
            self.folder.parent.chmod(0o700)
        if not (path.exists() and self.git.exists()):
            self._discard_database()  # a stat cache is worthless without its blobs, and an index without it
        self.git.create()
        try:
            self._database = Database(path)
        except Exception as error:
            if not is_damage(error):
                raise
            self._discard_database()
            self._database = Database(path)
        self._identity = _file_identity(path)

    def _discard_database(self) -> None:
        self.close()
        for path in (*self.folder.glob("state.db*"), self.git.index):
            path.unlink(missing_ok=True)


def _file_identity(path: Path) -> str:
    found = files.lstat(str(path))
    return f"{found.st_dev}:{found.st_ino}" if found else ""


def checked(session: str) -> str:
    if not _SESSION_ID.fullmatch(session):
        raise UsageError(f'"{session}" is not a session id.', "/agent-undo sessions lists them.")
    return session


def root_for(folder: str) -> str:
    """The project of a Claude Code that started in this folder."""
    resolved = files.identity(os.path.realpath(folder))
    return places.enclosing_work_tree(resolved) or resolved


def project_around(folder: str) -> Project:
    """The project that someone standing in this folder means: the nearest with a history."""
    resolved = Path(files.identity(os.path.realpath(folder)))
    for candidate in (resolved, *resolved.parents):
        if candidate != resolved and places.holds_home(str(candidate)):
            break
        if (project := Project(str(candidate))).folder.exists():
            return project
        if (candidate / ".git").is_dir():  # a submodule or a linked worktree has a file there
            break
    return Project(root_for(folder))


def all_projects() -> list[Project]:
    return [_stored_in(path.parent) for path in sorted(places.store().glob("projects/*/root"))]


def project_of_session(session: str) -> Project | None:
    found = next(places.store().glob(f"projects/*/sessions/{checked(session)}.jsonl"), None)
    return _stored_in(found.parents[1]) if found else None


def _stored_in(folder: Path) -> Project:
    return Project(os.fsdecode((folder / "root").read_bytes()))
