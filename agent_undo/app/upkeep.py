"""`sessions`, `gc` and `purge`."""

from __future__ import annotations

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from agent_undo.app import permissions
from agent_undo.app.context import Caller, choose_session, find_project
from agent_undo.errors import Fault, UsageError
from agent_undo.record import missed
from agent_undo.store import format, retention, sessions
from agent_undo.store.calls import OpenWork
from agent_undo.store.history import newest_entries
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.project import Project, all_projects, project_around
from agent_undo.store.records import Turn
from agent_undo.system import files, places, processes, settings
from agent_undo.system.git import GitFailed
from agent_undo.system.settings import MIB

_EVERY = 3600


@dataclass(frozen=True)
class SessionView:
    session: str
    project: str
    time: float  # of its latest record
    entries: int
    size: int  # its journal and the contents that it names, which other sessions may share
    alive: bool
    prompt: str


@dataclass(frozen=True)
class Sessions:
    store: str
    size: int
    limit: int
    sessions: tuple[SessionView, ...]  # newest first


@dataclass(frozen=True)
class Freed:
    removed: tuple[str, ...]
    freed: int
    size: int
    over_limit: bool = False  # what is left belongs to running sessions


def list_sessions(caller: Caller, everywhere: bool = False) -> Sessions:
    limit = int(settings.load().max_store_mib * MIB)
    projects = all_projects() if everywhere else [project_around(caller.cwd)]
    views = [view for project in projects if project.folder.exists() for view in _sessions_of(project)]
    return Sessions(
        str(places.store()), _store_size(), limit, tuple(sorted(views, key=lambda view: -view.time))
    )


def collect(thorough: bool = True) -> Freed:
    """Drop what has expired, then the oldest until the store fits. Running sessions stay."""
    chosen = settings.load()
    before = _store_size()
    _stamp()
    limit, horizon = chosen.max_store_mib * MIB, time.time() - chosen.keep_days * 86400
    faults: list[Fault] = []
    views: list[SessionView] = []
    for project in all_projects():
        with _tending(project, faults):
            views += _sessions_of(project)
    idle = sorted((view for view in views if not view.alive), key=lambda view: view.time)
    removed = [view for view in idle if view.time < horizon]
    _remove(removed, faults)
    for project in all_projects():
        with _tending(project, faults):
            _tidy(project, thorough or _store_size() > limit)
    while (excess := _store_size() - limit) > 0 and len(removed) < len(idle):
        # A size is an upper bound on what a session frees, so this never drops one too many.
        start = len(removed)
        while excess > 0 and len(removed) < len(idle):
            removed.append(oldest := idle[len(removed)])
            is_last = all(view.project != oldest.project for view in idle[len(removed) :])
            excess = 0 if is_last else excess - oldest.size
        _remove(removed[start:], faults)
    if faults:
        raise faults[0]
    after = _store_size()
    return Freed(tuple(view.session for view in removed), max(0, before - after), after, after > limit)


def purge(caller: Caller, scope: str | None) -> Freed:
    """Forget a "session", a "project" or "all", as the scope says."""
    permissions.check(caller, "purge")
    if scope is None:
        raise UsageError(
            "Say what to purge: one session's id, --project or --all.", "/agent-undo sessions lists them."
        )
    before = _store_size()
    if scope == "session":
        with closing(find_project(caller)) as project:
            with project.locked():
                removed = [choose_session(project, caller, must_be_sure=True)]
            _forget(project, removed)
    else:
        chosen = all_projects() if scope == "all" else [project_around(caller.cwd)]
        projects = [project for project in chosen if project.folder.exists()]
        removed = [journal.session for project in projects for journal in project.journals()]
        for project in projects:
            retention.remove(project)
    for session in removed:
        missed.forget(session)
    return Freed(tuple(removed), max(0, before - _store_size()), _store_size())


def start_if_due() -> None:
    found = files.lstat(str(places.store() / "upkeep"))
    if found is None or time.time() - found.st_mtime > _EVERY:
        _stamp()
        if found:
            processes.start_in_background("upkeep")


def _stamp() -> None:
    files.replace_file(places.store() / "upkeep", b"")


def _store_size() -> int:
    return files.disk_usage(places.store() / "projects")


@contextmanager
def _tending(project: Project, faults: list[Fault]) -> Iterator[None]:
    """Collect a project's fault in place of raising it, so that the other projects still expire."""
    try:
        with closing(project), suppress(TooNew):
            yield
    except (GitFailed, OSError, sqlite3.Error) as error:
        cause = f"Cannot tidy the store of {project.root}: {missed.reason_for(error)}."
        faults.append(Fault(cause, "To start afresh, run there: /agent-undo purge --project"))


def _remove(views: list[SessionView], faults: list[Fault]) -> None:
    by_project: dict[str, list[str]] = defaultdict(list)
    for view in views:
        by_project[view.project].append(view.session)
    for root, names in by_project.items():
        with _tending(project := Project(root), faults):
            _forget(project, names)


def _tidy(project: Project, thorough: bool) -> None:
    retention.sweep(project)
    if not project.journals() and (project.folder / "root").stat().st_mtime < time.time() - _EVERY:
        retention.remove(project, if_unused=True)
    elif thorough or retention.is_scattered(project):
        retention.compact(project)


def _forget(project: Project, names: list[str]) -> None:
    with project.locked():
        work = project.db.load(format.OPEN_WORK) or OpenWork()
        for name in names:
            work.forget(name)
            missed.forget(name)
        project.db.save(format.OPEN_WORK, work)
        retention.forget(project, names)
    retention.remove(project, if_unused=True)
    if project.folder.exists():
        retention.sweep(project)
        retention.compact(project)


def _sessions_of(project: Project) -> list[SessionView]:
    """The project's sessions. What a newer version wrote is left out, and so left alone."""
    views = []
    with closing(project), suppress(TooNew):
        with project.locked():
            alive = {each.session for each in sessions.living(project)}
        sizes = retention.object_sizes(project)
        for journal in project.journals():
            with suppress(TooNew, FileNotFoundError):
                views.append(_view(project, journal, sizes, journal.session in alive))
    return views


def _view(project: Project, journal: Journal, sizes: dict[str, int], alive: bool) -> SessionView:
    data = journal.raw()
    size = len(data) + sum(sizes.get(name, 0) for name in retention.blobs_named(data))
    entries = next((entry.number for entry in newest_entries(journal)), 0)
    prompt = next((turn.prompt[:200] for turn in journal.read_only(Turn) if turn.prompt), "")
    return SessionView(
        session=journal.session,
        project=project.root,
        time=journal.path.stat().st_mtime,
        entries=entries,
        size=size,
        alive=alive,
        prompt=prompt,
    )
