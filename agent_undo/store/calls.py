"""The calls and background jobs that are open in a project, across its sessions."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum

from agent_undo.model import Change
from agent_undo.system.effects import Effects, effects_of


@dataclass(frozen=True)
class Claim:
    """A change that a call may have made."""

    change: Change
    when: float
    doubt: str = ""
    rivals: tuple[str, ...] = ()  # the calls that are as likely to have made it
    latest: float = 0  # how late it may have been: after `when`, on a disk that keeps whole seconds


@dataclass(frozen=True)
class Operand:
    """A file or folder beyond the snapshot that a command may move or copy, as it was before that."""

    path: str
    is_folder: bool
    size: int
    modified: int  # in nanoseconds
    inode: int


@dataclass(frozen=True)
class CallInfo:
    """What is known of a tool call when it opens."""

    id: str
    session: str
    tool: str
    turn: int
    opened: float
    agent: str = ""
    command: str = ""
    path: str = ""  # an Edit's file
    cwd: str = ""
    root: str = ""  # the root that it works in
    prompt_id: str = ""
    transcript: str = ""
    offset: int = 0  # its result cannot stand earlier in the transcript
    signals: bool = False  # its shell, or the shim, tells us when it starts
    operands: tuple[Operand, ...] = ()
    description: str = ""

    def is_by(self, session: str, agent: str) -> bool:
        return self.session == session and self.agent == agent

    @property
    def effects(self) -> Effects:
        """What its words say that it may do. Of any other tool than the shell nothing is known."""
        return effects_of(self.command, self.cwd) if self.tool == "Bash" else Effects(is_open=True)

    def may_write(self, path: str) -> bool:
        """Whether the call can have written this path: a command can, and an Edit if it is its own."""
        return self.path in ("", path)


class Phase(Enum):
    RUNNING = "running"
    AWAITING_PERMISSION = "a question was put, and nothing says that it was answered"
    ENDED = "ended, though no hook of its own has closed it"
    NEVER_RAN = "denied, blocked or failed, so no change is its own"


@dataclass(eq=False)
class Call:
    """An open tool call. Its phase and its times change only through its methods."""

    info: CallInfo
    claims: list[Claim] = field(default_factory=list)
    phase: Phase = Phase.RUNNING
    gap: str = ""  # why it is not fully recorded
    doubt: str = ""  # about all of its changes
    scanned: float = 0  # when the scan before it was over
    looked: float = 0  # at its start: what a later scan finds was done after this
    started: float = 0  # the earliest that a change can be this call's, if that is known
    ended: float = 0  # when no hook closed it: the latest
    superseded: bool = False  # its agent has begun another, and writing calls run one after another
    asked: bool = False  # a permission question was put
    watched: bool = False  # versions were stored while the question was open

    @property
    def is_waiting(self) -> bool:
        return self.phase is Phase.AWAITING_PERMISSION

    def note_opening_scan(self, finished: float) -> None:
        self.looked = self.info.opened
        self.scanned = finished

    def note_operands(self, operands: tuple[Operand, ...]) -> None:
        self.info = replace(self.info, operands=operands)

    def expect_signal(self) -> None:
        self.info = replace(self.info, signals=True)

    def note_watch(self) -> None:
        self.watched = self.asked

    def add_gap(self, reason: str) -> None:
        """Note why it is not fully recorded. The first reason stands."""
        self.gap = self.gap or reason

    def doubt_all(self, reason: str) -> None:
        self.doubt = reason

    def supersede(self) -> None:
        self.superseded = True

    def await_permission(self) -> None:
        self.phase = Phase.AWAITING_PERMISSION
        self.asked = True

    def run_from(self, earliest: float) -> None:
        """Take it as running, and no change before this time as its own."""
        self.phase = Phase.RUNNING
        self.started = earliest

    def start_on_signal(self, time: float) -> None:
        """Start it when its shell or the shim says so: what a later scan finds was done after that."""
        self.run_from(time)
        self.looked = time

    def reopen(self) -> None:
        """Drop what was presumed of its end, as its own hook has now reported."""
        self.phase = Phase.RUNNING
        self.superseded = False
        self.ended = 0

    def mark_ended(self, time: float) -> None:
        self.phase = Phase.ENDED
        self.ended = time

    def mark_never_ran(self) -> None:
        self.phase = Phase.NEVER_RAN
        self.ended = self.info.opened
        self.gap = ""

    def shift_turn(self, by: int) -> None:
        self.info = replace(self.info, turn=self.info.turn + by)


@dataclass
class Job:
    """A command that went on in the background."""

    task: str
    call: Call
    written: set[str]
    processes: str = ""  # changes whenever one of its processes comes or goes; empty if that is not known
    wrote: int = 0  # the bytes that they had written, beside their log
    idle_since: float = 0  # when both were first seen


@dataclass
class RecentEdit:
    """An Edit whose file a formatter hook may still rewrite."""

    session: str
    agent: str
    call: str
    path: str
    left: str  # the blob that it, or the latest rewrite, left there
    line: str  # its entry. Every event reads and writes these, and hardly any needs more than the above
    until: float  # a later change is not a hook's
    rewrites: list[Claim]


@dataclass
class OpenWork:
    calls: list[Call] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    edits: list[RecentEdit] = field(default_factory=list)

    def forget(self, session: str) -> None:
        self.calls = [call for call in self.calls if call.info.session != session]
        self.jobs = [job for job in self.jobs if job.call.info.session != session]
        self.edits = [edit for edit in self.edits if edit.session != session]

    def find(self, call_id: str) -> Call | None:
        return next((call for call in self.calls if call.info.id == call_id), None)
