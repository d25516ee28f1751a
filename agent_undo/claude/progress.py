"""Whether Claude is at work, by the end of its transcript.

No hook follows an API error, a blocked prompt or a hook's `continue: false`.
In older clients none follows Esc.
"""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

from agent_undo.claude import jsonl
from agent_undo.claude.outcomes import epoch

INTERRUPTED = "[Request interrupted by user"
_RUN_LOCALLY = ("<command-", "<local-command-", "<bash-")  # such rows start no turn


@dataclass(frozen=True)
class LastMessage:
    time: float
    ends_turn: bool
    is_of_a_call: bool


def last_message(transcript: str) -> LastMessage | None:
    """None if there is none to be read."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - jsonl.PIECE))
            lines = file.readlines()
    except OSError:
        return None
    for row in filter(None, map(jsonl.parse, reversed(lines))):
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # another kind of row
            if row.get("attachment", {}).get("type") == "hook_stopped_continuation":
                return LastMessage(epoch(row["timestamp"]), ends_turn=True, is_of_a_call=False)
            if not (row.get("isCompactSummary") or _is_local(row)):
                return _message(row)
    return None


def _is_local(row: jsonl.Record) -> bool:
    content = row["message"]["content"]
    return isinstance(content, str) and content.startswith(_RUN_LOCALLY)


def _message(row: jsonl.Record) -> LastMessage:
    message = row["message"]
    content = message["content"]
    blocks = [{"text": content}] if isinstance(content, str) else content
    if row["type"] == "assistant":
        ends_turn = message.get("stop_reason") not in (None, "tool_use") or "isApiErrorMessage" in row
    else:
        ends_turn = any(block.get("text", "").startswith(INTERRUPTED) for block in blocks)
    is_of_a_call = any(block.get("type") in ("tool_use", "tool_result") for block in blocks)
    return LastMessage(epoch(row["timestamp"]), ends_turn, is_of_a_call and not ends_turn)
