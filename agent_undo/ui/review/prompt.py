"""A line to type into. It takes keys from the very next one, so no letter typed ahead becomes a command."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text

from agent_undo.ui.lines import clean


@dataclass
class Prompt:
    label: str
    submit: Callable[[str], None]
    before: str = ""  # the caret
    after: str = ""

    @property
    def text(self) -> str:
        return (self.before + self.after).strip()

    def insert(self, text: str) -> None:
        self.before += re.sub(r"[\t\r\n]+", " ", text)

    def edit(self, key: str) -> None:
        before, after = self.before, self.after
        start, end = ("", before + after), (before + after, "")
        self.before, self.after = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            "home": start,
            "ctrl+a": start,
            "end": end,
            "ctrl+e": end,
            "ctrl+u": ("", after),
            "ctrl+k": (before, ""),
            "ctrl+w": (before[: before.rstrip().rfind(" ") + 1], after),
        }.get(key, (before, after))

    def draw(self, width: int) -> Text:
        label = f" {self.label} "
        after = clean(self.after) or " "
        before = clean(self.before)[-width:]
        while before and cell_len(label + before) >= width:
            before = before[1:]
        return Text.assemble((label, "bold"), before, (after[0], "reverse"), after[1:])
