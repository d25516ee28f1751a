"""The one grammar of the slash command, the terminal and Claude's tool.

One pass sorts the words into flags, values and operands, so a flag's value is never taken for a flag.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from types import SimpleNamespace

from agent_undo.app.near_misses import suggestion
from agent_undo.app.references import has_the_shape_of_a_reference, words_in
from agent_undo.app.walking_back import LAST
from agent_undo.errors import UsageError
from agent_undo.system import quoting
from agent_undo.ui.vocabulary import COMMANDS, FLAGS, takes_value

_WORD = re.compile(
    rf"""(?P<flag>--[\w-]+=)?(?P<quoted>"[^"]*"|'[^']*'|“[^“”]*”|{quoting.ESCAPED})(?=\s|$)|(?P<bare>\S+)"""
)
_NEGATIVE_NUMBER = re.compile(r"-\d*\.?\d+")
_OVERWRITING = ("--force", "--exact")


class UnquotedReason(str):
    """Several words after --why that `split` joined. Where the user meant them to end is a guess."""


class Request(SimpleNamespace):
    """A command line that fits its command. It has an attribute for each flag."""

    command: str
    operands: list[str]
    flags: list[str]  # those that were given
    guessed: bool = False  # no command was given, and the first word may be a turn's name
    is_before: bool = False  # the word "before" stood in front of its turn

    @property
    def refs(self) -> list[str]:
        return [ref for word in self.operands for ref in words_in(word)]

    def value_of(self, flag: str) -> str | bool | None:
        value: str | bool | None = getattr(self, _attribute(flag))
        return value


@dataclass
class CommandLine:
    """The words, sorted. Reading them never fails, so that an error too can be given as JSON."""

    name: str = ""  # the first word that is no flag and no flag's value
    operands: list[str] = field(default_factory=list)  # the others
    values: dict[str, str | bool] = field(default_factory=dict)  # by flag, known or not
    problems: list[str] = field(default_factory=list)
    ambiguous: str = ""  # a flag that may be part of the reason

    @property
    def command(self) -> str:
        if self.name in COMMANDS:
            return self.name
        # With no reference, only an explicit "undo" may change files.
        previews_a_filter = "--dry-run" in self.values and {"--file", "--agent"} & self.values.keys()
        return "undo" if self.name or previews_a_filter else "list"

    @property
    def wants_json(self) -> bool:
        return self.values.get("--json") is True

    def as_undo(self) -> CommandLine:
        """The same words, with the first taken for a turn's name."""
        return replace(self, name="undo", operands=[self.name, *self.operands])

    def words(self) -> list[str]:
        """A command line that means the same."""
        flags = [flag if value is True else f"{flag}={value}" for flag, value in self.values.items()]
        operands = [self.name, *self.operands] if self.name else self.operands
        return [*flags, "--", *operands] if any(map(_is_flag, operands)) else [*operands, *flags]

    def request(self) -> Request:
        """The request that the words make. Raises UsageError if they do not fit the command."""
        if "--version" in self.values:
            return self._help(["version"])
        if "--help" in self.values or "-h" in self.values:
            return self._help([self.name] if self.name in COMMANDS else [])
        is_reference = bool(self.name) and self.name not in COMMANDS
        operands = [self.name, *self.operands] if is_reference else self.operands
        self._check_flags()
        self._check_operands(operands)
        request = _request(self.command, operands, self.values)
        request.guessed = is_reference and not all(map(has_the_shape_of_a_reference, words_in(self.name)))
        if COMMANDS[self.command].operands.startswith("[before]") and operands[1:]:
            request.operands = operands[1:]
            request.is_before = True
        return request

    def _help(self, topics: list[str]) -> Request:
        return _request("help", topics, {"--json": True} if self.wants_json else {})

    def _check_flags(self) -> None:
        command = COMMANDS[self.command]
        for flag, value in self.values.items():
            if flag not in command.all_flags:
                near = get_close_matches(flag, command.flags.split(), 1, 0.75)
                guess = f" (did you mean {near[0]}?)" if near else ""
                raise self._error(f"{self.command} has no flag {flag}{guess}")
            if value == "" and flag != "--why":
                raise self._error(f"{flag} needs a value")
        if self.problems:
            raise self._error(self.problems[0])
        if self.ambiguous:
            raise UsageError(
                f"{self.ambiguous} after a reason of several words may be part of that reason.",
                f'Put the reason in quotes: --why "..." {self.ambiguous}, or --why "... {self.ambiguous}".',
            )

    def _check_operands(self, operands: list[str]) -> None:
        usage = COMMANDS[self.command].operands
        shapes = usage.split()
        required = [shape for shape in shapes if not shape.startswith("[")]
        if len(operands) < len(required):
            raise self._error(f"{self.command} needs {required[0].removesuffix('...')}")
        if self.command == "diff" and not operands and "--agent-only" not in self.values:
            raise self._error("diff needs tN, or --agent-only")
        if usage.startswith("[before]") and operands[1:] and operands[0] != "before":
            raise self._error(f'{self.command} does not take "{operands[1]}"')
        if len(operands) > len(shapes) and "..." not in usage:
            raise self._error(f'{self.command} does not take "{operands[len(shapes)]}"')

    def _error(self, cause: str) -> UsageError:
        return UsageError(f"{cause}.", f"See /agent-undo help {self.command}")


