"""A program on a terminal, typed at and read through a tmux server of its own."""

import contextlib
import os
import select
import shlex
import shutil
import signal
import subprocess
import time

from .plugin import CHECKOUT

PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"


class Tui:
    """Runs inside a `with` block. The client ignores an answer given in a question's first second."""

    def __init__(self, job, size, ready=PROMPT):
        self.job, self.size, self.ready = job, size, ready

    def __enter__(self):
        width, height = map(str, self.size)
        started = self._tmux(
            *("start-server", ";", "set-option", "-g", "remain-on-exit", "on", ";"),
            *("new-session", "-d", "-x", width, "-y", height, "-c", CHECKOUT, "-PF", "#{pane_pid}"),
            "exec " + shlex.join(self.job.command),
        )
        self._sandbox = os.pidfd_open(int(started))
        try:
            self.wait(self.ready, 60)
            time.sleep(1)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._sandbox, signal.SIGTERM)
        select.select([self._sandbox], [], [], 30)
        os.close(self._sandbox)
        self._tmux("kill-server")

    def _tmux(self, *argv):
        tmux = [shutil.which("tmux") or "tmux", "-u", "-f", os.devnull, "-S", self.job.folder / "tmux"]
        env = {"LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        return subprocess.check_output([*tmux, *argv], env=env, encoding="utf-8")

    @property
    def requests(self):
        return self.job.logged("request")

    @property
    def arrivals(self):
        return self.job.logged("arrived")

    def keys(self, *names):
        """Keys by their tmux names: Enter, Escape, Up, C-c and so on."""
        for name in names:
            self._tmux("send-keys", name)
            time.sleep(0.3)

    def say(self, text, enter=True):
        self._tmux("send-keys", "-l", "--", text)
        time.sleep(0.6)
        if enter:
            self.keys("Enter")

    def screen(self, ansi=False):
        return self._tmux("capture-pane", "-p", "-S", "-2000", *(["-e"] if ansi else [])).rstrip()

    def wait(self, text, timeout=30):
        deadline = time.monotonic() + timeout
        while text not in (screen := self.screen()):
            if time.monotonic() > deadline or "Pane is dead" in screen:
                raise TimeoutError(f"{text!r} did not appear:\n{screen}")
            time.sleep(0.2)
        return screen
