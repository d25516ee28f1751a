"""Which paths are recorded."""

from __future__ import annotations

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from hashlib import sha256
from pathlib import Path

from agent_undo.model import parents
from agent_undo.store import rebuildable
from agent_undo.store.format import FolderSkip
from agent_undo.store.project import Project
from agent_undo.system import files, git, places
from agent_undo.system.patterns import Patterns
from agent_undo.system.settings import MIB, Settings

EXCLUDED = "the exclude setting matches it"
DEEPEST = 128  # folders, from the top of the project or of the disk
# In bytes, from the top of the disk. It leaves room for one more name, so that what is past it can be listed.
LONGEST_PATH = 750 if sys.platform == "darwin" else 3800
SECRETS = (
    *(".env*", "*.env", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.tfvars", "*.tfstate"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/", ".aws/", ".gnupg/"),
    *("credentials", "credentials.json", ".credentials.json", "secrets.json", "secrets.y*ml", "secrets.toml"),
)
# A folder under no version control rarely has ignore rules of its own.
USUAL_CLUTTER = b"node_modules/\n.venv/\nvenv/\n__pycache__/\n.*_cache/\n.tox/\n.hg/\n.svn/\n"
AGENT_WORK_TREES = ".claude/worktrees"  # each is covered by itself, once an agent works in it


class Coverage:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self.settings = settings
        self._include = Patterns(settings.include)
        self._exclude = Patterns(settings.exclude)
        self._rule_sources: dict[str, list[Path]] = {}
        self._roots: set[str] = set()
        self._tops: dict[str, tuple[str, ...]] = {}
        own = (project.key(os.path.realpath(folder)) for folder in (places.store(), places.runtime()))
        self._unseen = {*own, AGENT_WORK_TREES, project.root}  # the last when a folder above it was added

    def know_roots(self, roots: Iterable[str]) -> None:
        """Have the patterns hold from these folders too."""
        if fresh := set(roots) - self._roots:
            self._roots |= fresh
            self._tops.clear()

    def is_unseen(self, path: str) -> bool:
        return path in self._unseen

    def is_excluded(self, path: str, is_folder: bool = False) -> bool:
        names = self._names(path) if self.settings.exclude else ()
        return any(self._exclude.match(name, is_folder) for name in names)

    def past_limit(self, path: str, is_folder: bool = False) -> str:
        """The limit on paths that this one is past, if any."""
        if path.lstrip("/").count("/") + is_folder > DEEPEST:
            return f"it lies too deep (over {DEEPEST} folders)"
        if len(os.fsencode(self._project.locate(path))) > LONGEST_PATH:
            return f"its path is too long (over {LONGEST_PATH:,} bytes)"
        return ""

    def why_unread(self, path: str, size: int, ignored: bool) -> str:
        if reason := self.past_limit(path):
            return reason
        if self.is_excluded(path):
            return EXCLUDED
        if self.is_data(path, ignored):
            limit = self.settings.max_data_file_mib
            is_over = self.is_large(path, size, ignored) and size > limit * MIB
            return f"it is too large (over {limit:g} MiB)" if is_over else ""
        return self.why_large(path, size, ignored)

    def why_large(self, path: str, size: int, ignored: bool) -> str:
        """The limit that a file is past, unless it is data."""
        if size > self.settings.max_file_mib * MIB:
            return f"it is too large (over {self.settings.max_file_mib:g} MiB)"
        if ignored and size > self.settings.max_ignored_kib * 1024 and not self.is_included(path):
            return f"it is ignored and too large (over {self.settings.max_ignored_kib:g} KiB)"
        return ""

    def is_large(self, path: str, size: int, ignored: bool) -> bool:
        """Whether a file is kept as a plain one and undone whole, if it is stored at all."""
        return bool(self.why_large(path, size, ignored))

    def is_data(self, path: str, ignored: bool) -> bool:
        """Whether it is an ignored file that no tool can make again."""
        return ignored and self.settings.save_ignored and not rebuildable.is_file(path)

    def is_data_folder(self, folder: str, is_topmost: bool) -> bool:
        """The same for an ignored folder. A linked work tree is a root by itself."""
        location = self._project.locate(folder)
        if not self.settings.save_ignored or os.path.isfile(f"{location}/.git"):
            return False
        # `include` may have led the scan into a build.
        reached = (each for each in parents(folder) if self.is_included(each, is_folder=True))
        if any(rebuildable.is_folder(self._project.locate(each), is_topmost=True) for each in reached):
            return False
        return not rebuildable.is_folder(location, is_topmost)

    def why_skipped(self, folder: str, ignored: bool, is_topmost: bool) -> str:
        if self.is_excluded(folder, is_folder=True):
            return EXCLUDED
        if ignored and not (
            self.is_included(folder, is_folder=True) or self.is_data_folder(folder, is_topmost)
        ):
            return FolderSkip.IGNORED.value
        return self.past_limit(folder, is_folder=True)

    def ignored(self, paths: Iterable[str], roots: Collection[str] = ()) -> set[str]:
        """The paths that their own repository ignores. What is tracked, or holds a tracked file, is not."""
        tops = {self._project.root, *map(self._project.locate, roots)}
        known: dict[str, str | None] = {}
        by_tree: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            location = self._project.locate(path)
            if tree := _work_tree(os.path.dirname(location), tops, known):
                by_tree[tree][location[len(tree) :].lstrip("/")] = path
        return {
            inside[name] for tree, inside in by_tree.items() for name in self._ignored_in(tree, list(inside))
        }

    def tracked(self, paths: Iterable[str]) -> set[str]:
        """The paths that the project's own repository tracks."""
        inside = {path for path in paths if not path.startswith("/")}
        if not inside or not os.path.lexists(f"{self._project.root}/.git"):
            return set()
        return inside.intersection(git.tracked(self._project.root, sorted(inside)))

    def forget_rules(self) -> None:
        self._rule_sources.clear()
        self._tops.clear()

    def is_included(self, path: str, is_folder: bool = False) -> bool:
        """Whether `include` asks for this path, or for something in this folder."""
        include = self._include
        names = self._names(path) if self.settings.include else ()
        return any(
            include.match(name, is_folder) or (is_folder and include.reach_into(name)) for name in names
        )

    def _names(self, path: str) -> tuple[str, ...]:
        """The path's `spellings`. In another project, only those that start at its top, if that is known."""
        if not path.startswith("/"):
            return spellings(path)
        folder = os.path.dirname(path)
        if folder not in self._tops:
            self._tops[folder] = tuple(filter(self._is_top, parents(path)))
        inside = [name for top in self._tops[folder] for name in spellings(path[len(top) + 1 :])]
        return (path, *inside) if inside else spellings(path)

    def _is_top(self, folder: str) -> bool:
        return folder in self._roots or places.is_work_tree(folder)

    def _ignored_in(self, tree: str, names: list[str]) -> set[str]:
        matched = self._project.git.ignored(tree, self._rule_file(tree), names)
        if matched and os.path.lexists(f"{tree}/.git"):
            for path in git.tracked(tree, sorted(matched)):
                matched.difference_update((path.rstrip("/"), *parents(path)))
        return matched

    def _rule_file(self, tree: str) -> Path:
        """The rules from outside the work tree, in one file of ours, since the private git has no others."""
        if tree not in self._rule_sources:
            self._rule_sources[tree] = git.exclude_files(tree)
        rules = [] if places.is_work_tree(tree) else [USUAL_CLUTTER]
        text = b"\n".join(
            [*rules, *(file.read_bytes() for file in self._rule_sources[tree] if _is_readable(file))]
        )
        path = self._project.folder / "rules" / sha256(text).hexdigest()[:16]
        if not path.exists():
            files.replace_file(path, text)
        return path


