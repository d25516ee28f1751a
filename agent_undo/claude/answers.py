"""What a hook can say back to Claude Code."""

from __future__ import annotations

from typing import Any

Answer = dict[str, Any]


def to_user(message: str) -> Answer:
    return {"systemMessage": message}


def to_claude(event: str, context: str) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


def instead_of_prompt(reply: str) -> Answer:
    """Shows the reply, and calls no model."""
    specific = {"hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": True}
    return {"decision": "block", "reason": reply, "hookSpecificOutput": specific}


def with_input(arguments: dict[str, Any]) -> Answer:
    """Gives a tool other arguments, and leaves its permission to the user's rules."""
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}}


def permission(decision: str, reason: str) -> Answer:
    specific = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": specific}
