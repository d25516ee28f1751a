"""Patterns in gitignore syntax, for the settings. Git itself reads the project's own ignore files."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

_TOKEN = re.compile(r"(?<![^/])\*\*/|(?<![^/])\*\*$|\*+|\?|\[[!^]?\]?[^\]]*\]|\\.|.", re.DOTALL)


@dataclass(frozen=True)
class _Rule:
    whole: re.Pattern[str]
    steps: tuple[str, ...]  # of a pattern that is tied to the project's top
    negated: bool
    folders_only: bool


class Patterns:
    def __init__(self, lines: Iterable[str], ignore_case: bool = False) -> None:
        stripped = (re.sub(r"(?<!\\) +$", "", line) for line in lines)
        flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
        self._rules = [_rule(line, flags) for line in stripped if line and not line.startswith("#")]

    def match(self, path: str, is_folder: bool = False) -> bool:
        """As in git, what lies in a matched folder is matched too."""
        if not self._rules:
            return False
        names = path.lstrip("/").split("/")
        above = any(self._verdict("/".join(names[:depth]), True) for depth in range(1, len(names)))
        return above or self._verdict("/".join(names), is_folder)

    def reach_into(self, folder: str) -> bool:
        """Whether a pattern spells out a way through this folder, as `build/gen/*.c` does for `build`."""
        return any(not rule.negated and _leads_through(rule.steps, folder) for rule in self._rules)

    def _verdict(self, path: str, is_folder: bool) -> bool:
        for rule in reversed(self._rules):
            if (is_folder or not rule.folders_only) and rule.whole.fullmatch(path):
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
    body = line.removeprefix("!").rstrip("/")
    tied = "/" in body
    body = body.lstrip("/")
    whole = re.compile(("" if tied else "(?:.*/)?") + _translate(body), flags)
    return _Rule(whole, tuple(body.split("/")) if tied else (), line.startswith("!"), line.endswith("/"))


def _translate(glob: str) -> str:
    return "".join(_translate_token(token, glob) for token in _TOKEN.finditer(glob))


def _translate_token(match: re.Match[str], glob: str) -> str:
    token = match.group()
    if token == "**/":
        return "(?:.*/)?"
    if token == "**" and match.end() == len(glob) and glob[: match.start()][-1:] in ("", "/"):
        return ".+"
    if token[0] == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token[0] == "[" and len(token) > 2:
        negated = token[1] in "!^"
        ranges = re.findall(r"(.)(?:-(.))?", token[1 + negated : -1], re.DOTALL)
        members = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in ranges)
        return f"(?!/)[{'^' * negated}{members}]" if members else "(?!)"
    return re.escape(token[-1])
