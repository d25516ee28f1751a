"""The only module that runs git.

Our private git directory inherits no configuration. In the user's repository none of its programs ever
runs, and only an undo writes.
"""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from agent_undo.errors import Fault
from agent_undo.system import pipes
from agent_undo.system.files import private_folder, replace_file

DEADLINE = 5.0  # a pipe named .gitignore makes git wait for ever
LONG_DEADLINE = 600.0
LONGEST_SILENCE = 15.0  # of a git that we talk to; flushing a large pack to the disk fits
_TOO_SLOW = b"it took too long"
_NO_PROGRAMS = (
    "-c",
    "core.fsmonitor=",
    "-c",
    f"core.hooksPath={os.devnull}",
    "-c",
    "log.showSignature=false",
)
CONFIG = f"""\
[core]
repositoryFormatVersion = 1
bare = false
compression = 1
protectNTFS = false
protectHFS = false
ignoreCase = false
precomposeUnicode = {str(sys.platform == "darwin").lower()}
sharedRepository = 0600
[extensions]
preciousObjects = true
[gc]
auto = 0
[pack]
threads = 1
windowMemory = 64m
"""


class GitFailed(Fault):
    pass


class GitTooSlow(GitFailed):
    pass


class PrivateGit:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = folder / "index"
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "LC_ALL": "C",
        }

    def exists(self) -> bool:
        return os.path.isdir(f"{self.folder}/objects")

    def create(self) -> None:
        # Backups and clean-up tools drop empty folders, and git needs `refs`.
        private_folder(self.folder / "refs")
        if not (self.folder / "HEAD").exists():
            replace_file(self.folder / "config", CONFIG.encode())
            replace_file(self.folder / "HEAD", b"ref: refs/heads/main\n")
        private_folder(self.folder / "objects/pack")

    def run(
        self, *arguments: str, stdin: bytes = b"", deadline: float = DEADLINE, index: Path | None = None
    ) -> bytes:
        env = {**self._env, "GIT_INDEX_FILE": str(index)} if index else self._env
        return _run(arguments, str(self.folder / "refs"), env, stdin, deadline)

    @contextlib.contextmanager
    def talk(self, *arguments: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """A running git's input and output. Using them raises GitFailed if git hangs."""
        hung = functools.partial(_failure, arguments, _TOO_SLOW)
        with _start(arguments, str(self.folder), self._env) as git:
            assert git.stdin and git.stdout
            questions = pipes.writer(git.stdin, LONGEST_SILENCE, hung)
            answers = pipes.reader(git.stdout, LONGEST_SILENCE, hung)
            try:
                with contextlib.suppress(BrokenPipeError):
                    yield questions, answers
                    questions.flush()
                _finish(git, arguments, b"", LONGEST_SILENCE)
            finally:
                git.kill()
                with contextlib.suppress(OSError, ValueError, GitFailed):  # what it holds has no taker
                    questions.close()

    def ignored(self, work_tree: str, excludes: Path, paths: Sequence[str]) -> set[str]:
        """Which of these paths, relative to the work tree, its ignore rules match."""
        options = ("-c", f"core.excludesFile={excludes}", "-c", f"core.ignoreCase={sys.platform == 'darwin'}")
        arguments = (*options, "check-ignore", "--no-index", "--stdin", "-z")
        question = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
        env = {**self._env, "GIT_WORK_TREE": work_tree}
        answer = _run(arguments, work_tree, env, question, DEADLINE + len(paths) / 5000, fine=(0, 1))
        return {os.fsdecode(path[2:]) for path in answer.split(b"\0") if path}


def version() -> str:
    return _run(("--version",), "/", {"PATH": os.environ.get("PATH", os.defpath)}).decode().strip()


def tracked(work_tree: str, paths: Sequence[str]) -> list[str]:
    """The tracked files at or below these paths."""
    limit = paths if len(paths) < 200 else ()
    with readable_git_folder(work_tree) as folder:
        # Without --sparse (git 2.35), a sparse index is expanded, which reads the user's objects.
        for options in (("--sparse",), ()):
            question = ("--literal-pathspecs", "ls-files", "-z", *options, "--", *limit)
            if (answer := _ask(work_tree, *question, git_folder=folder)) is not None:
                return [os.fsdecode(path) for path in answer.split(b"\0") if path]
    return []


def blobs_on_branches(work_tree: str) -> dict[str, set[str]]:
    """The blobs at the tips of HEAD and the branches, by path. Of files that are alike, one is given."""
    question = ("rev-list", "--objects", "--no-walk", "--missing=allow-any", "--branches", "HEAD", "--")
    blobs: dict[str, set[str]] = {}
    for row in (_ask(work_tree, *question) or b"").split(b"\n"):
        blob, _, path = os.fsdecode(row).partition(" ")
        blobs.setdefault(path, set()).add(blob)
    return blobs


def committed(work_tree: str, path: str) -> bytes:
    """A file as the last commit has it, with no filter run; empty if it has none."""
    return _ask(work_tree, "cat-file", "blob", f"HEAD:{path}") or b""


@contextlib.contextmanager
def readable_git_folder(work_tree: str) -> Iterator[str]:
    """A copy of the git folder if it has a split index, since git touches that whenever it reads it."""
    folder = pointed_at(Path(work_tree, ".git")) or Path(work_tree, ".git")
    shared = list(folder.glob("sharedindex.*"))
    if not shared:
        yield ""
        return
    import shutil
    import tempfile

    common = _common_folder(work_tree) or folder
    with tempfile.TemporaryDirectory(prefix="agent-undo-") as copy:
        for file in (folder / "HEAD", folder / "index", *shared):
            with contextlib.suppress(OSError):
                shutil.copy(file, copy)
        Path(copy, "commondir").write_bytes(bytes(common))
        yield copy


def exclude_files(work_tree: str) -> list[Path]:
    """The files of ignore rules that apply beside `.gitignore`, the weaker first."""
    backing = None if os.path.lexists(f"{work_tree}/.git") else _behind_jj(work_tree)
    configured = _ask(work_tree, "config", "--path", "core.excludesFile", git_folder=str(backing or ""))
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    files = [Path(work_tree, os.fsdecode(configured[:-1])) if configured else usual]
    if common := backing or _common_folder(work_tree):
        files.append(common / "info/exclude")
    return files


def _behind_jj(work_tree: str) -> Path | None:
    """The git folder in which jj keeps this work tree's commits."""
    repository = Path(work_tree, ".jj/repo")
    repository = pointed_at(repository) or repository  # an added workspace names the first one's
    return pointed_at(repository / "store/git_target")


def pointed_at(file: Path) -> Path | None:
    """The path that a file holds, taken from the file's folder."""
    with contextlib.suppress(OSError):
        if file.is_file():
            return file.parent / os.fsdecode(file.read_bytes().removeprefix(b"gitdir: ").rstrip(b"\r\n"))
    return None


def _common_folder(work_tree: str) -> Path | None:
    own = Path(work_tree, ".git")
    if own.is_dir() and not (own / "commondir").exists():
        return own
    answer = _ask(work_tree, "rev-parse", "--git-common-dir") if own.exists() else None
    return Path(work_tree, os.fsdecode(answer[:-1])) if answer else None


def _ask(work_tree: str, *arguments: str, git_folder: str = "") -> bytes | None:
    try:
        return in_repository(work_tree, *arguments, git_folder=git_folder)
    except GitFailed:
        return None


def in_repository(
    work_tree: str,
    *arguments: str,
    git_folder: str = "",
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
    deadline: float = DEADLINE,
    fine: tuple[int, ...] = (0,),
    index: str = "",
) -> bytes:
    """Run git on a user's repository, with no hook, no monitor and no network."""
    # GIT_CONFIG_* hold the user's settings. The others could point git at another repository.
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GIT_CONFIG_") or not name.startswith("GIT_")
    }
    env.update(GIT_OPTIONAL_LOCKS="0", GIT_NO_LAZY_FETCH="1", GIT_DIR=git_folder or f"{work_tree}/.git")
    env.update(GIT_TRACE2="0", GIT_TRACE2_EVENT="0", GIT_TRACE2_PERF="0", LC_ALL="C")
    env.update(GIT_ALLOW_PROTOCOL="")  # an older git fetches what a partial clone lacks all the same
    env.update(GIT_REF_PARANOIA="0")  # one broken ref must not stop every question
    if index:
        env.update(GIT_INDEX_FILE=index)
    arguments = (*_NO_PROGRAMS, *arguments)
    given, source = (stdin, None) if isinstance(stdin, bytes) else (b"", stdin)
    with _start(arguments, work_tree, env, source, stdout) as git:
        return _finish(git, arguments, given, deadline, fine)


