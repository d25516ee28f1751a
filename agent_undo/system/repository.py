"""Questions to a user's repository about its own state. None of them writes to it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

from agent_undo.system import files, git
from agent_undo.system.git import GitFailed

SYMBOLIC = "ref: "
STASH = "refs/stash"
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_OWN_FILES = ("HEAD", "index", "reftable/tables.list")
_SHARED_FILES = (
    "packed-refs",
    "config",
    "logs/refs/stash",
    "objects/pack",
    "hooks",
    "worktrees",
    "info/exclude",
)
_MODULE_FILES = ("HEAD", "logs/HEAD", "refs/heads", "refs")
_MOST_REF_FOLDERS = 200
_MOST_LOG_LINES = 200
_NO_FILE = b"000000"
_SUBMODULE = b"160000"

# `diff-index` would expand a sparse index, which touches objects. So no setting may bear on this.
_RAW_DIFF = """
    --cached --raw -z --no-abbrev --no-renames --no-ext-diff --no-textconv --no-color -O/dev/null
    --ignore-submodules=none --ita-invisible-in-index
"""

Staged = dict[bytes, bytes]  # by path, the lines for `git update-index -z --index-info`


class Step(NamedTuple):
    """A line of a reflog."""

    old: str
    new: str
    subject: str

    @property
    def is_a_commit(self) -> bool:
        return bool(re.match(r"(commit|cherry-pick|revert|am)\b", self.subject))

    @property
    def is_a_pull(self) -> bool:
        return bool(re.match(r"(pull|merge|rebase)\b", self.subject))

    @property
    def is_a_switch(self) -> bool:
        return self.subject.startswith("checkout: ")


@dataclass(frozen=True)
class Repository:
    tree: str
    own: str  # its git folder
    common: str  # and the one that it shares with its other work trees

    @staticmethod
    def at(tree: str) -> Repository | None:
        link = Path(tree, ".git")
        if not os.path.lexists(link):
            return None
        own = os.path.realpath(git.pointed_at(link) or link)
        return Repository(tree, own, os.path.realpath(git.pointed_at(Path(own, "commondir")) or own))

    def run(self, *arguments: str, **options: Any) -> bytes:
        """Run git with no index, unless `index=""`. Merely to read a split or sparse one touches files."""
        defaults = {"git_folder": self.own, "index": f"{self.own}/no-index"}
        return git.in_repository(self.tree, *arguments, **{**defaults, **options})

    def lines(self, *arguments: str, **options: Any) -> list[str]:
        return os.fsdecode(self.run(*arguments, **options)).split("\n")[:-1]

    def telltales(self) -> list[str]:
        """The paths of which one changes whenever a ref, the index or the list of work trees does."""
        paths = [f"{self.own}/{name}" for name in _OWN_FILES]
        paths += (f"{self.common}/{name}" for name in (*_SHARED_FILES, _OWN_FILES[-1]))
        paths += (folder for folder, _, _ in islice(os.walk(f"{self.common}/refs"), _MOST_REF_FOLDERS))
        for name, tree in self._registered().items():
            paths += (f"{self.common}/worktrees/{name}", f"{tree}/.git")
        paths += (f"{self.common}/modules/{name}/{file}" for name in self.modules() for file in _MODULE_FILES)
        if self.own != f"{self.tree}/.git":
            paths.append(f"{self.tree}/.git")
        return list(dict.fromkeys(paths))

    def refs(self) -> dict[str, str]:
        """The branches, the tags and the stash by their full names, and "HEAD"."""
        layout = "--format=%(HEAD)%(objectname) %(refname) %(symref)"
        refs = {}
        for line in self.lines("for-each-ref", layout, "refs/heads", "refs/tags", STASH):
            value, name, target = line[1:].split(" ")
            if not target:
                refs[name] = value
                if line.startswith("*"):
                    refs["HEAD"] = SYMBOLIC + name
        return refs if "HEAD" in refs else {**refs, "HEAD": self.head()}

    def upstreams(self) -> dict[str, str]:
        """For each branch that has one, its remote and the ref there, with a space between."""
        lines = self.lines(
            "for-each-ref", "--format=%(refname) %(upstream:remotename) %(upstream:remoteref)", "refs/heads"
        )
        return {name: rest for name, _, rest in (line.partition(" ") for line in lines) if rest.strip()}

    def modules(self) -> list[str]:
        """The names of the submodules whose repositories it holds."""
        names = []
        top = f"{self.common}/modules"
        for folder, inner, files_there in os.walk(top) if self.own == f"{self.tree}/.git" else ():
            if "HEAD" in files_there:
                names.append(folder[len(top) + 1 :])
                inner.clear()
        return names

    def head(self) -> str:
        branch = self.lines("symbolic-ref", "-q", "HEAD", fine=(0, 1))
        return SYMBOLIC + branch[0] if branch else self.resolve("HEAD")

    def resolve(self, name: str) -> str:
        """The object that a ref names; empty if there is none."""
        return "".join(self.lines("rev-parse", "-q", "--verify", name, fine=(0, 1)))

    def stashes(self) -> dict[str, str]:
        """Each entry's commit and message, the newest first."""
        return {step.new: step.subject for step in self._log(STASH, most=-1)}

    def steps_since(self, ref: str, old: str) -> list[Step]:
        """What a ref's log has since it last stood at `old`, the newest first."""
        return list(takewhile(lambda step: step.new != old, self._log(ref, _MOST_LOG_LINES)))

    def _log(self, ref: str, most: int) -> list[Step]:
        lines = self.lines("log", "--walk-reflogs", f"--max-count={most}", "--format=%H %gs", ref, "--")
        rows = [line.partition(" ") for line in lines]
        olds = [*(value for value, _, _ in rows[1:]), ""]
        return [Step(old, new, subject) for old, (new, _, subject) in zip(olds, rows)]

    def differences(self, commit: str) -> tuple[Staged, Staged]:
        """Where the index differs from a commit: what it holds there, and what the commit does."""
        with git.readable_git_folder(self.tree) as copy:
            folder = copy or self.own
            base = commit or self.lines("hash-object", "-t", "tree", "--stdin")[0]
            fields = self.run("diff", *_RAW_DIFF.split(), base, "--", git_folder=folder, index="").split(
                b"\0"
            )
            staged, committed = {}, {}
            for about, path in zip(fields[::2], fields[1::2]):
                old_mode, new_mode, old, new, _ = about[1:].split(b" ")
                staged[path] = b"%s %s 0\t%s\0" % (new_mode, new, path)
                committed[path] = b"%s %s 0\t%s\0" % (old_mode, old, path)
            if any(about.endswith(b" U") for about in fields[::2]):
                for line in self.run("ls-files", "-u", "-z", git_folder=folder, index="").split(b"\0")[:-1]:
                    path = line.partition(b"\t")[2]
                    staged[path] = staged.get(path, b"") + line + b"\0"
        return staged, committed

    def work_trees(self) -> dict[str, str]:
        """The linked work trees that are there, each by its name in the git folder."""
        return {name: tree for name, tree in self._registered().items() if os.path.isfile(f"{tree}/.git")}

    def _registered(self) -> dict[str, str]:
        links = {
            each.parent.name: git.pointed_at(each) for each in Path(self.common).glob("worktrees/*/gitdir")
        }
        return {name: os.path.realpath(link.parent) for name, link in sorted(links.items()) if link}

    def checkouts(self) -> dict[str, str]:
        """The branches that are checked out, each with its work tree."""
        found = {}
        tree = ""
        for word, _, rest in (line.partition(" ") for line in self.lines("worktree", "list", "--porcelain")):
            if word == "worktree":
                tree = self.tree if os.path.realpath(rest) == self.own else os.path.realpath(rest)
            elif word == "branch" and os.path.lexists(f"{tree}/.git"):
                found[rest] = tree
        return found

    def under_way(self) -> str:
        """The merge, rebase or the like that is not finished."""
        return next((what for name, what in _UNDER_WAY.items() if os.path.lexists(f"{self.own}/{name}")), "")

    def branch_moved_at(self) -> float:
        """No earlier than HEAD's commit last changed. It takes no process."""
        head = os.fsdecode(files.head(f"{self.own}/HEAD", 1000)).strip()
        own = (
            files.lstat(f"{self.common}/{head.removeprefix(SYMBOLIC)}") if head.startswith(SYMBOLIC) else None
        )
        others = (f"{self.own}/HEAD", f"{self.common}/packed-refs", f"{self.common}/reftable/tables.list")
        return max(
            (found.st_mtime for found in ([own] if own else map(files.lstat, others)) if found), default=0
        )

    def committed_since(self, moment: float, paths: Collection[str]) -> dict[str, str]:
        """HEAD's blob for each of these paths that a commit has changed since; empty for a deletion."""
        options = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--first-parent")
        fields = os.fsdecode(self.run("log", *options, f"--max-age={int(moment)}", "HEAD", "--")).split("\0")
        blobs = {path: about.split(" ")[3] for about, path in reversed(list(zip(fields[::2], fields[1::2])))}
        return {path: blob if blob.strip("0") else "" for path, blob in blobs.items() if path in paths}

    def count(self, *revisions: str) -> int:
        return int(self.run("rev-list", "--count", *revisions, "--"))

    def changed_between(self, old: str, new: str) -> set[str]:
        names = self.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new, "--")
        return set(os.fsdecode(names).split("\0")[:-1])

    def has(self, objects: Collection[str]) -> bool:
        """Whether it has these, and all that they lead to."""
        options = ("--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
        try:
            self.run("rev-list", *options, stdin=_one_a_line(objects), deadline=git.LONG_DEADLINE)
        except GitFailed:
            return False
        # Some versions pass over a missing object that is named outright.
        return len(self.present(objects)) == len(objects)

    def present(self, objects: Iterable[str]) -> list[str]:
        lines = self.lines("cat-file", "--batch-check=%(objectname)", stdin=_one_a_line(objects))
        return [line for line in lines if " " not in line]

    def write_pack(self, wanted: Iterable[str], lasting: Iterable[str], target: IO[bytes]) -> None:
        """Pack these objects and all that they lead to, less what the lasting ones do."""
        revisions = _one_a_line([*wanted, *(f"^{each}" for each in lasting)])
        options = (
            "--revs",
            "--stdout",
            "-q",
            "--missing=allow-promisor",
            "--window-memory=16m",
            "--threads=1",
        )
        self.run("pack-objects", *options, stdin=revisions, stdout=target, deadline=git.LONG_DEADLINE)


def commit_of(refs: Mapping[str, str]) -> str:
    """The commit that HEAD leads to; empty on a branch that has none yet."""
    head = refs.get("HEAD", "")
    return refs.get(head.removeprefix(SYMBOLIC), "") if head.startswith(SYMBOLIC) else head


def listing_of(staged: Staged) -> bytes:
    return b"".join(lines for _, lines in sorted(staged.items()))


def staged_in(listing: bytes) -> Staged:
    staged: Staged = {}
    for line in listing.split(b"\0")[:-1]:
        path = line.partition(b"\t")[2]
        staged[path] = staged.get(path, b"") + line + b"\0"
    return staged


def blobs_in(listing: bytes) -> set[str]:
    entries = (line.split(b" ", 2) for line in listing.split(b"\0")[:-1])
    return {name.decode() for mode, name, _ in entries if mode not in (_NO_FILE, _SUBMODULE)}


def _one_a_line(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\n" for name in names)
