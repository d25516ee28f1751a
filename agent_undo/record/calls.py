"""The calls and background jobs that are open in a project, across its sessions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from agent_undo.model import Change
from agent_undo.record.naming import Named
from agent_undo.store import codec
from agent_undo.store.database import Database
from agent_undo.store.records import Entry

_REMEMBERED = 64


@dataclass(frozen=True)
class Claim:
    change: Change
    when: float
    doubt: str = ""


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
    asked: bool = False  # a permission question was put
    waiting: bool = False  # and nothing says that it was answered
    signals: bool = False  # its shell tells us when it starts
    watched: bool = False  # versions were stored while the question was open
    started: float = 0  # after a question: the earliest that a change can be this call's
    ended: float = 0  # when no hook closed it: the latest
    doubt: str = ""  # about all of its changes

    @cached_property
    def named(self) -> Named:
        return Named(self.command, self.cwd)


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
    entry: Entry
    until: float  # a later change is not a hook's
    rewrites: list[Claim]


@dataclass
class OpenWork:
    calls: list[Call]
    jobs: list[Job]
    edits: list[RecentEdit]
    closed: list[str]  # a hook whose server died on it says the same thing twice

    @classmethod
    def load(cls, database: Database) -> OpenWork:
        noted = database.note("open")
        work: OpenWork = codec.build(cls, noted) if noted else cls([], [], [], [])
        return work

    def save(self, database: Database) -> None:
        self.closed = self.closed[-_REMEMBERED:]
        database.set_note("open", self)

    def find(self, call_id: str) -> Call | None:
        return next((call for call in self.calls if call.id == call_id), None)


codec.register(Claim, Call, Job, RecentEdit, Entry)
