"""Ignored data, databases, files outside the project and git's own state, in the real client."""

import json
from types import SimpleNamespace

import pytest

from tests.host.harness import tool
from tests.host.scripting import UNDO_TOOL, WITH_UNDO, answers, bash, entries
from tests.losses.asking import MIB, make_sparse, noise
from tests.losses.sqlite_apps import ask, running, sql

STATUS = "git --no-optional-locks status -b --porcelain=v2; git show-ref; git stash list; git worktree list"


@pytest.fixture
def repo(host):
    host.write(".gitignore", "gen/\nconfig/\n.worktrees/\n*.db*\n")
    host.write("a.txt", "".join(f"line {number}\n" for number in range(30)))
    host.sh("git add -A; git commit -qm one; git init -q --bare ../remote.git")
    host.sh("git remote add origin ../remote.git; git push -qu origin main")
    return host


def undo_last_turn(host, commands):
    first = host.run("go", [bash(command) for command in commands])
    assert not any(block.get("is_error") for block in first.tool_results), first.tool_results
    return host.run("/agent-undo t1", resume=first.session_id).text


@pytest.mark.smoke
def test_a_hard_reset_and_a_wipe_of_ignored_data_are_undone(repo):
    repo.sh("echo b > b.txt; git add b.txt; git commit -qm unpushed; echo dirty >> a.txt")
    images = {f"gen/{size}.png": noise(size) for size in (2000, MIB, 20 * MIB)}
    for name, data in {**images, "config/old/a.yml": b"a"}.items():
        repo.write(name, data)
    before = repo.sh(STATUS)

    commands = ["git reset --hard origin/main", "mkdir gen/log; mv gen/*.png gen/log/", "git clean -fdX"]
    assert "and branch main" in undo_last_turn(repo, commands)
    assert (repo.sh(STATUS), repo.read("config/old/a.yml")) == (before, "a")
    assert {name: (repo.project / name).read_bytes() for name in images} == images


def test_staging_a_stash_and_a_work_tree_come_back(repo):
    repo.sh("echo x >> a.txt; git stash -qm mine; sed -i 2d a.txt; git add a.txt; echo y >> a.txt")
    repo.sh("git worktree add -q -b feat .worktrees/feat; echo dirty >> .worktrees/feat/a.txt")
    before = repo.sh(STATUS), repo.read(".worktrees/feat/a.txt")

    commands = [
        "git stash && true && git stash pop",
        "git stash drop",
        "git worktree remove --force .worktrees/feat",
        "git update-ref -d refs/heads/feat",
    ]
    undo_last_turn(repo, commands)
    assert (repo.sh(STATUS), repo.read(".worktrees/feat/a.txt")) == before


@pytest.mark.smoke
def test_claudes_tool_gives_a_running_app_its_rows_back(repo):
    repo.sh(sql("PRAGMA journal_mode=wal; CREATE TABLE notes(n)"))
    with running(SimpleNamespace(root=repo.project)) as app:
        ask(app, "INSERT INTO notes VALUES (1)")
        result = repo.run("go", [bash(sql("DELETE FROM notes")), tool(UNDO_TOOL, ref="1")], allow=WITH_UNDO)
        assert "undid 1.1 in dev.db" in answers(result)[1]
        assert ask(app) == "[(1,)]"


def test_what_claude_code_asks_about_comes_back_too(repo):
    (repo.home / ".zshrc").write_text("alias a=b\n")
    repo.write("../beside/notes", "notes\n")
    before = repo.sh(STATUS)
    asked = ["sed -n -i /nothing/p ~/.zshrc", "rm -rf .git"]
    script = [
        bash("git checkout --orphan x && git rm -rf ."),
        bash("rm -rf ../beside"),
        *map(bash, asked),
        "ALL DONE",
    ]
    with repo.tui({"GO": script}) as tui:
        tui.say("GO")
        while tui.until(lambda: ("ALL DONE" in tui.screen() and "over") or tui.selected()) != "over":
            tui.choose("1. Yes")
        assert ((repo.home / ".zshrc").read_text(), (repo.project / ".git").exists()) == ("", False)
        tui.say("/agent-undo")
        tui.wait("4.1 .git: removed")
        tui.say("/agent-undo t1")
        tui.wait("undid")
    assert (repo.sh(STATUS), repo.read("../beside/notes")) == (before, "notes\n")
    assert (repo.home / ".zshrc").read_text() == "alias a=b\n"
    assert repo.sh("git fsck --no-dangling 2>&1") == ""


def test_the_user_is_asked_before_what_could_not_be_saved_goes_and_nobody_else_is(repo):
    make_sparse(repo.project / "gen/film.mov", 300 * MIB)
    repo.write(repo.home / ".config/agent-undo/settings.json", json.dumps({"ask_before_unsaved": True}))
    with repo.tui({"GO": [bash("rm -r gen"), "ALL DONE"]}) as tui:
        tui.say("GO")
        tui.wait("could not bring back gen/film.mov (300.0 MiB)")
        tui.refuse()
    assert (repo.project / "gen/film.mov").exists()

    repo.run("go", [bash("rm -r gen")])
    assert [part["unrecorded"] for part in entries(repo)[0]["parts"]] == ["it is too large (over 256 MiB)"]
