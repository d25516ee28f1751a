"""How a tool call ended, read from the transcript.

No hook fires when the user rejects or interrupts a call, so its result row is the only witness.
This runs on the hook's path: it never raises, and what cannot be read counts as not written yet.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

# Quotes inside a JSON string are escaped, so text that merely shows one of these keys cannot match.
_CALL_ID = re.compile(
    rb'"(?:tool_use_id": ?"([\w-]+)"'
    rb'|type": ?"tool_use", ?"id": ?"([\w-]+)"'
    rb'|id": ?"([\w-]+)", ?"type": ?"tool_use")'
)
_PROMPT_ID = re.compile(rb'"promptId": ?"([\w-]+)"')
_MARKS_STOPS = (2, 1, 358)  # from this version on, at the latest, a row says that its call was running
_STOPPED_BY_USER = "The user doesn't want to proceed with this tool use."


@dataclass(frozen=True)
class Outcome:
    ended: float  # epoch seconds
    ran: bool | None  # None: the row reads the same for No at the question and Esc during the run
    was_stopped: bool = False  # by Esc while it ran
    may_be_unstarted: bool = False  # a client that would say so does not say that it was running


def subagents_folder(session_transcript: str) -> str:
    return os.path.join(os.path.splitext(session_transcript)[0], "subagents")


def transcript_of(session_transcript: str, agent: str | None) -> str:
    """The file that holds this agent's rows. The main agent is None."""
    if not (agent and session_transcript):
        return session_transcript
    folder = subagents_folder(session_transcript)
    name = f"agent-{agent}.jsonl"
    usual = os.path.join(folder, name)
    if not os.path.exists(usual):
        for parent, _, names in os.walk(folder):
            if name in names:
                return os.path.join(parent, name)
    return usual


def outcome(transcript: str, call_id: str, offset: int = 0) -> Outcome | None:
    """How the call ended, or None while no result for it stands at or after byte `offset`."""
    needle = call_id.encode(errors="replace")
    for line in _lines(transcript, offset):
        if needle not in line or b'"tool_result"' not in line:
            continue
        try:
            row = json.loads(line)
            for block in row["message"]["content"]:
                if block.get("tool_use_id") == call_id:
                    return judge(row, block)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue  # half written, or another kind of row that quotes the id
    return None


def call_ids(transcript: str) -> set[str]:
    """Every tool-use id in the file."""
    return _ids(transcript, _CALL_ID)


def call_ids_in(line: bytes) -> set[str]:
    return _found(line, _CALL_ID)


def prompt_ids(transcript: str) -> set[str]:
    """Every prompt id in the file. They survive /branch, but newer clients replace them on --fork-session."""
    return _ids(transcript, _PROMPT_ID)


def is_a_copy(transcript: str) -> bool:
    """Whether it began as a fork of another. An editor forks by copying, and then resumes the copy."""
    first = next((line for line in _lines(transcript) if b'"parentUuid"' in line), b"")
    return b'"forkedFrom"' in first


def epoch(timestamp: str) -> float:
    """A row's timestamp in seconds. Raises ValueError if it is not one."""
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()


def judge(row: dict[str, Any], result: dict[str, Any]) -> Outcome:
    """How a call ended, by its result block and the row that holds it."""
    ended = epoch(row["timestamp"])
    denial = row.get("toolDenialKind")
    text = str(result.get("content"))
    if row.get("toolCallEnded") == "stopped_during_run" or denial == "interrupted":
        return Outcome(ended, ran=True, was_stopped=True)
    if row.get("toolDenialBeforeRun") or "userFeedback" in row:
        return Outcome(ended, ran=False)
    if denial is None:
        return Outcome(ended, ran=True)
    if denial == "user-rejected":
        # Under -p this kind also means that there was no one to ask; the text then names the tool.
        stopped = _STOPPED_BY_USER in text or row.get("toolUseResult") == "User rejected tool use"
        if not stopped:
            return Outcome(ended, ran=False)
        version = tuple(map(int, re.findall(r"\d+", str(row.get("version")))))
        return Outcome(ended, ran=None, may_be_unstarted=version >= _MARKS_STOPS)
    never_ran = denial == "permission-rule" or denial.startswith("automode-")
    return Outcome(ended, ran=False if never_ran else None)


def _ids(transcript: str, pattern: re.Pattern[bytes]) -> set[str]:
    return {each for line in _lines(transcript) for each in _found(line, pattern)}


def _found(line: bytes, pattern: re.Pattern[bytes]) -> set[str]:
    return {match[match.lastindex or 0].decode() for match in pattern.finditer(line)}


def _lines(path: str, offset: int = 0) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            yield from file
    except (OSError, ValueError):
        return