def parse(words: Sequence[str]) -> Request:
    return read(words).request()


def read(words: Sequence[str]) -> CommandLine:
    line = CommandLine()
    rest = deque(words)
    while rest:
        word = rest.popleft()
        if word == "--":
            line.operands += rest
            break
        if _is_flag(word):
            _read_flag(line, word, rest)
        else:
            line.operands.append(word)
    if line.operands and line.operands[0]:
        line.name = line.operands.pop(0)
    return line


def split(text: str) -> list[str]:
    """A slash command's words. No shell is involved, and an apostrophe is only an apostrophe."""
    runs: list[list[str]] = []  # of one word, but for a reason without quotes
    in_reason = False
    for match in _WORD.finditer(text):
        is_bare = match["bare"] is not None
        word = match["bare"] if is_bare else (match["flag"] or "") + _unquote(match["quoted"])
        previous = runs[-1][0] if runs else ""
        if in_reason and not (is_bare and word in FLAGS):
            runs[-1].append(word)  # it runs to the next flag
        elif not is_bare and not match["flag"] and takes_value(previous) and _is_flag(word):
            runs[-1] = [f"{previous}={word}"]  # the quotes say that it is a value
        else:
            in_reason = is_bare and previous == "--why" and word not in FLAGS
            runs.append([word])
    return [run[0] if len(run) == 1 else UnquotedReason(" ".join(run)) for run in runs]


def replace_word(text: str, old: str, new: str) -> str:
    """The text with a word replaced where it stands alone, and not within a path or quotes."""
    return _WORD.sub(lambda match: new if match[0] == old else match[0], text)


def not_a_command(word: str, guesses: Sequence[str] = ()) -> UsageError:
    """`guesses` are what else the word may have been meant for, as words to follow the command."""
    typos = get_close_matches(word.lower(), [*COMMANDS, LAST], 1, 0.7 if guesses else 0.6)
    near = typos if list(guesses) in ([], [LAST]) and typos else guesses
    hint = suggestion(f"/agent-undo {each}" for each in near)
    return UsageError(f'"{word}" is not a command or a reference.', hint or "See /agent-undo help")


def _unquote(word: str) -> str:
    return quoting.unescape(word) if word.startswith("$") else word[1:-1]


def _is_flag(word: str) -> bool:
    """Whether it looks like one. Text that only starts with a dash has a space in it."""
    return word.startswith("-") and " " not in word.partition("=")[0]


def _read_flag(line: CommandLine, word: str, rest: deque[str]) -> None:
    flag, has_value, value = word.partition("=")
    if flag in _OVERWRITING and isinstance(line.values.get("--why"), UnquotedReason):
        line.ambiguous = flag
    if not takes_value(flag):
        line.values[flag] = True
        if has_value:
            line.problems.append(f"{flag} takes no value")
    elif has_value:
        line.values[flag] = value
    elif rest and _can_be_value(flag, rest[0]):
        line.values[flag] = rest.popleft()
    else:
        line.values[flag] = True
        line.problems.append(f"{flag}: expected one argument")
        if rest and rest[0] != "--json":
            rest.popleft()


def _can_be_value(flag: str, word: str) -> bool:
    """Whether the word is this flag's value. Any text can be searched for; elsewhere a flag is no value."""
    return flag == "--grep" or word == "-" or not _is_flag(word) or bool(_NEGATIVE_NUMBER.fullmatch(word))


def _request(command: str, operands: list[str], values: dict[str, str | bool]) -> Request:
    request = Request(command=command, operands=operands, flags=list(values))
    for flag in FLAGS:
        unset = None if takes_value(flag) else False
        setattr(request, _attribute(flag), values.get(flag, unset))
    return request


def _attribute(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")
