"""The program's entry: a person's command, or one of the jobs that the plugin starts."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import time
from collections.abc import Sequence

from agent_undo.system import places

_NO_WINDOWS = "agent-undo: Windows is not supported. Run Claude Code and agent-undo under WSL."


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if os.name != "posix":
        print(_NO_WINDOWS, file=sys.stderr)
        return 0 if words == ["hook"] else 3
    status = _run(words)
    if arguments is None:
        gc.freeze()  # the process ends, so spare it the collector's last passes over every module
        if words == ["serve"]:
            # Its background threads start others, which crashes an older Python that is shutting down.
            atexit.register(os._exit, status)
    return status


def _run(words: list[str]) -> int:
    try:
        places.resolve()
        return _dispatch(words)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the final flush complains
        return 0


def _dispatch(words: list[str]) -> int:
    # Each job imports only its own part, since start-up is most of its time.
    job = words[0] if words else ""
    if job not in ("serve", "scout", "upkeep") and "review" not in words:
        gc.disable()  # a short run makes no cycles worth the collector's passes over a long journal
    if job == "hook" or words in (["statusline"], ["--display"]):
        from agent_undo.daemon.hook import answer_alone
        from agent_undo.system import wire

        answer_alone(wire.request(job, time.time(), b"" if os.isatty(0) else sys.stdin.buffer.read()))
    elif job == "serve":
        from agent_undo.daemon.server import serve

        serve()
    elif job == "slash":
        from agent_undo.ui.slash import answer_shim

        answer_shim()
    elif job == "--complete" and len(words) == 2:
        from agent_undo.ui.completion import print_completions

        print_completions(words[1])
    elif job == "first-snapshot" and len(words) == 2:
        from agent_undo.app.hooks import take_first_snapshot

        take_first_snapshot(words[1])
    elif job == "store-data" and len(words) == 2:
        from agent_undo.app.hooks import store_data

        store_data(words[1])
    elif job == "finish-storing" and len(words) == 2:
        from agent_undo.record import outbox
        from agent_undo.store.project import Project

        outbox.finish(Project(words[1]))
    elif words == ["scout"] and not os.isatty(0):
        from agent_undo.scan.digest import answer_scans

        answer_scans()
    elif words == ["upkeep"]:
        from agent_undo.app.upkeep import collect_in_background

        collect_in_background()
    else:
        from agent_undo.ui.terminal import run

        return run(words)
    return 0
