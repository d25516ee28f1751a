"""The hook script, for PreToolUse, PostToolUse and every other event, and for the status line.

It hands its input to the daemon without parsing it. With none to answer, it records by itself.
"""

import gc
import posix
import sys
import time

from launch import RUNTIME

from agent_undo.system import wire


def main() -> None:
    now = time.time()
    gc.disable()  # a short run makes no cycles worth the collector's passes
    payload = b"" if posix.isatty(0) else sys.stdin.buffer.read()
    request = wire.request(sys.argv[1], now, payload)
    # Our slash command may take long, and needs this process's environment.
    is_slash_command = b'"UserPromptExpansion"' in payload[:4096] and b'"agent-undo' in payload
    # A call of our own tool goes on to this Claude Code's server, so that one has to answer.
    is_own_tool = b'"mcp__plugin_agent-undo_undo__' in payload[:4096]
    folder = wire.socket_folder(RUNTIME)
    reply = None if is_slash_command else wire.ask(folder, request, is_own_tool, "agent_undo.daemon.hook")
    if reply is None:
        from agent_undo.daemon.hook import answer_alone

        answer_alone(request)
        posix._exit(0)  # the call need not wait for Python to take down all those modules
    else:
        sys.stdout.buffer.write(reply)
