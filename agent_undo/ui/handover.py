"""What the shim does beyond showing a reply: lending its terminal to the review, and switching sessions."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agent_undo.app.context import Caller
from agent_undo.app.outcome import Outcome
from agent_undo.errors import UndoError
from agent_undo.store.project import checked
from agent_undo.system import files, places
from agent_undo.ui import commands, limit, lines, pasting
from agent_undo.ui.commands import Reply
from agent_undo.ui.lines import Line
from agent_undo.ui.wording import outcomes
from agent_undo.ui.wording.phrases import SLASH

_LENT = "AGENT_UNDO_LENT_BY"  # the session whose terminal the review has
_INTERRUPTED = 130  # the status after Ctrl+C


def to_review(command: Sequence[str], session: str) -> dict[str, object]:
    _last_words_of(session).unlink(missing_ok=True)
    return {"argv": command, "env": {_LENT: session}, "then": {"reviewed_since": time.time()}}


def leave_last_words(said: Sequence[Line], rewound: Outcome | None) -> bool:
    """Leave them for the shim, if the terminal is lent: Claude Code draws over what we print."""
    session = os.environ.get(_LENT)
    if session:
        words = {"lines": [line.text for line in said], "switch": switch(rewound)}
        files.replace_file(_last_words_of(session), json.dumps(words).encode())
    return bool(session)


def after_review(caller: Caller, since: float, status: int) -> tuple[Reply, dict[str, object]]:
    """What to say once the review has closed, and the switch that it asked for."""
    from agent_undo.app.steps_taken import steps_taken
    from agent_undo.ui.wording import history

    path = _last_words_of(caller.session or "")
    words = json.loads(path.read_bytes()) if path.exists() else {"lines": [], "switch": {}}
    path.unlink(missing_ok=True)
    try:
        said = [*history.after_review(steps_taken(caller, True, since)), *map(Line, words["lines"])]
    except UndoError as error:
        return commands.failure(error), {}
    if status not in (0, _INTERRUPTED):
        again = pasting.own_command(["review", "--session", caller.session or ""])
        said += map(Line, ("It ended with a fault. To see which, run this in a terminal:", again))
    return Reply(said, ask_again=None), words["switch"]


def _last_words_of(session: str) -> Path:
    return places.runtime() / f"review-{checked(session)}"


def switch(result: object) -> dict[str, object]:
    """What the shim needs to switch to a new session.

    The switch clears the screen, so what was done to the files is said again after it.
    """
    if not (isinstance(result, Outcome) and result.branch) or result.dry_run:
        return {}
    if result.branch.is_for_editor or not result.branch.in_place:
        return {}
    code = outcomes.outcome(replace(result, branch=None), SLASH) if result.done or result.left else ()
    shown = limit.fitted(Reply(list(code), ask_again=None), lines.plain)[0] if code else ""
    said = [line.removeprefix("agent-undo: ") for line in shown.splitlines()]
    said += outcomes.what_stays(result, SLASH)
    said.append(f"this is a new session. To return to the old one: /resume {result.session}")
    return {"resume": result.branch.session, "prompt": result.branch.prompt, "afterwards": said}
