"""The one grammar of the slash command, the terminal and Claude's tool."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NoReturn

from agent_undo.errors import UsageError

# Each flag's value, if it takes one, and its help.
FLAGS = {
    "--all": ("", "everything, not only the newest"),
    "--file": ("PATH", "only changes to this file or folder"),
    "--turn": ("tN", "only this turn"),
    "--agent": ("ID", "only this subagent's changes; main for the main agent's"),
    "--grep": ("TEXT", "only changes whose lines, path or command hold this text"),
    "--pending": ("", "only what is neither kept nor undone"),
    "--dry-run": ("", "show the plan, and change nothing"),
    "--cascade": ("", "also undo the agent's later changes that lie on top"),
    "--force": ("", "overwrite later changes to those lines; redo returns them"),
    "--uncertain": ("", "include changes that may be someone else's"),
    "--delete-created": ("", "remove files that the agent made, if they are unchanged"),
    "--why": ("TEXT", "tell Claude the reason"),
    "--stat": ("", "only count the lines"),
    "--patch": ("", "print a patch that git apply takes"),
    "--partial": ("", "move the files that can be moved, even if others cannot"),
    "--exact": ("", "restore the snapshot itself, over your own changes too; redo returns them"),
    "--code": ("", "move only the code"),
    "--conversation": ("", "leave the code alone"),
    "--at": ("REF", "the version that this entry or turn left"),
    "--to": ("PATH", "write it here instead"),
    "--install": ("", "add it to Claude Code's statusLine setting, keeping what is there"),
    "--uninstall": ("", "take it out again"),
    "--project": ("", "all sessions of this project, and its snapshot"),
    "--session": ("ID", "act on this session"),
    "--json": ("", "answer in JSON"),
}
EVERYWHERE = ("--session", "--json")
_TRAVEL = "--dry-run --partial --uncertain --force --exact"


@dataclass(frozen=True)
class Command:
    operands: str  # as shown: brackets for what is optional, dots for what repeats
    summary: str
    flags: str = ""
    examples: tuple[str, ...] = ()


COMMANDS = {
    "list": Command(
        "",
        "the newest changes; also with no command at all",
        "--all --file --turn --agent --grep --pending",
        ("", "list --file src/cart.py", "list --grep total"),
    ),
    "undo": Command(
        "[REF...]",
        'take changes back; the word "undo" is optional',
        "--dry-run --cascade --force --uncertain --delete-created --why --file --agent",
        ("3.2", '3 5 --why "keep the old API"', "t4", "undo --file src/cart.py --dry-run"),
    ),
    "redo": Command(
        "[REF...]",
        "reverse the latest undo, goto or rewind, or put these back",
        "--dry-run --force",
        ("redo", "redo 3.2"),
    ),
    "show": Command(
        "REF...",
        "what the agent changed there",
        "--stat --patch",
        ("show 3", "show t4 --stat", "show 3.2 --patch"),
    ),
    "turns": Command("", "the timeline: each prompt, and what it changed", "--all", ("turns",)),
    "diff": Command(
        "tN [tM]",
        "compare a turn with now, or with another",
        "--stat --patch",
        ("diff t2", "diff t0 t3 --stat"),
    ),
    "mark": Command(
        "NAME [tN]", "name the current turn; the name then works as tN does", "", ("mark tests-green",)
    ),
    "goto": Command(
        "tN",
        "move the code to how that turn left it, keeping your own edits",
        f"{_TRAVEL} --why",
        ("goto t2", "goto t0 --dry-run"),
    ),
    "rewind": Command(
        "tN",
        "move the code and the conversation",
        f"{_TRAVEL} --code --conversation",
        ("rewind t2", "rewind t2 --conversation"),
    ),
    "fork": Command(
        "tN",
        "the same, into a second session",
        f"{_TRAVEL} --conversation",
        ("fork t2", "fork t2 --conversation"),
    ),
    "summarize": Command(
        "tN [INSTRUCTIONS...]",
        "replace the turns after it by a summary",
        "",
        ("summarize t3", "summarize t3 keep the errors"),
    ),
    "blame": Command(
        "PATH[:LINE]", "which prompt wrote these lines", "", ("blame src/cart.py", "blame src/cart.py:14")
    ),
    "recover": Command(
        "PATH",
        "bring a lost file back",
        "--at --to --dry-run",
        ("recover notes.txt", "recover a.py --at t2 --to a.old.py"),
    ),
    "review": Command("", "go through the changes on a full screen", "", ("review",)),
    "keep": Command("REF...", "mark changes as reviewed, for list --pending", "", ("keep 3.2",)),
    "statusline": Command("", "print the status line", "--install --uninstall", ("statusline --install",)),
    "sessions": Command("", "what is kept, and its size", "--all", ("sessions", "sessions --all")),
    "doctor": Command("", "check the installation, and say how to mend it", "", ("doctor",)),
    "gc": Command("", "drop expired sessions and free space now", "", ("gc",)),
    "purge": Command(
        "[SESSION]",
        "forget a session, this project or everything",
        "--project --all",
        ("purge 9f31c2d0", "purge --project", "purge --all"),
    ),
    "demo": Command("", "watch an undo in a scratch project; needs no account", "", ("demo",)),
    "help": Command("[COMMAND]", "this, or one command's flags and examples", "", ("help undo",)),
}


class Request(argparse.Namespace):
    """Has an attribute for each flag."""

    command: str
    operands: list[str]
    guessed: bool = False  # no command was given, and the first word may be a turn's name

    @property
    def refs(self) -> list[str]:
        return [ref for word in self.operands for ref in re.split(r"[,\s]+", word) if ref]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.removeprefix('argument ')}.", f"See /agent-undo help {self.prog}")


def parse(words: Sequence[str]) -> Request:
    words, first = list(words), _first_operand(words)
    name = words[first] if first is not None else ""
    if name in COMMANDS:
        del words[first or 0]
    if "--version" in words:
        return _parse("help", ["version", *(word for word in words if word == "--json")])
    if "--help" in words or "-h" in words:
        return _parse("help", [*[name] * (name in COMMANDS), *(word for word in words if word == "--json")])
    if name in COMMANDS:
        return _parse(name, words)
    # With no reference, only an explicit "undo" may change files.
    request = _parse("undo" if name else "list", words)
    request.guessed = bool(name) and not re.fullmatch(r"[#tT]?\d.*", name)
    return request


def not_a_command(word: str) -> UsageError:
    near = get_close_matches(word.lower(), COMMANDS, 1)
    hint = f"Did you mean /agent-undo {near[0]}?" if near else "See /agent-undo help"
    return UsageError(f'"{word}" is not a command or a reference.', hint)


def _first_operand(words: Sequence[str]) -> int | None:
    skip = False
    for index, word in enumerate(words):
        if not skip and not word.startswith("-"):
            return index
        skip = not skip and bool(FLAGS.get(word, ("",))[0])
    return None


def _parse(name: str, words: list[str]) -> Request:
    command, parser = COMMANDS[name], _Parser(prog=name, add_help=False, allow_abbrev=False)
    request = Request(
        **{flag[2:].replace("-", "_"): None if value else False for flag, (value, _) in FLAGS.items()}
    )
    for flag in (*command.flags.split(), *EVERYWHERE):
        parser.add_argument(flag, action="store" if FLAGS[flag][0] else "store_true")
    end = words.index("--") if "--" in words else len(words)
    _, rest = parser.parse_known_args(words[:end], request)
    if unknown := [word for word in rest if word.startswith("-") and " " not in word]:
        near = "".join(
            f" (did you mean {flag}?)"
            for flag in get_close_matches(unknown[0], command.flags.split(), 1, 0.75)
        )
        parser.error(f"{name} has no flag {unknown[0]}{near}")
    request.command, request.operands = name, rest + words[end + 1 :]
    shapes = command.operands.split()
    if len(request.operands) < sum(not shape.startswith("[") for shape in shapes):
        parser.error(f"{name} needs {shapes[0].removesuffix('...')}")
    if len(request.operands) > len(shapes) and "..." not in command.operands:
        parser.error(f'{name} does not take "{request.operands[len(shapes)]}"')
    if empty := [
        flag
        for flag, (value, _) in FLAGS.items()
        if value and getattr(request, flag[2:]) == "" and flag != "--why"
    ]:
        parser.error(f"{empty[0]} needs a value")
    return request


def split(text: str) -> list[str]:
    """A slash command's words. No shell is involved, and an apostrophe is only an apostrophe."""
    words: list[str] = []
    in_reason = False
    for match in re.finditer(r"""(--[\w-]+=)?(?:"([^"]*)"|'([^']*)'|“([^”]*)”)(?=\s|$)|(\S+)""", text):
        word, bare = "".join(filter(None, match.groups())), match[5] is not None
        if in_reason and not (bare and word in FLAGS):
            words[-1] += f" {word}"  # an unquoted reason runs to the next flag
        else:
            in_reason = bare and words[-1:] == ["--why"] and word not in FLAGS
            words.append(word)
    return words