def spellings(path: str) -> tuple[str, ...]:
    """The names that patterns are tried on: the path, and its name within an agent's work tree.

    A path outside the project has one from each folder above it. Any may have been the top of another
    project when it was recorded, and nothing on the disk need still show that.
    """
    if path.startswith("/"):
        return tuple(path[at + 1 :] for at, character in enumerate(path) if character == "/")
    if path.startswith(f"{AGENT_WORK_TREES}/"):
        return (path, *path.split("/", 3)[3:])
    return (path,)


def _is_readable(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)


def _work_tree(folder: str, tops: set[str], known: dict[str, str | None]) -> str | None:
    """Where this folder's ignore rules start; None if git could not read them."""
    below = []
    while folder not in known:
        if folder == "/" or _has_a_pipe_for_rules(folder) or os.path.islink(folder):
            known[folder] = None
        elif (folder in tops and os.path.isdir(folder)) or places.is_work_tree(folder):
            known[folder] = folder
        else:
            below.append(folder)
            folder = os.path.dirname(folder)
    known.update(dict.fromkeys(below, known[folder]))
    return known[folder]


def _has_a_pipe_for_rules(folder: str) -> bool:
    try:
        return stat.S_ISFIFO(os.lstat(f"{folder}/.gitignore").st_mode)
    except OSError:
        return False
