"""Copies that are kept only if a record comes to name them."""

from __future__ import annotations

import stat
import time
from pathlib import Path

from agent_undo.model import Kind, State
from agent_undo.scan.reader import is_racy, signature, state_of
from agent_undo.store.capture import capture, take_in
from agent_undo.store.coverage import Coverage
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import Row
from agent_undo.system import files, sqlite_files
from agent_undo.system.copying import OutOfTime
from agent_undo.system.dataless import DATALESS, is_dataless
from agent_undo.system.settings import MIB


def store_passing(project: Project, coverage: Coverage, path: str, deadline: float) -> Row | None:
    """Copy a file or link for the time being. None if there is none."""
    location = project.locate(path)
    found = sqlite_files.lstat(location)
    if found is None:
        return None
    try:
        if stat.S_ISLNK(found.st_mode):
            with project.objects.passing.scratch() as copy:
                Path(copy).write_bytes(files.read(location, found))
                state = state_of(found, take_in(project.objects, copy, project.objects.passing, False))
        elif stat.S_ISDIR(found.st_mode):
            state = State(Kind.FOLDER, mode=stat.S_IMODE(found.st_mode))
        elif found.st_size > coverage.settings.max_named_mib * MIB:
            state = State.unknown(f"it is too large (over {coverage.settings.max_named_mib:g} MiB)")
        elif is_dataless(found):
            state = State.unknown(DATALESS)
        else:
            state = state_of(found, capture(project.objects, location, project.objects.passing, deadline))
    except OutOfTime as error:
        state = State.unknown(str(error))
    except OSError as error:
        state = State.unknown(f"it could not be read ({files.explain(error)})")
    return Row(state, signature(found), is_racy(found, time.time()))
