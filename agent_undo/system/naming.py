"""Whether a command spells out a path. A folder does not count: `pytest tests` writes no test."""

from __future__ import annotations

import fnmatch
import os
import re

_WORD = re.compile(r"[^\s'\"`;|&<>()=,:\\]+")
_QUOTED = re.compile(r"'([^'\n]+)'|\"([^\"\n]+)\"|(?<!\S)((?:[^\s\\]*\\ )+[^\s;|&]*)")
NOT_IN_A_PATH = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_CHANGES_FOLDER = re.compile(r"(?:\b(?:cd|pushd)|\s-C)\s+['\"]?([^\s'\";&|)]+)")
_HOME = re.compile(r"(~|\$HOME|\$\{HOME\})/")
_MOST_GLOBS = 50


def words_of(command: str) -> set[str]:
    return set(_WORD.findall(command))


def paths_named(command: str, cwd: str, within: str = "") -> set[str]:
    """Where the command's words would lead, if they were paths. It may be one `within` a longer script."""
    phrases = {"".join(groups).replace("\\ ", " ") for groups in _QUOTED.findall(command)}
    # An MCP call's arguments come one a line.
    found = {*words_of(command), *phrases, *command.split("\n")}
    words = {_from_home(word) for word in found if 0 < len(word) < 1024 and not NOT_IN_A_PATH.search(word)}
    inner = (
        os.path.join(cwd, _from_home(folder)) for folder in _CHANGES_FOLDER.findall(within or command)[:8]
    )
    paths = {os.path.normpath(os.path.join(folder, word)) for folder in {cwd, *inner} for word in words}
    # An absolute path may lead through a link to the project.
    absolute = [os.path.split(word) for word in words if word.startswith("/")][:200]
    paths.update(os.path.join(os.path.realpath(folder), name) for folder, name in absolute)
    return paths


def _from_home(word: str) -> str:
    home = _HOME.match(word)
    return os.path.expanduser("~/") + word[home.end() :] if home else word


class Named:
    def __init__(self, command: str, cwd: str) -> None:
        self._paths = paths_named(command, cwd)
        # A bare star says nothing about which file.
        globs = (path for path in self._paths if re.search(r"[*?]", path) and not path.endswith("/*"))
        self._globs = [glob.replace("[", "[[]").split("/") for glob in sorted(globs, key=len)[:_MOST_GLOBS]]

    def __contains__(self, location: str) -> bool:
        names = location.split("/")
        return location in self._paths or any(
            len(glob) == len(names) and all(map(fnmatch.fnmatchcase, names, glob)) for glob in self._globs
        )
