"""Writing a repository's index. Only the transaction uses this."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from agent_undo.system import git
from agent_undo.system.repository import Repository, Staged, blobs_in, listing_of


@contextmanager
def index_following(repository: Repository | None, written: Collection[str]) -> Iterator[None]:
    """Keep staged what is, and nothing else, while HEAD moves."""
    commit = repository.resolve("HEAD") if repository else ""
    staged = repository.differences(commit)[0] if repository else {}
    yield
    if repository and repository.resolve("HEAD") != commit:
        set_staged(repository, staged, written)


def set_staged(repository: Repository, wanted: Staged, written: Collection[str]) -> None:
    """Make the index HEAD's commit with these on top. No file is read, so no filter runs.

    `written` are the files that the step is about to write.
    """
    staged, committed = repository.differences(repository.resolve("HEAD"))
    entries = {path: lines for path, lines in {**committed, **wanted}.items() if staged.get(path) != lines}
    if not entries:
        return
    skipped = _to_skip(repository, [path for path, lines in entries.items() if blobs_in(lines)], written)
    # Removals first: a file may take a folder's place, and a conflict has several entries.
    nothing = b"0" * len(next(iter(entries.values())).split(b" ")[1])
    removals = b"".join(b"0 %s 0\t%s\0" % (nothing, path) for path in entries)
    lines = (line + b"\0" for line in listing_of(entries).split(b"\0")[:-1] if int(line.split(b" ")[0], 8))
    update = partial(repository.run, "update-index", "-z", index="", deadline=git.LONG_DEADLINE)
    update("--index-info", stdin=removals + b"".join(lines))
    if skipped:
        update("--skip-worktree", "--stdin", stdin=b"".join(path + b"\0" for path in skipped))


def _to_skip(repository: Repository, paths: list[bytes], written: Collection[str]) -> list[bytes]:
    """The paths that git must not look for in the work tree, or it would take them for changed."""
    listed = set(repository.run("ls-files", "-t", "-z", index="").split(b"\0"))
    is_sparse = repository.lines("config", "--bool", "core.sparseCheckout", fine=(0, 1)) == ["true"]

    def is_left_out(path: bytes) -> bool:
        location = f"{repository.tree}/{os.fsdecode(path)}"
        is_new = is_sparse and b"H " + path not in listed
        return is_new and location not in written and not os.path.lexists(location)

    return [path for path in paths if b"S " + path in listed or is_left_out(path)]
