"""`sessions`, `gc` and `purge`."""

from __future__ import annotations

import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from agent_undo.app import permissions
from agent_undo.app.context import Caller, choose_session, find_project
from agent_undo.app.tidying import Tidying, forget_sessions, store_size
from agent_undo.errors import UsageError
from agent_undo.record import missed
from agent_undo.store import cap, growth, retention, sessions
from agent_undo.store.coverage import Coverage
from agent_undo.store.history import Steps, newest_entries
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.privacy import NameHistory, Privacy
from agent_undo.store.project import Project, all_projects, project_around
from agent_undo.store.records import Turn
from agent_undo.system import files, places, processes, settings
from agent_undo.system.settings import MIB

_EVERY = 3600
_LONGEST_PROMPT = 200
_MOST_ROUNDS = 8  # contents that share a delta free less than they seem to, and sessions go on writing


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
    needed: int = 0  # see `Freed`; as of the last clean-up


@dataclass(frozen=True)
class Freed:
    removed: tuple[str, ...]
    freed: int
    size: int
    over_limit: bool = False  # what is left belongs to running sessions
    dropped: int = 0  # old copies that running sessions lost to the cap
    needed: int = 0  # what the snapshots, open calls and records take, if the store was over the cap
    cramped: bool = False  # the disk is too full to repack, so some unwanted contents are still stored


def list_sessions(caller: Caller, everywhere: bool = False) -> Sessions:
    limit = int(settings.load().max_store_mib * MIB)
    projects = all_projects() if everywhere else [project_around(caller.cwd)]
    stored = (project for project in projects if project.folder.exists())
    views = [view for project in stored for view in _sessions_of(project, caller.seen_by_claude)]
    newest_first = tuple(sorted(views, key=lambda view: -view.time))
    size = store_size()
    return Sessions(
        str(places.store()), size, limit, newest_first, min(size, growth.last_measurement().needed)
    )


def collect(thorough: bool = True) -> Freed:
    """Drop what has expired. Until the store fits, drop idle sessions, then running ones' contents."""
    chosen = settings.load()
    job = growth.upkeep_job()
    with retention.holding([job.lock], 600):
        job.acknowledge()
        before = store_size()
        _stamp()
        limit = int(chosen.max_store_mib * MIB)
        tidying = Tidying()
        idle = _idle_sessions(tidying)
        expired = [view for view in idle if view.time < time.time() - chosen.keep_days * 86400]
        tidying.remove((view.project, view.session) for view in expired)
        tidying.tidy(thorough, limit)
        measured = _shrink(tidying, idle[len(expired) :], limit)
        growth.note(measured)
    if tidying.faults:
        raise tidying.faults[0]
    return Freed(
        removed=tuple(tidying.removed),
        freed=max(0, before - measured.size),
        size=measured.size,
        over_limit=measured.size > limit,
        dropped=tidying.dropped,
        needed=measured.needed,
        cramped=bool(tidying.cramped),
    )


def collect_in_background() -> None:
    collect(thorough=False)
    while growth.may_exceed(int(settings.load().max_store_mib * MIB)):
        collect(thorough=False)


def _shrink(tidying: Tidying, idle: list[SessionView], limit: int) -> growth.Measurement:
    """Bring the store under the limit, as far as that can be done. The idle sessions come oldest first."""
    needed = 0
    rounds = 0
    has_packed = has_let_go = False
    while rounds < _MOST_ROUNDS:
        growth.restart()  # what is written from here on brings another clean-up, if it has to
        size = store_size()
        if size <= limit:
            break
        if not has_let_go:
            has_let_go = True
            if tidying.let_go_of_spare_copies():
                continue
        if idle:
            going = _enough_for(size - limit, idle)
            tidying.remove((view.project, view.session) for view in going)
            idle = idle[len(going) :]
            continue
        rounds += 1
        needed, horizon = tidying.weigh(limit)
        if not tidying.drop_contents(horizon):
            if has_packed:
                break
            tidying.pack()
            has_packed = True
    return growth.Measurement(store_size(), limit, needed)


def _enough_for(excess: int, idle: list[SessionView]) -> list[SessionView]:
    """The first sessions. A size is an upper bound on what one frees, so this never takes one too many."""
    for count, view in enumerate(idle, 1):
        excess -= view.size
        is_last = all(other.project != view.project for other in idle[count:])
        if excess <= 0 or is_last:
            return idle[:count]
    return idle


def purge(caller: Caller, scope: str | None) -> Freed:
    """Forget a "session", a "project" or "all", as the scope says."""
    permissions.check(caller, "purge")
    if scope is None:
        raise UsageError(
            "Say what to purge: one session's id, --project or --all.", "/agent-undo sessions lists them."
        )
    before = store_size()
    cramped = False
    if scope == "session":
        with closing(find_project(caller)) as project:
            with project.locked():
                removed = [choose_session(project, caller, must_be_sure=True)]
            cramped = not forget_sessions(project, removed)
    else:
        chosen = all_projects() if scope == "all" else [project_around(caller.cwd)]
        projects = [project for project in chosen if project.folder.exists()]
        removed = [journal.session for project in projects for journal in project.journals()]
        for project in projects:
            retention.remove(project)
    for session in removed:
        missed.forget(session)
    return Freed(tuple(removed), max(0, before - store_size()), store_size(), cramped=cramped)


def start_if_due() -> None:
    found = files.lstat(str(places.store() / "upkeep"))
    if found is None or time.time() - found.st_mtime > _EVERY:
        _stamp()
        if found:
            processes.start_in_background("upkeep")


def _stamp() -> None:
    with retention.if_room():
        files.replace_file(places.store() / "upkeep", b"")


def _idle_sessions(tidying: Tidying) -> list[SessionView]:
    """Oldest first."""
    views: list[SessionView] = []
    for project in all_projects():
        with tidying.tending(project):
            views += _sessions_of(project)
    return sorted((view for view in views if not view.alive), key=lambda view: view.time)


def _sessions_of(project: Project, seen_by_claude: bool = False) -> list[SessionView]:
    """The project's sessions. What a newer version wrote is left out, and so left alone."""
    views = []
    with closing(project), suppress(TooNew):
        with project.locked():
            alive = {each.session for each in sessions.living(project)}
        sizes = retention.object_sizes(project)
        for journal in project.journals():
            with suppress(TooNew, FileNotFoundError):
                views.append(_view(project, journal, sizes, journal.session in alive))
        if seen_by_claude and views:
            privacy = _privacy_of(project)
            views = [replace(view, prompt=privacy.without_secrets(view.prompt)) for view in views]
    return [replace(view, prompt=view.prompt[:_LONGEST_PROMPT]) for view in views]


def _privacy_of(project: Project) -> Privacy:
    with project.locked():
        steps = Steps(project.steps)
    return Privacy(project, Coverage(project, settings.load()), NameHistory(steps))


def _view(project: Project, journal: Journal, sizes: dict[str, int], alive: bool) -> SessionView:
    data = journal.raw()
    size = len(data) + sum(sizes.get(name, 0) for name in cap.blobs_named(data))
    entries = next((entry.number for entry in newest_entries(journal)), 0)
    prompt = next((turn.prompt for turn in journal.read_only(Turn) if turn.prompt), "")
    return SessionView(
        session=journal.session,
        project=project.root,
        time=journal.path.stat().st_mtime,
        entries=entries,
        size=size,
        alive=alive,
        prompt=prompt,
    )
