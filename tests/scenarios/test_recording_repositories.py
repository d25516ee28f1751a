"""Whatever the repository is like, its files are recorded exactly and it is left alone."""

import pytest

from tests.record.staging import commit, listed, stamps

CONTENTS = b"one\r\n$Id$\r\n"


def fill(play):
    play.save(".gitignore", "*.log\nvendor/\n")
    play.save("src/a.txt", CONTENTS)
    play.save("vendor/kept", "tracked, though ignored\n")
    play.save("run.log", "log\n")
    play.sh("git add -f vendor")
    commit(play)


def wipe_and_undo(play, git_folder):
    before, untouched = play.tree(), stamps(git_folder)
    play.prompt()
    play.bash("rm -r src vendor run.log")
    play.stop()

    assert listed(play) == [["run.log", "src/a.txt", "vendor/kept"]]
    assert play.run("1").status == 0
    assert play.run("gc").status == 0
    assert play.tree() == before
    assert stamps(git_folder) == untouched


@pytest.mark.parametrize(
    "setup",
    [
        "touch .git/index.lock",
        "git config core.splitIndex true; git update-index --split-index",
        "git config core.untrackedCache true; git config feature.manyFiles true; git status",
        "git update-index --assume-unchanged src/a.txt; git update-index --skip-worktree vendor/kept",
        "mkdir far; echo 1 > far/a; git add far; git commit -qm far;"
        "git sparse-checkout set --sparse-index src vendor",
        "rm -rf .git; git init -q --object-format=sha256; git add -f vendor",
        "git config core.bare true",
    ],
    ids=["locked", "split", "cached", "skip bits", "sparse", "sha256", "bare"],
)
def test_any_kind_of_index_is_read_and_left_alone(play, setup):
    fill(play)
    play.sh(setup)

    wipe_and_undo(play, play.root / ".git")


def test_no_program_that_the_configuration_names_is_run(either, home, monkeypatch):
    fill(either)
    either.save(trap := home / "trap", f"#!/bin/sh\necho $0 $@ >> {home}/sprung\n")
    trap.chmod(0o755)
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc", "fsmonitor-watchman"):
        (either.root / ".git/hooks" / hook).symlink_to(trap)
    either.save(".gitattributes", "* text=auto ident filter=x diff=x working-tree-encoding=UTF-16\n")
    programs = ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external", "core.pager")
    for scope in ("--local", "--global"):
        either.sh(f"git config {scope} core.autocrlf true; git config {scope} diff.noprefix true")
        for name in (*programs, "pager.ls-files", "pager.config", "core.fsmonitor"):
            either.sh(f"git config {scope} {name} {trap}")
    hostile = {
        **dict.fromkeys(("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE"), str(either.root / ".git")),
        **dict.fromkeys(("GIT_INDEX_FILE", "GIT_TRACE", "GIT_TRACE2_EVENT"), str(home / "sprung")),
        **dict.fromkeys(("GIT_EXTERNAL_DIFF", "GIT_PAGER", "GIT_CONFIG_VALUE_0"), str(trap)),
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.fsmonitor",
        "GIT_GLOB_PATHSPECS": "1",
        "GIT_OBJECT_DIRECTORY": str(either.root / ".git/objects"),
        "GIT_DEFAULT_HASH": "sha256",
    }
    for name, value in hostile.items():
        monkeypatch.setenv(name, value)

    wipe_and_undo(either, either.root / ".git")
    either.edit("src/a.txt", "one", "two")
    assert "+two" in either.run("show 2 --patch").text
    assert not (home / "sprung").exists()


@pytest.mark.parametrize("split", [False, True])
def test_a_linked_work_tree_is_a_project_of_its_own(play, make_play, home, split):
    fill(play)
    play.sh(f"git worktree add -q {home}/linked; echo ignored/ >> .git/info/exclude")
    linked = make_play(home / "linked")
    linked.save("run.log", "log\n")
    if split:
        linked.sh("git update-index --split-index")

    wipe_and_undo(linked, play.root / ".git")
    linked.bash("mkdir ignored; echo 1 > ignored/a")
    assert (len(listed(linked)), listed(play)) == (1, [])


def test_a_broken_repository_does_not_stop_recording(play):
    fill(play)
    play.sh("echo '[broken' >> .git/config; echo junk > .git/index")
    play.bash("rm src/a.txt run.log")

    assert play.run("1").status == 0
    assert play.read("src/a.txt").encode() == CONTENTS


def test_files_come_back_after_the_repository_itself_was_removed(either):
    fill(either)
    either.prompt()
    either.bash("rm -rf .git src")

    assert either.run("1").status == 0
    assert either.read("src/a.txt").encode() == CONTENTS


def test_submodules_and_nested_repositories_follow_their_own_rules(either, make_play, home):
    fill(make_play(home / "library"))
    either.save(".gitignore", "src/\n")
    either.sh(f"git -c protocol.file.allow=always submodule add -q {home}/library sub; git init -q nested")
    either.save("nested/src/b", "b\n")
    before, untouched = either.tree(), stamps(either.root / ".git")
    either.prompt()
    either.bash("rm -r sub/src sub/vendor nested/src")

    assert listed(either) == [["nested/src/b", "sub/src/a.txt", "sub/vendor/kept"]]
    assert either.run("1").status == 0
    assert (either.tree(), stamps(either.root / ".git")) == (before, untouched)


def test_a_session_that_starts_in_a_subfolder_covers_the_whole_work_tree(play, make_play):
    fill(play)
    inner = make_play(play.root / "src", git=False)
    inner.bash("rm ../run.log")

    assert listed(inner) == [["run.log"]]


@pytest.mark.parametrize("tree", [".claude/worktrees/agent-1", "vendor/tree"])
def test_an_agents_work_tree_is_covered_from_its_first_call_and_let_go_when_it_is_removed(either, tree):
    fill(either)
    either.prompt()
    either.sh(f"git worktree add -q {tree}")
    either.bash(f"rm {tree}/src/a.txt", cwd=str(either.root / tree), agent_id="1")
    either.write(f"{tree}/new", "new\n", cwd=str(either.root / tree), agent_id="1")

    assert either.run("1").status == 0
    assert either.read(f"{tree}/src/a.txt").encode() == CONTENTS
    either.sh(f"git worktree remove --force {tree}")
    either.stop()
    either.bash("ls")
    assert listed(either) == [[f"{tree}/src/a.txt"], [f"{tree}/new"]]


def test_claude_code_removing_a_work_tree_is_not_the_running_commands_doing(either):
    fill(either)
    tree = ".claude/worktrees/agent-1"
    either.sh(f"git worktree add -q {tree}")
    either.bash("ls", cwd=str(either.root / tree), agent_id="1")
    with either.call("Bash", {"command": "make"}):
        either.sh(f"git worktree remove {tree}; echo built > out")

    assert listed(either) == [["out"]]


def test_a_command_that_removes_an_agents_work_tree_can_be_undone(either):
    fill(either)
    tree = ".claude/worktrees/agent-1"
    either.sh(f"git worktree add -q {tree}")
    either.bash(f"echo work > {tree}/new", cwd=str(either.root / tree), agent_id="1")
    either.bash(f"git worktree remove --force {tree}")

    assert either.run("2").status == 0
    assert either.read(f"{tree}/new") == "work\n"
