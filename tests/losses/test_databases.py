"""A SQLite database as one unit, with real processes that have it open."""

import pytest

from agent_undo.system import open_files
from tests.losses.asking import done, paths, refused
from tests.losses.sqlite_apps import BUSY_APP, ask, rows, running, sql
from tests.undo.checks import suggestion


@pytest.fixture(params=["wal", "delete"])
def db(repo, request):
    repo.sh(sql(f"PRAGMA journal_mode={request.param}; CREATE TABLE filler AS SELECT randomblob(1000000)"))
    repo.sh(sql("CREATE TABLE notes(n); INSERT INTO notes VALUES (1),(2),(3)"))
    repo.prompt()
    return repo


def test_one_that_was_removed_and_made_anew_has_its_very_bytes_back(db):
    before = db.tree()
    db.save("../reset", "rm dev.db\n" + sql("CREATE TABLE notes(n)"))
    db.bash("sh ../reset")
    assert "1.1 changed dev.db" in db.run().text
    done(db, "1")
    assert db.tree() == before


def test_a_running_app_sees_the_old_rows_and_carries_on(db):
    with running(db) as app:
        ask(app, "INSERT INTO notes VALUES (4)")  # it stays in the log
        db.bash(sql("DELETE FROM notes"))
        assert paths(db) == [["dev.db"]]
        done(db, "1")
        assert ask(app) == "[(4,)]"
        assert db.json()["entries"][0]["undone"]
        done(db, "redo")
        assert ask(app) == "[(0,)]"
        done(db, "goto t0")
        ask(app, "INSERT INTO notes VALUES (5)")
    assert (rows(db), len(paths(db))) == (5, 1)


def test_a_lock_shows_an_app_that_cannot_be_seen(repo, monkeypatch):
    monkeypatch.setattr(open_files, "_by_proc", lambda _: "")
    monkeypatch.setattr(open_files, "_by_lsof", lambda _: "")
    repo.sh(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n); INSERT INTO notes VALUES (1)"))
    with running(repo) as app:
        repo.bash(sql("DELETE FROM notes"))
        done(repo, "1")
        assert ask(app) == "[(1,)]"


def test_rows_written_since_are_overwritten_only_by_force_and_redo_returns_them(db):
    with running(db) as app:
        db.bash(sql("DELETE FROM notes"))
        ask(app, "INSERT INTO notes VALUES (9)")
        said = refused(db, "1")
        assert ask(app) == "[(1,)]"
        done(db, suggestion(said, "--force"))
        assert ask(app) == "[(3,)]"
        done(db, "redo")
        assert ask(app, "SELECT n FROM notes") == "[(9,)]"


def test_a_checkpoint_is_no_change(db):
    with running(db) as app:
        db.bash(sql("DELETE FROM notes"))
        db.bash(sql("PRAGMA wal_checkpoint(TRUNCATE)"))
        ask(app)
    assert len(paths(db)) == 1
    done(db, "1")
    assert rows(db) == 3


def test_recording_never_locks_out_a_writer(db):
    with running(db, BUSY_APP, "0"):
        for _ in range(10):
            db.bash("make --version || true")
    assert len(paths(db)) <= 2


def test_force_gets_through_beside_an_app_that_never_rests(db):
    db.save("../reset", sql("DELETE FROM notes"))
    with running(db, BUSY_APP, "10"):
        for _ in range(4):
            db.bash("make --version || true")
        db.bash("sh ../reset")
        done(db, db.json()["entries"][0]["ref"] + " --force")
    assert rows(db) == 3


def test_a_removed_one_comes_back_with_the_rows_of_its_log(db):
    db.sh(sql("INSERT INTO notes VALUES (4)", "os._exit(0)"))
    db.bash("rm dev.db")
    done(db, "recover dev.db")
    assert rows(db) == 4


def test_an_app_that_holds_the_removed_file_is_named(db):
    with running(db) as app:
        ask(app, "INSERT INTO notes VALUES (4)")
        db.bash("rm -f dev.db*")
        assert f"process {app.pid} still has the removed database open" in done(db, "1")
    assert rows(db) == 4


def test_none_is_removed_under_a_process_that_has_it_open(repo):
    repo.bash(sql("CREATE TABLE notes(n)"))
    with running(repo) as app:
        assert f"process {app.pid} has the database dev.db open" in refused(
            repo, "1 --delete-created --force"
        )


def test_a_transaction_that_a_crash_left_is_no_part_of_it(db):
    db.sh(sql("PRAGMA cache_size=1; BEGIN; DELETE FROM notes; UPDATE filler SET rowid=7", "os._exit(0)"))
    db.bash("rm -f dev.db*")
    done(db, "1")
    assert rows(db) == 3


def test_one_outside_the_project_is_saved_as_a_unit_too(db, make_play):
    beside = make_play(db.root.parent / "service", git=False)
    beside.sh(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n)"))
    with running(beside) as app:
        ask(app, "INSERT INTO notes VALUES (1)")
        db.bash("cd ../service && " + sql("DELETE FROM notes"))
        done(db, "1")
        assert ask(app) == "[(1,)]"


def test_a_file_that_is_only_named_like_a_side_file_is_undone(play):
    play.save("work", "a\n")
    play.save("work-journal", "b\n")
    play.prompt()
    play.bash("echo c >> work; echo d >> work-journal")
    done(play, "1.2")
    assert (play.read("work"), play.read("work-journal")) == ("a\nc\n", "b\n")


@pytest.mark.parametrize("statement", ["UPDATE notes SET n = 0", "DELETE FROM notes WHERE n = 2"])
def test_a_script_that_changes_rows_beside_a_running_app_is_listed(db, statement):
    db.save("../script", sql(statement))
    with running(db) as app:
        for number in range(4):
            ask(app, f"INSERT INTO notes VALUES ({10 + number})")
            db.bash("true")
        db.bash("sh ../script")
        done(db, "1")
        assert ask(app, "SELECT sum(n) FROM notes") == "[(52,)]"


@pytest.mark.parametrize("command", ["mv ../service/dev.db* ../moved/", "rm ../service/dev.db-wal"])
def test_one_outside_the_project_is_never_split_from_its_log(play, make_play, command):
    beside = make_play(play.root.parent / "service", git=False)
    beside.sh(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n)") + "; mkdir ../moved")
    beside.sh(sql("INSERT INTO notes VALUES (1)", "os._exit(0)"))
    play.bash(command)
    done(play, "1")
    assert (rows(beside), list((play.root.parent / "moved").iterdir())) == (1, [])


def test_an_app_whose_file_had_to_be_replaced_is_named(repo):
    repo.sh(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n); INSERT INTO notes VALUES (1)"))
    with running(repo) as app:
        repo.bash(": > dev.db")
        assert f"process {app.pid} still has the removed database open" in done(repo, "1")
    assert rows(repo) == 1
