"""What Claude Code notes about a subagent, beside its transcript."""

from __future__ import annotations

import json
from pathlib import Path

from agent_undo.claude.events import LONGEST_DESCRIPTION
from agent_undo.claude.outcomes import transcript_of


def task_of(session_transcript: str, agent: str) -> str:
    """The description that the subagent was started with; empty if that cannot be had."""
    if not (agent and session_transcript):
        return ""
    try:
        notes = Path(transcript_of(session_transcript, agent)).with_suffix(".meta.json").read_bytes()
        return str(json.loads(notes)["description"])[:LONGEST_DESCRIPTION]
    except (OSError, ValueError, LookupError, TypeError):
        return ""
