"""After /cd a session keeps its first project, and the settings' patterns hold from the new one's top."""

import pytest

from agent_undo.store.coverage import EXCLUDED
from tests.record.staging import store_holds

SECRET = "hunter2-4f9a"
DUMP = "insert into customers"


@pytest.fixture(params=[True, False], ids=["git", "plain"])
def other(request, either, make_play, home):
    either.settings(secrets=["config/prod.yml"], exclude=["data/dump.sql"], include=["build/gen/"])
    other = make_play(root=home.parent / "other", git=request.param)
    other.save("config/prod.yml", f"{SECRET}\n")
    other.save("data/dump.sql", f"{DUMP}\n")
    other.save("lib/data/dump.sql", "a namesake\n")
    other.save(".gitignore", "build/\n")
    other.save("build/gen/a", "generated\n")
    either.prompt()
    return other


def remove(play, other, path):
    with play.call("Bash", {"command": f"rm {path}"}, cwd=str(other.root)):
        other.sh(f"rm {path}")


def test_a_secret_stays_hidden_and_can_be_undone(either, other):
    remove(either, other, "config/prod.yml")

    assert SECRET in either.run("show 1").text
    assert SECRET not in either.run("show 1", seen_by_claude=True).text
    assert (either.run("1").status, other.read("config/prod.yml")) == (0, f"{SECRET}\n")


def test_an_excluded_file_is_not_stored(either, other):
    remove(either, other, "data/dump.sql")

    assert [part["unrecorded"] for part in either.parts()] == [EXCLUDED]
    assert not store_holds(either, DUMP)


def test_nor_is_it_when_an_edit_comes_before_any_command(either, other):
    either.edit(other.root / "data/dump.sql", "customers", "customers values", cwd=str(other.root))

    assert [part["unrecorded"] for part in either.parts()] == [EXCLUDED]
    assert not store_holds(either, DUMP)


@pytest.mark.parametrize("path", ["lib/data/dump.sql", "build/gen/a"], ids=["not excluded", "included"])
def test_a_pattern_is_tied_to_the_top(either, other, path):
    before = other.read(path)
    remove(either, other, path)

    assert (either.run("1").status, other.read(path)) == (0, before)
