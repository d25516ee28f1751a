"""Forgetting sessions, and giving their space back. Whatever needs no room on the disk comes first."""

from __future__ import annotations

import errno
import shutil
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from agent_undo.store import format, sessions
from agent_undo.store.calls import OpenWork
from agent_undo.store.cap import WORTHLESS, JournaledBlobs, Worth, in_use
from agent_undo.store.index import update_index
from agent_undo.store.journal import TooNew
from agent_undo.store.project import Project
from agent_undo.store.records import Ended, Entry, Header, Record, Step
from agent_undo.system import files
from agent_undo.system.git import LONG_DEADLINE, GitFailed
from agent_undo.system.locks import Busy, locked

_LEFTOVERS = ("git/objects/pack/tmp_*", "git/objects/pack/*.keep", "git/fast_import_crash_*", "git/*.lock")
_STORING_JOBS = ("first", "finish", "data")  # they write objects that nothing names yet
_ROOM_PER_OBJECT = 200  # bytes, in the pack's index and in the snapshot's
_SPARE_ROOM = 64 << 10


def object_sizes(project: Project) -> dict[str, int]:
    listing = "--batch-check=%(objectname) %(objectsize:disk)"
    lines = project.git.run("cat-file", "--batch-all-objects", listing, deadline=LONG_DEADLINE).decode()
    in_git = {name: int(size) for name, size in map(str.split, lines.splitlines()) if size.isdigit()}
    return {**in_git, **project.objects.large.sizes()}


@contextmanager
def if_room() -> Iterator[None]:
    """Pass over the rest of the block if the disk is full."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise


@contextmanager
def holding(locks: Iterable[Path], timeout: float) -> Iterator[None]:
    """Take these locks in order. Nobody holds one whose file there is no room to make."""
    with ExitStack() as stack:
        for lock in locks:
            with if_room():
                stack.enter_context(locked(lock, timeout))
        yield


def forget(project: Project, names: Collection[str]) -> None:
    """Remove these sessions' journals and notes. `trim_steps` and `compact` then free their contents."""
    with project.locked():
        for name in names:
            project.journal(name).path.unlink(missing_ok=True)
        try:
            _forget_notes(project, names)
        except sqlite3.OperationalError:
            # No room for SQLite's rollback file. Without it a kill may cost state.db, which is made anew.
            project.db.execute("PRAGMA journal_mode = MEMORY")
            _forget_notes(project, names)


def _forget_notes(project: Project, names: Collection[str]) -> None:
    with project.db.transaction():
        work = project.db.load(format.OPEN_WORK) or OpenWork()
        for name in names:
            work.forget(name)
            sessions.forget(project, name)
        if not work.calls:
            project.db.execute("DELETE FROM named")
        project.db.save(format.OPEN_WORK, work)


def trim_steps(project: Project) -> bool:
    """Drop the steps that only forgotten sessions had a use for. False if there was no room to."""
    with holding([project.lock_file("compact")], 600), if_room():
        with suppress(TooNew):  # what that session still needs is not known
            _trim_steps(project)
        return True
    return False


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


def _alone(project: Project, timeout: float) -> AbstractContextManager[None]:
    return holding(map(project.lock_file, ("compact", *_STORING_JOBS, "index", "lock")), timeout)


@contextmanager
def _nothing_storing(project: Project) -> Iterator[None]:
    """For deleting objects. A scan that finds one already there does not write it again."""
    with holding(map(project.lock_file, _STORING_JOBS), 600), project.locked():
        yield


def free_whole_files(project: Project, horizon: Worth = WORTHLESS) -> dict[Path, list[str]]:
    """Delete the loose objects and the packs that hold nothing worth more than this. It needs no room.

    Returns the packs in which only some objects should go, with all that they hold.
    """
    with holding([project.lock_file("compact")], 600):
        contents = {path: _names_in(project, path) for path in _object_files(project)}
        large = project.objects.large
        contents.update((Path(large.path(name)), [name]) for name in large.names())
        journaled = JournaledBlobs(project)
        worth = journaled.worth()
        live = _above(horizon, worth)
        with _nothing_storing(project):
            live |= in_use(project) | journaled.names()
            unneeded = {path for path, names in contents.items() if names and live.isdisjoint(names)}
            _delete(project, unneeded, worth.keys() - live, worth)
            project.objects.passing.remove(project.objects.passing.names() - live)
    return {path: names for path, names in contents.items() if path not in unneeded and set(names) - live}


def compact(project: Project, horizon: Worth = WORTHLESS, sparingly: bool = False) -> bool:
    """Pack what is in use and the history worth more than `horizon`, and delete all else.

    Packing is slow and takes room, so `sparingly` rewrites only the packs that something must leave.
    Calls wait only while files are deleted. Returns False if there was no room for the pack.
    """
    mixed = free_whole_files(project, horizon)
    if sparingly and not mixed:
        return True
    with holding([project.lock_file("compact")], 600):
        old = list(mixed) if sparingly else _object_files(project)
        with project.locked():
            live = in_use(project)
        journaled = JournaledBlobs(project)
        worth = journaled.worth()
        live |= _above(horizon, worth)
        sizes = object_sizes(project)
        for name in project.objects.large.names():  # git does not have these
            sizes.pop(name, None)
        if sparingly:
            sizes = {name: sizes[name] for names in mixed.values() for name in names if name in sizes}
        needed = sum(size + _ROOM_PER_OBJECT for name, size in sizes.items() if name in live)
        if shutil.disk_usage(project.folder).free < needed + _SPARE_ROOM:
            return sizes.keys() <= live
        update_index(project, timeout=60)
        # Git packs nothing if one object is unreadable. Those stay as they are: the fault may pass.
        broken = set(filter(project.objects.is_broken, live))
        packs = [_pack(project, (live - broken) & sizes.keys())]
        old = [path for path in old if path.parent.name + path.name not in broken]
        with _nothing_storing(project):
            late = (in_use(project) | journaled.names()) - live
            packs.append(_pack(project, late & sizes.keys()))
            dropping = worth.keys() - live - late
            _delete(project, [path for path in old if path.stem not in packs], dropping, worth)
    return True


