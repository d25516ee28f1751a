"""Machines that lack something that most have."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

from agent_undo.system import places

WITHOUT_CTYPES = """
import sys
sys.modules["_ctypes"] = None
from pathlib import Path
from tests.play import Play
play = Play(Path(sys.argv[1]), resident=True, pid=0)
play.bash("rm a.py")
print(play.run("1").text, play.run("doctor").text)
"""


def test_a_python_without_ctypes_records_and_undoes(play, request):
    play.save("a.py", "one\n")
    command = [sys.executable, "-c", WITHOUT_CTYPES, play.root]

    said = subprocess.check_output(command, cwd=request.config.rootpath, text=True)

    assert play.read("a.py") == "one\n"
    assert "every call scans all files" in said
    assert "FAULT" not in said


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
@pytest.mark.smoke
def test_a_store_on_a_disk_without_locks_is_refused_with_the_way_out(play, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    play.save("a.py", "one\n")
    play.bash("rm a.py")
    with monkeypatch.context() as lacking:
        lacking.setattr(fcntl, "flock", flock)
        told = play.prompt()["systemMessage"]
        refused = play.run("1")

    assert "cannot lock files" in told
    assert refused.status == 3
    assert str(places.store()) in refused.text and "AGENT_UNDO_HOME" in refused.text
    assert play.run("1").status == 0
