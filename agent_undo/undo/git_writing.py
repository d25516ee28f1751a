"""Writing git's own state, with git's own guarded commands. Only the transaction uses this."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from agent_undo.model import ABSENT, Change, GitItem, GitKind
from agent_undo.scan.repositories import Repositories
from agent_undo.store import mirror
from agent_undo.store.format import SETTINGS
from agent_undo.store.git_objects import needed, staged_of
from agent_undo.store.objects import Damaged
from agent_undo.store.project import Project
from agent_undo.system import files, git
from agent_undo.system.git import GitFailed
from agent_undo.system.repository import STASH, SYMBOLIC, Repository
from agent_undo.system.settings import Settings
from agent_undo.undo import disk
from agent_undo.undo.folders import Folders
from agent_undo.undo.staging import index_following, set_staged
from agent_undo.undo.writing import ChangedMeanwhile, Writer

ASIDE = "-old"  # ends the name of a repository that is being replaced
_REASON = "agent-undo"


class GitWriter(Writer):
    """Writes a ref, a stash entry, a linked work tree or what is staged."""

    def __init__(
        self,
        project: Project,
        folders: Folders,
        write: Change,
        packs: Collection[str],
        paths: Collection[str],
    ) -> None:
        """`packs` and `paths` are all the step's: what one ref dropped may rest on what another did."""
        super().__init__(project, folders, write, temp="")
        assert write.git_item
        self._item = write.git_item
        self._packs = packs
        self._written = {project.locate(path) for path in paths}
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
            set_staged(repository, staged_of(self._objects, self.write.after), self._written)
        elif item.kind is GitKind.STASH:
            self._write_stash(repository)
        elif item.kind is GitKind.WORK_TREE:
            self._write_work_tree(repository)
        else:
            tree = repository.tree if item.kind is GitKind.HEAD else repository.checkouts().get(item.ref)
            with index_following(Repository.at(tree) if tree else None, self._written):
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
            if self.write.after.holds and not self.write.before.holds:
                self._set_upstream(repository)
        else:
            repository.run("update-ref", "--no-deref", "-m", _REASON, "-d", "--", ref, old)

    def _set_upstream(self, repository: Repository) -> None:
        values = os.fsdecode(self._objects.get(self.write.after.holds[0])).split(" ")
        for key, value in zip(("remote", "merge"), values):
            repository.run("config", "--replace-all", "--", f"branch.{self._item.name}.{key}", value)

    def _write_stash(self, repository: Repository) -> None:
        commit, after = self._item.name, self.write.after
        entries = repository.stashes() if repository.resolve(STASH) else {}
        if after.absent:
            if commit not in entries:
                raise ChangedMeanwhile
            _drop_stash(repository, list(entries).index(commit))
            return
        # Git adds only at the top. Those that lay above it are added again before their old lines go.
        above = list(entries.items())[: max(0, len(entries) - int(after.stamp or len(entries)))]
        for each, message in ((commit, after.value), *reversed(above)):
            top = repository.resolve(STASH)
            repository.run("update-ref", "--create-reflog", "-m", message or _REASON, "--", STASH, each, top)
        for _ in above:
            _drop_stash(repository, len(above) + 1)

    def _write_work_tree(self, repository: Repository) -> None:
        before, after = self.write.before, self.write.after
        own = f"{repository.common}/{self._item.ref}"
        old, new = (self._project.locate(side.value) for side in (before, after))
        if before.value and after.value:
            os.makedirs(os.path.dirname(new), exist_ok=True)
            repository.run("worktree", "move", "--", old, new, index="")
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


def done_among(project: Project, step: int, writes: Collection[Change]) -> Iterator[str]:
    """Of a step that was killed, the writes to git's state that the repositories show."""
    own = {item: write for write in writes if (item := write.git_item) and not disk.is_impossible(write.path)}
    if not own:
        return
    repositories = Repositories(project, project.db.load(SETTINGS) or Settings())
    for tree in {item.tree for item in own if item.kind in (GitKind.BRANCH, GitKind.HEAD)}:
        # The kill may have come between HEAD's move and the index's.
        repository = Repository.at(project.locate(tree))
        index = files.lstat(f"{repository.own}/index") if repository else None
        staged = repositories.states(tree).get(GitItem(tree, GitKind.STAGED).path)
        if repository and staged and index and index.st_mtime < step / 1e6:
            with suppress(GitFailed, Damaged):
                set_staged(
                    repository,
                    staged_of(project.objects, staged),
                    {project.locate(each.path) for each in writes},
                )
    changed = {observed.change.path for observed in repositories.look()}
    for item, write in own.items():
        repositories.meet(item.tree)
        now = repositories.states(item.tree).get(write.path, ABSENT)
        if not item.is_whole:
            is_done = now == write.after
        else:
            is_done = not now.absent if write.before.absent else write.path in changed
        if is_done:
            yield write.path


def _drop_stash(repository: Repository, number: int) -> None:
    repository.run("stash", "drop", "-q", f"stash@{{{number}}}")
