"""What a command may be about to move or copy into the project, from where no snapshot reaches."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agent_undo.scan.snapshot import Snapshot
from agent_undo.store.calls import CallInfo, Operand
from agent_undo.store.project import Project
from agent_undo.system import files
from agent_undo.system.naming import paths_named

_MOVES = re.compile(r"(?<![a-z])(mv|cp|rm|move|rename|copy|copyfile|copytree|rsync|ditto)(?![a-z])")
_BETWEEN_PIPELINES = re.compile(r"&&|\|\||;|(?<!\\)\n")
_ONLY_REMOVES = re.compile(r"[\s(]*(rm|rmdir)\s")
_MOST_PIPELINES = 100
_MOST = 2000  # paths that are looked at


def named_together(call: CallInfo) -> list[set[str]]:
    """The paths that each of the command's pipelines names, but for those that only remove."""
    if call.tool.startswith("mcp__"):
        return [paths_named(call.command, call.cwd)]
    pipelines = _BETWEEN_PIPELINES.split(call.command, _MOST_PIPELINES)
    return [paths_named(each, call.cwd, call.command) for each in pipelines if not _ONLY_REMOVES.match(each)]


def operands_of(project: Project, snapshot: Snapshot, call: CallInfo) -> tuple[Operand, ...]:
    """What the command names and the snapshot does not hold. Call it before the command runs."""
    if not _MOVES.search(f"{call.tool} {call.command}"):
        return ()
    operands = {}
    for location in islice(_expanded(set().union(*named_together(call))), _MOST):
        with suppress(OSError):
            found = os.lstat(location)
            path = project.key(files.identity(location))
            if path and not (snapshot.covers(path) and snapshot.state(path).known):
                operands[path] = Operand(
                    path=path,
                    is_folder=stat.S_ISDIR(found.st_mode),
                    size=found.st_size,
                    modified=found.st_mtime_ns,
                    inode=found.st_ino,
                )
    return tuple(operands.values())


def _expanded(locations: set[str]) -> Iterator[str]:
    """The paths, and then what the wildcards in their last names match."""
    ordered = sorted(locations, key=len)
    yield from ordered
    for folder, name in map(os.path.split, ordered):
        if glob.has_magic(name):
            yield from glob.iglob(os.path.join(glob.escape(folder), name))
