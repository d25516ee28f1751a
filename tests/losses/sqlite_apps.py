"""Real processes that use the database dev.db."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

APP = """
import sqlite3, sys
database = sqlite3.connect("dev.db", timeout=0, isolation_level=None)
for statement in sys.stdin:
    print(database.execute(statement).fetchall(), flush=True)
"""
BUSY_APP = """
import select, sqlite3, sys
database = sqlite3.connect("dev.db", timeout=float(sys.argv[1]), isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS beats(n)")
print(flush=True)
while not select.select([sys.stdin], [], [], 0.003)[0]:
    database.execute("INSERT INTO beats VALUES (1)")
"""


def sql(statement, ending="database.close()"):
    script = (
        f"import os, sqlite3; database = sqlite3.connect('dev.db'); database.executescript('{statement}')"
    )
    return f'{sys.executable} -c "{script}; {ending}"'


def rows(play):
    """Counted in a copy, as opening the database would change its files."""
    folder = shutil.copytree(play.root, play.root.with_name("copy"), ignore=shutil.ignore_patterns(".git"))
    with closing(sqlite3.connect(folder / "dev.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        [(count,)] = database.execute("SELECT count(*) FROM notes")
    shutil.rmtree(folder)
    return count


@contextmanager
def running(play, script=APP, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], cwd=play.root, **pipes) as process:
        if script == APP:
            ask(process)
        else:
            process.stdout.readline()
        yield process
    assert process.returncode == 0


def ask(app, statement="SELECT count(*) FROM notes"):
    print(statement, file=app.stdin, flush=True)
    return app.stdout.readline().strip()
