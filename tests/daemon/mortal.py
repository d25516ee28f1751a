"""A server that is killed at a chosen step of its work: python -m tests.daemon.mortal FILE

The steps are its dealings with files, locks, signals and the database. It counts them once FILE exists, and
kills itself ahead of the one whose number FILE holds.
"""

import contextlib
import itertools
import os
import signal
import sys
import threading
from pathlib import Path

from tests.daemon.serving import serving
from tests.play import LAUNCHER

STEPS = {"open", "unlink", "symlink", "truncate", "kill", "replace", "write", "flock", "execute", "__exit__"}
CHECKOUT = Path(__file__).resolve().parents[2]


@contextlib.contextmanager
def mortal_server(play):
    """Gives the server, and a function that dooms it."""
    order = play.transcript.with_suffix(".doom")
    serves = f"AGENT_UNDO_SERVES={LAUNCHER.parents[1]}::{play.root}"
    command = ["env", serves, f"PYTHONPATH={CHECKOUT}", sys.executable, "-m", __name__, order]

    def doom(step):
        order.with_suffix(".new").write_text(str(step))
        order.with_suffix(".new").rename(order)

    with serving(play, command) as server:
        yield server, doom


def main(order):
    from agent_undo.main import main

    count = itertools.count()

    def step(frame, event, function):
        is_step = event == "c_call" and function.__name__ in STEPS and order.exists()
        if is_step and next(count) == int(order.read_text()):
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(step)
    main(["serve"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
