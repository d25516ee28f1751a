"""The real agent-shell, adapter and Claude Code. agent-shell is in no registry, so you supply it."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.emacs.programs import emacs
from tests.host.harness import Host, acp, copy_plugin
from tests.host.scripting import bash, conversation

FOLDERS = os.environ.get("AGENT_UNDO_TEST_AGENT_SHELL", "")
SCRIPTS = {
    word.upper(): [bash(f"echo {number} > a.txt"), f"answer {word}"]
    for number, word in enumerate(("one", "two", "three"), 1)
}


@pytest.mark.skipif(sys.platform != "linux", reason="Claude Code is run only in a Linux network namespace")
@pytest.mark.skipif(not FOLDERS, reason="AGENT_UNDO_TEST_AGENT_SHELL does not name agent-shell's folders")
@pytest.mark.parametrize("git", [True, False], ids=["git", "no git"])
def test_goto_fork_rewind_and_clear(git):
    with tempfile.TemporaryDirectory(prefix="host-") as root:
        host = Host([copy_plugin(Path(root, "plugin"))], root=root, git=git)
        acp.prepare(host)
        run = ["--batch", "-l", "real-shell.el", "-f", "ert-run-tests-batch-and-exit"]
        scripts = {**SCRIPTS, "ONWARD": [bash("touch onward")], "AFRESH": [bash("touch afresh")]}
        job = host.job([*emacs(*FOLDERS.split(":")), *run], scripts)
        done = job.run("", timeout=600)

        assert "Ran 1 tests, 1 results as expected" in done.stderr, done.stderr
        onward = conversation([each for each in job.logged("request") if "ONWARD" in str(each["messages"])])
        assert "answer one" in onward and "answer two" not in onward
