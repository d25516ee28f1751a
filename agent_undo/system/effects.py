"""What a shell command may do to files, as far as its words tell."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, islice, product

from agent_undo.model import parents
from agent_undo.system import shell
from agent_undo.system.naming import NOT_IN_A_PATH
from agent_undo.system.shell import UNKNOWN, Command, Variables, expand, has_wildcards, literal

_READING = """
    : [ [[ ag basename cat cmp column comm cut date df diff dirname du echo egrep exit false fgrep file
    grep head hexdump id jq less ls lsof md5 md5sum more nl od pgrep printenv printf ps pwd read
    readlink realpath rg seq set sha1sum sha256sum shasum sleep stat strings tac tail test tr true type
    uname unset wait wc which whoami
"""
_READERS = frozenset(_READING.split())
# These read too, unless they have one of these among their words.
_WRITING_WORDS = {
    "find": re.compile(r"-(delete|exec|execdir|ok|okdir|fprint.?|fls)"),
    "sed": re.compile(r"-[a-zA-Z]*[iI].*|--in-place.*|.*\bw .*", re.DOTALL),
    "awk": re.compile(r"-i.*|.*(>|system|\|).*", re.DOTALL),
    "sort": re.compile(r"-[a-zA-Z]*o.*|--output.*"),
    "tree": re.compile(r"-o"),
    "uniq": re.compile(r"[^-].*"),
}
_GIT_READS = re.compile(
    r"(status|log|diff|show|blame|grep|ls-\w+|rev-parse|rev-list|describe|shortlog|cat-file|for-each-ref|fsck"
    r"|show-ref|merge-base|check-ignore|(stash|worktree) (list|show)|reflog show)( (?!--output)\S+)*"
    r"|(branch|tag|remote|reflog)( -[arvl]+| --list| --show-current| --all)*"
)
_GIT_DISCARDS = frozenset({"clean", "reset", "checkout", "switch", "restore", "stash", "rm"})
_HARMLESS = frozenset({"mkdir", "touch", "rmdir", "mktemp"})
_REMOVERS = frozenset({"rm", "unlink", "shred", "truncate", "rimraf", "find"})
_COPIERS = frozenset({"cp", "ln", "install", "mv"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "eval"})
_KEYWORD = re.compile(r"[!{}]|if|then|else|elif|fi|while|until|do|done|esac|time|export|local|declare")
_WRAPPER = re.compile(r"(.*/)?(sudo|doas|env|command|builtin|exec|nohup|nice|timeout|xargs|npx)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PATH_IN_TEXT = re.compile(r"""['"]([^'"\n]{1,500})['"]|(?<![^\s=(,])((?:~|\.\.)?/[^\s'";,)]{1,500})""")
_REMOVES_A_TREE = re.compile(r"rm(tree|Sync|_rf?|\b)|rimraf|remove|unlink|delete|move|rename", re.IGNORECASE)
_FIND_PICKS = re.compile(r"-(i?name|i?path|i?regex|newer|[acm](time|min)|size|empty)")
_DEEPEST = 5  # scripts within scripts
_MOST_FOLDERS = 4  # that a command may run in
_MOST_PATTERNS = 5000
_MOST_GLOBS = 50


@dataclass
class Effects:
    """Paths are absolute glob patterns."""

    written: dict[str, None] = field(default_factory=dict)  # what may be changed or removed, in order
    removed: set[str] = field(default_factory=set)  # of those, what surely goes
    emptied: set[str] = field(default_factory=set)  # by a redirection
    transfers: list[tuple[str, str]] = field(default_factory=list)  # from where to where, by `cp` or `mv`
    moved: set[str] = field(default_factory=set)  # the sources of `mv`
    repositories: set[str] = field(default_factory=set)  # the folders in which a git may write
    is_open: bool = False  # it runs a program that may write anywhere
    made: set[str] = field(default_factory=set)  # by `mkdir` or `touch`
    spares_ignored: bool = False  # its only removal is a `git clean` that leaves ignored files

    @property
    def only_reads(self) -> bool:
        return not (self.written or self.transfers or self.is_open or self.made)

    def names(self, location: str, below: str = "") -> bool:
        """Whether it may write this path, or a folder above it that lies `below` the given one."""
        way = {location, *(each for each in parents(location) if len(each) > len(below))}
        plain, globs = self._named
        return not plain.isdisjoint(way) or any(fnmatch.filter(way, pattern) for pattern in globs)

    @cached_property
    def _named(self) -> tuple[set[str], list[str]]:
        patterns = set(map(os.path.normpath, chain(self.written, *self.transfers)))
        globs = sorted(each for each in patterns if has_wildcards(each))
        return {os.path.realpath(literal(each)) for each in patterns.difference(globs)}, globs[:_MOST_GLOBS]


@lru_cache(maxsize=32)
def effects_of(command: str, cwd: str) -> Effects:
    reading = _Reading(cwd)
    reading.script(command, _DEEPEST)
    effects = reading.effects
    if reading.is_fed:  # as in `ls | xargs rm`
        reading.write(reading.mentioned, removes=reading.removes)
    if effects.is_open or effects.removed:  # what was moved may then be lost under its new name
        reading.write(sorted(effects.moved))
    return effects


class _Reading:
    def __init__(self, cwd: str) -> None:
        self.effects = Effects()
        self.mentioned: list[str] = []  # by commands that only read
        self.is_fed = False  # a writer gets words from another command
        self.removes = False
        self._folders = [glob.escape(cwd)]
        self._pushed: list[list[str]] = []
        self._variables: Variables = {}

    def script(self, text: str, depth: int) -> None:
        outer = []
        array = ""  # the name of the one whose words come next
        for command in shell.commands(text):
            self._variables["PWD"] = self._folders
            for inner in command.inner if depth else ():
                folders = self._folders
                self.script(inner, depth - 1)
                self._folders = folders
            if array:
                self._variables[array] = self._expanded(command.words)
            else:
                self._command(command, depth)
            opens_one = command.ending == "(" and command.words and command.words[-1].endswith("=")
            array = command.words[-1][:-1] if opens_one else ""
            if command.ending == "(":
                outer.append(self._folders)
            elif command.ending == ")" and outer:
                self._folders = outer.pop()

    def write(self, patterns: Iterable[str], removes: bool = False) -> None:
        for pattern in islice(patterns, max(0, _MOST_PATTERNS - len(self.effects.written))):
            if not pattern.startswith("/dev/"):
                self.effects.written[pattern] = None
                if removes:
                    self.effects.removed.add(pattern)

    def _command(self, command: Command, depth: int) -> None:
        words = command.words
        if command.inner == ["pwd"]:
            words = [word.replace(UNKNOWN, "${PWD}") for word in words]
        self.effects.emptied.update(self._paths(self._expanded(command.outputs)))
        self.write(self._paths(self._expanded([*command.outputs, *command.appends])))
        program, *arguments = self._expanded(self._after_prefixes(words)) or [""]
        program = os.path.basename(literal(program))
        if program in ("for", "select") and arguments:
            self._variables[arguments[0]] = arguments[2:] or [UNKNOWN]
        elif program in ("cd", "pushd", "popd"):
            self._change_folder(program, arguments)
        elif (
            program in _SHELLS and depth and (program == "eval" or command.texts or _has_flag(arguments, "c"))
        ):
            folders = self._folders
            for text in (" ".join(map(literal, _operands(arguments))), *command.texts):
                self.script(text, depth - 1)
            self._folders = folders
        elif program == "git":
            self._git(arguments)
        elif program and program != "case":
            if program == "read":
                self._variables.update((name, [UNKNOWN]) for name in _operands(arguments))
            self._program(program, arguments, command.texts, "xargs" in words)

    def _after_prefixes(self, words: list[str]) -> list[str]:
        """The words from the program on. Assignments before it are noted."""
        in_wrapper = False
        for at, word in enumerate(words):
            if match := _ASSIGNMENT.fullmatch(word):
                self._variables[match[1]] = expand(match[2], self._variables)
            elif _WRAPPER.fullmatch(word):
                in_wrapper = True
            elif not _KEYWORD.fullmatch(word) and not (in_wrapper and re.match(r"-|\d|\{\}", word)):
                return words[at:]
        return []

    def _program(self, program: str, arguments: list[str], texts: list[str], is_fed: bool) -> None:
        effects = self.effects
        operands = _operands(arguments)
        if program == "find" and not (arguments and arguments[0] in operands):
            operands.append(".")
        writing = _WRITING_WORDS.get(program)
        if program in _READERS or (
            writing and not any(writing.fullmatch(literal(each)) for each in arguments)
        ):
            self.mentioned += self._paths(operands or ["."] * (program == "ls"))
            return
        if program in _HARMLESS:
            effects.made.update(self._paths(operands) or self._folders)
            return
        removes = program in _REMOVERS and (program != "find" or not {"-delete", "rm"}.isdisjoint(arguments))
        if is_fed or any(UNKNOWN in each for each in arguments):
            self.is_fed = effects.is_open = True
            self.removes |= removes
        removes &= program != "find" or not any(map(_FIND_PICKS.fullmatch, arguments))
        if program in _COPIERS and len(operands) > 1:
            self._transfer(program, arguments, operands)
            return
        effects.is_open |= program == "find" or not removes
        self.write(self._paths(operands), removes)
        if program == "rsync" and any(each.startswith("--delete") for each in arguments):
            effects.emptied.update(self._paths(operands[-1:]))
        if program == "dd" and "conv=notrunc" not in arguments:
            effects.emptied.update(self._paths(each[3:] for each in arguments if each.startswith("of=")))
        values = [each.partition("=")[2] for each in arguments if "=" in each]
        self.write(self._paths(re.sub(r"^\w+:/{3}|^file:", "", each) for each in values))
        for text in (*map(literal, operands), *texts) if not removes else ():
            quoted = (one or other for one, other in _PATH_IN_TEXT.findall(text))
            paths = self._paths(os.path.expanduser(each) for each in quoted if each.strip("/."))
            self.write(
                paths if _REMOVES_A_TREE.search(text) else (each for each in paths if not os.path.isdir(each))
            )

    def _transfer(self, program: str, arguments: list[str], operands: list[str]) -> None:
        target = operands.pop(0 if _has_flag(arguments, "t") else -1)
        for source, destination in product(self._paths(operands), self._paths([target])):
            if program == "cp" and _has_flag(arguments, "n"):
                self.effects.made.add(destination)
                continue
            is_onto = program == "cp" and _has_flag(arguments, "T")
            self.effects.transfers.append((f"{source}/." if is_onto else source, destination))
            if program == "mv":
                self.effects.moved.add(source)

    def _git(self, arguments: list[str]) -> None:
        folders = self._folders
        while arguments and arguments[0].startswith("-"):
            if arguments[0] == "-C":
                self._folders = self._paths(arguments[1:2])
            arguments = arguments[2:] if arguments[0] in ("-C", "-c") else arguments[1:]
        verb, *rest = arguments or ["status"]
        if _GIT_READS.fullmatch(" ".join([verb, *(each.replace(" ", "_") for each in rest)])):
            self.mentioned += self._paths(_operands(rest) or ["."])
        else:
            self.effects.is_open = True
            self.effects.repositories.update(self._folders)
            if verb in _GIT_DISCARDS or verb == "worktree":
                self.write(
                    self._paths(_operands(rest)),
                    removes=verb == "clean" or (verb == "rm" and "--cached" not in rest),
                )
            if verb == "clean":
                self.effects.spares_ignored = not (
                    _has_flag(rest, "[xX]") or self.effects.removed - set(self._paths(_operands(rest)))
                )
            is_dry = verb == "clean" and (_has_flag(rest, "n") or "--dry-run" in rest)
            if verb in _GIT_DISCARDS and not (is_dry or _has_flag(rest, "b") or _has_flag(rest, "c")):
                self.write(self._folders, removes=verb == "clean" and not _operands(rest))
        self._folders = folders

    def _change_folder(self, program: str, arguments: list[str]) -> None:
        here, operands = self._folders, _operands(arguments)
        if program == "popd":
            self._folders = self._pushed.pop() if self._pushed else here
            return
        if program == "pushd":
            self._pushed.append(here)
        operands = self._variables.get("OLDPWD", here) if arguments == ["-"] else operands
        self._variables["OLDPWD"] = here
        targets = self._paths(operands[:_MOST_FOLDERS] or [glob.escape(os.path.expanduser("~"))])
        # After a `cd` that fails, the rest runs where it is.
        is_sure = targets and all(os.path.isdir(literal(each)) for each in targets)
        self._folders = list(dict.fromkeys([*targets, *(() if is_sure else self._folders)]))[:_MOST_FOLDERS]

    def _expanded(self, words: list[str]) -> list[str]:
        return [pattern for word in words for pattern in expand(word, self._variables)]

    def _paths(self, words: Iterable[str]) -> list[str]:
        usable = (word for word in words if 0 < len(word) < 1024 and not NOT_IN_A_PATH.search(word))
        return [os.path.join(folder, word) for word in usable for folder in self._folders]


def _operands(arguments: list[str]) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*(each for each in arguments[:end] if not each.startswith("-")), *arguments[end + 1 :]]


def _has_flag(arguments: list[str], letter: str) -> bool:
    return any(re.fullmatch(rf"-[a-zA-Z]*{letter}[a-zA-Z]*", each) for each in arguments)
