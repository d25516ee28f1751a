"""The calls and background jobs that are open in a project, across its sessions."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.model import Change


@dataclass(frozen=True)
class Claim:
    change: Change
    when: float
    doubt: str = ""
    rivals: tuple[str, ...] = ()  # the calls that are as likely to have made it
    latest: float = 0  # how late it may have been: after `when`, on a disk that keeps whole seconds


@dataclass(eq=False)
class Call:
    id: str
    session: str
    tool: str
    turn: int
    opened: float
    claims: list[Claim]
    agent: str = ""
    command: str = ""
    path: str = ""  # an Edit's file
    cwd: str = ""
    root: str = ""  # the root that it works in
    prompt_id: str = ""
    transcript: str = ""
    offset: int = 0  # its result cannot stand earlier in the transcript
    gap: str = ""
    scanned: float = 0  # when the look before it was over
    looked: float = 0  # at its start: what a later look finds was done after this
    superseded: bool = False  # its agent has begun another, and writing calls run one after another
    asked: bool = False  # a permission question was put
    waiting: bool = False  # and nothing says that it was answered
    signals: bool = False  # its shell tells us when it starts
    watched: bool = False  # versions were stored while the question was open
    started: float = 0  # after a question: the earliest that a change can be this call's
    ended: float = 0  # when no hook closed it: the latest
    doubt: str = ""  # about all of its changes


@dataclass
class Job:
    """A command that went on in the background."""

    task: str
    call: Call
    written: set[str]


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
    calls: list[Call]
    jobs: list[Job]
    edits: list[RecentEdit]

    def forget(self, session: str) -> None:
        self.calls = [call for call in self.calls if call.session != session]
        self.jobs = [job for job in self.jobs if job.call.session != session]
        self.edits = [edit for edit in self.edits if edit.session != session]

    def find(self, call_id: str) -> Call | None:
        return next((call for call in self.calls if call.id == call_id), None)
