"""Reading a shell script into its simple commands, and expanding their words. Nothing is ever run.

It errs towards finding too much, and takes any text: what a shell would reject gives some commands too.
"""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field
from itertools import chain, islice, product

_BETWEEN = re.compile(
    r"(?P<blank>[ \t\r]+|\\\n|#[^\n]*)"
    r"|(?P<redirection>\d{0,3}(?:&>>?|>>|>\||>&|<>|<<<|<<-?|<&|[<>](?!\()))"
    r"|(?P<operator>&&|\|\||\|&|[;&|()\n])"
)
_IN_A_WORD = re.compile(r"""\\.|[$<>]\(|\$\{[^}]{0,200}\}|['"`()]|[\s;&|<>]""", re.DOTALL)
_PIECE = re.compile(
    r"""(?P<quote>")|\\(?P<escaped>.)|\$(?P<name>[A-Za-z_]\w*|[\d@*])"""
    r"""|\$\{(?P<braced>\w+)(?:\[[@*]\])?(?P<rest>[^}]{0,200})\}|(?P<plain>[^"'\\$]+|.)""",
    re.DOTALL,
)
_BRACES = re.compile(r"(?<![$\\])\{([^{}'\"]*,[^{}'\"]*|\d{1,4}\.\.\d{1,4})\}")
_MOST_VALUES = 200  # of one word
UNKNOWN = "\0"  # in a word, for the output of a command

Variables = dict[str, list[str]]  # each may have several values, as a loop's does


@dataclass
class Command:
    """Its words are as typed, with UNKNOWN for each of its `inner` scripts."""

    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # which it empties first
    appends: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # what it is fed
    inner: list[str] = field(default_factory=list)
    ending: str = ""  # the operator after it


def commands(script: str) -> list[Command]:
    found = [Command()]
    documents: list[tuple[Command, str]] = []
    redirection = ""
    at = 0
    while at < len(script):
        command = found[-1]
        if match := _BETWEEN.match(script, at):
            at = match.end()
            redirection = match["redirection"] or (redirection if match["blank"] else "")
            if match["operator"]:
                command.ending = match["operator"]
                found.append(Command())
            while documents and match["operator"] == "\n":
                at = _read_document(script, at, *documents.pop(0))
            continue
        word, at = _read_word(script, at, command.inner)
        if redirection.endswith("<<<"):
            command.texts.append(word)
        elif "<<" in redirection:
            documents.append((command, re.sub(r"""['"\\]""", "", word)))
        elif ">" in redirection and not (redirection.endswith(">&") and re.fullmatch(r"\d+|-", word)):
            (command.appends if redirection.endswith((">>", "<>")) else command.outputs).append(word)
        elif not redirection:
            command.words.append(word)
        redirection = ""
    return found


def _read_document(script: str, at: int, command: Command, end: str) -> int:
    last = re.compile(rf"^\t*{re.escape(end)}\r?$", re.MULTILINE).search(script, at)
    command.texts.append(script[at : last.start() if last else None])
    return last.end() if last else len(script)


def _read_word(script: str, start: int, inner: list[str]) -> tuple[str, int]:
    """A word and where it ends. The scripts that it substitutes are added to `inner`."""
    pieces: list[str] = []
    open_: list[str] = []  # what has yet to be closed, outermost first
    depth = 0  # how many of those are substitutions
    at = kept = start
    while match := _IN_A_WORD.search(script, at):
        sign, at = match[0], match.end()
        last = open_[-1] if open_ else ""
        if sign == "'" and last != '"':
            at = script.find("'", at) + 1 or len(script)
        elif sign == last or (sign == ")" and last == "("):
            open_.pop()
            depth -= sign != '"'
            if sign != '"' and not depth:
                inner.append(script[kept : match.start()])
                kept = at
        elif sign in ('"', "`", "$(") or (last != '"' and (sign in ("<(", ">(") or (sign == "(" and depth))):
            open_.append(sign[-1])
            if sign != '"' and not depth:
                pieces += (script[kept : match.start()], UNKNOWN)
                kept = at
            depth += sign != '"'
        elif not open_ and len(sign) == 1:
            at = max(match.start(), start + 1)
            break
    else:
        at = len(script)
    return "".join((*pieces, script[kept:at])), at


