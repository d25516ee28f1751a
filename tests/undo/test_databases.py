"""A SQLite database and its side files, with real processes that have it open."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from agent_undo.system import open_files
from tests.undo.checks import refuses, suggestion

APP = """
import sqlite3, sys
database = sqlite3.connect("dev.db")
database.execute("SELECT count(*) FROM notes").fetchall()
print("open", flush=True)
sys.stdin.read()
database.close()
"""


def sql(statement, ending="database.close()"):
    script = (
        f"import os, sqlite3; database = sqlite3.connect('dev.db'); database.executescript('{statement}')"
    )
    return f'{sys.executable} -c "{script}; {ending}"'


def rows(play):
    """Counted in a copy, as opening the database would change its files."""
    folder = shutil.copytree(play.root, play.root.with_name("copy"), dirs_exist_ok=False)
    with closing(sqlite3.connect(folder / "dev.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        [(count,)] = database.execute("SELECT count(*) FROM notes")
    shutil.rmtree(folder)
    return count


@contextmanager
def app(play):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", APP], cwd=play.root, **pipes) as process:
        assert process.stdout.readline() == b"open\n"
        yield process


def with_database(play, mode="wal"):
    play.sh(sql(f"PRAGMA journal_mode={mode}; CREATE TABLE notes(n); INSERT INTO notes VALUES (1),(2),(3)"))
    play.prompt()


@pytest.mark.parametrize("mode", ["wal", "delete"])
@pytest.mark.parametrize("command", ["1", "1 --force", "goto t0", "goto t0 --exact"])
def test_a_database_is_never_swapped_under_a_process_that_has_it_open(play, mode, command):
    with_database(play, mode)
    with app(play) as process:
        play.bash(sql("DELETE FROM notes"))
        said = refuses(play, command, f"process {process.pid} has the database dev.db open")
        assert "--force" not in said


def test_nor_is_a_deleted_one_put_back_under_it(play):
    with_database(play)
    with app(play):
        play.bash("rm dev.db")
        refuses(play, "1", "has the database dev.db open")


def test_a_lock_shows_a_process_that_cannot_be_seen(play, monkeypatch):
    monkeypatch.setattr(open_files, "_by_proc", lambda _: "")
    monkeypatch.setattr(open_files, "_by_lsof", lambda _: "")
    with_database(play)
    with app(play):
        play.bash(sql("DELETE FROM notes"))
        refuses(play, "1", "another process has the database dev.db open")


@pytest.mark.parametrize("ending", ["database.close()", "os._exit(0)"])
def test_a_closed_database_comes_back_with_its_side_files(play, ending):
    with_database(play)
    play.bash(sql("DELETE FROM notes", ending))
    assert play.run("1").status == 0
    assert rows(play) == 3
    assert play.run("redo").status == 0
    assert rows(play) == 0


def test_once_the_app_has_stopped_force_returns_all_of_its_files(play):
    with_database(play)
    with app(play):
        play.sh(sql("INSERT INTO notes VALUES (4)"))
        play.bash(sql("DELETE FROM notes"))
    said = play.run("1").text
    assert rows(play) == 0

    assert play.run(suggestion(said, "--force")).status == 0
    assert rows(play) == 4
    assert play.run("redo").status == 0
    assert rows(play) == 0


def test_one_file_of_a_database_is_not_undone_alone(play):
    with_database(play)
    play.bash(sql("DELETE FROM notes; PRAGMA wal_checkpoint; INSERT INTO notes VALUES (9)", "os._exit(0)"))
    refuses(play, "1.1", "dev.db and its side files would be from different moments")


def test_a_file_that_is_only_named_like_a_side_file_is_undone(play):
    play.save("work", "a\n")
    play.save("work-journal", "b\n")
    play.prompt()
    play.bash("echo c >> work; echo d >> work-journal")
    assert play.run("1.2").status == 0
    assert (play.read("work"), play.read("work-journal")) == ("a\nc\n", "b\n")


def test_a_change_that_has_gone_from_the_log_into_the_database_is_not_called_put_back(play):
    with_database(play)
    play.bash(sql("DELETE FROM notes", "os._exit(0)"))
    play.sh(sql("SELECT 1 FROM notes"))

    assert not any(part["undone"] for part in play.parts())
    refuses(play, "1", "written into the database dev.db")
    assert play.run("recover dev.db --at t0 --to old.db").status == 0


def test_force_leaves_a_new_database_that_the_user_has_written_to(play):
    play.prompt()
    play.bash(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n)", "os._exit(0)"))
    play.sh(sql("INSERT INTO notes VALUES (9)", "os._exit(0)"))
    play.run("1 --delete-created --force")
    assert rows(play) == 1


def test_a_database_is_recovered_with_its_log(play):
    with_database(play)
    play.sh(sql("INSERT INTO notes VALUES (4)", "os._exit(0)"))
    play.bash("rm dev.db*")
    assert play.run("recover dev.db").status == 0
    assert rows(play) == 4
