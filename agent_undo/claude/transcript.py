"""A transcript as a tree of rows.

Rows name their parent. The built-in /rewind leaves dead branches, parallel tool calls leave short side
branches, and a compaction starts a new root, which is joined here to the history it replaced.
Only positions and a few facts are held, never the rows themselves.
"""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agent_undo.claude import jsonl
from agent_undo.claude.ancestry import parents_first
from agent_undo.claude.jsonl import Record
from agent_undo.claude.progress import INTERRUPTED
from agent_undo.claude.skim import ENDING, skim
from agent_undo.errors import Fault, Refused

# How the session is set up, as opposed to what was said in it. The newest row of each type counts.
_SETTINGS = frozenset(
    {"mode", "permission-mode", "agent-setting", "agent-color", "worktree-state", "relocated"}
    | {"isolation-latch", "atis-latch"}
)
_NOT_TYPED = ("<task-notification>", "<local-command-", "<bash-", INTERRUPTED)
_BLOCKED = "\n\nOriginal prompt: "
_COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?", re.S)


class Kind(enum.Enum):
    PROMPT = enum.auto()  # something the user sent, as a row of its own or in the middle of a turn
    REPLY = enum.auto()
    RESULT = enum.auto()
    ATTACHMENT = enum.auto()
    BOUNDARY = enum.auto()
    SUMMARY = enum.auto()
    OTHER = enum.auto()


class Row(NamedTuple):  # a tuple, as there can be several hundred thousand
    start: int
    end: int
    parent: int | None  # always an earlier row
    kind: Kind
    stamp: str


@dataclass(frozen=True)
class Opening:
    """A row that may be where a turn begins."""

    row: int
    prompt_id: str
    gist: str
    queued_at: float | None
    hidden: bool  # not shown as typed by the user: a scheduled prompt, or a command's expansion


@dataclass(frozen=True)
class Transcript:
    path: str
    inode: int
    rows: list[Row] = field(default_factory=list)
    openings: list[Opening] = field(default_factory=list)
    preserved: dict[int, list[int]] = field(default_factory=dict)  # the rows that a boundary splices back
    settings: dict[str, Record] = field(default_factory=dict)
    replacements: list[tuple[int, int]] = field(default_factory=list)  # previews of oversized results

    def lineage(self, leaf: int | None) -> list[int]:
        """The rows from the root down to `leaf`."""
        chain = []
        while leaf is not None:
            chain.append(leaf)
            leaf = self.rows[leaf].parent
        return chain[::-1]

    def conversation(self, leaf: int | None) -> list[int]:
        """The lineage of `leaf`, with the side rows that belong to it, oldest first."""
        if leaf is None:
            return []
        member = bytearray(leaf + 1)
        for index in self.lineage(leaf):
            member[index] = True
            for spliced in self.preserved.get(index, ()):
                member[spliced] = True
        # A dead branch begins with a prompt or a boundary, so it never gets in this way.
        sides = (Kind.REPLY, Kind.RESULT, Kind.ATTACHMENT)
        for index in range(leaf):
            if not member[index]:
                row = self.rows[index]
                member[index] = row.kind in sides and row.parent is not None and member[row.parent]
        return [index for index, inside in enumerate(member) if inside]


def read(path: str) -> Transcript:
    try:
        with open(path, "rb", buffering=1 << 16) as file:
            transcript = Transcript(path, os.fstat(file.fileno()).st_ino)
            late = _index(transcript, jsonl.lines(file))
    except FileNotFoundError:
        raise Refused(
            f"There is no transcript at {path}.", "The code can still be moved with goto."
        ) from None
    except OSError as error:
        raise Fault(f"Cannot read {path}: {error.strerror}.") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise not_understood(path) from error
    if not transcript.rows:
        raise not_understood(path)
    return _reordered(transcript, late) if late else transcript


def not_understood(path: str) -> Refused:
    return Refused(
        f"The format of the transcript {path} is not understood.",
        "Update agent-undo, or move only the code with goto.",
    )


def prompt_text(record: Record) -> str:
    """The prompt in a row as the user typed it."""
    if record["type"] == "system":
        return str(record["content"]).partition(_BLOCKED)[2]
    queued = record["type"] == "attachment"
    text = text_of(record["attachment"]["prompt"] if queued else record["message"]["content"])
    command = _COMMAND.search(text) if text.startswith("<command-") else None
    return f"{command[1]} {command[2] or ''}".rstrip() if command else text


def typed_prompt(record: Record) -> str | None:
    """What the user typed, if this row holds a prompt that was sent between turns."""
    if record["type"] != "user" or record.get("isMeta") or _kind(record) is not Kind.PROMPT:
        return None
    text = prompt_text(record)
    return None if text.startswith(_NOT_TYPED) else text


