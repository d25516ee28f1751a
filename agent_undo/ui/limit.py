"""How much of a reply goes into the conversation. The slash command and the tools both ask here."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from agent_undo.errors import Refused
from agent_undo.ui import lines, pasting
from agent_undo.ui.commands import Reply, failure
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.wording.phrases import count

MOST_CHARACTERS = 24_000  # with the client's framing, that stays under 25,000
_LONGEST_LINE = 1200  # in a reply that is cut
_CHARACTERS_AN_ITEM = 100  # where JSON keeps N items of each list, it keeps N + 1 times this of each text

Render = Callable[[Sequence[Line]], str]


def fitted(reply: Reply, render: Render) -> tuple[str, int]:
    """The reply as text within the limit, and its status."""
    whole = reply.lines if reply.verbatim is None else lines.of_bytes(reply.verbatim)
    text = render(whole or [Line("agent-undo: nothing to show.")])
    if trouble := _trouble_with_patch(reply, whole, text):
        refusal = Refused(f"The patch {trouble}, and a part of one is no use.", _way_to_the_rest(reply))
        return fitted(failure(refusal, as_json=reply.is_json), render)
    if _fits(text):
        return text, reply.status
    note = f"This reply is cut. {_way_to_the_rest(reply)}"
    if reply.is_json:
        data = json.loads(whole[0].text)
        return _longest(lambda most: render([Line(_cut_json(data, most, note))])), reply.status
    return _longest(lambda most: render([*_cut_lines(whole, most), Line(note, Style.DIM)])), reply.status


def _fits(text: str) -> bool:
    return len(text.encode("utf-16-le")) <= 2 * MOST_CHARACTERS  # the client counts an emoji as two


def _longest(cut_to: Callable[[int], str]) -> str:
    """The longest text that fits. It is measured as rendered, since escapes and fences add to it."""
    low, high = 0, MOST_CHARACTERS
    while low < high:
        middle = (low + high + 1) // 2
        if _fits(cut_to(middle)):
            low = middle
        else:
            high = middle - 1
    return cut_to(low)


def _trouble_with_patch(reply: Reply, whole: Sequence[Line], text: str) -> str:
    if getattr(reply.data, "patch", None) is None:
        return ""
    if not _fits(text):
        return "is too long to show here"
    is_altered = any(lines.clean(line.text) != line.text for line in whole)
    return "holds characters that cannot be shown here" if is_altered else ""


def _way_to_the_rest(reply: Reply) -> str:
    if reply.ask_again is None:
        return "The command itself ran in full; list --all shows where each change stands."
    command = pasting.own_command(reply.ask_again)
    if not reply.ask_again or len(command) > _LONGEST_LINE:
        return "For all of it, run the same command in a terminal."
    return f"For all of it, run this in a terminal: {command}"


def _cut_lines(whole: Sequence[Line], most: int) -> list[Line]:
    """Up to this many lines. Some are from the end, where refusals, totals and next steps stand."""
    if len(whole) > most:
        last = most // 5
        gap = Line(f"… {count(len(whole) - most, 'line')} left out", Style.DIM)
        whole = [*whole[: most - last], gap, *whole[len(whole) - last :]]
    return [Line(_cut_text(text, _LONGEST_LINE), style) for text, style in whole]


def _cut_text(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} … {text[-length // 2 :]}"


def _cut_json(data: dict[str, Any], most: int, note: str) -> str:
    shortened = _shortened(data, most)
    if "more" in data and len(data["entries"]) > most:
        shortened["more"] = True
    return json.dumps({**shortened, "cut": note})


def _shortened(value: Any, most: int) -> Any:
    """The value with every key, but only the start of each list."""
    if isinstance(value, dict):
        return {key: _shortened(item, most) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, most) for item in value[:most]]
    return _cut_text(value, (most + 1) * _CHARACTERS_AN_ITEM) if isinstance(value, str) else value
