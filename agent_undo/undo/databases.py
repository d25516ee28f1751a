"""What a plan may do to a SQLite database. None is removed or swapped while a process has it open.

An earlier release recorded a database's side files one by one. Those must all end as at one moment.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.store.history import Steps
from agent_undo.store.lineage import Link, lineages, was_ignored
from agent_undo.store.objects import name_of
from agent_undo.system import sqlite_files
from agent_undo.system.open_files import holder_of, holder_of_removed
from agent_undo.system.sqlite_files import INDEX, LOGS, MAGIC, database_beside, files_of
from agent_undo.undo.plan import Cause, Caution, Concern, FileConflict, Plan, Skipped, writes_of
from agent_undo.undo.workspace import Workspace

_EMPTY = name_of(b"")

_Moment = dict[str, State]


def checkpointed(erased: Iterable[Change], history: Iterable[Change], now: Mapping[str, State]) -> set[int]:
    """The ids of the changes to side files that have gone into their database, and only look erased."""
    beside = {change.id: database for change in erased if (database := database_beside(change.path))}
    own = sorted((each for each in history if each.path in beside.values()), key=lambda each: each.id)
    found = set()
    for change_id, database in beside.items():
        then = next((each.before for each in own if each.path == database and each.id > change_id), None)
        if then and then.blob and now.get(database, then) != then:
            found.add(change_id)
    return found


class Databases:
    def __init__(self, workspace: Workspace, steps: Steps, session: str, since: int) -> None:
        self._workspace = workspace
        self._project = workspace.project
        self._steps = steps
        self._session = session
        self._since = since

    def is_database(self, path: str) -> bool:
        """Whether the file is one now, or was one in the plan so far."""
        if sqlite_files.is_database(self._project.locate(path)):
            return True
        return self._holds_one(self._workspace.planned(path))

    def cautions(self, plan: Plan) -> Iterator[Caution]:
        """The databases that come back beside a process that still writes to the removed one."""
        for database in self._among(writes_of(plan.moves)):
            location = self._project.locate(database)
            replaced = "" if sqlite_files.can_take_a_backup(location) else holder_of([location])
            if holder := replaced or holder_of_removed(location):
                yield Caution(database, Concern.STILL_OPEN, holder)

    def _holds_one(self, state: State) -> bool:
        return state.kind is Kind.FILE and self._project.objects.head(state.blob).startswith(MAGIC)

    def completions(self, plan: Plan) -> Iterator[Change]:
        """The restores that take each database's other files to the moment that the plan goes back to."""
        for database, paths in self._among(writes_of(plan.moves)).items():
            links = self._links(database)
            origin = min(move.reverses for move in plan.moves if set(move.change.paths) & set(paths))
            moments = self._moments(links)
            # Not even --force removes a new database that has changed since.
            if origin and origin in moments and moments[origin].get(database) != ABSENT:
                for path, state in moments[origin].items():
                    ignored = was_ignored(link for link in links if link.change.path == path)
                    if state.known:
                        yield Change(0, path, ABSENT, state, ignored=ignored)

    def troubles(self, plan: Plan) -> dict[str, Skipped]:
        """Why the plan's writes to databases cannot be done."""
        reasons: dict[str, Skipped] = {}
        writes = writes_of(plan.moves)
        for database, paths in self._among(writes).items():
            is_refilled = paths == [database] and self._holds_one(writes[database].after)
            in_use = None if is_refilled else self._in_use(database)
            if item := in_use or self._mismatch(plan, database):
                reasons.update((path, replace(item, path=path)) for path in paths)
        return reasons

    def explained(self, skipped: Sequence[Skipped]) -> list[Skipped]:
        """The refusals. Among an open database's side files no force would help, so that is the cause."""
        conflicts = (item.path for item in skipped if item.cause is Cause.CONFLICT)
        in_use = {}
        for database, paths in self._among(conflicts).items():
            if self._workspace.is_file_by_file(database) and (item := self._in_use(database)):
                in_use.update(dict.fromkeys(paths, item))
        return [
            replace(in_use[item.path], ref=item.ref, path=item.path) if item.path in in_use else item
            for item in skipped
        ]

    def _among(self, paths: Iterable[str]) -> dict[str, list[str]]:
        """The databases that these paths are part of, each with its own."""
        found: dict[str, list[str]] = {}
        for path in paths:
            database = next(filter(self.is_database, filter(None, (database_beside(path), path))), None)
            if database:
                found.setdefault(database, []).append(path)
        return found

    def _in_use(self, database: str) -> Skipped | None:
        if holder := holder_of(list(map(self._project.locate, files_of(database)))):
            detail = f"{holder} has the database {database} open, and would lose its rows. Stop that first"
            return Skipped("", "", Cause.CANNOT, detail)
        return None

    def _mismatch(self, plan: Plan, database: str) -> Skipped | None:
        links = self._links(database)
        if self._is_whole(plan, self._moments(links).values()):
            return None
        detail = f"the database {database} and its side files would be from different moments"
        states = (state for link in links for state in (link.change.before, link.change.after))
        if reason := next((state.reason for state in states if not state.known), ""):
            return Skipped("", "", Cause.CANNOT, f"{detail}, and one was not recorded, as {reason}")
        if plan.options.force or plan.options.exact:
            return Skipped("", "", Cause.CANNOT, detail)
        return Skipped("", "", Cause.CONFLICT, detail, reason=FileConflict.DATABASE)

    def _is_whole(self, plan: Plan, moments: Iterable[_Moment]) -> bool:
        """Whether the files that ever changed will be as they all were at one moment."""
        writes = writes_of(plan.moves)

        def will_be(path: str) -> State:
            return writes[path].after if path in writes else self._workspace.track(path).found

        def matches(moment: _Moment) -> bool:
            logged = (path for path in moment if not path.endswith(INDEX))
            return all(_contents(will_be(path)) == _contents(moment[path]) for path in logged)

        moments = list(moments)
        return not moments or any(map(matches, moments))

    def _links(self, database: str) -> list[Link]:
        """The changes to the database's files, in order; none unless its logs were recorded."""
        if not self._workspace.is_file_by_file(database):
            return []
        paths = files_of(database)
        known = lineages(self._project, self._steps, self._session, paths, self._since)
        if not any(database + suffix in known for suffix in LOGS):
            return []
        return sorted((link for links in known.values() for link in links), key=lambda link: link.change.id)

    def _moments(self, links: Sequence[Link]) -> dict[int, _Moment]:
        """The files before each change's call, step or scan, by the change's id. At 0, those in the end."""
        files = {link.change.path: link.change.before for link in reversed(links)}
        moments: dict[int, _Moment] = {}
        seen: set[str] = set()
        for previous, link in zip((None, *links), links):
            path = link.change.path
            if previous and self._batch(previous) == self._batch(link) and path not in seen:
                moments[link.change.id] = moments[previous.change.id]
            else:
                moments[link.change.id] = dict(files)
                seen.clear()
            seen.add(path)
            files[path] = link.change.after
        return {**moments, 0: files} if links else {}

    def _batch(self, link: Link) -> object:
        if link.author:
            return link.author.session, link.author.entry.number
        steps = (step.id for move, step in self._steps.moves_on[link.change.path] if move is link.move)
        return next(steps, None) if link.move else None


def _contents(state: State) -> tuple[Kind, str]:
    """What counts of a state: an empty log is none."""
    return (Kind.ABSENT, "") if state.blob == _EMPTY else (state.kind, state.blob)
