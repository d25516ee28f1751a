"""The files that a user's editor writes by itself, also while a command runs."""

from __future__ import annotations

import re

from agent_undo.model import Change

# Emacs's and LibreOffice's.
_LOCK = re.compile(r"(^|/)(\.#[^/]+|\.~lock\.[^/]+#)$")
# Unsaved text from Emacs and Vim, and agent-shell's log of each turn.
_NOTES = re.compile(r"(^|/)(#[^/]+#$|\.[^/]+\.sw[m-p]$|\.agent-shell/transcripts(/|$))")


def is_editors_doing(change: Change) -> bool:
    """Whether it is an editor's housekeeping. To remove a file that holds text is a loss like any other."""
    return bool(_LOCK.search(change.path) or (_NOTES.search(change.path) and not change.after.absent))
