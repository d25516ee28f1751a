"""Records on their way to a journal.

They are queued in the transaction that finds them, and delivered once the call has been answered.
Delivering one twice is harmless: replay goes by number and id.

A hook delivers only what is quick. A slow record, and those of its session behind it, stay queued for
`finish`, which does its work outside the project's lock. So a journal never holds half a record.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import accumulate
from typing import NamedTuple

from agent_undo.model import State
from agent_undo.record import git_keeping
from agent_undo.record.completion import changes_in, completed_line
from agent_undo.scan.backlog import Backlog
from agent_undo.store import cap, format, forms, growth
from agent_undo.store.coverage import Coverage
from agent_undo.store.database import damage
from agent_undo.store.journal import TooNew
from agent_undo.store.late_files import Late, LateFiles, has_stand_in
from agent_undo.store.objects import LARGE
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Header, Record
from agent_undo.system.jobs import BackgroundJob
from agent_undo.system.locks import Busy
from agent_undo.system.pulse import PulsingLock
from agent_undo.system.settings import MIB, Settings

LONGEST_QUICK_LINE = 64 << 10  # about 200 files
_WAIT_FOR_ANOTHER = 120.0


class _Queued(NamedTuple):
    row: int
    session: str
    line: bytes


def queue(project: Project, session: str, line: bytes) -> None:
    project.db.execute("INSERT INTO outbox (session, line) VALUES (?, ?)", (session, line))


def deliver(project: Project, coverage: Coverage, hurried: bool = False) -> None:
    """Append the queued lines to their journals. Hold the project's lock."""
    if not hurried:
        _deliver_all(project, coverage)
        return
    _deliver(project, coverage, _quick_ones(project), {})
    if is_behind(project):
        _job(project).request()


def finish(project: Project) -> None:
    """Do what the hooks left, or wait for the process that is at it. Do not hold the project's lock."""
    job = _job(project)
    while project.folder.exists():
        with project.locked():
            job.acknowledge()
            if not is_behind(project):
                return
            coverage = Coverage(project, project.db.load(format.SETTINGS) or Settings())
            coverage.know_roots(project.db.load(format.ROOTS) or ())
        with ExitStack() as stack:
            lock = PulsingLock(job.lock, project.lock_file("finish-pulse"))
            with suppress(Busy):  # the other may be stopped, and to do the work twice does no harm
                stack.enter_context(lock.held(_WAIT_FOR_ANOTHER, urgent=True, hurried=True))
            if project.folder.exists():  # unless it was purged meanwhile
                _deliver_all(project, coverage)


def is_held_up(project: Project) -> bool:
    """Whether a journal lacks records that are queued for it. A header is not worth waiting for."""
    header = format.opening(Header)
    query = "SELECT 1 FROM outbox WHERE substr(line, 1, ?) != ? LIMIT 1"
    return bool(project.db.execute(query, (len(header), header)).fetchall())


def queued_records(project: Project) -> list[Record]:
    """What the journals still lack. Hold the project's lock."""
    lines = project.db.execute("SELECT line FROM outbox ORDER BY rowid").fetchall()
    return [record for (line,) in lines if (record := _decode(project, line))]


def _job(project: Project) -> BackgroundJob:
    return BackgroundJob(project.lock_file("finish"), ("finish-storing", project.root))


def is_behind(project: Project) -> bool:
    return bool(
        project.db.execute("SELECT 1 FROM outbox LIMIT 1").fetchall() or LateFiles(project.db).unread(1)
    )


def _quick_ones(project: Project) -> list[_Queued]:
    """Each session's lines, up to its first slow one."""
    quick = []
    held_up = set()
    listing = project.db.execute("SELECT rowid, session, length(line) FROM outbox ORDER BY rowid").fetchall()
    for row, session, length in listing:
        if session in held_up or length > LONGEST_QUICK_LINE:
            held_up.add(session)
            continue
        [(line,)] = project.db.execute("SELECT line FROM outbox WHERE rowid = ?", (row,))
        if has_stand_in(line) or _is_slow(project, _decode(project, line)):
            held_up.add(session)
        else:
            quick.append(_Queued(row, session, line))
    return quick


def _is_slow(project: Project, record: Record | None) -> bool:
    if isinstance(record, Entry) and any(map(git_keeping.is_slow, record.parts)):
        return True
    blobs = (
        side.blob for change in changes_in(record) for side in (change.after, change.before) if side.blob
    )
    in_git = (blob for blob in blobs if not project.objects.plain_file(blob))
    return any(total > LARGE for total in accumulate(map(project.objects.size, in_git)))


def _deliver_all(project: Project, coverage: Coverage) -> None:
    while True:
        with project.locked():
            late_files = LateFiles(project.db)
            if not late_files.unread(1):
                rows = project.db.execute("SELECT rowid, session, line FROM outbox ORDER BY rowid")
                queued = [_Queued(*row) for row in rows]
                late = late_files.resolved()
                break
        Backlog(project, coverage).store_some()
    _deliver(project, coverage, queued, late)


def _deliver(
    project: Project, coverage: Coverage, queued: Sequence[_Queued], late: Mapping[Late, State]
) -> None:
    """Complete these lines, and append them. One of an unknown type goes as it is."""
    if not queued:
        return
    with project.locked():
        project.objects.keep(name for each in queued for name in cap.blobs_named(each.line))
    lines = []
    for each in queued:
        record = _decode(project, each.line)
        lines.append(completed_line(project, coverage, record, each.line, late))
        for change in changes_in(record):
            if change.after.blob:
                project.objects.compress(change.after.blob)
    with project.locked():
        _append(project, dict(zip(queued, lines)))
        _forget_late_files(project)
    if growth.may_exceed(int(coverage.settings.max_store_mib * MIB)):
        growth.upkeep_job().request()


def _append(project: Project, completed: Mapping[_Queued, bytes]) -> None:
    """Journal those that are still queued: another process may have delivered or purged them meanwhile."""
    query = "SELECT 1 FROM outbox WHERE rowid = ? AND session = ? AND line = ?"
    due = [each for each in completed if project.db.execute(query, each).fetchall()]
    lines: dict[str, list[bytes]] = defaultdict(list)
    headers: dict[str, bytes] = {}
    for each in due:
        is_header = each.line.startswith(format.opening(Header))
        if is_header:
            headers[each.session] = each.line
        lines[each.session].append(b"" if is_header else completed[each])
    for session, own in lines.items():
        with suppress(TooNew):  # that session's own hooks say so; the others must go on
            project.journal(session).append(b"".join(own), 0, header=headers.get(session, b""))
    with project.db.transaction():
        project.db.execute_many("DELETE FROM outbox WHERE rowid = ?", [(each.row,) for each in due])
    growth.add(sum(map(len, completed.values())))


def _forget_late_files(project: Project) -> None:
    """Forget what the stand-ins stood for, once nothing holds one."""
    late_files = LateFiles(project.db)
    if not late_files or is_behind(project):
        return
    if not has_stand_in((project.db.text_of(format.OPEN_WORK) or "").encode()):
        late_files.clear()


def _decode(project: Project, line: bytes) -> Record | None:
    try:
        return format.decode(line)
    except forms.DAMAGE as error:
        with project.locked():  # which discards a damaged database
            raise damage("a queued record") from error