def weigh(project: Project) -> tuple[int, list[tuple[Worth, int]]]:
    """The size of what the project cannot do without, and the worth and size of each blob that it can."""
    for journal in (*project.journals(), project.steps):
        journal.check_format()
    sizes = object_sizes(project)
    with project.locked():
        used = in_use(project)
    worth = JournaledBlobs(project).worth()
    history = [(worth[name], sizes[name]) for name in (worth.keys() & sizes.keys()) - used]
    objects = project.git.folder / "objects"
    contents = (objects, project.objects.large.folder)
    records = files.disk_usage(project.folder) - sum(map(files.disk_usage, contents))
    indexes = sum(path.stat().st_size for path in objects.glob("pack/*") if path.suffix in (".idx", ".rev"))
    return records + indexes + sum(sizes.get(name, 0) for name in used), history


def _above(horizon: Worth, worth: dict[str, Worth]) -> set[str]:
    return {name for name, own in worth.items() if own > horizon}


def _delete(project: Project, paths: Iterable[Path], dropping: set[str], named: Collection[str]) -> None:
    """Delete these objects' files, and note which blobs of history go with them."""
    dropped = {name for name in project.objects.dropped() if name in named} | dropping
    with if_room():
        project.objects.note_dropped(dropped)
    for path in paths:
        # A pack's index goes last, or a kill would leave a pack that nothing finds again.
        beside = path.parent.glob(f"{path.stem}.*") if path.suffix == ".idx" else ()
        for each in (*(other for other in beside if other != path), path):
            each.unlink(missing_ok=True)
    with if_room():  # there may be room now
        project.objects.note_dropped(dropped)


def is_scattered(project: Project) -> bool:
    """Whether the objects are worth packing. The loose ones are estimated from one of the 256 folders."""
    loose, packs = (len(list(project.git.folder.glob(f"objects/{each}"))) for each in ("17/*", "pack/*.idx"))
    return 256 * loose > 2000 or packs > 30


def is_packed(project: Project) -> bool:
    return [path.suffix for path in _object_files(project)] in ([], [".idx"])


def _object_files(project: Project) -> list[Path]:
    """The loose objects, and the indexes of the whole packs. Another process may be writing a pack."""
    objects = project.git.folder / "objects"
    return [*objects.glob("??/[0-9a-f]*"), *objects.glob("pack/pack-*.idx")]


def _names_in(project: Project, path: Path) -> list[str]:
    """The objects in one of those files; none if that cannot be told."""
    if path.suffix != ".idx":
        return [path.parent.name + path.name]
    try:
        listing = project.git.run("show-index", stdin=path.read_bytes(), deadline=LONG_DEADLINE)
    except GitFailed:
        return []
    return [line.split()[1] for line in listing.decode().splitlines()]


def _pack(project: Project, names: set[str]) -> str:
    if not names:
        return ""
    base = str(project.git.folder / "objects/pack/pack")
    listing = "".join(f"{name}\n" for name in names)
    # The limit on memory leaves a large blob few others to be tried against, each of which is slow.
    options = ("-q", "--window-memory=16m")
    done = project.git.run("pack-objects", *options, base, stdin=listing.encode(), deadline=LONG_DEADLINE)
    return f"pack-{done.decode().strip()}"


def _trim_steps(project: Project) -> None:
    """Reading the steps is too slow to do under the project's lock, so start again if one is added."""
    while True:
        size = project.steps.size()
        remaining = _remaining_steps(project)
        if remaining is None:
            return
        with project.locked():
            if project.steps.size() == size:
                files.replace_file(project.steps.path, remaining)
                files.make_durable([project.steps.path])
                return


def _remaining_steps(project: Project) -> bytes | None:
    """The steps without those of forgotten sessions, if there are any such.

    One stays if another session holds a part that it moved.
    """
    lines = list(project.steps.read_with_lines())
    kept = {journal.session for journal in project.journals()}
    orphans = [record for record, _ in lines if isinstance(record, Step) and record.session not in kept]
    if not orphans:
        return None
    entries = (entry for journal in project.journals() for entry in journal.read_only(Entry))
    parts = {part.change.id for entry in entries for part in entry.parts}
    gone = {step.id for step in orphans if parts.isdisjoint(move.part for move in step.moves)}
    remaining = [line + b"\n" for record, line in lines if _step_id(record) not in gone]
    first_record, _ = lines[0]
    if not isinstance(first_record, Header):
        remaining.insert(0, format.encode(Header(project.steps.session, 0)))
    return b"".join(remaining)


def _step_id(record: Record | None) -> int | None:
    if isinstance(record, Ended):
        return record.step
    return record.id if isinstance(record, Step) else None
