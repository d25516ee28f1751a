"""Writing git's own state, with git's own guarded commands. Only the transaction uses this."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent_undo.model import ABSENT, Change, GitKind
from agent_undo.scan.repositories import Repositories
from agent_undo.store import mirror
from agent_undo.store.format import SETTINGS
from agent_undo.store.git_objects import needed, staged_of
from agent_undo.store.project import Project
from agent_undo.system import git
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import STASH, SYMBOLIC, Repository, Staged, listing_of
from agent_undo.system.settings import Settings
from agent_undo.undo import disk
from agent_undo.undo.folders import Folders
from agent_undo.undo.writing import ChangedMeanwhile, Writer

ASIDE = "-old"  # ends the name of a repository that is being replaced
_REASON = "agent-undo"


class GitWriter(Writer):
    """Writes a ref, a stash entry, a linked work tree or what is staged."""

    def __init__(self, project: Project, folders: Folders, write: Change, packs: Collection[str]) -> None:
        """`packs` are all that the step has: what one ref dropped may rest on what another did."""
        super().__init__(project, folders, write, temp="")
        assert write.git_item
        self._item = write.git_item
        self._packs = packs
        self._objects = project.objects

    def stage(self) -> None:
        """Give the repository the objects. If it has yet to come back, `commit` does it."""
        if os.path.lexists(f"{self._project.locate(self._item.tree)}/.git"):
            with suppress(GitFailed, OSError):
                self._provide()

    def check(self) -> None:
        pass

    def commit(self) -> None:
        try:
            self._provide()
            self._write()
        except GitFailed as error:
            raise OSError(error.cause.rstrip(".")) from None
        self.written = True

    @property
    def _repository(self) -> Repository:
        if repository := Repository.at(self._project.locate(self._item.tree)):
            return repository
        raise OSError("its repository is gone")

    def _provide(self) -> None:
        repository = self._repository
        wanted = needed(self._objects, repository, self._item, self.write.after)
        for pack in (*filter(None, [self.write.after.pack]), *self._packs):
            if not wanted or repository.has(wanted):
                return
            with self._objects.as_file(pack) as path, open(path, "rb") as file:
                repository.run("index-pack", "--stdin", stdin=file, deadline=git.LONG_DEADLINE)
        if wanted and not repository.has(wanted):
            raise OSError("git has pruned objects that it needs. Undo the later changes to git with it")

    def _write(self) -> None:
        item, repository = self._item, self._repository
        if item.kind is GitKind.STAGED:
            _set_staged(repository, staged_of(self._objects, self.write.after))
        elif item.kind is GitKind.STASH:
            self._write_stash(repository)
        elif item.kind is GitKind.WORK_TREE:
            self._write_work_tree(repository)
        else:
            tree = repository.tree if item.kind is GitKind.HEAD else repository.checkouts().get(item.ref)
            with _index_following(Repository.at(tree) if tree else None):
                self._write_ref(repository)

    def _write_ref(self, repository: Repository) -> None:
        ref, old, new = self._item.ref, self.write.before.value, self.write.after.value
        if self._item.kind is GitKind.HEAD:
            # Git cannot be told what a symbolic ref must be, so this is asked last of all.
            if repository.head() != old:
                raise ChangedMeanwhile
            old = repository.resolve("HEAD")
        if new.startswith(SYMBOLIC):
            repository.run("symbolic-ref", "-m", _REASON, ref, new.removeprefix(SYMBOLIC))
        elif new:
            guard = [old] if old or ref != "HEAD" else []
            repository.run("update-ref", "--no-deref", "-m", _REASON, "--", ref, new, *guard)
        else:
            repository.run("update-ref", "--no-deref", "-m", _REASON, "-d", "--", ref, old)

    def _write_stash(self, repository: Repository) -> None:
        commit, top = self._item.name, repository.resolve(STASH)
        if not self.write.after.absent:
            # An entry's message is that of its line in the reflog.
            message = self.write.after.value or _REASON
            repository.run("update-ref", "--create-reflog", "-m", message, "--", STASH, commit, top)
            return
        entries = list(repository.stashes()) if top else []
        if commit not in entries:
            raise ChangedMeanwhile
        repository.run("stash", "drop", "-q", f"stash@{{{entries.index(commit)}}}")

    def _write_work_tree(self, repository: Repository) -> None:
        before, after = self.write.before, self.write.after
        own = f"{repository.common}/{self._item.ref}"
        old, new = (self._project.locate(side.value) for side in (before, after))
        if before.value and after.value:
            os.makedirs(os.path.dirname(new), exist_ok=True)
            repository.run("worktree", "move", "--", old, new)
        elif before.value:
            # Its files have writes of their own, and whatever else it holds stays.
            os.unlink(f"{old}/.git")
            shutil.rmtree(own)
            with suppress(OSError):
                os.rmdir(old)
        else:
            link = git.pointed_at(Path(own, "gitdir"))
            if not os.path.lexists(own):
                mirror.write_out(self._objects, mirror.manifest_of(self._objects, after), own)
            elif not link or os.path.realpath(link.parent) != new:
                raise OSError("another work tree has its name now")
            os.makedirs(new, exist_ok=True)
            with open(f"{new}/.git", "xb") as file:
                file.write(b"gitdir: %s\n" % os.fsencode(own))


class RepositoryWriter(Writer):
    """Puts a whole git folder in place, or takes it away."""

    def _prepare(self) -> None:
        after = self.write.after
        self._folders.open_above(self.write.path, make=not after.absent)
        if after.holds and not self._staged:
            self._staged = True
            mirror.write_out(
                self._project.objects, mirror.manifest_of(self._project.objects, after), self._beside()
            )

    def check(self) -> None:
        if os.path.lexists(self._project.locate(self.write.path)) == self.write.before.absent:
            raise ChangedMeanwhile

    def commit(self) -> None:
        location = self._project.locate(self.write.path)
        self._prepare()
        self.check()
        if not self.write.before.absent:
            os.rename(location, self._beside(ASIDE))
        if self._staged:
            os.rename(self._beside(), location)
        self.written = True

    def clean_up(self) -> None:
        """The transaction's sweep removes what is left beside it."""

    def _beside(self, ending: str = "") -> str:
        return f"{os.path.dirname(self._project.locate(self.write.path))}/{self._temp}{ending}"


