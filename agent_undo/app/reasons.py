"""How long the reason for an undo may be. It is journaled, and passed to Claude whole."""

from __future__ import annotations

from agent_undo.errors import UsageError

LONGEST_REASON = 8000


def check_reason(why: str) -> None:
    if len(why) > LONGEST_REASON:
        raise UsageError(
            f"The reason has {len(why):,} characters, and --why takes at most {LONGEST_REASON:,}.",
            "Shorten it, and tell Claude the rest in a prompt.",
        )
