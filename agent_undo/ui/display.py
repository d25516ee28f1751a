"""What the shim draws in Claude Code. A button is a label, and the words that it runs as a command."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from agent_undo.app.controls import Controls, Work
from agent_undo.app.references import signed
from agent_undo.app.status import Status
from agent_undo.errors import UsageError
from agent_undo.system import settings
from agent_undo.system.settings import Settings
from agent_undo.ui import width
from agent_undo.ui.lines import clean
from agent_undo.ui.wording.phrases import SLASH, count, some
from agent_undo.ui.wording.status import status_line

_LONGEST_NAME = 30

Json = dict[str, Any]


def display(status: Status, ended: Collection[str], unplaced: Collection[str]) -> Json:
    """`ended` are the calls that the client has seen end, and `unplaced` those of a turn that is over."""
    try:
        chosen = settings.load()
    except UsageError:
        chosen = Settings()  # the hooks say what is wrong
    line = clean(status_line(status))
    shown: Json = {
        "status": line if chosen.status_line and not status.stopped else "",
        "warning": line if status.stopped else "",
        "undo_buttons": chosen.undo_buttons,
        "completion": chosen.completion,
        "review_key": chosen.review_key,
        "calls": {},
        "turns": {},
        "place": [],
        "watch": "",
        "is_behind": status.starting,
    }
    if found := status.controls:
        shown["is_behind"] = status.starting or not found.open_calls.isdisjoint(ended)
        shown["calls"] = {call: {"buttons": _buttons(work)} for call, work in found.calls.items()}
        shown["turns"] = {_row(found, turn): _turn(turn, work) for turn, work in found.turns.items()}
        shown["watch"] = found.steps_file
        over = {found.turn_of.get(call) for call in unplaced} if chosen.turn_line else set()
        worthy = (
            turn
            for turn, work in found.turns.items()
            if work.files or work.can_undo or work.is_partly_unrecorded
        )
        shown["place"] = [_row(found, turn) for turn in sorted(worthy) if turn in over]
    return shown


def _row(found: Controls, turn: int) -> str:
    return f"{found.session[:8]}-t{turn}"


def _turn(turn: int, work: Work) -> Json:
    text = f"t{turn}"
    if work.can_redo:
        text += " partly undone" if work.can_undo else " undone"
    if work.is_partly_unrecorded:
        text += " (not all recorded)"
    text += f": {count(len(work.files), 'file')}, +{work.added} -{work.removed}"
    stands = work.can_undo or work.new_files
    review = [{"label": "review", "args": f"review t{turn - 1}"}] if stands else []
    return {
        "text": clean(f"{text} · {some(list(map(_name, work.files)))}" if work.files else text),
        "buttons": [*review, *_buttons(work)[: 1 if work.can_undo else None]],
        "keys": f"· {SLASH} review · undo: {SLASH} t{turn}" if stands else "",
    }


def _buttons(work: Work) -> list[Json]:
    refs = " ".join(work.refs)
    name = some([ref if ref.startswith("t") else signed(ref) for ref in work.refs])
    buttons = []
    if work.can_undo:
        buttons.append({"label": f"undo {name}", "args": refs})
    elif work.new_files:
        new = (
            count(len(work.new_files), "new file") if work.new_files[1:] else clean(_name(work.new_files[0]))
        )
        buttons.append({"label": f"undo {name}: remove {new}", "args": f"{refs} --delete-created"})
    if work.can_redo:
        buttons.append({"label": f"redo {name}", "args": f"redo {refs}"})
    return buttons


def _name(path: str) -> str:
    return width.cut(path.rpartition("/")[2], _LONGEST_NAME)
