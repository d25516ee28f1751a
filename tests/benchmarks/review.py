"""How fast the review screen opens and answers: python -m tests.benchmarks.review

Whole processes through bin/agent-undo on an 80x24 pseudo-terminal. Each figure runs from the start of the
process, or from a key, to the moment that the expected text reaches the terminal.
Recording the 10,000 entries first takes a few minutes.
"""

import contextlib
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from tests.benchmarks import projects
from tests.play import LAUNCHER, Play

ENTRIES, FILES, DIFF_LINES, RUNS = 10_000, 200, 50_000, 9
END = "\x1b[F"
ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$]*[a-zA-Z]")


class Terminal:
    def __init__(self, play):
        self.fd, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        self.began, self.output = time.perf_counter(), b""
        command = [LAUNCHER, "review", "--session", play.session]
        self.process = subprocess.Popen(command, cwd=play.root, stdin=far, stdout=far, stderr=far)
        os.close(far)

    def until(self, pattern):
        """Seconds since the start, or the last key."""
        while not re.search(pattern, text := ESCAPES.sub(b"", self.output).decode(errors="replace")):
            assert select.select([self.fd], [], [], 60)[0], f"no {pattern} in {text[-2000:]}"
            try:
                self.output += os.read(self.fd, 1 << 16)
            except OSError:
                raise SystemExit(f"The review ended early: {text[-2000:]}") from None
        return time.perf_counter() - self.began

    def restart_clock(self):
        while select.select([self.fd], [], [], 0.03)[0]:
            os.read(self.fd, 1 << 16)
        self.began, self.output = time.perf_counter(), b""

    def press(self, key, pattern):
        self.restart_clock()
        os.write(self.fd, key.encode())
        return self.until(pattern)

    def close(self):
        os.write(self.fd, b"\x03")
        with contextlib.suppress(OSError):
            while os.read(self.fd, 1 << 16):
                pass
        assert self.process.wait() == 0
        os.close(self.fd)


@contextlib.contextmanager
def session():
    with tempfile.TemporaryDirectory(prefix="review-") as scratch:
        root = Path(scratch).resolve() / "project"
        root.mkdir()
        (root.parent / ".gitconfig").write_text("[user]\nname=t\nemail=t@example.invalid\n")
        os.environ.clear()
        os.environ.update(HOME=scratch, AGENT_UNDO_HOME=f"{scratch}/store", TERM="xterm-256color")
        os.environ.update(PATH=f"{Path(sys.executable).parent}:{os.defpath}")
        subprocess.run(["git", "init", "-q"], cwd=root, check=True, capture_output=True)
        projects.fill(root, FILES, None)
        play = Play(root, resident=True)
        yield play
        play.dispatcher.reset()


def opening(play, pattern):
    """The first run is left out: it sets the launcher up."""
    runs = []
    for _ in range(RUNS + 1):
        with contextlib.closing(Terminal(play)) as terminal:
            runs.append(terminal.until(pattern))
    return statistics.median(runs[1:])


def edit(play, number):
    play.edit(projects.name(number % FILES), "value_50 =", f"# step {number}.\nvalue_50 =")


def long_session(play):
    for number in range(1, ENTRIES + 1):
        if number % 20 == 1:
            play.prompt(f"prompt {number}")
        edit(play, number)
    return browse(play)


def browse(play):
    yield f"{ENTRIES:,} entries: the net view and its first diff", opening(play, rf"\+ # step {FILES}\."), 1
    with contextlib.closing(Terminal(play)) as terminal:
        yield "All of its files (keys work before that)", terminal.until(f"{FILES} pending"), None
        yield "Keep a net hunk, until it is journaled", terminal.press("a", "Kept"), None
        left = ENTRIES - ENTRIES // FILES
        yield "To the Changes view, with all entries counted", terminal.press("2", f"{left:,} pending"), None
        terminal.until(rf"\+ # step {ENTRIES - 1}\.")
        moves = [terminal.press(" ", rf"\+ # step {ENTRIES - step}\.") for step in range(2, 32)]
        yield "To the next hunk, with its diff", statistics.median(moves), 0.1
        yield "Keep, until it is journaled", terminal.press("a", "Kept"), None
        yield "Undo, until it is written", terminal.press("u", "Undid"), None
        terminal.until(f"{left - 2:,} pending")
        edit(play, ENTRIES + 1)
        terminal.restart_clock()
        yield "A new entry is counted", terminal.until(f"{left - 1:,} pending"), None


def long_diff(play):
    half = range(DIFF_LINES // 2)
    play.save("big.py", "".join(f"old_{n} = compute({n}, 'text')  # a remark\n" for n in half))
    play.prompt()
    play.write("big.py", "".join(f"new_{n} = compute({n}, 'words')  # a remark\n" for n in half))
    yield f"A {DIFF_LINES:,}-line diff: its first page", opening(play, "old_0 ="), None
    with contextlib.closing(Terminal(play)) as terminal:
        terminal.until("old_0 =")
        terminal.press("\r", "Esc back")
        yield "To its end", terminal.press(END, f"new_{half[-1]} ="), 0.1
        pages = [terminal.press(",", f"new_{half[-1] - 19 * page - 9} =") for page in range(1, 101)]
        yield "A page, with colours and changed words: median", statistics.median(pages), 0.1
        yield "The slowest of 100", max(pages), None


def main():
    print("| | Measured | Target | |\n|---|--:|--:|---|")
    met = True
    for measure in (long_session, long_diff):
        with session() as play:
            for what, seconds, target in measure(play):
                if target:
                    met &= projects.report(what, seconds, target, " s")
                else:
                    print(f"| {what} | {seconds:.2f} s | | |", flush=True)
    return not met


if __name__ == "__main__":
    sys.exit(main())
