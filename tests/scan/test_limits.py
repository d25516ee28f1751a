"""Paths past the stated limits are listed as not recorded, and cost no more than those at the limit."""

import os
import subprocess

import pytest

from agent_undo.store.coverage import DEEPEST, LONGEST_PATH
from tests.play import numbered
from tests.record.staging import listed

TOO_DEEP = f"it lies too deep (over {DEEPEST} folders)"


def deep(levels):
    return "/".join(["d"] * levels)


def unrecorded(play):
    return [(part["path"], part["unrecorded"]) for part in play.parts()]


def test_a_file_at_the_deepest_level_is_undone(either):
    path = f"{deep(DEEPEST)}/a"
    either.prompt()
    either.bash(f"mkdir -p {deep(DEEPEST)}; echo 1 > {path}")
    either.bash("rm -r d")

    assert (either.run("2").status, either.read(path)) == (0, "1\n")


def test_a_deeper_folder_is_listed_with_the_limit_when_it_comes_and_goes(either):
    either.prompt()
    either.bash(f"mkdir -p {deep(400)}; echo 1 > {deep(400)}/a")
    either.bash("rm -r d")

    assert unrecorded(either) == [(deep(DEEPEST + 1), TOO_DEEP)] * 2
    assert TOO_DEEP in either.run("2").text


def test_no_undo_removes_what_lies_past_the_limit(either):
    either.prompt()
    either.bash(f"mkdir -p {deep(200)}; echo 1 > {deep(200)}/a; echo 1 > d/a")
    either.run("goto t0 --partial")

    assert either.read(f"{deep(200)}/a") == "1\n"


def test_depth_does_not_add_git_processes(play, monkeypatch):
    real = subprocess.Popen.__init__
    started = []

    def counted(process, command, *arguments, **options):
        started.append(command[0])
        real(process, command, *arguments, **options)

    def git_processes(command):
        started.clear()
        play.bash(command)
        return started.count("git")

    play.prompt()
    play.bash("echo 1 > a")
    monkeypatch.setattr(subprocess.Popen, "__init__", counted)

    assert 0 < git_processes(f"mkdir -p a{deep(10)}") == git_processes(f"mkdir -p b{deep(120)}")


def test_ignore_rules_hold_far_down_a_new_tree(either):
    either.save(".gitignore", "build/\n")
    either.prompt()
    either.bash(f"mkdir -p {deep(20)}/build/in; cd {deep(20)}; echo 1 > build/in/a; echo 1 > b")

    assert listed(either) == [[f"{deep(20)}/b"]]


def test_an_edit_far_past_the_limit_holds_up_no_later_record(either):
    levels = 1100 if LONGEST_PATH > 3000 else 300  # deeper than Python recurses, where the system allows that
    either.sh(f"mkdir -p {deep(levels)}")
    try:
        either.prompt()
        with either.call("Write", {"file_path": f"{either.root}/{deep(levels)}/a"}):
            either.sh(f"echo 1 > {deep(levels)}/a")
        either.bash("echo 1 > b")

        assert unrecorded(either) == [(f"{deep(levels)}/a", TOO_DEEP), ("b", "")]
        assert TOO_DEEP in either.run("1").text
    finally:
        either.sh("rm -r d")  # pytest's own clean-up recurses


@pytest.mark.parametrize("letter", ["n", "é"])
def test_a_path_that_is_too_long_is_listed_and_the_rest_is_recorded(either, letter):
    name = letter * (200 // len(letter.encode()))
    either.prompt()
    with either.call("Bash", {"command": "unpack"}):
        either.save("a", "1\n")
        folder = os.open(either.root, os.O_RDONLY)
        for _ in range(25):  # longer than any system takes in one piece
            os.mkdir(name, dir_fd=folder)
            parent, folder = folder, os.open(name, os.O_RDONLY, dir_fd=folder)
            os.close(parent)
        os.close(folder)

    assert [reason for _, reason in unrecorded(either)] == [
        "",
        f"its path is too long (over {LONGEST_PATH:,} bytes)",
    ]
    assert "too long" in either.run("1.2").text


def test_a_line_may_be_as_long_as_its_file_and_is_shown_cut(play):
    play.settings(max_file_mib=1)
    line = "var a=1;" * (2**17 - 10)
    play.save("min.js", f"{line}\n{numbered(3)}")
    play.prompt()
    play.edit("min.js", "a=1", "a=2")
    play.change("min.js", "number 3", "mine")

    assert max(map(len, play.run("show 1").text.splitlines())) < 1100
    assert (play.run("1").status, play.read("min.js").startswith(line)) == (0, True)
    play.edit("min.js", "a=1", "a" * 100)
    assert play.parts()[-1]["unrecorded"] == "it is too large (over 1 MiB)"
