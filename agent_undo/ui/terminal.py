"""The command in a terminal, which may also be one of Claude's Bash calls."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence

from agent_undo.app.context import Caller
from agent_undo.ui import commands, lines, width
from agent_undo.ui.wording.phrases import TERMINAL


def inside_claude() -> bool:
    """Whether this is Claude's shell. An IDE's terminal sets CLAUDECODE too, but has no session."""
    return bool(os.environ.get("CLAUDECODE") and os.environ.get("CLAUDE_CODE_SESSION_ID"))


def run(words: Sequence[str]) -> int:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        cwd = os.environ.get("PWD", "/")
    session = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    is_claude = inside_claude()
    is_read = is_claude or (bool(os.environ.get("CLAUDECODE")) and not os.isatty(1))
    caller = Caller(cwd, session, seen_by_claude=is_read, is_claude=is_claude)
    front = commands.FrontEnd(
        caller, TERMINAL, has_terminal=os.isatty(0) and os.isatty(1), width=width.of_terminal()
    )
    with _progress() if os.isatty(2) and "review" not in words else contextlib.nullcontext():
        reply = commands.run(words, front)
    stream = sys.stderr if reply.is_error else sys.stdout
    if reply.verbatim is not None:
        shown = (
            lines.plain(lines.of_bytes(reply.verbatim)).encode() + b"\n"
            if stream.isatty()
            else reply.verbatim
        )
        stream.buffer.write(shown)
    elif reply.lines:
        colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        text = (lines.coloured if colour else lines.plain)(reply.lines)
        stream.buffer.write(text.encode(stream.encoding, "replace") + b"\n")
    stream.flush()
    return reply.status


@contextlib.contextmanager
def _progress() -> Iterator[None]:
    """Show a word on the terminal while a command takes long, and wipe it when it ends."""
    word = "working..."
    done = threading.Event()

    def show() -> None:
        if not done.wait(1):
            os.write(2, word.encode())
            done.wait()
            os.write(2, f"\r{' ' * len(word)}\r".encode())

    shower = threading.Thread(target=show)
    shower.start()
    try:
        yield
    finally:
        done.set()
        shower.join()
