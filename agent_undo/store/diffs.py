"""Line differences between stored states: git finds them, and unidiff reads them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agent_undo.model import Change, Kind, State
from agent_undo.patch import text
from agent_undo.patch.hunks import Edit
from agent_undo.store.index import index_line
from agent_undo.store.objects import Damaged, Objects
from agent_undo.system.git import LONG_DEADLINE, GitFailed


def edits_of(objects: Objects, changes: Sequence[Change]) -> list[tuple[Edit, ...]]:
    """Each change's edits; none where it has no lines."""
    edits: list[tuple[Edit, ...]] = []
    rewritten: dict[int, tuple[str, str]] = {}
    for index, change in enumerate(changes):
        old, new = _flat(objects, change.before), _flat(objects, change.after)
        if old is None or new is None or change.before.blob == change.after.blob:
            edits.append(())
            continue
        edits.append((Edit(0, _count_lines(old[1]), 0, _count_lines(new[1])),))
        if old[1] and new[1] and old[0] != new[0]:
            rewritten[index] = old[0], new[0]
    for index, found in _ask_git(objects, rewritten).items():
        edits[index] = found
    return edits


def as_patch(objects: Objects, changes: Sequence[Change], renames: bool = True) -> bytes:
    """A patch that `git apply` takes."""
    sides = [side for change in changes for side in change.by_path()]
    with tempfile.TemporaryDirectory(dir=objects.git.folder) as scratch:
        before = _tree(objects, Path(scratch, "before"), [(side.path, side.before) for side in sides])
        after = _tree(objects, Path(scratch, "after"), [(side.path, side.after) for side in sides])
    pairing = "-M100%" if renames else "--no-renames"
    return objects.git.run("diff-tree", "-p", "--binary", pairing, before, after, deadline=LONG_DEADLINE)


def _tree(objects: Objects, index: Path, states: list[tuple[str, State]]) -> str:
    for _, state in states:
        objects.give_to_git(state.blob)
    lines = b"".join(index_line(path.lstrip("/"), state) for path, state in states if state.blob)
    objects.git.run("update-index", "-z", "--index-info", stdin=lines, index=index, deadline=LONG_DEADLINE)
    return objects.git.run("write-tree", index=index, deadline=LONG_DEADLINE).decode().strip()


def _flat(objects: Objects, state: State) -> tuple[str, bytes] | None:
    """The name and bytes of the form in which git can find lines."""
    if state.absent:
        return "", b""
    try:
        data = objects.get(state.blob) if state.kind is Kind.FILE else None
    except Damaged:
        return None
    if data is None or not text.is_text(data):
        return None
    objects.give_to_git(state.blob)
    flat = text.flatten(data)
    return (state.blob if flat is data else objects.put(flat)), flat


def _count_lines(flat: bytes) -> int:
    newlines = flat.count(b"\n")
    return newlines + 1 if flat and not flat.endswith(b"\n") else newlines


def _ask_git(objects: Objects, pairs: dict[int, tuple[str, str]]) -> dict[int, tuple[Edit, ...]]:
    """The edits of each pair of blobs.

    One git does all: the pairs become two trees, with their numbers for names.
    """
    if not pairs:
        return {}
    from unidiff.patch import PatchSet  # only a recorder or a diff pays for this import

    trees = []
    for side in (0, 1):
        members = (b"100644 %09d\0%s" % (index, bytes.fromhex(pair[side])) for index, pair in pairs.items())
        trees.append(objects.put(b"".join(members), b"tree"))
    try:
        diff = objects.git.run("diff-tree", "-p", "-U0", "--text", *trees, deadline=5 + len(pairs) / 500)
    except GitFailed:
        return {}  # each file stays one hunk
    finally:
        for tree in trees:
            objects.discard(tree)
    return {
        int(file.path): tuple(
            Edit(
                *_range(hunk.source_start, hunk.source_length), *_range(hunk.target_start, hunk.target_length)
            )
            for hunk in file
        )
        for file in PatchSet(os.fsdecode(diff), metadata_only=True)
    }


def _range(start: int, length: int) -> tuple[int, int]:
    """A hunk's range counted from 0. Git counts from 1, and places an empty range after the line it names."""
    return (start - 1 if length else start), length
