"""The hook script, for PreToolUse, PostToolUse and every other event, and for the status line.

It runs when the launcher has had no answer from the inbox. It hands its input to a daemon without parsing
it. With none to answer, it records by itself.
"""

import gc
import posix
import sys
import time

from launch import LETTER, RUNTIME

from agent_undo.system import letters, wire

RECORDER = "agent_undo.daemon.hook"


def ask_by_socket(request: bytes) -> "bytes | None":
    if wire.is_slash_command(request):
        return None
    # A call of our own tool goes on to this Claude Code's server, so that one has to answer.
    is_own_tool = b'"mcp__plugin_agent-undo_undo__' in request[:4096]
    return wire.ask(wire.socket_folder(RUNTIME), request, is_own_tool, RECORDER)


def launcher_waits() -> bool:
    """With a letter, the launcher is our parent, and Claude Code goes on once that has been killed."""
    return not LETTER or LETTER.endswith(f"/{posix.getppid()}")


def server_runs_command() -> bool:
    """Wait for the command that the launcher has left with the server. False if it is ours to run."""
    _, reply = letters.take_over(LETTER, is_command=True)
    sys.stdout.buffer.write(reply or b"")
    return reply is not None


def main() -> None:
    now = time.time()
    gc.disable()  # a short run makes no cycles worth the collector's passes
    payload = b"" if posix.isatty(0) else sys.stdin.buffer.read()
    if LETTER:
        now, reply = letters.take_over(LETTER, RECORDER)
    else:
        reply = ask_by_socket(wire.request(sys.argv[1], now, payload))
    if reply is None:
        from agent_undo.daemon.hook import answer_alone

        answer_alone(wire.request(sys.argv[1], now, payload), launcher_waits)
        posix._exit(0)  # the call need not wait for Python to take down all those modules
    else:
        sys.stdout.buffer.write(reply)
