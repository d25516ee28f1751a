"""The store's format: every record type, note and key, spelled as it is on disk.

A released name never changes here. Readers pass over keys and types that they do not know, and rewrites
keep them. An addition that an older reader must not pass over raises FORMAT. See docs/store.md.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from dataclasses import fields as fields_of
from enum import Enum
from typing import Any, Generic, TypeVar

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.patch.hunks import Edit
from agent_undo.store import records
from agent_undo.store.calls import Call, CallInfo, Claim, Job, OpenWork, Operand, Phase, RecentEdit
from agent_undo.store.forms import (
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    ByName,
    Fields,
    Form,
    Json,
    Key,
    Listed,
    ListOf,
    Mapped,
)
from agent_undo.store.notes import (
    CallOrigin,
    Habit,
    Interrupted,
    KnownRepository,
    Missed,
    Root,
    RootState,
    SessionState,
)
from agent_undo.store.records import Record
from agent_undo.system.settings import Settings

T = TypeVar("T")
FORMAT = 1
_BLOB = re.compile(r"[0-9a-f]{40}")
_KINDS = {kind.value: kind for kind in Kind if kind is not Kind.GIT}
# To an older reader git's own state is unknown, so it lists the part and leaves it alone.
_GIT_STATE = {"kind": Kind.UNKNOWN.value, "reason": "it is git's own state, which takes a newer agent-undo"}


class _StateFields(Fields[State]):
    def read(self, stored: Json) -> State:
        """Also checks the blob's name and the mode, which go on to git and to the user's files."""
        kind = _KINDS[stored["kind"]]
        if kind is Kind.ABSENT:
            return ABSENT
        stamp = TEXT.read(stored.get("stamp", ""))
        if "git" in stored:
            holds = tuple(each["blob"] for each in stored.get("holds", ()))
            pack = stored["pack"]["blob"] if "pack" in stored else ""
            state = State(Kind.GIT, value=TEXT.read(stored["git"]), holds=holds, pack=pack, stamp=stamp)
            if not all(map(_BLOB.fullmatch, state.blobs)):
                raise ValueError("state")
            return state
        if kind is Kind.UNKNOWN:
            return State.unknown(str(stored["reason"]) or "unknown", stamp)
        blob = stored.get("blob", "")
        mode = stored.get("mode", 0)
        if mode & ~0o7777 or (kind is not Kind.FOLDER and not _BLOB.fullmatch(blob)):
            raise ValueError("state")
        return State(kind, blob, mode)

    def write(self, value: State) -> Json:
        if value.kind is Kind.GIT:
            # Under the key by which every version finds the blobs to keep.
            holds = {"holds": [{"blob": blob} for blob in value.holds]} if value.holds else {}
            pack = {"pack": {"blob": value.pack}} if value.pack else {}
            stored = {**_GIT_STATE, "git": value.value, **holds, **pack}
        else:
            stored = super().write(value)
        if value.stamp and value.kind in (Kind.GIT, Kind.UNKNOWN):
            stored["stamp"] = value.stamp
        return stored


def _change_id(stored: Json) -> object:
    return stored["change"]["id"]


# Journals

STATE = _StateFields(
    State,
    Key("kind", Mapped(Kind, lambda kind: kind.value)),
    Key("blob", TEXT),
    Key("mode", INTEGER),
    Key("reason", TEXT),
    other_keys=("git", "holds", "pack", "stamp"),
    identity=lambda stored: (stored["kind"], stored.get("blob"), stored.get("mode")),
)
_FOLDER_AND_MODE = Mapped(lambda pair: (str(pair[0]), int(pair[1]) & 0o7777), list)
_CHANGE_AND_HUNK = Mapped(lambda pair: (int(pair[0]), int(pair[1])), list)
_EDIT = Mapped(lambda numbers: Edit(*map(int, numbers)), list)
_PIECE = Mapped(
    lambda numbers: records.Piece(int(numbers[0]), Edit(*map(int, numbers[1:]))),
    lambda piece: [piece.hunk, *(piece.edit or ())],
)
_CHANGE_AND_PIECE = Mapped(
    lambda numbers: (
        int(numbers[0]),
        records.Piece(int(numbers[1]), Edit(*map(int, numbers[2:])) if numbers[2:] else None),
    ),
    lambda pair: [pair[0], *_PIECE.write(pair[1])],
)
_CHANGE = Fields(
    Change,
    Key("id", INTEGER),
    Key("path", TEXT),
    Key("before", STATE),
    Key("after", STATE),
    Key("source", TEXT),
    Key("ignored", FLAG),
    Key("folders", ListOf(_FOLDER_AND_MODE)),
    Key("replaced", STATE),
    Key("left", STATE),
    Key("beyond", FLAG),
    identity=lambda stored: stored["id"],
)
_PART = Fields(
    records.Part,
    Key("change", _CHANGE),
    Key("edits", ListOf(_EDIT)),
    Key("doubt", TEXT),
    Key("carried_in", FLAG),
    Key("copy_of", TEXT),
    Key("by_git", FLAG),
    Key("checked_out", FLAG),
    Key("motion", Mapped(records.Motion, lambda motion: motion.value)),
    Key("lost", INTEGER),
    Key("gained", INTEGER),
    identity=_change_id,
)
_MOVE = Fields(
    records.Move,
    Key("change", _CHANGE),
    Key("reverses", INTEGER),
    Key("part", INTEGER),
    Key("hunks", ListOf(INTEGER)),
    Key("applies", FLAG),
    Key("ref", TEXT),
    Key("forced", FLAG),
    Key("pieces", ListOf(_PIECE)),
    Key("spared", ListOf(_PIECE)),
    Key("marks", FLAG),
    Key("takes", ListOf(_CHANGE_AND_PIECE)),
    identity=_change_id,
)
ENTRY = Fields(
    records.Entry,
    Key("number", INTEGER),
    Key("time", NUMBER),
    Key("turn", INTEGER),
    Key("tool", TEXT),
    Key("call", TEXT),
    Key("parts", ListOf(_PART)),
    Key("label", TEXT),
    Key("agent", TEXT),
    Key("background", FLAG),
    Key("gap", TEXT),
    Key("description", TEXT),
    Key("task", TEXT),
)
TYPES: dict[str, Fields[Any]] = {
    "session": Fields(records.Header, Key("session", TEXT), Key("id", INTEGER)),
    "origin": Fields(records.Origin, Key("session", TEXT), Key("id", INTEGER)),
    "turn": Fields(
        records.Turn,
        Key("number", INTEGER),
        Key("id", INTEGER),
        Key("time", NUMBER),
        Key("prompt", TEXT),
        Key("prompt_id", TEXT),
        Key("transcript", TEXT),
    ),
    "stop": Fields(records.Stop, Key("turn", INTEGER), Key("id", INTEGER)),
    "entry": ENTRY,
    "outside": Fields(records.Outside, Key("changes", ListOf(_CHANGE))),
    "mark": Fields(records.Mark, Key("name", TEXT), Key("turn", INTEGER)),
    "kept": Fields(
        records.Kept, Key("hunks", ListOf(_CHANGE_AND_HUNK)), Key("pieces", ListOf(_CHANGE_AND_PIECE))
    ),
    "mine": Fields(records.Mine, Key("hunks", ListOf(_CHANGE_AND_HUNK)), Key("cleared", FLAG)),
    "step": Fields(
        records.Step,
        Key("id", INTEGER),
        Key("verb", Mapped(records.Verb, lambda verb: verb.value)),
        Key("session", TEXT),
        Key("turn", INTEGER),
        Key("moves", ListOf(_MOVE)),
        Key("target", TEXT),
        Key("why", TEXT),
        Key("by_claude", FLAG),
        Key("redoes", INTEGER),
    ),
    "ended": Fields(records.Ended, Key("step", INTEGER), Key("failed", ListOf(TEXT))),
}
_TYPE_NAMES = {fields.kind: name for name, fields in TYPES.items()}


def encode(record: Record, replacing: bytes = b"") -> bytes:
    """A record's line. It keeps the unknown keys of the line that it is `replacing`."""
    name = _TYPE_NAMES[type(record)]
    stored: Json = {"type": name}
    if isinstance(record, records.Header):
        stored["format"] = FORMAT
    stored.update(TYPES[name].write(record))
    if replacing:
        stored = TYPES[name].keep_unknown(stored, json.loads(replacing))
    return dumps(stored).encode() + b"\n"


