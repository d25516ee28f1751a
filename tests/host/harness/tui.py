"""A program on a terminal, typed at and read through a tmux server of its own."""

import contextlib
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import time

from .plugin import CHECKOUT

PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
BANNER = "Claude Code v"
FOCUS = re.compile(f"^{PROMPT}\N{NO-BREAK SPACE}|^ +{PROMPT} ", re.MULTILINE)
PATIENCE, LOST_AFTER = 90, 10


class Tui:
    """Runs inside a `with` block.

    A slow client drops keys, or applies them to what it showed before. So each key waits for its effect.
    """

    def __init__(self, job, size):
        self.job, self.size = job, size

    def __enter__(self):
        width, height = map(str, self.size)
        started = self._tmux(
            *("start-server", ";", "set-option", "-g", "remain-on-exit", "on", ";"),
            *("new-session", "-d", "-x", width, "-y", height, "-c", CHECKOUT, "-PF", "#{pane_pid}"),
            "exec " + shlex.join(self.job.command),
        )
        self._sandbox = os.pidfd_open(int(started))
        try:
            self.wait(PROMPT)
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

    def screen(self):
        """With what has scrolled off, but not the old copy that a repaint leaves above the new one."""
        shown = self._tmux("capture-pane", "-p", "-S", "-2000").rstrip()
        return shown[shown.rindex(BANNER) :] if shown.count(BANNER) > 1 else shown

    def _focus(self):
        """The screen from the input box, or the open menu's chosen line. In mid-repaint it has neither."""
        mark = self.until(lambda: list(FOCUS.finditer(self.screen())), "nothing takes keys")[-1]
        return mark.string[mark.start() :]

    def typed(self):
        """What the input box holds, or None while a menu has taken its place."""
        line = self._focus().partition("\n")[0]
        return line[1:].strip() if line.startswith(PROMPT) else None

    def selected(self):
        """The chosen line of the open menu, or "" if none is open."""
        line = self._focus().partition("\n")[0]
        return "" if line.startswith(PROMPT) else line.strip()[2:]

    def busy(self):
        return "esc to interrupt" in self._focus()

    def wait(self, text):
        return self.until(lambda: text in (screen := self.screen()) and screen, f"{text!r} did not appear")

    def until(self, condition, failure="it never happened", act=None):
        """The condition's first true value. `act` is done now, and again each time it seems to be lost."""
        deadline, again = time.monotonic() + PATIENCE, 0
        while True:
            if act and time.monotonic() > again:
                act()
                again = time.monotonic() + LOST_AFTER
            if found := condition():
                return found
            if "Pane is dead" in (screen := self.screen()) or time.monotonic() > deadline:
                raise TimeoutError(f"{failure}:\n{screen}")
            time.sleep(0.1)

    def _send(self, *keys):
        # Keys that arrive together are taken for a paste.
        time.sleep(0.3)
        self._tmux("send-keys", *keys)

    def press(self, key, until):
        """A key by its tmux name: Enter, Escape, Up, C-x u and so on. `until` tells that it took effect."""
        self.until(until, f"{key} had no effect", lambda: list(map(self._send, key.split())))

    def type(self, text):
        """At the end of the input box, or of the open menu's chosen line."""
        self.until(
            lambda: self._ends_with(text), f"{text!r} was not typed", lambda: self._send("-l", "--", text)
        )

    def _ends_with(self, text):
        return (self.typed() or self.selected()).endswith(text)

    def say(self, text, queue=False):
        """Sends a prompt once the client is idle, or with `queue` while it works."""
        self.until(lambda: self.typed() is not None and (queue or not self.busy()), "no prompt is taken")
        self.type(text)
        if self.typed() != text:  # the client had left something in the box
            self.press("C-u", lambda: not self._ends_with(text))
            self.type(text)
        self.press("Enter", lambda: self.typed() != text)

    def select(self, label, step="Down"):
        self.until(lambda: self.selected() and label in self.screen(), f"no menu offers {label!r}")
        time.sleep(1.2)  # the client ignores an answer in a question's first second
        while label not in (before := self.selected()):
            self.press(step, lambda: self.selected() != before)

    def choose(self, label, step="Down"):
        self.select(label, step)
        self.press("Enter", lambda: label not in self.selected())

    def click(self, text, until):
        """With the mouse, on the lowest place where the text is in view."""

        def act():
            rows = self.until(lambda: text in (view := self._tmux("capture-pane", "-p")) and view).split("\n")
            row = max(number for number, line in enumerate(rows) if text in line)
            for end in "Mm":
                self._send("-l", f"\x1b[<0;{rows[row].index(text) + 2};{row + 1}{end}")

        self.until(until, f"a click on {text!r} had no effect", act)

    def refuse(self):
        """Esc at a permission question."""
        self.select("1. Yes")
        self.press("Escape", lambda: not self.selected())

    def interrupt(self):
        before = self.screen().count("Interrupted")
        self.press("Escape", lambda: self.screen().count("Interrupted") > before)
