"""Undoes a formatter's change around lines that have since been restored, which have their old layout."""

from __future__ import annotations

from collections.abc import Sequence

from agent_undo.patch.force import settle
from agent_undo.patch.languages import language_of
from agent_undo.patch.line_by_line import line_by_line
from agent_undo.patch.outcome import Undone
from agent_undo.patch.tokens import LARGEST, tokens_of


def unformat(versions: Sequence[bytes], wanted: bytes, path: str) -> Undone | None:
    """None unless the change is one of layout alone, and so is what the result does to the last version."""
    language = language_of(path, wanted)
    if language is None or max(len(wanted), len(versions[-1])) > LARGEST:
        return None

    def is_layout(one: bytes, other: bytes) -> bool:
        return tokens_of(one, language).document.keys == tokens_of(other, language).document.keys

    if not is_layout(versions[0], wanted):
        return None
    finest = line_by_line(versions, wanted, skips=True)
    data = (
        finest.data
        if finest and is_layout(finest.data, versions[-1])
        else settle(versions, wanted, path).kept
    )
    return Undone(data, (), lambda: [data]) if is_layout(data, versions[-1]) else None