def decode(line: bytes) -> Record | None:
    """A line's record; None if its type is not known. Raises one of DAMAGE."""
    stored = json.loads(line)
    fields = TYPES.get(TEXT.read(stored["type"]))
    return fields.read(stored) if fields else None


def opening(kind: type) -> bytes:
    """How every line of this kind of record starts."""
    return b'{"type":"%s",' % _TYPE_NAMES[kind].encode()


def dumps(stored: Json) -> str:
    return json.dumps(stored, separators=(",", ":"))


# The notes in state.db


@dataclass(frozen=True)
class Note(Generic[T]):
    name: str
    form: Form[T]


class FolderSkip(Enum):
    """Why the scan passed over a folder. Each value is stored, as the reason of an unknown state."""

    IGNORED = "it is an ignored folder"
    UNREADABLE = "the folder could not be read"
    WAITING = "it had not been stored yet"  # a file too
    CROWDED = "the ignored data has more files than max_data_files"


# A root's state is stored, and printed as JSON, as the reason why commands are not recorded there.
_GAPS = {
    RootState.READY: "",
    RootState.SNAPSHOTTING: "the first snapshot was not finished",
    RootState.HOME: "the project is, or holds, your home folder",
}
_ROOT_STATES = {gap: state for state, gap in _GAPS.items()}
_NEVER = 1e18  # the start of a call that never ran


