"""Forgetting sessions, and giving their space back."""

from __future__ import annotations

import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agent_undo.store import format, sessions
from agent_undo.store.index import update_index
from agent_undo.store.journal import TooNew
from agent_undo.store.project import Project
from agent_undo.store.records import Ended, Entry, Header, Record, Step
from agent_undo.store.stat_cache import StatCache
from agent_undo.system import files
from agent_undo.system.git import LONG_DEADLINE
from agent_undo.system.locks import Busy, locked

_LEFTOVERS = ("git/objects/pack/tmp_*", "git/objects/pack/*.keep", "git/fast_import_crash_*", "git/*.lock")
_BLOB = re.compile(rb'"blob": ?"([0-9a-f]{40})"')


def blobs_named(data: bytes) -> set[str]:
    """The blobs in a journal, found by search, so that a damaged line still keeps what it names."""
    return {name.decode() for name in _BLOB.findall(data)}


def object_sizes(project: Project) -> dict[str, int]:
    listing = "--batch-check=%(objectname) %(objectsize:disk)"
    lines = project.git.run("cat-file", "--batch-all-objects", listing, deadline=LONG_DEADLINE).decode()
    return {name: int(size) for name, size in map(str.split, lines.splitlines()) if size.isdigit()}


def forget(project: Project, names: Iterable[str]) -> None:
    """Remove these sessions' journals. `compact` then frees their contents."""
    with project.locked():
        for name in names:
            project.journal(name).path.unlink(missing_ok=True)
            sessions.forget(project, name)
        with suppress(TooNew):  # what that session still needs is not known
            _trim_steps(project)


def remove(project: Project, if_unused: bool = False) -> None:
    with _alone(project, 600):
        if project.folder.exists() and not (if_unused and project.journals()):
            project.close()
            shutil.rmtree(project.folder)


def sweep(project: Project) -> None:
    """Remove what killed processes left. With every lock held, only a command that reads can be writing."""
    with suppress(Busy), _alone(project, 2):
        for pattern in _LEFTOVERS:
            for path in project.folder.glob(pattern):
                path.unlink(missing_ok=True)
        for path in (*project.folder.glob(f"**/{files.TEMP_PREFIX}*"), *project.git.folder.glob("tmp*")):
            with suppress(OSError):
                if path.lstat().st_mtime >= time.time() - 600:
                    continue
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


@contextmanager
def _alone(project: Project, timeout: float) -> Iterator[None]:
    with ExitStack() as locks:
        for job in ("compact", "first", "index", "lock"):
            locks.enter_context(locked(project.lock_file(job), timeout))
        yield


def compact(project: Project) -> None:
    """Pack what the journals and the snapshot name, and delete all else. Calls wait only at the end."""
    with locked(project.lock_file("compact"), 600):
        update_index(project, timeout=60)
        old = _object_files(project)
        began = time.time()
        with project.locked():
            live = StatCache(project.db).blobs()
        live |= _journaled(project, 0)
        present = object_sizes(project).keys()
        # Git packs nothing if one object is unreadable. Those stay as they are: the fault may pass.
        broken = set(filter(project.objects.is_broken, live))
        packs = [_pack(project, (live - broken) & present)]
        old = [path for path in old if path.parent.name + path.name not in broken]
        with locked(project.lock_file("first"), 600), project.locked():
            late = StatCache(project.db).blobs() | _journaled(project, began - 3) | _pending(project)
            packs.append(_pack(project, (late - live) & present))
            for path in old:
                # A scan that finds an object already there does not write it again, hence the last look.
                if path.stem not in packs:
                    path.unlink(missing_ok=True)


def is_scattered(project: Project) -> bool:
    """Whether the objects are worth packing. The loose ones are estimated from one of the 256 folders."""
    loose, packs = (len(list(project.git.folder.glob(f"objects/{each}"))) for each in ("17/*", "pack/*.idx"))
    return 256 * loose > 2000 or packs > 30


def _object_files(project: Project) -> list[Path]:
    """The loose objects and the whole packs. Another process may be writing a pack."""
    objects = project.git.folder / "objects"
    packs = [
        path for index in objects.glob("pack/pack-*.idx") for path in index.parent.glob(f"{index.stem}.*")
    ]
    # Each index goes last, or a kill would leave a pack that nothing finds again.
    return [*objects.glob("??/[0-9a-f]*"), *sorted(packs, key=lambda path: path.suffix == ".idx")]


def _journaled(project: Project, since: float) -> set[str]:
    paths = (journal.path for journal in (*project.journals(), project.steps) if journal.exists())
    return set().union(*(blobs_named(path.read_bytes()) for path in paths if path.stat().st_mtime > since))


def _pending(project: Project) -> set[str]:
    """What open calls hold, and what has yet to reach a journal."""
    queued = b"".join(line for (line,) in project.db.execute("SELECT line FROM outbox"))
    return blobs_named(queued + (project.db.text_of(format.OPEN_WORK) or "").encode())


def _pack(project: Project, names: set[str]) -> str:
    if not names:
        return ""
    base = str(project.git.folder / "objects/pack/pack")
    listing = "".join(f"{name}\n" for name in names)
    done = project.git.run("pack-objects", "-q", base, stdin=listing.encode(), deadline=LONG_DEADLINE)
    return f"pack-{done.decode().strip()}"


def _trim_steps(project: Project) -> None:
    """Drop the steps of forgotten sessions, unless another session holds a part that they moved."""
    kept = {journal.session for journal in project.journals()}
    lines = list(project.steps.read_with_lines())
    orphans = [record for record, _ in lines if isinstance(record, Step) and record.session not in kept]
    if not orphans:
        return
    entries = (entry for journal in project.journals() for entry in journal.read_only(Entry))
    parts = {part.change.id for entry in entries for part in entry.parts}
    gone = {step.id for step in orphans if parts.isdisjoint(move.part for move in step.moves)}
    remaining = [line + b"\n" for record, line in lines if _step_id(record) not in gone]
    first_record, _ = lines[0]
    if not isinstance(first_record, Header):
        remaining.insert(0, format.encode(Header(project.steps.session, 0)))
    files.replace_file(project.steps.path, b"".join(remaining))
    files.make_durable([project.steps.path])


def _step_id(record: Record | None) -> int | None:
    if isinstance(record, Ended):
        return record.step
    return record.id if isinstance(record, Step) else None