def text_of(content: str | list[Record]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


def gist(text: str) -> str:
    """Enough of a prompt to compare it by, however it was cut or spaced."""
    return " ".join(text[:2000].split())[:300]


def _index(transcript: Transcript, lines: Iterable[tuple[int, int, bytes]]) -> dict[int, int]:
    """Add the rows in file order. Returns the parent of each row that was written before it."""
    rows = transcript.rows
    position: dict[str, int] = {}
    unseen: dict[int, str] = {}
    ending = b""
    kinds = (Kind.REPLY, Kind.RESULT)
    for start, end, line in lines:
        if ending and (skimmed := skim(line, ending)):
            uuid, parent_uuid, stamp, is_result = skimmed
            parent = position.get(parent_uuid)
            if parent is not None and uuid not in position:
                position[uuid] = len(rows)
                rows.append(Row(start, end, parent, kinds[is_result], stamp))
                continue
        record = jsonl.parse(line)
        if record is None:
            continue
        if "parentUuid" not in record:
            _note_aside(transcript, start, end, record)
        elif not record.get("isSidechain") and record["uuid"] not in position:
            kind = _kind(record)
            if kind is Kind.PROMPT:
                kind = _note_opening(transcript, len(rows), record)
            parent = _link(transcript, position, unseen, record, kind)
            position[record["uuid"]] = len(rows)
            rows.append(Row(start, end, parent, kind, record.get("timestamp", "")))
            ending = line[-ENDING:]
    return {row: position[uuid] for row, uuid in unseen.items() if uuid in position}


def _reordered(tree: Transcript, late: dict[int, int]) -> Transcript:
    parents = parents_first([row.parent for row in tree.rows], late)
    moved = {old: new for new, old in enumerate(parents)}
    return replace(
        tree,
        rows=[
            tree.rows[old]._replace(parent=None if parent is None else moved[parent])
            for old, parent in parents.items()
        ],
        openings=[replace(opening, row=moved[opening.row]) for opening in tree.openings],
        preserved={moved[row]: [moved[old] for old in spliced] for row, spliced in tree.preserved.items()},
    )


def _note_aside(transcript: Transcript, start: int, end: int, record: Record) -> None:
    type_ = record.get("type")
    if type_ in ("user", "assistant"):
        raise not_understood(transcript.path)
    if type_ in _SETTINGS:
        transcript.settings[type_] = record
    elif type_ == "content-replacement":
        transcript.replacements.append((start, end))


def _link(
    transcript: Transcript, position: dict[str, int], unseen: dict[int, str], record: Record, kind: Kind
) -> int | None:
    """The parent of the row that is about to be added. One not read yet is noted in `unseen`."""
    index = len(transcript.rows)
    wanted = record["parentUuid"]
    if kind is Kind.BOUNDARY:
        spliced = [position[uuid] for uuid in _spliced(record) if uuid in position]
        transcript.preserved[index] = spliced
        if spliced:  # after "Summarize up to here" the logical parent lies before the rows it spared
            return max(spliced)
        wanted = record.get("logicalParentUuid")
    elif wanted is None:
        return None
    if wanted in position:
        return position[wanted]
    unseen[index] = wanted
    # A parent may never have been written. The client bridges such a gap too.
    return index - 1 if index else None


def _kind(record: Record) -> Kind:
    type_ = record["type"]
    if type_ == "assistant":
        # The client makes up a reply for an error, and for a row left unanswered when it resumes.
        return Kind.OTHER if record["message"].get("model") == "<synthetic>" else Kind.REPLY
    if type_ == "user":
        content = record["message"]["content"]
        if not isinstance(content, str):
            for block in content:
                if block["type"] == "tool_result":
                    return Kind.RESULT
        return Kind.SUMMARY if record.get("isCompactSummary") else Kind.PROMPT
    if type_ == "attachment":
        return Kind.PROMPT if record["attachment"]["type"] == "queued_command" else Kind.ATTACHMENT
    if record.get("subtype") == "compact_boundary":
        return Kind.BOUNDARY
    blocked = record.get("preventContinuation") and _BLOCKED in record.get("content", "")
    return Kind.PROMPT if blocked else Kind.OTHER


def _note_opening(transcript: Transcript, index: int, record: Record) -> Kind:
    text = prompt_text(record)
    if text.startswith(_NOT_TYPED):
        return Kind.OTHER
    sent = record.get("sentAtMs")
    hidden = bool(record.get("isMeta"))
    queued_at = sent / 1000 if sent else None
    transcript.openings.append(Opening(index, record.get("promptId", ""), gist(text), queued_at, hidden))
    return Kind.OTHER if hidden else Kind.PROMPT


def _spliced(boundary: Record) -> list[str]:
    metadata = boundary.get("compactMetadata") or {}
    if metadata.get("preservedMessages"):
        return list(metadata["preservedMessages"]["uuids"])
    return [metadata["preservedSegment"]["tailUuid"]] if metadata.get("preservedSegment") else []
