"""What the recorder remembers between events, beside the open calls. None of it is history."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from enum import Enum

from agent_undo.system.processes import may_still_run

_SILENT_FOR_TOO_LONG = 3600.0  # for a client that does not tell its process id
_SIGHTINGS_OF_AN_APP = 3  # a person may well save twice
_HABITS_LAST = 120.0


@dataclass
class SessionState:
    """What the recorder knows of one session."""

    session: str
    turn: int = 0
    entry: int = 0
    pid: int = 0
    heard: float = 0  # its latest event; 0 once it has ended
    prompted: float = 0  # when its latest prompt's hook started
    transcript: str = ""
    signals: bool = False  # its Bash calls say when they start
    orphan: bool = False  # a fork whose parent has yet to be found
    told: int = 0  # the id of the last step that Claude has been told of
    told_size: int = 0  # the size of the steps' journal then, which says cheaply that there is no news
    unheard_of: int = 0  # entries from this number on were cut from its conversation
    walked_past: tuple[int, ...] = ()  # the entries at which `last` found nothing to take back
    warned: list[str] = field(default_factory=list)
    agents: dict[str, int] = field(default_factory=dict)  # the turn that started each subagent
    born: str = ""  # tells its process from a later one with the same id
    prompt_id: str = ""  # in its main agent's latest event
    queued: bool = False  # its latest prompt was typed while a turn ran
    read_from: float = 0  # earlier calls in its transcripts are not expected to be on record
    read_to: tuple[tuple[str, int], ...] = ()  # how far each agent's has been searched
    memory: tuple[str, ...] = ()  # where its settings moved Claude's auto memory to, when it started
    started: float = 0  # when it was last started or resumed
    left_running: tuple[str, ...] = ()  # the subagents that were at work when its latest turn ended

    @property
    def alive(self) -> bool:
        return bool(self.heard) and self.client_runs

    @property
    def client_runs(self) -> bool:
        """Whether its Claude Code runs, which may have gone on to another session."""
        if self.pid:
            return may_still_run(self.pid, self.born)
        return time.time() - self.heard < _SILENT_FOR_TOO_LONG


class RootState(Enum):
    """Commands are recorded only in a root that is ready."""

    READY = "ready"
    SNAPSHOTTING = "its first snapshot is being taken"
    HOME = "it holds the home folder"
    TOO_LARGE = "it is past a limit of the settings"

    @property
    def is_given_up(self) -> bool:
        return self in (RootState.HOME, RootState.TOO_LARGE)


@dataclass(frozen=True)
class Root:
    """A folder that the snapshot covers, or is meant to."""

    since: float
    state: RootState = RootState.READY
    excess: str = ""  # which limit it is past
    started: float = 0  # when a process last set out to take the first snapshot
    standby: bool = False  # a linked work tree that no session works in, covered in case it is removed


@dataclass
class Habit:
    """What a program other than the agent keeps doing to an ignored file, or in a folder."""

    since: float
    seen: float
    sightings: int = 0
    removes: int = 0  # the most files that it took away at once; 1 if it empties the file
    tables: tuple[str, ...] = ()  # those in which it changes or deletes rows
    journaled: float = 0  # when one of its changes was last put on record
    stored: float = 0  # when the file was last read
    stale: bool = False  # the stored copy is older than the file

    @property
    def is_busy(self) -> bool:
        return self.sightings >= _SIGHTINGS_OF_AN_APP and not self.has_lapsed

    @property
    def has_lapsed(self) -> bool:
        return time.time() - self.seen > _HABITS_LAST


@dataclass
class KnownRepository:
    """How to tell that a work tree's git state has changed since it was last read."""

    watched: list[str] = field(default_factory=list)  # the paths of which one changes when that does
    stamps: str = ""  # theirs; empty if it must be read again
    unsaved: str = ""  # why there is no whole copy of it
    passing: bool = False  # it lies outside every root, and is forgotten at the turn's end
    is_copying: bool = False  # its mirror has files that wait for the background
    linked: tuple[str, ...] = ()  # its other work trees


@dataclass(frozen=True)
class Interrupted:
    """A step that a kill cut short, and how many of its files were done."""

    verb: str
    done: int
    files: int


@dataclass(frozen=True)
class CallOrigin:
    """Where a call of our own tool comes from."""

    call: str
    session: str
    cwd: str
    permission_mode: str
    unknown: tuple[object, ...] = ()  # what a newer version added


@dataclass(frozen=True)
class Missed:
    """A hook event that could not be recorded."""

    event: str
    call: str
    tool: str
    agent: str
    time: float
    reason: str
    text: str = ""  # the command, or the prompt
    file: str = ""  # an Edit's
    cwd: str = ""
    prompt_id: str = ""
    began: float = 0  # by the call's duration
    task: str = ""  # the background job that it became
