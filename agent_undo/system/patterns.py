"""Patterns in gitignore syntax, for the settings. Git itself reads the project's own ignore files."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from agent_undo.model import parents

_MEMBER = r"\[:(?P<kind>[^\]]*):\]|\\?(?P<low>.)(?:-(?!\])\\?(?P<high>.))?"
_TOKEN = re.compile(
    r"(?P<folders>(?<![^/])\*\*+/)|(?P<rest>(?<![^/])\*\*+(?=\Z|\\/))|(?P<stars>\*+)"
    r"|\[(?P<negated>[!^]?)(?P<members>\]?(?:\[:[^\]]*:\]|\\.|[^\]\\])*)\]|\\?(?P<plain>.)",
    re.DOTALL,
)
_KINDS = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_MOST_FOLDERS = 20_000
_NOTHING = "(?!)"  # what git makes of a malformed pattern


@dataclass(frozen=True)
class _Rule:
    whole: re.Pattern[str]
    steps: tuple[str, ...]  # of a pattern that is tied to the project's top
    negated: bool
    folders_only: bool


class Patterns:
    def __init__(self, lines: Iterable[str], ignore_case: bool = False) -> None:
        self._lines = tuple(lines)
        self._flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
        self._folders: dict[str, bool] = {}

    @cached_property
    def _rules(self) -> list[_Rule]:
        stripped = (re.sub(r"(\\.)| +\Z", r"\1", line) for line in self._lines)
        return [_rule(line, self._flags) for line in stripped if line and not line.startswith("#")]

    def match(self, path: str, is_folder: bool = False) -> bool:
        """Whether the patterns match the path. As in git, what lies in a matched folder is matched too."""
        if not self._rules:
            return False
        path = path.lstrip("/")
        return self._matches_above(path) or self._verdict(path, is_folder)

    def reach_into(self, folder: str) -> bool:
        """Whether a pattern spells out a way through this folder, as `build/gen/*.c` does for `build`."""
        return any(not rule.negated and _leads_through(rule.steps, folder) for rule in self._rules)

    def _matches_above(self, path: str) -> bool:
        """Whether a folder above the path is matched. Each folder is tried once, however much it holds."""
        if len(self._folders) > _MOST_FOLDERS:
            self._folders.clear()
        matched = False
        untried = []
        for folder in parents(path):
            if folder in self._folders:
                matched = self._folders[folder]
                break
            untried.append(folder)
        for folder in reversed(untried):
            matched = self._folders[folder] = matched or self._verdict(folder, True)
        return matched

    def _verdict(self, path: str, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        for rule in reversed(self._rules):
            if (is_folder or not rule.folders_only) and rule.whole.fullmatch(path if rule.steps else name):
                return not rule.negated
        return False


def _leads_through(steps: tuple[str, ...], folder: str) -> bool:
    names = folder.split("/")
    for depth, (step, name) in enumerate(zip(steps, names)):
        if step == "**":
            return depth > 0
        if not re.fullmatch(_translate(step), name):
            return False
    return len(steps) > len(names)


def _rule(line: str, flags: int) -> _Rule:
    body = line.removeprefix("!").removesuffix("/")
    tied = "/" in body
    body = body.removeprefix("/")
    whole = re.compile(_translate(body), flags)
    return _Rule(whole, tuple(body.split("/")) if tied else (), line.startswith("!"), line.endswith("/"))


def _translate(glob: str) -> str:
    return "".join(map(_translate_token, _TOKEN.finditer(glob)))


def _translate_token(token: re.Match[str]) -> str:
    if token["folders"]:
        return "(?:.*/)?"
    if token["rest"]:
        return ".*"
    if token["stars"]:
        return "[^/]*"
    if token["members"] is not None:
        return _translate_set(token["members"], bool(token["negated"]))
    return {"?": "[^/]", "[": _NOTHING, "\\": _NOTHING}.get(token[0], re.escape(token["plain"]))


def _translate_set(members: str, negated: bool) -> str:
    ranges = [
        _KINDS.get(kind) if not low else f"{re.escape(low)}-{re.escape(max(low, high))}"
        for kind, low, high in re.findall(_MEMBER, members, re.DOTALL)
    ]
    if not ranges or not all(ranges):
        return _NOTHING
    opening = "[^" if negated else "["
    return f"(?!/){opening}{''.join(filter(None, ranges))}]"
