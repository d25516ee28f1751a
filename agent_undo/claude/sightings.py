"""The calls and prompts that a transcript has gained, as the events that their hooks would have brought.

It never raises: what cannot be read counts as not written yet.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agent_undo.claude import jsonl, outcomes
from agent_undo.claude.events import Event, says_never_ran
from agent_undo.claude.jsonl import Record
from agent_undo.claude.transcript import typed_prompt

_ROW_OPENING = b'{"parentUuid"'
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass
class Sighting:
    start: Event
    position: int  # of its row
    end: Event | None = None
    completed: bool = False  # it ran to its end, at which a hook fires


@dataclass
class Reading:
    """What one transcript holds from an offset on. Calls for which `is_over` holds are passed over."""

    session: str
    agent: str
    is_over: Callable[[str], bool]
    offset: int
    finished: list[Sighting] = field(default_factory=list)  # the calls that ran, or may have
    unfinished: dict[str, Sighting] = field(default_factory=dict)
    prompts: list[Event] = field(default_factory=list)  # those that led to a call
    last_prompt: Sighting | None = None  # one that has led to none so far

    def read(self, path: str) -> None:
        with suppress(OSError, ValueError), open(path, "rb") as file:
            self.offset = file.seek(min(self.offset, os.fstat(file.fileno()).st_size))
            for start, end, line in jsonl.lines(file):
                if not line.endswith(b"\n"):
                    break
                with suppress(*_MALFORMED):
                    self._take(line, start)
                self.offset = end

    @property
    def next_offset(self) -> int:
        """Where the next reading starts: at the first row that has yet to be decided."""
        undecided = filter(None, (*self.unfinished.values(), self.last_prompt))
        return min((each.position for each in undecided), default=self.offset)

    def accept_last_prompt(self) -> None:
        if self.last_prompt:
            self.prompts.append(self.last_prompt.start)
            self.last_prompt = None

    def _take(self, line: bytes, position: int) -> None:
        calls = outcomes.call_ids_in(line)
        if calls:
            self.accept_last_prompt()
        if all(map(self.is_over, calls)) if calls else b'"promptId"' not in line:
            return
        # After a full disk, a half-written row and the next one share a line.
        row = jsonl.parse(line) or jsonl.parse(line[line.rfind(_ROW_OPENING) :]) or {}
        if not calls:
            self._take_prompt(row, position)
            return
        for block in row["message"]["content"]:
            if block["type"] == "tool_use" and not self.is_over(block["id"]):
                call = {"tool_name": block["name"], "tool_input": block["input"], "tool_use_id": block["id"]}
                event = self._event("PreToolUse", row, call)
                if event.is_recorded:
                    self.unfinished[event.call] = Sighting(event, position)
            elif block["type"] == "tool_result" and block["tool_use_id"] in self.unfinished:
                self._take_result(self.unfinished.pop(block["tool_use_id"]), row, block)

    def _take_prompt(self, row: Record, position: int) -> None:
        text = typed_prompt(row)
        if text is None or self.agent:
            return
        for call in self.unfinished.values():  # its result was never written
            call.end = self._event("PostToolUse", row, call.start.payload)
            self.finished.append(call)
        self.unfinished.clear()
        prompt = self._event("UserPromptSubmit", row, {"prompt": text, "prompt_id": row["promptId"]})
        self.last_prompt = Sighting(prompt, position)

    def _take_result(self, call: Sighting, row: Record, block: Record) -> None:
        outcome = outcomes.judge(row, block)
        if outcome.ran is False or (says_never_ran(block.get("content")) and not outcome.was_stopped):
            return
        if self.agent and "sourceToolAssistantUUID" not in row:
            return  # a forked agent starts with its parent's calls, and stand-ins for their results
        name = "PostToolUseFailure" if block.get("is_error") and not outcome.was_stopped else "PostToolUse"
        call.end = self._event(name, row, {**call.start.payload, "tool_response": row.get("toolUseResult")})
        reached_its_end = not block.get("is_error") or str(block.get("content")).startswith("Exit code")
        call.completed = bool(outcome.ran) and reached_its_end and not outcome.was_stopped
        self.finished.append(call)

    def _event(self, name: str, row: Record, fields: Record) -> Event:
        payload = {"agent_id": self.agent, "cwd": row.get("cwd"), **fields}
        return Event(name, self.session, outcomes.epoch(row["timestamp"]), "", payload=payload)


def transcripts(session_transcript: str) -> dict[str, str]:
    """A session's transcripts by their agents. The main agent is ""."""
    if not session_transcript:
        return {}
    found = Path(outcomes.subagents_folder(session_transcript)).rglob("agent-*.jsonl")
    return {"": session_transcript, **{path.stem.removeprefix("agent-"): str(path) for path in found}}