def done_among(project: Project, writes: Iterable[Change]) -> Iterator[str]:
    """Of a step that was killed, the writes to git's state that the repositories show."""
    own = {item: write for write in writes if (item := write.git_item) and not disk.is_impossible(write.path)}
    if not own:
        return
    repositories = Repositories(project, project.db.load(SETTINGS) or Settings())
    changed = {observed.change.path for observed in repositories.look()}
    for item, write in own.items():
        repositories.meet(item.tree)
        now = repositories.states(item.tree).get(write.path, ABSENT)
        if item.kind is not GitKind.REPOSITORY:
            is_done = now == write.after
        else:
            is_done = not now.absent if write.before.absent else write.path in changed
        if is_done:
            yield write.path


@contextmanager
def _index_following(repository: Repository | None) -> Iterator[None]:
    """Keep staged what is, and nothing else, while HEAD moves."""
    commit = repository.resolve("HEAD") if repository else ""
    staged = repository.differences(commit)[0] if repository else {}
    yield
    if repository and repository.resolve("HEAD") != commit:
        _set_staged(repository, staged)


def _set_staged(repository: Repository, wanted: Staged) -> None:
    """Make the index HEAD's commit with these on top. No file is read, so no filter runs."""
    staged, committed = repository.differences(repository.resolve("HEAD"))
    entries = {path: lines for path, lines in {**committed, **wanted}.items() if staged.get(path) != lines}
    if entries:
        # Removals first: a file may take a folder's place, and a conflict has several entries.
        nothing = b"0" * len(next(iter(entries.values())).split(b" ")[1])
        removals = b"".join(b"0 %s 0\t%s\0" % (nothing, path) for path in entries)
        lines = (
            line + b"\0" for line in listing_of(entries).split(b"\0")[:-1] if int(line.split(b" ")[0], 8)
        )
        repository.run(
            "update-index", "-z", "--index-info", stdin=removals + b"".join(lines), deadline=git.LONG_DEADLINE
        )
