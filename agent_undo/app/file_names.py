"""Which recorded files a path, a folder, a glob or a bare name stands for."""

from __future__ import annotations

import os
import re
from difflib import get_close_matches

from agent_undo.app.context import Context
from agent_undo.errors import Refused
from agent_undo.model import is_within
from agent_undo.system.patterns import Patterns
from agent_undo.undo.targets import paths_in

_GLOB = re.compile(r"[*?\[]")
_MOST_NAMED = 4
_LONGEST_PATH = 4096


def matching(context: Context, typed: str) -> set[str]:
    """A path that is there, or is on record, means itself. Only otherwise is it a glob or a name."""
    return {path for paths in _by_meaning(context, typed).values() for path in paths}


def check_is_one(context: Context, typed: str) -> None:
    """Refuse a bare name that several files or folders have."""
    meanings = sorted(_by_meaning(context, typed))
    if len(meanings) > 1:
        named = ", ".join(map(context.typed, meanings[:_MOST_NAMED]))
        raise Refused(
            f"{typed} is the name of {len(meanings)} paths: {named}{', …' * bool(meanings[_MOST_NAMED:])}.",
            "Give the one that you mean, or a glob for all of them.",
        )


def exists(context: Context, typed: str) -> bool:
    return os.path.lexists(context.project.locate(context.key(typed)))


def near(context: Context, typed: str) -> list[str]:
    """The recorded files with a name like this one's, as the caller would type them."""
    paths = sorted(paths_in(context.session.entries.values()))
    names = get_close_matches(os.path.basename(typed)[:255], set(map(os.path.basename, paths)), 1, 0.7)
    return [context.typed(path) for path in paths if os.path.basename(path) in names][:_MOST_NAMED]


def _by_meaning(context: Context, typed: str) -> dict[str, set[str]]:
    """The matching paths, under each thing that the word may mean."""
    paths = paths_in(context.session.entries.values())
    key = context.key(typed)
    literal = {path for path in paths if is_within(path, key)}
    if literal or len(typed) > _LONGEST_PATH or exists(context, typed):
        return {key: literal}
    if _GLOB.search(typed):
        pattern = f"/{key.lstrip('/')}" if "/" in typed.rstrip("/") else f"**/{typed}"
        patterns = Patterns([pattern])
        return {key: set(filter(patterns.match, paths))}
    found: dict[str, set[str]] = {}
    for path in paths:
        above, name, _ = f"/{path}/".partition(f"/{typed.rstrip('/')}/")
        if name and not path.startswith("/"):
            found.setdefault((above + name)[1:-1], set()).add(path)
    return found
