"""Whether a command can run inside Claude Code's Bash sandbox, as the user has configured that."""

from __future__ import annotations

import errno
import os
import tempfile
from contextlib import closing

from agent_undo.app.context import Caller, NothingRecorded, find_project
from agent_undo.claude import sandbox
from agent_undo.errors import Refused
from agent_undo.model import is_within
from agent_undo.store.format import SETTINGS
from agent_undo.store.project import Project
from agent_undo.store.stat_cache import StatCache, join
from agent_undo.system import places, processes, settings

# A hidden folder is an empty one that takes writes and forgets them, so what should be in it is missing.
_KEPT_OUT = (errno.EROFS, errno.EPERM, errno.EACCES, errno.ENOENT)


class Confined(Refused):
    def __init__(self, obstacle: str) -> None:
        super().__init__(
            f"This shell runs in {processes.SANDBOX}, which {obstacle}.",
            "Claude can list and undo with agent-undo's undo tool. "
            "The user can type any command in the slash command, or in a terminal of their own.",
        )


def check(caller: Caller) -> None:
    """Refuse, unless we can write to the store and see what the hooks see. Even a list records first."""
    if not processes.is_sandboxed():
        return
    _check_store()
    try:
        project = find_project(caller)
    except NothingRecorded:
        return
    project.hurried = caller.is_claude
    with closing(project), project.locked():
        # The hook of this very call has stored them.
        if project.db.load(SETTINGS) not in (None, settings.load()):
            raise Confined("does not show it the settings that agent-undo records with")
        if path := _hidden_record(project):
            raise Confined(f"hides {path}")


def _check_store() -> None:
    try:
        tempfile.TemporaryFile(dir=places.store() / "locks").close()
    except OSError as error:
        if error.errno in _KEPT_OUT:
            raise Confined(f"does not let it write to the store in {places.store()}") from None


def _hidden_record(project: Project) -> str:
    """A recorded path that the sandbox hides. A scan would take it for deleted, and a write to it vanish."""
    cache = StatCache(project.db)
    hidden = sandbox.hidden_paths()
    for path in filter(None, map(project.key, hidden)):
        if cache.get(path):
            return path
    # What is recorded outside the project has no rows for the folders above it.
    for folder, names, _ in cache.listings():
        if any(is_within(folder, each) for each in hidden):
            for path in (join(folder, name) for name in names.split("/")):
                if not os.path.lexists(path):
                    return path
    return ""
