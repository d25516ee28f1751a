"""Entries in which an earlier release recorded a database's side files one by one."""

import pytest

from agent_undo.system import sqlite_files
from tests.losses.sqlite_apps import ask, rows, running, sql
from tests.undo.checks import refuses


@pytest.fixture
def recorded(play, monkeypatch):
    """Records a command as that release did, knowing nothing of databases."""

    def record(setup, command):
        play.sh(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n); INSERT INTO notes VALUES (1),(2),(3)"))
        play.sh(setup)
        with monkeypatch.context() as earlier:
            earlier.setattr(sqlite_files, "MAGIC", b"no such opening!")
            play.prompt()
            play.bash(command)
        return play

    return record


def test_a_closed_database_comes_back_with_its_side_files(recorded):
    play = recorded("true", sql("DELETE FROM notes", "os._exit(0)"))
    assert [part["path"] for part in play.parts()] == ["dev.db-shm", "dev.db-wal"]
    assert (play.run("1").status, rows(play)) == (0, 3)
    assert (play.run("redo").status, rows(play)) == (0, 0)


def test_they_are_never_swapped_under_a_process_that_has_it_open(recorded):
    play = recorded("true", sql("DELETE FROM notes", "os._exit(0)"))
    with running(play) as app:
        said = play.run("1 --force")
        assert (said.status, ask(app)) == (1, "[(0,)]")
    assert f"process {app.pid} has the database dev.db open" in said.text


def test_one_file_of_a_database_is_not_undone_alone(recorded):
    statements = "DELETE FROM notes; PRAGMA wal_checkpoint; INSERT INTO notes VALUES (9)"
    play = recorded("true", sql(statements, "os._exit(0)"))
    refuses(play, "1.3 --delete-created", "dev.db and its side files would be from different moments")


def test_a_change_that_has_gone_from_the_log_into_the_database_is_not_called_put_back(recorded):
    play = recorded("true", sql("DELETE FROM notes", "os._exit(0)"))
    play.sh(sql("SELECT 1 FROM notes"))

    assert not any(part["undone"] for part in play.parts())
    refuses(play, "1", "written into the database dev.db")


def test_a_database_is_recovered_with_its_log(recorded):
    play = recorded(sql("INSERT INTO notes VALUES (4)", "os._exit(0)"), "rm dev.db*")
    assert (play.run("recover dev.db").status, rows(play)) == (0, 4)
