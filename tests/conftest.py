import os
import sys
from pathlib import Path

import pytest

from agent_undo.system import processes
from tests.play import Play

HOST = Path(__file__).parent / "host"
SLOW_FOLDERS = {HOST, HOST.with_name("install"), HOST.with_name("emacs")}


def pytest_itemcollected(item):
    if item.path.parent in SLOW_FOLDERS:
        item.add_marker("slow")
    if item.path.parent == HOST and sys.platform != "linux":
        item.add_marker(pytest.mark.skip(reason="Claude Code is run only in a Linux network namespace"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A machine of our own: no configuration of the developer's, and no Claude Code around us."""
    for name in list(os.environ):
        if name.startswith(
            ("CLAUDE", "ANTHROPIC", "GIT_", "XDG_", "AGENT_UNDO", "NO_COLOR", "TMUX", "SANDBOX")
        ):
            monkeypatch.delenv(name)
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(
        "[user]\nname=t\nemail=t@example.invalid\n[init]\ndefaultBranch=main\n"
    )
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("AGENT_UNDO_HOME", str(folder / "store"))
    return folder


@pytest.fixture
def make_play(home):
    """Makes sessions. The default project is a git repository with no commit."""
    plays = []

    def make(root=None, git=True, **options):
        root = root or home.parent / "project"
        root.mkdir(parents=True, exist_ok=True)
        plays.append(Play(root, **options))
        if git and not (root / ".git").exists():
            plays[-1].sh("git init -q")
        return plays[-1]

    yield make
    for play in plays:
        if play.dispatcher:
            play.dispatcher.reset()


@pytest.fixture
def play(make_play):
    return make_play()


@pytest.fixture(params=["alone", "resident"])
def either(request, make_play):
    """For what must hold both with the resident recorder and without it."""
    return make_play(resident=request.param == "resident")


@pytest.fixture
def jobs(monkeypatch):
    """The background jobs that were asked for. None of them starts."""
    asked = []
    monkeypatch.setattr(processes, "start_in_background", lambda *words: asked.append(words))
    return asked
