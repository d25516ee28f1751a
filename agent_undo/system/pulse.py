"""Telling a process that is at work from one that does not answer.

One at work keeps touching a file. That takes no space on the disk, and stops when the process does.
"""

from __future__ import annotations

import _thread
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agent_undo.system.locks import Busy, Lock
from agent_undo.system.wire import BEAT, PATIENCE

_LONGEST_STILL = 10.0  # seconds that urgent work may wait for git or the disk
_LONGEST_START = 1.0  # seconds to wait for a new thread's first turn
_LEAST_WORK = 0.002  # seconds of CPU time between two beats; beating itself takes far less


class Silent(Busy):
    def __init__(self) -> None:
        super().__init__(
            "Another process holds the store and does not answer.",
            "If a Claude Code or an agent-undo is suspended, resume it or end it.",
        )


@contextmanager
def beating(path: Path, urgent: bool) -> Iterator[None]:
    """Touch the file while this thread computes. Urgent work counts as work while it waits, too."""
    started = threading.Event()
    done = threading.Event()
    _touch(path)
    arguments = (path, _cpu_clock(), _LONGEST_STILL if urgent else 0, started, done)
    _thread.start_new_thread(_beat, arguments)  # a Thread would wait for its start ahead of the work
    try:
        yield
    finally:
        done.set()
        started.wait(_LONGEST_START)  # older Pythons crash if a thread starts while they shut down


class PulsingLock:
    """A lock whose holder shows that it is at work."""

    def __init__(self, path: Path, pulse: Path) -> None:
        self._lock = Lock(path)
        self._pulse = pulse

    @contextmanager
    def held(self, timeout: float, urgent: bool, hurried: bool) -> Iterator[None]:
        """A `hurried` taker waits only for a holder that is at work, and else raises Silent."""
        with ExitStack() as stack:
            if hurried:
                self._take_from_a_worker(stack, timeout)
            else:
                stack.enter_context(self._lock.held(timeout))
            if not self._pulse.exists():
                with suppress(OSError):
                    self._pulse.touch(0o600)
            stack.enter_context(beating(self._pulse, urgent))
            yield

    def _take_from_a_worker(self, stack: ExitStack, timeout: float) -> None:
        began = time.time()
        deadline = time.monotonic() + timeout
        while True:
            try:
                stack.enter_context(self._lock.held(BEAT))
                return
            except Busy:
                if abs(time.time() - self._last_beat(began)) > PATIENCE:
                    raise Silent from None
                if time.monotonic() > deadline:
                    raise

    def _last_beat(self, default: float) -> float:
        try:
            return self._pulse.stat().st_mtime
        except OSError:
            return default


def _cpu_clock() -> int:
    if sys.platform == "linux":
        return time.pthread_getcpuclockid(threading.get_ident())
    return time.CLOCK_PROCESS_CPUTIME_ID  # macOS shows no thread's clock to another


def _beat(
    path: Path, clock: int, longest_still: float, started: threading.Event, done: threading.Event
) -> None:
    started.set()
    spent = 0.0
    worked = time.monotonic()
    while not done.wait(BEAT):
        now = time.monotonic()
        earlier = spent
        try:
            spent = time.clock_gettime(clock)
        except OSError:
            return  # the thread has just ended
        if spent - earlier > _LEAST_WORK:
            worked = now
        if now - worked <= longest_still:
            _touch(path)


def _touch(path: Path) -> None:
    now = time.time()  # the disk's own clock may be another machine's
    with suppress(OSError):
        os.utime(path, (now, now))
