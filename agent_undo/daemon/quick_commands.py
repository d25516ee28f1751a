"""The slash commands that run in the server, as starting Python would take most of their time."""

from __future__ import annotations

import json
import threading
from typing import Any

from agent_undo.daemon.inbox import Letter
from agent_undo.ui import commands, slash

# The others need the user's environment, or compute for so long that hooks would wait for the interpreter.
_QUICK = ("list", "undo", "redo")


def load() -> None:
    for command in _QUICK:
        commands.handler_of(command)


def start(letter: Letter) -> None:
    """Run the letter's command beside the daemon, or hand it back."""
    asked = json.loads(letter.payload)
    if slash.command_of(asked) in _QUICK and letter.is_waiting():
        threading.Thread(target=_run, args=(letter, asked), daemon=False).start()
    else:
        letter.hand_back()


def _run(letter: Letter, asked: dict[str, Any]) -> None:
    reply = b""
    try:
        reply = json.dumps(slash.reply_to_shim(asked, is_claude=False)).encode()
    finally:
        letter.answer(reply)
