"""Notices an undo that was in the right place and still left a file that does not parse."""

from __future__ import annotations

import warnings
from collections.abc import Callable

# Beyond these sizes in bytes, parsing would cost more than the undo.
_PYTHON_LIMIT = 200_000
_JSON_LIMIT = 4_000_000


def broke(path: str, was: bytes, now: bytes) -> str | None:
    """What is wrong with a Python or JSON file that parsed as `was` and does not as `now`."""
    name, size = path.lower(), max(len(was), len(now))
    check: Callable[[bytes], str | None]
    if name.endswith((".py", ".pyi", ".pyw")) and size <= _PYTHON_LIMIT:
        language, check = "Python", _python_fault
    elif name.endswith((".json", ".ipynb")) and size <= _JSON_LIMIT:
        language, check = "JSON", _json_fault
    else:
        return None
    try:
        fault = check(now)
        return f"no longer parses as {language} ({fault})" if fault and not check(was) else None
    except (RecursionError, MemoryError):  # nested too deeply to tell
        return None


def _python_fault(data: bytes) -> str | None:
    import symtable  # parses in half the time of `ast`, which builds a Python object for each node

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            symtable.symtable(data, "<file>", "exec")  # type: ignore[arg-type]  # takes bytes too
    except SyntaxError as error:
        return f"line {error.lineno or 1}: {error.msg}"
    except ValueError as error:
        return str(error)
    return None


def _json_fault(data: bytes) -> str | None:
    import json

    try:
        json.loads(data, parse_int=str)  # int() rejects very long numbers, which JSON allows
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg}"
    except ValueError as error:
        return str(error)
    return None
