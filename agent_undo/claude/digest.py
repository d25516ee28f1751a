"""The turns that a cut removes, as plain text for a summarizer."""

from __future__ import annotations

import json
from collections.abc import Iterator

from agent_undo.claude import jsonl
from agent_undo.claude.cuts import Cut
from agent_undo.claude.jsonl import Record
from agent_undo.claude.transcript import Kind, not_understood, prompt_text, text_of
from agent_undo.errors import Fault

_LONGEST = 40_000
_SHORTEST = 400
_TOOL_SHARE = 10  # what was said is worth this many times the room of a tool's input or output


def cut_text(cut: Cut, limit: int) -> str:
    """The turns after the cut, as text of at most `limit` characters.

    Tool traffic is shortened first, and the middle is left out last.
    """
    try:
        passages = list(_passages(cut))
    except OSError as error:
        raise Fault(f"Cannot read {cut.transcript.path}: {error.strerror}.") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise not_understood(cut.transcript.path) from error
    room = _LONGEST
    while room >= _SHORTEST:
        if sum(min(len(text), room // share) + 2 for text, share in passages) <= limit:
            return "\n\n".join(_shorten(text, room // share) for text, share in passages)
        room = room * 3 // 4
    said = (_shorten(text, _SHORTEST) for text, share in passages if share == 1)
    return _shorten("\n\n".join(said), limit)


def _cut_rows(cut: Cut) -> list[int]:
    tree = cut.transcript
    kept = set(cut.kept)
    live = [row for row in tree.conversation(len(tree.rows) - 1) if row not in kept]
    return [row for row in live if row > cut.kept[-1]] if cut.kept else live


def _passages(cut: Cut) -> Iterator[tuple[str, int]]:
    with open(cut.transcript.path, "rb") as file:
        for index in _cut_rows(cut):
            row = cut.transcript.rows[index]
            if row.kind is not Kind.ATTACHMENT:
                file.seek(row.start)
                _, _, record = next(jsonl.records(file), (0, 0, {}))
                for text, share in _describe(row.kind, record):
                    yield _shorten(text, _LONGEST // share), share


def _describe(kind: Kind, record: Record) -> Iterator[tuple[str, int]]:
    if kind is Kind.PROMPT:
        if record["type"] != "system":  # a prompt that a hook blocked never reached the model
            yield f"User: {prompt_text(record)}", 1
    elif kind is Kind.SUMMARY:
        yield f"Earlier summary: {text_of(record['message']['content'])}", 1
    elif kind is Kind.OTHER:
        if record["type"] in ("user", "attachment"):
            yield f"Notice: {prompt_text(record)}", _TOOL_SHARE
    elif kind in (Kind.REPLY, Kind.RESULT):
        content = record["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text":
                yield f"{'Claude' if kind is Kind.REPLY else 'User'}: {block['text']}", 1
            elif block["type"] == "tool_use":
                yield f"Call {block['name']}: {json.dumps(block['input'], ensure_ascii=False)}", _TOOL_SHARE
            elif block["type"] == "tool_result":
                label = "Error" if block.get("is_error") else "Result"
                yield f"{label}: {text_of(block.get('content') or '')}", _TOOL_SHARE


def _shorten(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    gap = " [...] "
    tail = max(0, room - len(gap)) // 2
    return (text[: max(0, room - len(gap) - tail)] + gap + text[len(text) - tail :])[:room]