def gap_of(root: Root) -> str:
    """Why commands are not recorded in a root; empty if they are."""
    return _GAPS.get(root.state, root.excess)


class _RootFields(Fields[Root]):
    def read(self, stored: Json) -> Root:
        gap = TEXT.read(stored.get("gap", ""))
        if gap in _ROOT_STATES:
            return Root(state=_ROOT_STATES[gap], **self.values_in(stored))
        return Root(state=RootState.TOO_LARGE, excess=gap, **self.values_in(stored))

    def write(self, value: Root) -> Json:
        stored = super().write(value)
        if gap := gap_of(value):
            stored["gap"] = gap
        return stored


class _CallFields(Fields[Call]):
    """A call and its info are one object, in which the phase shows as `waiting`, `started` and `ended`."""

    def read(self, stored: Json) -> Call:
        if stored.get("started") == _NEVER:
            phase = Phase.NEVER_RAN
        elif FLAG.read(stored.get("waiting", False)):
            phase = Phase.AWAITING_PERMISSION
        else:
            phase = Phase.ENDED if stored.get("ended") else Phase.RUNNING
        return Call(_CALL_INFO.read(stored), phase=phase, **self.values_in(stored))

    def write(self, value: Call) -> Json:
        stored = {**_CALL_INFO.write(value.info), **super().write(value)}
        if value.phase is Phase.NEVER_RAN:
            stored["started"] = _NEVER
        elif value.phase is Phase.AWAITING_PERMISSION:
            stored["waiting"] = True
        return stored