def expand(word: str, variables: Variables) -> list[str]:
    """The glob patterns that a word may stand for. What was quoted is escaped in them."""
    spelled = [word]
    while (
        len(spelled) < _MOST_VALUES and (more := list(chain.from_iterable(map(_braces, spelled)))) != spelled
    ):
        spelled = more
    return [pattern for each in spelled[:_MOST_VALUES] for pattern in _patterns(each, variables)][
        :_MOST_VALUES
    ]


def has_wildcards(pattern: str) -> bool:
    return glob.escape(literal(pattern)) != pattern


def literal(pattern: str) -> str:
    """A pattern as text."""
    return re.sub(r"\[([*?[])\]", r"\1", pattern)


def _braces(word: str) -> list[str]:
    match = _BRACES.search(word)
    if not match:
        return [word]
    first, _, last = match[1].partition("..")
    choices = match[1].split(",") if "," in match[1] else map(str, range(int(first), int(last) + 1))
    return [word[: match.start()] + choice + word[match.end() :] for choice in choices]


def _patterns(word: str, variables: Variables) -> list[str]:
    pieces: list[list[str]] = []
    at = 0
    if home := re.match(r"(\w+=)?(~[\w.-]*)(?=/|$)", word):
        pieces.append([(home[1] or "") + glob.escape(os.path.expanduser(home[2]))])
        at = home.end()
    is_quoted = False
    while match := _PIECE.match(word, at):
        at = match.end()
        if match["quote"]:
            is_quoted = not is_quoted
        elif match["plain"] == "'" and not is_quoted:
            text = word[at:].partition("'")[0]
            pieces.append([glob.escape(text)])
            at += len(text) + 1
        elif name := match["name"] or match["braced"]:
            pieces.append(_values(name, match["rest"] or "", variables, is_quoted))
        elif match["escaped"]:
            is_plain = is_quoted and match["escaped"] not in '$`"\\\n'
            pieces.append([glob.escape(match[0] if is_plain else match["escaped"].strip("\n"))])
        elif match[0] != "$" or is_quoted or not word.startswith("'", at):
            pieces.append([glob.escape(match[0]) if is_quoted else match[0]])
    return ["".join(choice) for choice in islice(product(*pieces), _MOST_VALUES)]


def _trimmed(value: str, modifier: str) -> str:
    """A pattern for all that `${value%...}` and its like may give. The value may be a pattern itself."""
    folder, name = os.path.split(value)
    text = modifier.lstrip("%#")
    usual = {
        "##*/": name,
        "%/*": folder,
        "%.*": os.path.splitext(value)[0],
        "%%.*": os.path.splitext(value)[0],
    }
    if modifier in usual:
        return usual[modifier]
    if modifier[0] == "%" and value.endswith(text):
        return value.removesuffix(text)
    return (
        value.removeprefix(text)
        if modifier[0] == "#" and value.startswith(text)
        else os.path.join(folder, "*")
    )


def _values(name: str, modifier: str, variables: Variables, is_quoted: bool) -> list[str]:
    values = variables.get(name) or [glob.escape(os.environ.get(name, ""))]
    if default := re.match(r":?[-=](.*)", modifier, re.DOTALL):
        values = [
            each for value in values for each in ([value] if value else _patterns(default[1], variables))
        ]
    elif modifier[:1] in ("%", "#", "/"):
        values = [_trimmed(value, modifier) for value in values]
    # With no quotes a value is split, which is how `rm -rf $DIR` takes more than was meant.
    words = [] if is_quoted else [literal(each) for value in values for each in value.split()]
    return list(dict.fromkeys([*values, *words]))
