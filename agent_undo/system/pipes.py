"""Pipes to another process, on which no read or write waits for ever."""

from __future__ import annotations

import io
import os
import selectors
from collections.abc import Callable
from typing import IO, Any


def reader(pipe: IO[bytes], seconds: float, failure: Callable[[], Exception]) -> IO[bytes]:
    """The pipe, buffered. It raises `failure()` once the other end has been silent for this long."""
    return io.BufferedReader(_End(pipe, selectors.EVENT_READ, seconds, failure), 1 << 16)


def writer(pipe: IO[bytes], seconds: float, failure: Callable[[], Exception]) -> IO[bytes]:
    """The pipe, buffered. It raises `failure()` once the other end has taken nothing for this long."""
    return io.BufferedWriter(_End(pipe, selectors.EVENT_WRITE, seconds, failure), 1 << 16)


class _End(io.RawIOBase):
    def __init__(self, pipe: IO[bytes], event: int, seconds: float, failure: Callable[[], Exception]) -> None:
        self._pipe = pipe
        self._event = event
        self._seconds = seconds
        self._failure = failure
        os.set_blocking(pipe.fileno(), False)

    def readable(self) -> bool:
        return self._event == selectors.EVENT_READ

    def writable(self) -> bool:
        return self._event == selectors.EVENT_WRITE

    def readinto(self, buffer: Any) -> int:
        return self._when_ready(lambda: os.readv(self._pipe.fileno(), [buffer]))

    def write(self, data: Any) -> int:
        return self._when_ready(lambda: os.write(self._pipe.fileno(), data))

    def close(self) -> None:
        self._pipe.close()
        super().close()

    def _when_ready(self, transfer: Callable[[], int]) -> int:
        while True:
            try:
                return transfer()
            except BlockingIOError:
                self._wait()

    def _wait(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._pipe, self._event)
            if not selector.select(self._seconds):
                self._seconds = 0  # so that no later use waits again
                raise self._failure()