def _start(
    arguments: Sequence[str],
    cwd: str,
    env: dict[str, str],
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", "-C", cwd, *arguments], env=env, stdin=stdin or pipe, stdout=stdout or pipe, stderr=pipe
        )
    except FileNotFoundError:
        raise Fault("git was not found.", "Install git and put it on PATH.") from None


def _run(
    arguments: Sequence[str],
    cwd: str,
    env: dict[str, str],
    stdin: bytes = b"",
    deadline: float = DEADLINE,
    fine: tuple[int, ...] = (0,),
) -> bytes:
    with _start(arguments, cwd, env) as git:
        return _finish(git, arguments, stdin, deadline, fine)


def _finish(
    git: subprocess.Popen[bytes],
    arguments: Sequence[str],
    stdin: bytes,
    deadline: float,
    fine: tuple[int, ...] = (0,),
) -> bytes:
    try:
        output, complaint = git.communicate(stdin, deadline)
    except subprocess.TimeoutExpired:
        git.kill()
        raise _failure(arguments, _TOO_SLOW) from None
    if git.returncode not in fine:
        raise _failure(arguments, complaint)
    return output or b""


def _failure(arguments: Sequence[str], complaint: bytes) -> GitFailed:
    command = next((word for word in arguments if word[:1] != "-" and "=" not in word), arguments[0])
    cause = complaint.decode(errors="replace").strip().partition("\n")[0].rstrip(".")
    kind = GitTooSlow if complaint == _TOO_SLOW else GitFailed
    return kind(f"git {command} failed: {cause or 'it gave no reason'}.", "Run /agent-undo doctor.")
