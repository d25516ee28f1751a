"""One transaction of the recorder: what is open, what was seen, and what is journaled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from agent_undo.claude import subagents
from agent_undo.model import Change, State, git_item, is_within
from agent_undo.record import outbox
from agent_undo.record.apps import STALE, Apps, Verdict
from agent_undo.record.arrivals import traced
from agent_undo.record.attribution import JOB, Attribution, doubted_after
from agent_undo.record.closed import Closed
from agent_undo.record.git_parts import described
from agent_undo.record.named import with_named
from agent_undo.record.parts import parts_of
from agent_undo.record.saving import Unsaved, save_named
from agent_undo.record.scratch_files import note_times
from agent_undo.record.work_trees import OthersWork
from agent_undo.scan.reader import ObservedChange, rounding, tick
from agent_undo.scan.scanner import TooLarge
from agent_undo.scan.snapshot import Snapshot
from agent_undo.store import format, mirror, sessions
from agent_undo.store.calls import Call, Claim, OpenWork, RecentEdit
from agent_undo.store.named_files import NamedFiles
from agent_undo.store.notes import SessionState
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Header, Outside, Record, Turn
from agent_undo.system.settings import MIB

_LONGEST_LABEL = 2000
_LONGEST_PROMPT = 20_000


class RecordTransaction:
    def __init__(self, project: Project, snapshot: Snapshot, outside_session: str) -> None:
        """Load the open work. Changes that no call made will go to the journal of `outside_session`."""
        self.project = project
        self.snapshot = snapshot
        self.outside_session = outside_session
        self.settings = snapshot.coverage.settings
        self.work = project.db.load(format.OPEN_WORK) or OpenWork()
        self.closed = Closed(project.db)
        self.attribution = Attribution(self.work, project, self._root_of)
        self._sessions: dict[str, SessionState] = {}
        self._outside: list[Change] = []
        self._roots: list[str] | None = None
        self.unsaved: list[Unsaved] = []  # of what the command that is about to run would remove
        self.has_spare_copies = False
        self.is_at_rest = False  # what it sees was done between turns

    def session(self, name: str) -> SessionState:
        if name not in self._sessions:
            self._sessions[name] = sessions.load(self.project, name)
            if not self.project.journal(name).exists():
                self.journal(name, Header(name, self.project.next_id()))
        return self._sessions[name]

    def journal(self, session: str, record: Record, replacing: bytes = b"") -> None:
        outbox.queue(self.project, session, format.encode(record, replacing))

    def start_turn(self, session: SessionState, time: float, prompt: str = "", prompt_id: str = "") -> None:
        session.turn += 1
        turn = Turn(
            number=session.turn,
            id=self.project.next_id(),
            time=time,
            prompt=prompt[:_LONGEST_PROMPT],
            prompt_id=prompt_id,
            transcript=session.transcript,
        )
        self.journal(session.session, turn)

    def observe(self, thorough: bool = False) -> None:
        self._take(lambda: self.snapshot.scan(thorough))
        self.observe_git(thorough)

    def glance(self) -> None:
        """Observe in the middle of a call, when git's state and large data may be half written."""
        self._take(lambda: self.snapshot.scan(is_glance=True))

    def observe_git(self, thorough: bool = False) -> None:
        observations = self.snapshot.repositories.look(thorough)
        # One write of ours can change the rest too: what is staged goes by HEAD.
        if observations and not any(map(git_item, self.project.db.load(format.OWN_WRITES) or ())):
            self.attribute(observations)
        OthersWork(self.project, self.snapshot).cover_linked_trees()

    def save_named(self, call: Call) -> None:
        self.unsaved = save_named(self.project, self.snapshot, call.info)

    def end_turn(self, is_last: bool = False) -> None:
        """Let go of what was saved in case a command changed it. Large files of the project last longer."""
        calls = [*self.work.calls, *(job.call for job in self.work.jobs)]
        room = 0 if is_last else 2 * self.settings.max_named_mib * MIB
        NamedFiles(self.project.db).end_turn({call.info.id for call in calls}, self.snapshot.covers, room)
        if not self.work.calls and not outbox.is_behind(self.project):
            mirror.forget_pruned(self.project)
        if not self.work.calls:
            self.snapshot.repositories.end_turn()
        self.has_spare_copies = True

    def observe_around(self, paths: list[str]) -> None:
        self._take(lambda: self.snapshot.scan_around(paths))

    def observe_file(self, path: str) -> None:
        if self.snapshot.was_folder(path):
            self.observe_around([path])
        if observed := self.snapshot.look(path):
            self.attribute([observed])

    def observe_for(self, call: Call) -> None:
        if call.info.path:
            if not self.snapshot.covers(call.info.path):
                self.observe_around([call.info.path])  # for the folders that Write made
            self.observe_file(call.info.path)
        else:
            self.observe()

    def _take(self, scan: Callable[[], list[ObservedChange]]) -> None:
        try:
            with self.project.db.attempt():
                observations = scan()
        except TooLarge as excess:
            self.start_over(str(excess), lasting=True)
        else:
            self.attribute(observations)

    def start_over(self, reason: str, lasting: bool) -> None:
        """Take the snapshot anew. Open commands get a gap; an open Edit needs only its own file."""
        edited = [call.info.path for call in self.work.calls if call.info.path]
        for path in edited:
            if observed := self.snapshot.look(path):
                self.attribute([observed])
        self.snapshot.roots.start_over(reason if lasting else "", keep=edited)
        for call in self.work.calls:
            if not call.info.path:
                call.add_gap(reason)

    def attribute(self, observations: list[ObservedChange]) -> None:
        """Give each change an id, and to whoever may have made it. Our own writes are left out."""
        if not observations:
            return
        ours = self.project.db.load(format.OWN_WRITES) or {}
        first = self.project.next_id(len(observations))
        ignored = [observed.change for observed in observations if observed.change.ignored]
        apps = (
            Apps(self.project, self.snapshot.coverage, self.work.calls, ignored, self.is_at_rest)
            if ignored
            else None
        )
        for offset, observed in enumerate(observations):
            change = replace(observed.change, id=first + offset)
            if (own := ours.pop(change.path, None)) and _is_as_written(own, change.after):
                continue
            claim = self._claim(change, observed.when)
            if self._follows_an_edit(claim):
                continue
            verdict = apps.judge(change) if apps and change.ignored else Verdict.AS_ANY_OTHER
            if verdict is Verdict.STALE:
                claim = replace(claim, doubt=STALE)
            if verdict is Verdict.PASSED_OVER:
                self.has_spare_copies = True
            elif verdict is Verdict.OUTSIDE or not self.attribution.assign(claim):
                self._outside.append(change)
        if apps:
            apps.save()

    def offer(self, calls: Sequence[Call], claims: list[Claim]) -> set[int]:
        """Let just these calls have what they may have made. Returns the ids of those changes."""
        among_them = Attribution(OpenWork(list(calls)), self.project, self._root_of)
        return {claim.change.id for claim in claims if among_them.assign(claim)}

    def release(self, call: Call, claims: list[Claim]) -> None:
        """Pass on changes that turn out not to be this call's."""
        self._outside += [claim.change for claim in self.attribution.give_up(call, claims)]

    def write_entry(
        self,
        call: Call,
        claims: list[Claim],
        time: float,
        background: bool = False,
        with_named_files: bool = True,
        was_let_go: bool = False,
    ) -> Entry | None:
        """Queue a call's entry. One that changed nothing has none, unless it went unrecorded.

        `was_let_go` says that Claude Code went on at `time`, and did not wait for the scan.
        """
        others = OthersWork(self.project, self.snapshot)
        theirs = {
            claim.change.id for claim in claims if others.is_not_by(call.info, claim.change, background)
        }
        self._outside += [claim.change for claim in claims if claim.change.id in theirs]
        claims = [claim for claim in claims if claim.change.id not in theirs]
        if with_named_files:
            claims = with_named(self.project, self.snapshot, call, claims, JOB if background else "")
        if was_let_go:
            claims = doubted_after(time, claims)
        parts = traced(parts_of(claims), call.info, self.project, self.snapshot.coverage)
        parts = described(parts, call.info, self.project, self.snapshot.repositories)
        if not background:
            note_times(self.project.db, call, time)
        gap = "" if background else call.gap
        if not parts and not gap:
            return None
        session = self.session(call.info.session)
        session.entry += 1
        label = "" if call.info.tool.startswith("mcp__") else call.info.command[:_LONGEST_LABEL]
        entry = Entry(
            number=session.entry,
            time=time,
            turn=call.info.turn,
            tool=call.info.tool,
            call=call.info.id,
            parts=parts,
            label=label,
            agent=call.info.agent,
            background=background,
            gap=gap,
            description=call.info.description,
            task=subagents.task_of(call.info.transcript, call.info.agent),
        )
        self.journal(call.info.session, entry)
        return entry

    def write_job_entries(self, time: float, with_named_files: bool = False) -> None:
        for job in self.work.jobs:
            self.write_entry(job.call, job.call.claims, time, True, with_named_files)
            job.call.claims = []

    def close(self) -> None:
        outside = tuple(filter(OthersWork(self.project, self.snapshot).is_worth_a_record, self._outside))
        if outside and self.outside_session:
            self.journal(self.session(self.outside_session).session, Outside(outside))
        self.project.db.save(format.OPEN_WORK, self.work)
        for session in self._sessions.values():
            sessions.save(self.project, session)

    def _claim(self, change: Change, stamp: float) -> Claim:
        """Date a change, as a claim on it.

        ctime lags the clock, so one that a call's opening scan missed is dated at that scan. A stamp that
        is older than any lag stands.
        """
        looks = (call.looked for call in self.work.calls if call.info.may_write(change.path))
        when = max((look for look in looks if stamp < look <= stamp + tick(stamp)), default=stamp)
        return Claim(change, when, latest=max(when, stamp + rounding(stamp)))

    def _follows_an_edit(self, claim: Claim) -> bool:
        """Take a change for a formatter's if it continues a recent Edit, and say whether it does.

        It counts as outside until Claude Code says that the Edit's hooks were still running.
        """
        edit = next((edit for edit in self.work.edits if _continues(edit, claim)), None)
        running = (call for call in self.work.calls if call.info.opened <= claim.when and not call.superseded)
        if edit is None or any(running):
            return False
        edit.rewrites.append(claim)
        edit.left = claim.change.after.blob
        self._outside.append(claim.change)
        return True

    def _root_of(self, path: str) -> str | None:
        if self._roots is None:
            self._roots = sorted(self.snapshot.roots.all, key=len, reverse=True)
        return next((root for root in self._roots if is_within(path, root)), None)


def _is_as_written(written: State, seen: State) -> bool:
    """A scan does not read a large file, which we may have stored or only moved."""
    is_unread = not (seen.known and written.known) and not (seen.absent or written.absent)
    return written == seen or is_unread


def _continues(edit: RecentEdit, claim: Claim) -> bool:
    change = claim.change
    return (change.path, change.before.blob) == (edit.path, edit.left) and claim.latest <= edit.until