_CLAIM = Fields(
    Claim,
    Key("change", _CHANGE),
    Key("when", NUMBER),
    Key("doubt", TEXT),
    Key("rivals", ListOf(TEXT)),
    Key("latest", NUMBER),
    identity=_change_id,
)
_OPERAND = Fields(
    Operand,
    Key("path", TEXT),
    Key("is_folder", FLAG),
    Key("size", INTEGER),
    Key("modified", INTEGER),
    Key("inode", INTEGER),
    identity=lambda stored: stored["path"],
)
_CALL_INFO = Fields(
    CallInfo,
    Key("id", TEXT),
    Key("session", TEXT),
    Key("tool", TEXT),
    Key("turn", INTEGER),
    Key("opened", NUMBER),
    Key("agent", TEXT),
    Key("command", TEXT),
    Key("path", TEXT),
    Key("cwd", TEXT),
    Key("root", TEXT),
    Key("prompt_id", TEXT),
    Key("transcript", TEXT),
    Key("offset", INTEGER),
    Key("signals", FLAG),
    Key("operands", ListOf(_OPERAND)),
    Key("description", TEXT),
)
_CALL = _CallFields(
    Call,
    Key("claims", ListOf(_CLAIM, list)),
    Key("gap", TEXT),
    Key("scanned", NUMBER),
    Key("looked", NUMBER),
    Key("superseded", FLAG),
    Key("asked", FLAG),
    Key("watched", FLAG),
    Key("started", NUMBER),
    Key("ended", NUMBER),
    Key("doubt", TEXT),
    other_keys=(*_CALL_INFO.known, "waiting"),
    identity=lambda stored: stored["id"],
)
_JOB = Fields(
    Job,
    Key("task", TEXT),
    Key("call", _CALL),
    Key("written", Mapped(set, sorted)),
    Key("processes", TEXT),
    Key("wrote", INTEGER),
    Key("idle_since", NUMBER),
    identity=lambda stored: stored["task"],
)
_RECENT_EDIT = Fields(
    RecentEdit,
    Key("session", TEXT),
    Key("agent", TEXT),
    Key("call", TEXT),
    Key("path", TEXT),
    Key("left", TEXT),
    Key("line", TEXT),
    Key("until", NUMBER),
    Key("rewrites", ListOf(_CLAIM, list)),
    identity=lambda stored: stored["call"],
)
_OPEN_WORK = Fields(
    OpenWork,
    Key("calls", ListOf(_CALL, list)),
    Key("jobs", ListOf(_JOB, list)),
    Key("edits", ListOf(_RECENT_EDIT, list)),
)
_AGENT_AND_OFFSET = Mapped(lambda pair: (str(pair[0]), int(pair[1])), list)
_SESSION_STATE = Fields(
    SessionState,
    Key("session", TEXT),
    Key("turn", INTEGER),
    Key("entry", INTEGER),
    Key("pid", INTEGER),
    Key("born", TEXT),
    Key("prompt_id", TEXT),
    Key("queued", FLAG),
    Key("memory", ListOf(TEXT)),
    Key("started", NUMBER),
    Key("left_running", ListOf(TEXT)),
    Key("read_from", NUMBER),
    Key("read_to", ListOf(_AGENT_AND_OFFSET)),
    Key("heard", NUMBER),
    Key("prompted", NUMBER),
    Key("transcript", TEXT),
    Key("signals", FLAG),
    Key("orphan", FLAG),
    Key("told", INTEGER),
    Key("told_size", INTEGER),
    Key("unheard_of", INTEGER),
    Key("walked_past", ListOf(INTEGER)),
    Key("warned", ListOf(TEXT, list)),
    Key("agents", ByName(INTEGER)),
)
_ROOT = _RootFields(
    Root, Key("since", NUMBER), Key("started", NUMBER), Key("standby", FLAG), other_keys=["gap"]
)
_RELEASED_SETTINGS = 12  # the first ones, which are written even at their defaults
_SETTINGS = Fields(
    Settings,
    Key("delete_created", FLAG),
    Key("long_command_seconds", NUMBER),
    Key("include", ListOf(TEXT)),
    Key("exclude", ListOf(TEXT)),
    Key("secrets", ListOf(TEXT)),
    Key("max_file_mib", NUMBER),
    Key("max_ignored_kib", NUMBER),
    Key("max_project_files", NUMBER),
    Key("max_project_mib", NUMBER),
    Key("max_store_mib", NUMBER),
    Key("keep_days", NUMBER),
    Key("watcher", FLAG),
    Key("save_ignored", FLAG),
    Key("max_data_mib", NUMBER),
    Key("max_data_file_mib", NUMBER),
    Key("max_data_files", NUMBER),
    Key("data_wait_seconds", NUMBER),
    Key("save_named", FLAG),
    Key("max_named_mib", NUMBER),
    Key("named_wait_seconds", NUMBER),
    Key("save_git", FLAG),
    Key("max_git_mib", NUMBER),
    Key("max_work_trees", NUMBER),
    Key("ask_before_unsaved", FLAG),
    Key("undo_buttons", FLAG),
    Key("turn_line", FLAG),
    Key("status_line", FLAG),
    Key("completion", FLAG),
    Key("review_key", FLAG),
    always=[field.name for field in fields_of(Settings)][:_RELEASED_SETTINGS],
)
_HABIT = Fields(
    Habit,
    Key("since", NUMBER),
    Key("seen", NUMBER),
    Key("sightings", INTEGER),
    Key("removes", INTEGER),
    Key("tables", ListOf(TEXT)),
    Key("journaled", NUMBER),
    Key("stored", NUMBER),
    Key("stale", FLAG),
)
_REPOSITORY = Fields(
    KnownRepository,
    Key("watched", ListOf(TEXT, list)),
    Key("stamps", TEXT),
    Key("unsaved", TEXT),
    Key("passing", FLAG),
    Key("is_copying", FLAG),
    Key("linked", ListOf(TEXT)),
)
_INTERRUPTED = Fields(Interrupted, Key("verb", TEXT), Key("done", INTEGER), Key("files", INTEGER))
_CALL_ORIGIN = Mapped(
    lambda stored: CallOrigin(stored[0], stored[1], stored[2], stored[3], tuple(stored[4:])),
    lambda origin: [origin.call, origin.session, origin.cwd, origin.permission_mode, *origin.unknown],
)

