"""Records as JSON, one a line. Decoding checks every field, so a damaged line is never half believed."""

from __future__ import annotations

import json
import re
from functools import partial
from typing import Any, Callable

from agent_undo.model import ABSENT, Change, Kind, State
from agent_undo.patch.hunks import Edit
from agent_undo.store import records
from agent_undo.store.records import Move, Part, Record, Verb

FORMAT = 1
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
TYPES: dict[str, type] = {
    "session": records.Header,
    "origin": records.Origin,
    "turn": records.Turn,
    "stop": records.Stop,
    "entry": records.Entry,
    "outside": records.Outside,
    "mark": records.Mark,
    "kept": records.Kept,
    "step": records.Step,
    "ended": records.Ended,
}
_NAMES = {kind: name for name, kind in TYPES.items()}
_BLOB = re.compile(r"[0-9a-f]{40}")
_KINDS = {kind.value: kind for kind in Kind}


def encode(record: Record) -> bytes:
    version = {"format": FORMAT} if isinstance(record, records.Header) else {}
    return dumps({"type": _NAMES[type(record)], **version, **_plain(record)}).encode() + b"\n"


def decode(line: bytes) -> Record:
    fields = json.loads(line)
    kind = TYPES[fields.pop("type")]
    fields.pop("format", None)
    record: Record = build(kind, fields)
    return record


def opening(kind: type) -> bytes:
    """How every line of this kind of record starts."""
    return b'{"type":"%s",' % _NAMES[kind].encode()


def dumps(value: object) -> str:
    """JSON for any mix of records, their parts and plain values."""
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, (Kind, Verb)):
        return value.value
    if isinstance(value, set):
        return sorted(value)
    # Defaults are left out; they are the class's attributes.
    kind, fields = type(value), vars(value)
    return {name: fields[name] for name in kind.__annotations__ if fields[name] != getattr(kind, name, kind)}


def build(kind: Any, fields: dict[str, Any]) -> Any:
    """An instance of a dataclass from its JSON form."""
    types = kind.__annotations__
    for name, value in fields.items():
        scalar = _SCALARS.get(types[name])
        if scalar is None:
            fields[name] = READERS[types[name]](value)
        elif type(value) not in scalar:
            raise TypeError(name)
    return kind(**fields)


def register(*kinds: type) -> None:
    """Let these dataclasses, and lists of them, be fields of others."""
    for kind in kinds:
        READERS[kind.__name__] = partial(build, kind)
        READERS[f"list[{kind.__name__}]"] = partial(_build_all, kind)
        READERS[f"tuple[{kind.__name__}, ...]"] = each(partial(build, kind))


def _build_all(kind: type, values: list[dict[str, Any]]) -> list[Any]:
    return [build(kind, fields) for fields in values]


def _state(fields: dict[str, Any]) -> State:
    kind = _KINDS[fields["kind"]]
    if kind is Kind.ABSENT:
        return ABSENT
    if kind is Kind.UNKNOWN:
        return State.unknown(str(fields["reason"]) or "unknown")
    blob, mode = fields.get("blob", ""), fields.get("mode", 0)
    if mode & ~0o7777 or (kind is not Kind.FOLDER and not _BLOB.fullmatch(blob)):
        raise ValueError("state")
    return State(kind, blob, mode)


def each(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda values: tuple(map(read, values))


_SCALARS: dict[str, tuple[type, ...]] = {"int": (int,), "float": (int, float), "str": (str,), "bool": (bool,)}
READERS: dict[str, Callable[[Any], Any]] = {
    "State": _state,
    "Verb": Verb,
    "list[str]": list,
    "set[str]": set,
    "tuple[int, ...]": each(int),
    "tuple[str, ...]": each(str),
    "tuple[Edit, ...]": each(lambda numbers: Edit(*map(int, numbers))),
    "tuple[tuple[str, int], ...]": each(lambda pair: (str(pair[0]), int(pair[1]) & 0o7777)),
    "tuple[tuple[int, int], ...]": each(lambda pair: (int(pair[0]), int(pair[1]))),
}
register(Change, Part, Move)
