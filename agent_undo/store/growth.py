"""How large the store is by now, known without walking it: the last measurement, and a tally since then."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass

from agent_undo.system import files, places
from agent_undo.system.jobs import BackgroundJob

_UNIT = 1024
_WORTH_A_LOOK = 0.02  # of the cap: a store that cannot shrink is not measured again at every call


@dataclass(frozen=True)
class Measurement:
    size: int = 0
    limit: int = 0
    needed: int = 0  # what no clean-up can free. It is worked out only for a store that is over the limit


def upkeep_job() -> BackgroundJob:
    return BackgroundJob(places.store() / "locks/upkeep", ("upkeep",))


def add(size: int) -> None:
    """Count bytes that were written. The tally is a file's length, as appending needs no lock."""
    with (
        suppress(OSError),
        open(os.open(_tally(), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file,
    ):
        file.write(bytes(size // _UNIT + 1))


def restart() -> None:
    """Count from nothing, just before the store is measured."""
    with suppress(FileNotFoundError):
        os.unlink(_tally())


def last_measurement() -> Measurement:
    try:
        stored = json.loads((places.store() / "measured").read_bytes())
        return Measurement(int(stored["size"]), int(stored["limit"]), int(stored["needed"]))
    except (OSError, ValueError, LookupError, TypeError):
        return Measurement()


def note(measurement: Measurement) -> None:
    path = places.store() / "measured"
    try:
        files.replace_file(path, json.dumps(asdict(measurement)).encode())
    except OSError:  # the disk may be full
        path.unlink(missing_ok=True)


def may_exceed(limit: int) -> bool:
    """Whether the store may have outgrown the cap since it was measured, or the cap was lowered."""
    tally = files.lstat(_tally())
    grown = tally.st_size * _UNIT if tally else 0
    last = last_measurement()
    return last.size + grown > limit and (grown > limit * _WORTH_A_LOOK or limit < last.limit)


def _tally() -> str:
    return f"{places.store()}/grown"