CLOCK = Note("clock", INTEGER)  # the last id that was given out
EPOCH = Note("epoch", TEXT)
OPEN_WORK = Note("open", _OPEN_WORK)
ROOTS = Note("roots", ByName(_ROOT))
ADDED_ROOTS = Note("added", ByName(NUMBER))  # when a session was given each
SETTINGS = Note("settings", _SETTINGS)  # the last good ones
OWN_WRITES = Note("own writes", ByName(STATE))  # keeps a scan from taking our writes for a call's
INTERRUPTED: Note[tuple[Interrupted, ...]] = Note("interrupted", ListOf(_INTERRUPTED))
_SPAN = Mapped(lambda pair: (float(pair[0]), float(pair[1])), list)
CALL_TIMES: Note[tuple[tuple[float, float], ...]] = Note("call times", ListOf(_SPAN))
CALLERS: Note[tuple[CallOrigin, ...]] = Note("tickets", ListOf(_CALL_ORIGIN))


HABITS = Note("habits", Listed(_HABIT))  # a folder's name ends in a slash
KEEPS_MORE = Note("keeps more", FLAG)  # false until the user has heard of that
CHANGED_BEYOND: Note[tuple[str, ...]] = Note("changed beyond", ListOf(TEXT))
DATA_SIZE = Note("data size", NUMBER)  # at least the bytes of ignored data that the snapshot holds
DATA_WAIT = Note("data wait", NUMBER)  # until when commands wait for the data that is being stored
REPOSITORIES = Note("repositories", Listed(_REPOSITORY))  # by work tree


def git_note(tree: str) -> Note[dict[str, State]]:
    """A work tree's git state, apart from what every call reads."""
    return Note(f"git {tree!a}", Listed(STATE))


def session_note(session: str) -> Note[SessionState]:
    return Note(f"session {session}", _SESSION_STATE)


# A file in the runtime folder

MISSED = Fields(
    Missed,
    Key("event", TEXT),
    Key("call", TEXT),
    Key("tool", TEXT),
    Key("agent", TEXT),
    Key("time", NUMBER),
    Key("reason", TEXT),
    Key("text", TEXT),
    Key("file", TEXT),
    Key("cwd", TEXT),
    Key("prompt_id", TEXT),
    Key("began", NUMBER),
    Key("task", TEXT),
)
