"""Whether a command spells out a path. A folder does not count: `pytest tests` writes no test."""

from __future__ import annotations

import fnmatch
import os
import re

_WORD = re.compile(r"[^\s'\"`;|&<>()=,:\\]+")
_QUOTED = re.compile(r"'([^'\n]+)'|\"([^\"\n]+)\"|((?:[^\s\\]*\\ )+\S*)|^(.+)$", re.MULTILINE)
_CHANGES_FOLDER = re.compile(r"(?:\b(?:cd|pushd)|\s-C)\s+['\"]?([^\s'\";&|)]+)")
_MOST_GLOBS = 50


class Named:
    def __init__(self, command: str, cwd: str) -> None:
        phrases = {"".join(groups).replace("\\ ", " ") for groups in _QUOTED.findall(command)}
        words = {
            word for word in {*_WORD.findall(command), *phrases} if len(word) < 1024 and "\0" not in word
        }
        folders = {cwd, *(os.path.join(cwd, folder) for folder in _CHANGES_FOLDER.findall(command)[:8])}
        self._paths = {os.path.normpath(os.path.join(folder, word)) for folder in folders for word in words}
        # An absolute path may lead through a link to the project.
        absolute = [os.path.split(word) for word in words if word.startswith("/")][:200]
        self._paths.update(os.path.join(os.path.realpath(folder), name) for folder, name in absolute)
        # A bare star says nothing about which file.
        globs = (path for path in self._paths if re.search(r"[*?]", path) and not path.endswith("/*"))
        self._globs = [glob.split("/") for glob in sorted(globs, key=len)[:_MOST_GLOBS]]

    def __contains__(self, location: str) -> bool:
        names = location.split("/")
        return location in self._paths or any(
            len(glob) == len(names) and all(map(fnmatch.fnmatchcase, names, glob)) for glob in self._globs
        )
