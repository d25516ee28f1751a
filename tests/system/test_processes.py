"""What is known of another process. These ask the real system, on Linux and on macOS."""

import os
import struct
import subprocess
import sys

import pytest

from agent_undo.store import sessions
from agent_undo.system import darwin, processes
from tests.record.staging import later, project_of


def waiting(*arguments):
    """A process that has started, and runs until its `with` block ends."""
    command = [sys.executable, "-c", "print(flush=True); open(0).read()", *arguments]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    child.stdout.readline()
    return child


def test_arguments_come_back_whole():
    arguments = ["--add-dir", "My Folder", "", "it's \N{SNOWMAN}"]
    with waiting(*arguments) as child:
        assert processes.command_line(child.pid)[-4:] == arguments
    assert processes.command_line(child.pid) == []


def test_the_argument_area_of_macos_is_read_without_the_environment():
    area = struct.pack("=i", 4) + b"/bin/claude\0\0\0\0\0claude\0--add-dir\0My Folder\0\0HOME=/Users/x\0"

    assert darwin.unpack_arguments(area) == ["claude", "--add-dir", "My Folder", ""]
    assert darwin.unpack_arguments(b"") == []


def test_only_the_added_folder_is_covered_if_its_name_has_a_space(make_play, home):
    for name in ("My", "My Folder"):
        (home.parent / name).mkdir()
    with waiting("--add-dir", "../My Folder") as client:
        play = make_play(pid=client.pid)
        play.hook("SessionStart", source="startup")
        play.bash("echo 1 > '../My Folder/a'; echo 1 > ../My/b")

    assert [part["path"] for part in play.parts()] == [str(home.parent / "My Folder/a")]


def is_running(play):
    return play.json("sessions")["sessions"][0]["alive"]


def note_birth(play, born):
    project = project_of(play)
    with project.locked():
        state = sessions.load(project, play.session)
        state.born = born
        sessions.save(project, state)
    project.close()


def test_a_session_has_ended_once_a_later_process_has_its_id(make_play, monkeypatch):
    with waiting() as client:
        play = make_play(pid=client.pid)
        play.prompt()
        assert is_running(play)
        later()
        with waiting() as newer:
            newer_start = processes.birth(newer.pid).partition(" ")[2]
        # No test can make the system give out an id again.
        monkeypatch.setattr(processes, "birth", lambda pid: f"{pid} {newer_start}")

        assert not is_running(play)


@pytest.mark.parametrize("born", ["", processes.birth(os.getpid())], ids=["none", "another process's"])
def test_a_session_that_an_older_version_noted_goes_by_its_id_alone(make_play, born):
    with waiting() as client:
        play = make_play(pid=client.pid)
        play.prompt()
        note_birth(play, born)
        assert is_running(play)
    assert not is_running(play)
