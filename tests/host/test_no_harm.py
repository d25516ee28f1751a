"""In the terminal UI, an undo costs the user nothing."""

import sqlite3
from contextlib import closing

from tests.host.scripting import bash, edit


def test_moved_files_return_and_an_open_database_gets_its_rows_back(host):
    host.write("a.py", "one\n")
    host.write("draft.py", "draft\n")
    host.write(".gitignore", "data/\n")
    host.sh("mkdir data; echo notes > data/notes.txt; echo photo > ../photo.jpg")
    moves = [bash("mv draft.py a.py"), bash("mv data/notes.txt ."), bash('D=..; mv "$D/photo.jpg" .')]
    scratch = [bash("echo made > ../made.tmp"), bash("mv ../made.tmp made.txt")]
    drop = "import sqlite3; sqlite3.connect('dev.db').executescript('DELETE FROM notes')"
    scripts = {
        "EDIT": [*edit(host, "a.py", "one", "two"), "edited"],
        "MOVE": [*moves, *scratch, "all moved"],
        "DROP": [bash(f'python3 -c "{drop}"'), "dropped"],
    }
    with host.tui(scripts) as ui:
        ui.say("EDIT")
        ui.wait("edited")
        host.write("draft.py", "my draft\n")
        ui.say("MOVE")
        ui.wait("all moved")
        ui.say("/agent-undo")
        ui.wait("draft.py -> a.py, replacing it")
        ui.say("/agent-undo 1 --cascade")
        ui.wait("undid 1, 2.1")
        assert (host.read("a.py"), host.read("draft.py")) == ("one\n", "my draft\n")
        ui.say("/agent-undo goto t0")
        ui.wait("photo.jpg stays")
        assert (host.read("data/notes.txt"), host.read("photo.jpg")) == ("notes\n", "photo\n")
        assert not (host.project / "made.txt").exists()

        with closing(sqlite3.connect(host.project / "dev.db")) as app:
            app.executescript("PRAGMA journal_mode=wal; CREATE TABLE notes(n); INSERT INTO notes VALUES (1)")
            ui.say("DROP")
            ui.wait("dropped")
            ui.say("/agent-undo t3")
            ui.wait("undid 6.1 in dev.db")
            assert app.execute("SELECT n FROM notes").fetchall() == [(1,)]
