"""`help` and `--version`."""

from __future__ import annotations

from collections.abc import Iterator

from agent_undo import __version__
from agent_undo.ui.commands import FrontEnd, Reply
from agent_undo.ui.grammar import Request, not_a_command
from agent_undo.ui.lines import Line, Style
from agent_undo.ui.vocabulary import COMMANDS, FLAGS

_OWN_MEANINGS = {
    ("sessions", "--all"): "of every project",
    ("purge", "--all"): "every project's history",
    ("terminal", "--install"): "write ~/.local/bin/agent-undo, and add a line to your shell's start-up file",
}


def show_help(request: Request, front: FrontEnd) -> Reply:
    if not request.operands:
        return Reply(list(_overview(front.command)), {"commands": COMMANDS})
    topic = request.operands[0]
    if topic == "version":
        return Reply([Line(f"agent-undo {__version__}")], {"version": __version__})
    if topic not in COMMANDS:
        raise not_a_command(topic)
    return Reply(list(_about(topic, front.command)), {"commands": {topic: COMMANDS[topic]}})


def _about(topic: str, typed: str) -> Iterator[Line]:
    command = COMMANDS[topic]
    yield Line(f"{typed} {topic} {command.operands}".rstrip(), Style.TITLE)
    yield from (Line(f"{command.summary[0].upper()}{command.summary[1:]}."), Line(""))
    for flag in command.all_flags:
        value, meaning = FLAGS[flag]
        yield Line(f"  {f'{flag} {value}':18} {_OWN_MEANINGS.get((topic, flag), meaning)}")
    yield from (Line(""), Line("Examples:", Style.TITLE))
    yield from (Line(f"  {typed} {example}".rstrip()) for example in command.examples)


def _overview(typed: str) -> Iterator[Line]:
    yield Line("Take back any one change that Claude made, and keep your own work.", Style.TITLE)
    yield Line("")
    for ref, meaning in (
        ("3", "entry 3: all that one tool call changed"),
        ("3.2", "its second hunk, or a command's second file"),
        ("3.2.1", "the first hunk of that file"),
        ("t4", "turn 4: one prompt, and all that it caused"),
        ("3-7", "a range, as does t2-t4"),
        ("last", "the newest change that is still applied"),
        ("a.py:14", "what the agent did to that line"),
        ("9f31c2d0:3", "entry 3 of an earlier session"),
    ):
        yield Line(f"  {f'{typed} {ref}':22} undoes {meaning}")
    yield Line("")
    yield from (
        Line(f"  {f'{name} {each.operands}'.replace('INSTRUCTIONS...', 'HOW'):22} {each.summary}")
        for name, each in COMMANDS.items()
    )
    yield from (Line(""), Line(f"Flags and examples: {typed} help COMMAND", Style.DIM))
