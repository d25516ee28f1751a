"""Runs each ERT test of commands.el in an Emacs of its own, on a session that was just recorded."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.claude.conversation import Conversation
from tests.emacs.programs import TESTS, emacs
from tests.play import numbered

NAMES = re.findall(r"^\(ert-deftest (\S+)", (TESTS / "commands.el").read_text(), re.MULTILINE)
ODD_NAME = "-it's é $(touch ran) %s:1.txt"
PROMPTS = (
    "prompt 1",
    'prompt 2\n[@a.txt](file:///a.txt)\n<context ref="file:///a.txt">\nattached\n</context>',
    "100%s prompt 3 \\[x]\nsecond line",
)


@pytest.fixture
def recorded(play):
    talk = Conversation(play.transcript.parent, play.transcript)
    talk.clock = time.time() - 600
    play.save("a.txt", numbered(40))
    play.save(ODD_NAME, b"old \xff\n")
    for number, prompt in enumerate(PROMPTS, 1):
        play.ask(talk, prompt)
        talk.reply("done")
        play.edit("a.txt", f"line number {number}0\n", f"turn {number}\n")
        if number == 3:
            play.edit(ODD_NAME, "old", "new")
        play.stop()
    return play


@pytest.mark.parametrize("name", NAMES)
def test_in_emacs(recorded, name):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.defpath}", "LANG": "C.UTF-8"}
    env.update(RECORDED_SESSION=recorded.session, RECORDED_PID=str(recorded.pid), RECORDED_NAME=ODD_NAME)
    run = ["--batch", "-l", "commands.el", "--eval", f"(ert-run-tests-batch-and-exit '{name})"]
    done = subprocess.run(
        [*emacs(), *run], cwd=recorded.root, env=env, input=b"", capture_output=True, timeout=300
    )

    said = done.stderr.decode(errors="replace")
    assert "Ran 1 tests, 1 results as expected" in said, said
