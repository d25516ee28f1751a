"""The objects that a piece of git's state needs, and keeping them where no prune reaches."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from agent_undo.model import Change, GitItem, GitKind, Kind, State, git_item
from agent_undo.store import mirror
from agent_undo.store.capture import take_in
from agent_undo.store.mirror import Mirror
from agent_undo.store.objects import LARGE, Objects
from agent_undo.store.project import Project
from agent_undo.system import copying
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import SYMBOLIC, Repository, Staged, blobs_in, listing_of, staged_in

_REFS = (GitKind.BRANCH, GitKind.TAG, GitKind.HEAD)
_MOST_COMMITS = 1000
_EMPTY_PACK = 44  # bytes at most, with the longer hash


def refs_in(states: Mapping[str, State]) -> dict[str, str]:
    """One work tree's states as `Repository.refs` gives them."""
    items = ((git_item(path), state) for path, state in states.items() if not state.absent)
    return {item.ref: state.value for item, state in items if item and item.kind in _REFS}


def staged_of(objects: Objects, state: State) -> Staged:
    return staged_in(objects.get(state.holds[0])) if state.holds else {}


def needed(objects: Objects, repository: Repository, item: GitItem, state: State) -> set[str]:
    """The objects from which all others are reached."""
    if state.kind is not Kind.GIT or item.is_whole:
        return set()
    if item.kind is GitKind.STASH:
        return {item.name}
    if item.kind is GitKind.STAGED:
        return blobs_in(listing_of(staged_of(objects, state)))
    if item.kind is not GitKind.WORK_TREE:
        return set() if state.value.startswith(SYMBOLIC) else {state.value}
    manifest = mirror.manifest_of(objects, state) if state.holds else []
    head = _head_in(objects, manifest)
    found = set() if head.startswith(SYMBOLIC) else {head}
    # In a scratch copy, as its index may be split or sparse.
    with suppress(GitFailed), tempfile.TemporaryDirectory(dir=objects.git.folder) as scratch:
        mirror.write_out(objects, manifest, scratch)
        Path(scratch, "commondir").write_bytes(os.fsencode(repository.common))
        found |= blobs_in(
            repository.run("ls-files", "--stage", "--sparse", "-z", git_folder=scratch, index="")
        )
    return found


def branch_of(objects: Objects, item: GitItem, state: State) -> str:
    """The full name of the branch that HEAD or a linked work tree is on in this state, if any."""
    head = state.value if item.kind is GitKind.HEAD else ""
    if item.kind is GitKind.WORK_TREE and state.holds:
        head = _head_in(objects, mirror.manifest_of(objects, state))
    return head.removeprefix(SYMBOLIC) if head.startswith(SYMBOLIC) else ""


def _head_in(objects: Objects, manifest: mirror.Manifest) -> str:
    """A linked work tree's HEAD. If that was not stored, it names no branch."""
    blob = next((blob for name, _, blob in manifest if name == "HEAD"), "")
    return os.fsdecode(objects.get(blob)).strip() if blob else SYMBOLIC


def with_pack(project: Project, repository: Repository, change: Change) -> Change:
    """The change, with a pack of what its old state needs and may not last without it."""
    item = change.git_item
    assert item
    objects = project.objects
    wanted = needed(objects, repository, item, change.before)
    if not wanted:
        return change
    lasting: list[str] = []
    if item.kind in _REFS:
        lasting += needed(objects, repository, item, change.after)
    if item.ref not in ("HEAD", repository.head().removeprefix(SYMBOLIC)) and (
        head := repository.resolve("HEAD")
    ):
        lasting += (head, f"{head}^{{tree}}")
    lasting = repository.present(lasting)
    # Remote branches can be dropped too, so they stand in only for a long history.
    if item.kind in _REFS and repository.count(*wanted, "--not", *lasting) > _MOST_COMMITS:
        lasting += repository.lines("for-each-ref", "--format=%(objectname)", "refs/remotes")
    with objects.large.scratch() as path:
        with copying.create(path) as file:
            repository.write_pack(wanted, lasting, file)
        size = os.path.getsize(path)
        if size <= _EMPTY_PACK:
            return change
        pack = take_in(objects, path, objects.large if size > LARGE else None, is_image=False)
    return replace(change, before=replace(change.before, pack=pack))


@contextmanager
def as_it_was(project: Project, tree: str) -> Iterator[Repository]:
    """A scratch repository with all that the mirror has, also what git has pruned."""
    with project.locked():
        manifest = Mirror(project, tree).manifest(with_gone=True)
    with tempfile.TemporaryDirectory(dir=project.git.folder) as scratch:
        mirror.write_out(project.objects, manifest, f"{scratch}/.git", to_read=True)
        yield Repository(scratch, f"{scratch}/.git", f"{scratch}/.git")
