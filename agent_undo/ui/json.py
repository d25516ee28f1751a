"""What `--json` prints: every key of every answer, spelled as it was released.

A key never changes or goes. A field that is not listed here is not printed.
"""

from __future__ import annotations

import json
from enum import Enum
from typing import Any

# By the class's name, so that no command imports the modules of the others.
_KEYS = {
    # list, review
    "Listing": "session entries more narrowed remarks turns earlier",
    "Heading": "ref number time prompt entries",
    "StepsTaken": "session steps more",
    "StepView": "verb target turn time refs paths why by_claude",
    "Claimed": "refs paths cleared",
    "EntryView": "ref tool turn time label agent background gap is_edit undone parts description task",
    "PartView": (
        "ref path change kind source undone reverted uncertain doubt unrecorded ignored noise kept hunks"
        " dropped replaces partly_undone git outside is_data mine"
    ),
    "HunkView": "ref line removed added preview undone kept partly_undone cell old new mine",
    "GitView": "what name tree old new motion lost gained",
    "Remarks": "interrupted damaged_lines uncovered successor",
    "Interrupted": "verb done files",
    # undo, redo, goto, rewind, fork, summarize, recover
    "Outcome": (  # ui/ways.py adds message and ways
        "verb session target dry_run done left cautions held_back diffs branch remarks flags others_could"
        " typed status places taken_in dropped"
    ),
    "Way": "key label arguments",
    "Done": "ref path change source applied partly git",
    "SkippedView": "ref path cause refused detail blockers line before after now ignored cell",
    "BlockerView": "ref turn session is_undo uncertain are_markers",
    "Notice": "path concern detail line lines lines_taken spans cells",
    "Branch": "session prompt in_place summarized last_turn",
    # show, diff
    "Diff": "session files remarks gaps patch since",
    "FileDiff": (
        "ref path change kind source old_mode new_mode added removed note doubt undone hunks replaces git"
    ),
    "HunkDiff": "ref old_start old_count new_start new_count lines undone partly_undone cell",
    # turns, mark, blame
    "Turns": "session turns current remarks",
    "TurnView": "ref number time prompt names entries files added removed undone",
    "Marked": "name turn",
    "Blame": "session path line lines remarks incomplete",
    "BlamedLine": "line text ref entry turn session prompt uncertain undo place",
    # statusline, sessions, gc, purge, doctor, demo, help
    "Status": "entry stopped uncovered starting",
    "SetUp": "installed changed settings previous",
    "TerminalSetUp": "installed changed command shell startup_file",
    "Sessions": "store size limit sessions needed",
    "SessionView": "session project time entries size alive prompt",
    "Freed": "removed freed size over_limit dropped needed cramped",
    "Report": "checks gaps status cover is_installed",
    "Cover": "what paths files size reason is_more",
    "Check": "detail fix name ok",
    "Demo": "prompt listing ref outcome before after",
    "Command": "operands summary flags examples",
}


def encode(answer: object) -> bytes:
    return json.dumps(answer, default=_plain).encode() + b"\n"


def fields_of(value: object) -> dict[str, Any]:
    return {key: getattr(value, key) for key in _KEYS[type(value).__name__].split()}


def _plain(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return fields_of(value)
