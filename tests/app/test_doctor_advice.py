"""`doctor` advises what mends the fault. `purge` loses the history, so it is advised only where it does."""

import os
import random
import shutil
from types import SimpleNamespace

import pytest

from agent_undo.app import doctor
from agent_undo.app.context import Caller
from agent_undo.system import places

REAL_GIT = shutil.which("git")


@pytest.fixture
def play(make_play):
    """Its client tells no process id, so that no server is expected."""
    play = make_play(pid=0)
    play.save("a", "one\n")
    play.bash("echo two >> a")
    return play


@pytest.fixture
def no_round_trip(monkeypatch):
    monkeypatch.setattr(doctor, "_round_trip", lambda: doctor.Check("left out"))


@pytest.fixture
def put_git(home, monkeypatch):
    def put(text):
        (home / "git").write_text(text)
        (home / "git").chmod(0o755)
        monkeypatch.setenv("PATH", str(home))

    return put


def advice(play, **caller):
    report = doctor.doctor(Caller(str(play.root), play.session, **caller))
    return {check.name: f"{check.detail} {check.fix}" for check in report.checks if check.fix}


@pytest.mark.parametrize(
    "stub", ["#!/bin/sh\necho no developer tools >&2; exit 1", "#!/bin/sh\nexit 1", "\0"]
)
def test_a_git_that_only_fails_is_to_be_repaired(play, put_git, stub):
    put_git(stub)

    said = advice(play)

    assert "xcode-select --install" in said["git"]
    assert "purge" not in str(said)


def test_a_git_that_can_tell_only_its_version_is_no_reason_to_purge(play, put_git):
    put_git('#!/bin/sh\n[ "$3" = --version ] && echo git version 2.50.0')

    said = advice(play)

    assert "reinstall git" in said["store"]
    assert "purge" not in str(said)


def test_a_slow_git_is_no_reason_to_purge(play, put_git, no_round_trip, monkeypatch):
    put_git(f'#!/bin/sh\n[ "$3" = --version ] && exec {REAL_GIT} --version\nexec {shutil.which("sleep")} 60')
    monkeypatch.setattr("agent_undo.store.retention.LONG_DEADLINE", 0.2)

    assert "less busy" in advice(play)["store"]


def test_gc_with_a_broken_git_sends_you_to_the_doctor(play, put_git):
    put_git("#!/bin/sh\nexit 1")

    said = play.run("gc")

    assert (said.status, "doctor" in said.text, "purge" in said.text) == (3, True, False)


def test_where_purge_is_advised_it_mends(play):
    play.sh("echo [ | tee $AGENT_UNDO_HOME/projects/*/git/config")
    assert "purge --project" in advice(play)["store"]

    assert play.run("purge --project").status == 0

    play.bash("echo three >> a")
    assert advice(play) == {}


@pytest.mark.usefixtures("no_round_trip")
class TestWarnings:
    def test_a_store_over_its_cap_needs_gc_or_else_a_higher_cap(self, play):
        play.save("data", random.Random(0).randbytes(2 << 20))
        play.prompt()
        play.settings(max_store_mib=1)
        assert advice(play)["size"].endswith("Run /agent-undo gc.")

        play.run("gc")
        assert "cannot shrink" in advice(play)["size"]
        assert play.run("doctor").status == 0

        play.settings(max_store_mib=3)
        assert advice(play) == {}

    def test_a_second_store_on_a_mac_is_named(self, play, home, monkeypatch):
        unused = home / "Library/Application Support/agent-undo/projects"
        unused.mkdir(parents=True)
        (home / "data").mkdir()
        os.rename(places.store(), home / "data/agent-undo")
        monkeypatch.delenv("AGENT_UNDO_HOME")
        monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
        monkeypatch.setattr(places, "sys", SimpleNamespace(platform="darwin"))

        assert advice(play)["home"].startswith(f"{unused} is not used")

    def test_a_session_that_began_before_set_up_needs_no_restart(self, make_play):
        play = make_play(pid=0)
        assert "Restart" in advice(play, seen_by_claude=True)["hooks"]

        places.unready(play.session).mkdir(parents=True)

        assert advice(play, seen_by_claude=True) == {}
