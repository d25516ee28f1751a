"""`recover`: bring a lost file back, never over one that exists."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_undo.app import permissions, references
from agent_undo.app.context import Caller, Context, writing
from agent_undo.app.outcome import Outcome, apply_plan, new_step, planner
from agent_undo.errors import Refused
from agent_undo.model import ABSENT, Change, Kind, State, git_item
from agent_undo.store.lineage import Link, lineages, was_ignored
from agent_undo.store.records import Verb
from agent_undo.system.sqlite_files import LOGS
from agent_undo.undo.plan import Options
from agent_undo.undo.state import UndoState, undo_state
from agent_undo.undo.timeline import Timeline


def recover(
    caller: Caller, path: str, at: str | None = None, to: str | None = None, dry_run: bool = False
) -> Outcome:
    with writing(caller) as context:
        if at:
            context, words = references.resolve(context, [at])
            at = next(iter(words), at)
        key = context.key(path)
        if (item := git_item(key)) and not item.is_whole:
            raise Refused(f"{key} is git's own state, and no file.", "Undo the call that changed it.")
        place = context.key(to) if to else key
        if to and place.startswith("/"):
            permissions.check(caller, permissions.TO_OUTSIDE)
        context.look_at([key, place])
        links = lineages(context.project, context.steps, context.session.id, [key]).get(key, [])
        state = undo_state(context, ())
        version = _version_at(context, state, key, links, at) if at else _last_seen(context, key, links)
        if not version.blobs:
            what = f"{key} at {at}" if at else key
            cause = "no version of it is recorded"
            if version.reason:
                cause = f"it was not recorded, as {version.reason}"
            raise Refused(
                f"Cannot recover {what}: {cause}.", f"See /agent-undo list --file {context.typed(key)}"
            )
        if os.path.lexists(context.project.locate(place)):
            raise Refused(f"{place} exists, and recover never overwrites.", "Add --to OTHER-PATH.")
        folders = links[-1].change.folders if links and not to else ()
        is_repository = version.kind is Kind.GIT  # whose settings may hold credentials
        private = is_repository or context.privacy.is_private(
            Change(0, key, ABSENT, version, ignored=was_ignored(links))
        )
        if private and place != key:
            permissions.check(caller, permissions.TO_PRIVATE)
        # No rename leads to a copy, so the store's mark is what keeps it private.
        marked = private if place != key else was_ignored(links)
        restore = Change(0, place, ABSENT, version, ignored=marked, folders=folders)
        logs = [
            replace(restore, path=place + suffix, after=log)
            for suffix, log in _logs_of(context, state, key, links, at)
        ]
        plan = planner(context, state, Options()).for_reverts((), [restore, *logs])
        # The file may have appeared since the check above.
        plan.moves = [move for move in plan.moves if move.change.before.absent]
        return apply_plan(context, new_step(context, Verb.RECOVER), plan, dry_run)


def _logs_of(
    context: Context, state: UndoState, key: str, links: Sequence[Link], at: str | None
) -> Iterator[tuple[str, State]]:
    """The logs that stood beside a database, by their suffixes. They hold its latest rows."""
    known = lineages(context.project, context.steps, context.session.id, [key + suffix for suffix in LOGS])
    remover = links[-1].author if links else None
    for path, own in known.items():
        log = ABSENT
        if at:
            log = _version_at(context, state, path, own, at)
        elif remover and own[-1].author and own[-1].author.entry == remover.entry:
            log = _last_seen(context, path, own)
        if log.blob:
            yield path.removeprefix(key), log


def _last_seen(context: Context, key: str, links: Sequence[Link]) -> State:
    if git_item(key):  # of a repository, only what was lost is stored
        return next((link.change.before for link in reversed(links) if not link.move), ABSENT)
    states = [version for link in links for version in (link.change.before, link.change.after)]
    states.append(context.recorder.snapshot.state(key))
    return next((version for version in reversed(states) if not version.absent), ABSENT)


def _version_at(context: Context, state: UndoState, key: str, links: Sequence[Link], at: str) -> State:
    """The file as an entry or a turn left it; for an entry that deleted or replaced it, as that found it."""
    session = context.session
    if references.ENTRY.fullmatch(at):
        for target in references.targets_of(session, at):
            for side in target.part.change.by_path():
                if side.path == key:
                    is_lost = side.after.absent or side.git_item or not target.part.change.replaced.absent
                    return side.before if is_lost else side.after
        return ABSENT
    moment = Timeline(session, state).moment(references.turn_number(session, at))
    later = (link.change.before for link in links if link.change.id > moment)
    return next(later, links[-1].change.after if links else context.recorder.snapshot.state(key))
