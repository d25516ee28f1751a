"""`doctor`: each thing that recording needs, and the fix where it is missing."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from agent_undo.app import terminal_setup
from agent_undo.app.context import Caller, NothingRecorded, reading
from agent_undo.app.cover import Cover, cover_of
from agent_undo.app.scratch import scratch_project
from agent_undo.app.tidying import store_size
from agent_undo.app.undoing import undo
from agent_undo.claude import startup
from agent_undo.errors import UndoError
from agent_undo.record import missed
from agent_undo.scan.watcher import Watcher
from agent_undo.store import cap, growth, index, retention, sessions
from agent_undo.store.database import is_damage
from agent_undo.store.objects import Damaged
from agent_undo.store.project import project_around
from agent_undo.system import git, places, processes, settings, wire
from agent_undo.system.git import GitFailed, GitTooSlow
from agent_undo.system.settings import MIB

_RESTART = "Restart Claude Code; `claude plugin list` should show agent-undo as enabled."
_MEND_GIT = "Repair or reinstall git until `git --version` works (on a Mac: xcode-select --install)."
_START_AFRESH = "A new store works, so this one is damaged. To start afresh: /agent-undo purge --project"
_OTHERS_FIRST = "Mend the other faults first. If there is none, reinstall git and the plugin."
_MOST_GAPS = 10
_LEAST_FREE_MIB = 100


@dataclass(frozen=True)
class Check:
    detail: str
    fix: str = ""  # only a fault or a warning has one
    name: str = ""
    ok: bool = True  # a warning is still ok


@dataclass(frozen=True)
class Report:
    checks: tuple[Check, ...]
    gaps: tuple[str, ...]
    cover: tuple[Cover, ...] = ()
    is_installed: bool = False  # Claude Code's settings enable the plugin, so an editor's sessions have it

    @property
    def status(self) -> int:
        return int(not all(check.ok for check in self.checks))


def doctor(caller: Caller) -> Report:
    git_check = _run("git", _git)
    round_trip = _run("round trip", _round_trip)
    # Purging loses the history, and mends only what a new store does not suffer from.
    if_damaged = _START_AFRESH if git_check.ok and round_trip.ok else _OTHERS_FIRST
    checks = (
        _run("python", lambda: Check(f"{platform.python_version()}, SQLite {sqlite3.sqlite_version}")),
        git_check,
        _run("packages", _packages),
        _run("settings", _settings),
        _run("hooks", lambda: _hooks(caller)),
        _run("server", lambda: _server(caller)),
        _run("watcher", lambda: _watcher(caller)),
        _run("store", lambda: _store(caller), if_damaged),
        round_trip,
        _run("terminal", _terminal),
    )
    is_installed = startup.enables_plugin("agent-undo", project_around(caller.cwd).root)
    return Report((*checks, *_warnings()), _gaps(caller), _cover(caller), is_installed)


def _warnings() -> Iterator[Check]:
    if places.home_was_relative():
        yield Check(
            name="home",
            detail="AGENT_UNDO_HOME is a relative path, so another folder may have another store",
            fix=f"Set AGENT_UNDO_HOME to an absolute path, such as {os.path.normpath(places.store())}",
        )
    for unused, used in places.passed_over():
        fix = f"Move what you need of it to {used}, and delete it."
        yield Check(name="home", detail=f"{unused} is not used", fix=fix)
    with suppress(UndoError, OSError):  # the checks of the settings and the store have said so
        yield from _over_the_cap()


def _over_the_cap() -> Iterator[Check]:
    limit = settings.load().max_store_mib
    size = store_size() / MIB
    needed = min(size, growth.last_measurement().needed / MIB)
    over = f"the store holds {size:.1f} MiB, over max_store_mib ({limit})"
    if needed > limit:
        yield Check(
            name="size",
            detail=f"{over}, and cannot shrink: running sessions need {needed:.1f} MiB",
            fix="Raise that setting, or exclude large files: only the latest changes stay undoable.",
        )
    elif size > limit:
        yield Check(name="size", detail=over, fix="Run /agent-undo gc.")


def _run(name: str, check: Callable[[], Check], if_damaged: str = _OTHERS_FIRST) -> Check:
    try:
        result = check()
    except GitTooSlow as error:
        result = Check(error.cause, "Try again when the machine is less busy.")
    except (GitFailed, Damaged) as error:  # their hint is to run this command
        result = Check(error.cause, if_damaged)
    except UndoError as error:
        result = Check(error.cause, error.hint or _OTHERS_FIRST)
    except (OSError, sqlite3.Error) as error:
        fix = f"See that {places.store()} is writable and has room, or set AGENT_UNDO_HOME."
        result = Check(missed.reason_for(error), if_damaged if is_damage(error) else fix)
    detail = re.sub(rf"(?<!\S){re.escape(str(Path.home()))}/", "~/", result.detail)
    return replace(result, detail=detail, name=name, ok=not result.fix)


def _git() -> Check:
    try:
        found = git.version()
    except GitFailed as error:
        return Check(error.cause, _MEND_GIT)
    except OSError as error:
        return Check(f"git does not start: {missed.reason_for(error)}", _MEND_GIT)
    too_old = [int(number) for number in re.findall(r"\d+", found)[:2]] < [2, 25]
    return Check(found.removeprefix("git version "), "Install git 2.25 or newer." if too_old else "")


def _packages() -> Check:
    try:
        packages = [import_module(name) for name in ("filelock", "platformdirs", "unidiff")]
    except ImportError as error:
        return Check(str(error), f"Delete {places.runtime()}, and run this again.")
    versions = (getattr(each, "VERSION", None) or getattr(each, "__version__", "") for each in packages)
    return Check(", ".join(f"{each.__name__} {version}".strip() for each, version in zip(packages, versions)))


def _settings() -> Check:
    settings.load()
    path = places.settings_file()
    return Check(str(path) if path.exists() else f"the defaults; {path} would change them")


def _hooks(caller: Caller) -> Check:
    project = project_around(caller.cwd)
    if any(values.get("disableAllHooks") for values in startup.all_settings(project.root)):
        return Check("disableAllHooks is set", "Remove disableAllHooks from Claude Code's settings.")
    journals = project.journals()
    if caller.seen_by_claude and all(journal.session != caller.session for journal in journals):
        if caller.session and places.unready(caller.session).is_dir():
            return Check("none has run since set-up ended; recording starts with your next prompt")
        return Check("none has been heard from in this session", _RESTART)
    if not journals:
        return Check("none has run in this project yet; start Claude Code here")
    heard = time.localtime(journals[0].path.stat().st_mtime)
    return Check(f"last heard from at {time.strftime('%Y-%m-%d %H:%M', heard)}")


def _ask_servers(caller: Caller) -> str | None:
    """The trouble of the watcher in a server of this project; None if no server answers for it."""
    root = project_around(caller.cwd).root
    for folder in places.runtime().glob("sockets/*"):
        served = json.loads(_ping(folder) or b"{}")
        if root in served:
            return str(served[root])
    return None


def _ping(sockets: Path) -> bytes | None:
    return wire.ask(str(sockets), wire.request("ping", time.time(), b""))


def _server(caller: Caller) -> Check:
    if _ask_servers(caller) is not None:
        return Check("it answers")
    if processes.is_sandboxed():
        return Check(f"it cannot be asked from inside {processes.SANDBOX}")
    clients = []
    with closing(project_around(caller.cwd)) as project:
        if project.folder.exists():
            with project.locked():
                clients = [each.pid for each in sessions.living(project) if each.pid]
    if not clients:
        return Check("none is needed: no Claude Code is running in this project")
    # A server learns of its project with the first prompt.
    if any(_ping(each.parent) for pid in clients for each in places.runtime().glob(f"sockets/*/*-{pid}")):
        return Check("it answers")
    fix = "In Claude Code, reconnect plugin:agent-undo:undo under /mcp."
    return Check("it does not answer, so hooks record by themselves, more slowly", fix)


def _watcher(caller: Caller) -> Check:
    trouble = _ask_servers(caller)
    if trouble is None:
        with closing(Watcher()) as watcher:
            watcher.watch(project_around(caller.cwd).root, "")
            trouble = watcher.trouble
    limit = re.match(r"fs\.inotify\.\w+", trouble)
    fix = f"Raise it: sudo sysctl {limit[0]}=524288" if limit else ""
    return Check(f"every call scans all files, as {trouble}" if trouble else "inotify", fix)


def _store(caller: Caller) -> Check:
    with closing(project_around(caller.cwd)) as project:
        if not project.folder.exists():
            return Check(f"{places.store()}, with nothing for this project yet")
        if project.folder.stat().st_mode & 0o077:
            return Check("others can read it", f"chmod -R go-rwx {project.folder}")
        journals = [*project.journals(), project.steps]
        present = retention.object_sizes(project)
        named = {name for journal in journals for name in cap.blobs_named(journal.raw())}
        lost = named - present.keys() - project.objects.dropped()
        records = sum(1 for journal in journals for _ in journal.read())
        damaged = sum(len(journal.damaged) for journal in journals)
        if damaged or lost:
            cause = f"{damaged} damaged journal lines and {len(lost)} missing copies"
            return Check(cause, "All else still works. To start afresh: /agent-undo purge --project")
        index.write_tree(project)
    free = shutil.disk_usage(places.store()).free / MIB
    fix = f"Free some space: {free:.0f} MiB are left." if free < _LEAST_FREE_MIB else ""
    return Check(f"{project.folder}, {records} records", fix)


def _round_trip() -> Check:
    with scratch_project() as scratch:
        file = scratch.folder / "probe"
        file.write_text("one\n")
        scratch.bash("echo two >> probe")
        undo(scratch.caller, ["1"])
        if file.read_text() != "one\n":
            return Check(
                "a recorded change was not undone", "Check the exclude setting, then reinstall the plugin."
            )
        # So small a change may get by without git, which a real store cannot.
        with closing(project_around(scratch.caller.cwd)) as project:
            retention.object_sizes(project)
            index.write_tree(project)
    return Check("a command was recorded and undone")


def _terminal() -> Check:
    found = terminal_setup.state()
    if found.installed:
        return Check(found.command)
    return Check("to have agent-undo in your own, with completion: /agent-undo terminal --install")


def _cover(caller: Caller) -> tuple[Cover, ...]:
    with suppress(UndoError, OSError, sqlite3.Error), closing(project_around(caller.cwd)) as project:
        if project.folder.exists():  # else the checks have said so
            return tuple(cover_of(project, settings.load()))
    return ()


def _gaps(caller: Caller) -> tuple[str, ...]:
    try:
        with reading(caller) as context:
            entries = [entry for entry in context.session.entries.values() if entry.gap]
            gaps = [f"#{entry.number} {entry.tool}: {entry.gap}" for entry in entries[-_MOST_GAPS:]]
            if context.root_state.is_given_up:
                gaps.append(f"commands: {context.uncovered}")
            return tuple(gaps)
    except NothingRecorded:
        return ()
    except (UndoError, OSError, sqlite3.Error):
        notes = missed.notes(caller.session).values() if caller.session else ()
        gaps = [f"{note.tool}: {note.reason}" for note in notes if note.event == "PreToolUse"]
        return tuple(gaps[-_MOST_GAPS:])
