"""Git's own state: refs, stashes, staging, work trees and the repository itself."""

import os
import signal
from functools import partial
from itertools import count

import pytest

from agent_undo.system import git
from agent_undo.undo.writing import Writer
from tests.losses.asking import done, git_state, is_sound, paths, refused
from tests.record.staging import later
from tests.undo.checks import disk, leftovers, start, suggestion

PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now"


@pytest.fixture
def either(make_play):
    """Git's state is read alike with and without the watcher, so these run only with the daemon."""
    return make_play(resident=True)


@pytest.fixture
def busy(repo):
    """With an unpushed commit, a branch, a tag, two stashes, a half-staged file and a dirty one."""
    repo.sh(
        "git checkout -qb topic; echo t > t.txt; git add t.txt; git commit -qm topic; git checkout -q main"
    )
    repo.sh("echo three > c.txt; git add c.txt; git commit -qm three; git tag -am first v1")
    repo.sh("echo 1 >> b.txt; git stash -qm older; echo 2 >> b.txt; git stash -qm newer")
    repo.change("a.txt", "line 2\n", "staged\n")
    repo.sh("git add a.txt")
    repo.change("a.txt", "line 28\n", "not staged\n")
    repo.change("b.txt", "more", "dirty")
    repo.prompt()
    return repo


LOSSES = {
    "git reset -q --hard origin/main": "branch main: 1 commit dropped",
    "git reset -q --soft HEAD~2": "branch main: 2 commits dropped",
    "git reset -q HEAD~": "branch main: 1 commit dropped",
    "git commit -q --amend -m other": "branch main: 1 commit dropped, 1 commit added",
    "git branch -qD topic": "branch topic: deleted, with 1 commit of its own",
    "git branch -f topic main~2": "branch topic: 2 commits dropped",
    "git tag -d v1": "tag v1: deleted",
    "git stash drop -q": 'stash "On main: newer": dropped',
    "git stash clear": 'stash "On main: older": dropped',
    "git reset -q": "the staging: 1 file no longer staged as before",
    "git add -A": "the staging: 1 file no longer staged as before",
    "git stash -q && true && git stash pop -q": "the staging: 1 file no longer staged as before",
    "git checkout -qf topic": "HEAD: switched from main to topic",
    "git checkout -qf --detach HEAD~2": "HEAD: switched from main to ",
    "git update-ref -d refs/heads/main": "branch main: deleted",
    "git checkout -q --orphan x && git rm -qrf .": "HEAD: switched from main to x",
    "git stash drop -q stash@{1}": 'stash "On main: older": dropped',
    "git rm -q c.txt": "the staging: changed",
    "git rm -q --cached c.txt": "the staging: changed",
    "git mv c.txt d.txt": "the staging: changed",
    "git branch -m main trunk": "branch trunk: created",
    "git branch -m topic topic/old": "branch topic: deleted",
    "rm -rf .git": ".git: removed",
    "sh -c 'rm -rf \"$(echo .gi)t\" a.txt'": ".git: removed",
}


@pytest.mark.parametrize("command", LOSSES)
def test_a_loss_is_told_in_words_and_comes_back_with_its_files(busy, command):
    before = git_state(busy), busy.tree()
    busy.bash(command)
    after = busy.tree(), "rm -rf" in command or git_state(busy)

    assert LOSSES[command] in busy.run().text
    done(busy, "1")
    assert (git_state(busy), busy.tree()) == before
    assert is_sound(busy)
    assert busy.json()["entries"][0]["undone"]
    done(busy, "redo")
    assert (busy.tree(), "rm -rf" in command or git_state(busy)) == after
    done(busy, "1")
    assert (git_state(busy), busy.tree(), leftovers(busy)) == (*before, [])


@pytest.mark.parametrize("pruned", ["{} && " + PRUNE, "{}\n" + PRUNE, "later"])
@pytest.mark.parametrize(
    "command", ["git branch -qD topic", "git reset -q --hard origin/main && git tag -d v1"]
)
def test_what_git_has_pruned_comes_from_the_store(busy, command, pruned):
    busy.sh("git stash clear")
    before = git_state(busy), busy.tree()
    busy.bash(command if pruned == "later" else pruned.format(command))
    busy.stop()
    busy.run("gc")
    busy.sh(PRUNE)

    done(busy, "1")
    assert (git_state(busy), busy.tree()) == before
    assert is_sound(busy)


def test_a_redo_has_its_objects_too(busy):
    busy.sh("git stash clear")
    busy.bash("git commit -q --amend -m other")
    amended = git_state(busy)
    done(busy, "1")
    busy.sh(PRUNE)
    done(busy, "redo")
    assert git_state(busy) == amended


def test_a_dropped_stash_comes_back_after_a_failing_pop(repo):
    repo.sh("echo x >> a.txt; echo y >> b.txt")
    repo.prompt()
    repo.bash("git stash -qm 'my work'")
    stash = repo.sh("git stash list --format='%H %gs'")
    repo.bash("echo clash >> a.txt; git commit -qam clash; git stash pop || true")
    repo.bash("git stash drop")

    done(repo, "3")
    assert repo.sh("git stash list --format='%H %gs'") == stash


def test_git_parts_are_numbered_after_the_files(busy):
    busy.bash("git reset -q --hard origin/main")
    assert paths(busy) == [["a.txt", "b.txt", "c.txt", ".git/refs/heads/main", ".git/index"]]
    assert busy.parts()[3]["git"]["lost"] == 1
    assert "branch main: 1 commit dropped" in busy.run("statusline").text
    assert "1.4 branch main: 1 commit dropped" in busy.run("show 1").text


def test_recording_and_a_dry_run_write_nothing_to_the_repository(busy):
    with busy.call("Bash", {"command": "git reset --hard"}):
        busy.sh("git reset -q --hard origin/main; git stash drop -q")
        left = disk(busy)
    busy.stop()
    done(busy, "1 --dry-run")
    assert disk(busy) == left


def test_an_undo_runs_no_hook_leaves_the_remote_and_signs_the_reflog(busy, home):
    busy.bash("git reset -q --hard HEAD~2 && git push -qf")
    for hook in ("reference-transaction", "post-index-change", "post-checkout"):
        busy.save(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {home}/sprung\n")
        (busy.root / ".git/hooks" / hook).chmod(0o755)
    remote = busy.sh("git ls-remote origin")

    done(busy, "1")
    assert not (home / "sprung").exists()
    assert busy.sh("git ls-remote origin") == remote
    assert busy.sh("git reflog -1 --format=%gs main") == b"agent-undo\n"


def test_a_ref_that_has_moved_on_holds_back_the_whole_call(busy):
    busy.sh("git stash clear")
    before = git_state(busy)
    busy.bash("git reset -q --hard origin/main")
    busy.sh("git commit -q --allow-empty -m mine")
    mine = git_state(busy), busy.tree()

    said = refused(busy, "1")
    assert "branch main: it has moved on since" in said
    assert (git_state(busy), busy.tree()) == mine
    done(busy, suggestion(said, "--force"))
    assert git_state(busy) == before
    busy.sh(PRUNE)
    done(busy, "redo")
    assert (git_state(busy), busy.tree()) == mine


@pytest.mark.parametrize("begin", ["merge --no-commit --no-ff topic", "rebase --exec false HEAD~"])
def test_nothing_is_written_while_a_merge_or_rebase_is_under_way(busy, begin):
    busy.bash("git tag -d v1")
    busy.sh(f"git reset -q --hard; git {begin}", check=False)
    assert f"a {begin.split()[0]} is under way" in refused(busy, "1 --force")


def test_a_commit_that_the_agent_added_stays_and_the_file_is_dirty(repo):
    repo.prompt()
    repo.edit("a.txt", "line 3\n", "agent\n")
    repo.bash("git commit -qam agent")
    commit = repo.sh("git rev-parse HEAD")

    assert "2.1 branch main: 1 commit added" in repo.run().text
    assert "never drops" in refused(repo, "2 --force")
    said = done(repo, "t1")
    assert "The commit stays, so git shows a.txt as dirty" in said
    assert (repo.sh("git rev-parse HEAD"), repo.sh("git status --short")) == (commit, b" M a.txt\n")


def test_an_edit_that_was_not_committed_says_nothing_of_commits(repo):
    repo.prompt()
    repo.edit("a.txt", "line 3\n", "agent\n")
    repo.bash("echo x >> b.txt; git commit -qm other b.txt")
    assert "commit" not in done(repo, "1")


@pytest.fixture
def behind(repo):
    repo.sh("echo theirs > new.txt; git add new.txt; git commit -qm theirs")
    repo.sh("git push -q; git reset -q --hard HEAD~")
    repo.prompt()
    return repo


def test_a_pull_is_undone_by_name(behind):
    before = git_state(behind)
    behind.bash("git pull -q")
    assert "branch main: 1 commit brought in" in behind.run().text
    done(behind, "1")
    assert git_state(behind) == before


@pytest.mark.parametrize(
    ("command", "words"), [("git pull -q", "a pull"), ("git checkout -q -b x origin/main", "a branch switch")]
)
def test_a_goto_leaves_a_pull_or_a_switch_unless_asked(behind, command, words):
    first = behind.sh("git status -b --porcelain=v2")
    behind.bash(command)
    there = git_state(behind)
    behind.edit("a.txt", "line 3\n", "agent\n")

    said = done(behind, "goto t0")
    assert f"#1 is {words}" in said
    assert git_state(behind) == there
    assert behind.json("turns")["current"] == "t0"
    done(behind, suggestion(said, "--git"))
    assert behind.sh("git status -b --porcelain=v2") == first


def test_a_ref_that_the_user_moves_is_not_the_sessions(busy):
    busy.sh("git branch -qD topic")
    busy.bash("make --version || true")
    with busy.call("Bash", {"command": "git log; sleep 1"}):
        busy.sh("git tag -d v1")
    assert paths(busy) == []


@pytest.fixture(params=[".worktrees/feat", "../feat", "feat"])
def linked(repo, request):
    tree = request.param
    repo.sh(f"git worktree add -q -b feat {tree}; cd {tree}; echo f > f.txt; git add f.txt; git commit -qm f")
    repo.sh(f"cd {tree}; echo staged >> a.txt; git add a.txt; echo dirty >> b.txt; echo new > new.txt")
    repo.prompt()
    return tree


def work_in(play, tree):
    return play.sh(f"cd {tree}; git --no-optional-locks status -b --porcelain=v2; cat *.txt")


@pytest.mark.parametrize(
    "removal",
    [
        "git worktree remove --force {}",
        "git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1 > ../which; sh ../remove",
        "rm -rf {} && git worktree prune",
    ],
)
def test_a_removed_work_tree_comes_back_with_its_uncommitted_files(repo, linked, removal):
    repo.save("../remove", 'git worktree remove --force "$(cat ../which)"')
    before = git_state(repo), work_in(repo, linked)
    repo.bash(removal.format(linked))
    repo.bash(f"git update-ref -d refs/heads/feat && {PRUNE}")
    repo.stop()
    assert "feat: removed" in repo.run().text

    done(repo, "t1")
    assert (git_state(repo), work_in(repo, linked)) == before
    assert is_sound(repo)
    done(repo, "redo")
    assert not os.path.lexists(repo.root / linked)
    assert b"feat" not in repo.sh("git worktree list; git branch")


def test_a_moved_work_tree_moves_back(repo, linked):
    before = git_state(repo), work_in(repo, linked)
    repo.bash(f"git worktree move {linked} ../elsewhere")
    done(repo, "1")
    assert (git_state(repo), work_in(repo, linked)) == before


def test_other_work_in_a_linked_tree_is_not_the_sessions(repo, linked):
    with repo.call("Bash", {"command": "make"}):
        repo.sh(
            f"cd {linked}; echo theirs >> a.txt; rm f.txt; git commit -qam theirs; git reset -q --hard HEAD~2"
        )
    repo.sh(f"echo more >> {linked}/a.txt")
    assert (paths(repo), repo.json("diff t0")["files"]) == ([], [])


def test_history_branches_and_files_come_back_after_an_orphan_and_a_removal(busy):
    before = git_state(busy), busy.tree()
    busy.bash("git checkout -q --orphan x && git rm -qrf .")
    busy.bash("rm -rf .git")
    busy.stop()
    busy.run("gc")

    done(busy, "t1")
    assert (git_state(busy), busy.tree()) == before
    assert is_sound(busy)


@pytest.mark.parametrize("command", ["rm -rf .git && git init -q", "rm -rf .git/objects"])
def test_a_repository_is_overwritten_only_by_force(busy, command):
    before = git_state(busy)
    busy.bash(command)
    theirs = busy.tree(".git")

    said = refused(busy, "1")
    assert "a repository stands there now" in said
    done(busy, suggestion(said, "recover"))
    assert busy.sh("git --git-dir=.git-old log -1 --format=%s") == b"three\n"
    assert busy.tree(".git") == theirs
    busy.sh("rm -rf .git-old")
    done(busy, suggestion(said, "--force"))
    assert (git_state(busy), is_sound(busy)) == (before, True)
    done(busy, "redo")
    assert busy.tree(".git") == theirs


def test_a_repository_that_the_user_removed_can_be_recovered(busy):
    before = git_state(busy)
    busy.sh("rm -rf .git")
    done(busy, "recover .git")
    assert git_state(busy) == before


def test_a_repack_is_no_replacement(busy):
    busy.bash("git gc -q && git config a.b c && git init -q")
    assert paths(busy) == []


@pytest.mark.parametrize("tree", ["lib", "data/clone", "../beside"])
def test_another_repository_comes_back_with_its_folder(repo, tree):
    repo.sh(f"git clone -q -b main ../remote.git {tree}; cd {tree}; git commit -q --allow-empty -m unpushed")
    repo.prompt()
    repo.bash(f"rm -rf {tree}")
    repo.stop()

    done(repo, "1")
    assert repo.sh(f"cd {tree}; git log -1 --format=%s; git status --short; git fsck") == b"unpushed\n"


def test_a_repository_past_the_limit_is_listed_as_lost_and_its_refs_still_come_back(busy):
    busy.settings(max_git_mib=0.001)
    busy.prompt()
    busy.bash("git branch -qD topic")
    busy.run()
    busy.sh(PRUNE)
    done(busy, "1")
    busy.bash("rm -rf .git")
    assert "it is too large" in refused(busy, "2")
    assert "not recorded: it is too large (over 0.001 MiB) (.git)" in busy.run("statusline").text


def test_with_save_git_off_nothing_of_it_is_recorded(busy):
    busy.settings(save_git=False)
    busy.bash("git branch -qD topic; rm -rf .git")
    assert paths(busy) == []


def test_an_ordinary_call_starts_no_git(repo, monkeypatch):

    repo.prompt()
    later()
    repo.bash("true")
    asked = []
    monkeypatch.setattr(git, "in_repository", lambda *words, **_: asked.append(words))
    repo.bash("make --version || true")
    assert asked == []


@pytest.mark.parametrize(
    "command", ["git reset -q --hard origin/main; git stash drop -q", "rm -rf .git b.txt"]
)
def test_after_a_kill_at_any_step_a_second_run_finishes(busy, monkeypatch, command):
    before = git_state(busy), busy.tree()
    busy.bash(command)

    def run(number):
        steps = count(1)

        def dying(real, is_a_write=lambda *_: True):
            def call(*arguments, **options):
                if is_a_write(*arguments) and next(steps) == number:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(*arguments, **options)

            return call

        monkeypatch.setattr(Writer, "_prepare", dying(Writer._prepare))
        monkeypatch.setattr(os, "rename", dying(os.rename))
        monkeypatch.setattr(
            git, "in_repository", dying(git.in_repository, lambda _, verb, *__: "update" in verb)
        )
        return busy.run("1")

    for number in count(1):
        if start(partial(run, number))():
            break
        busy.run("1")
        assert (git_state(busy), busy.tree(), leftovers(busy)) == (*before, []), number
        done(busy, "redo 1 --force")
    assert number > 2


@pytest.mark.parametrize(
    "command", ["git reset -q --hard HEAD~", "git checkout -q --detach && git branch -qD main"]
)
def test_commits_that_were_pushed_are_kept_too(repo, command):
    repo.prompt()
    before = repo.sh("git status -b --porcelain=v2 | head -3")
    repo.bash(command)
    repo.run()
    repo.sh(f"git push -qf origin origin/main~:refs/heads/main && {PRUNE}")
    repo.stop()
    done(repo, "1")
    assert (repo.sh("git status -b --porcelain=v2 | head -3"), is_sound(repo)) == (before, True)


def test_a_cascade_takes_a_later_call_whole(busy):
    busy.sh("git reset -q --hard")
    before = git_state(busy)
    busy.bash("git reset -q --hard HEAD~")
    busy.bash("git reset -q --hard HEAD~")
    done(busy, suggestion(refused(busy, "1"), "--cascade"))
    assert git_state(busy) == before


@pytest.mark.parametrize("option", ["", "--sparse-index"])
def test_a_sparse_checkout_stays_whole_and_untouched(repo, option):
    repo.sh("mkdir x y; echo x > x/f; echo y > y/f; git add x y; git commit -qm more")
    repo.sh(f"git sparse-checkout set {option} x")
    with repo.call("Bash", {"command": "git reset --hard HEAD~"}):
        repo.sh("git reset -q --hard HEAD~")
        left = disk(repo)
    repo.run()
    assert disk(repo) == left
    done(repo, "1")
    assert repo.sh("git status --short; git log -1 --format=%s") == b"more\n"


def test_a_ref_that_moves_under_a_command_with_no_word_of_git_is_uncertain(busy):
    with busy.call("Bash", {"command": "npm test"}):
        busy.sh("git commit -qm mine; git tag -d v1")
    busy.save("clean", "git branch -qD topic")
    busy.bash("sh clean")
    assert [(part["git"]["name"], part["uncertain"]) for part in busy.parts()] == [
        ("v1", True),
        ("topic", False),
    ]


def test_a_goto_tells_of_the_users_own_switch_and_pull(behind):
    behind.edit("a.txt", "line 3\n", "agent\n")
    behind.sh("git pull -q")
    behind.prompt()
    behind.sh("git checkout -qb other")
    behind.prompt()
    said = done(behind, "goto t0")
    assert "A pull or merge outside Claude" in said
    assert "A branch switch outside Claude" in said


def test_files_that_came_with_a_pull_stay_with_the_commits_on_top(behind):
    behind.bash("git pull -q && git rm -q b.txt && git commit -qm agent")
    assert "came with a pull" in done(behind, "1 --delete-created")
    assert behind.sh("git status --short") == b"?? b.txt\n"


def test_an_undone_abort_says_that_the_merge_is_not_resumed(busy):
    busy.sh("git reset -q --hard; git merge -q --no-commit --no-ff topic")
    busy.prompt()
    busy.bash("git merge --abort")
    assert "not under way again" in done(busy, "1")


def test_a_work_tree_does_not_come_back_onto_a_branch_that_is_in_use(repo, linked):
    repo.bash(f"git worktree remove --force {linked}")
    repo.sh("git checkout -q feat")
    assert "the branch feat is checked out in" in refused(repo, "1")


def test_a_hook_that_was_edited_in_place_comes_back_as_edited(repo):
    repo.save(".git/hooks/pre-commit", "old")
    repo.prompt()
    later()
    repo.bash("true")
    repo.save(".git/hooks/pre-commit", "edited")
    repo.bash("rm -rf .git")
    done(repo, "1")
    assert repo.read(".git/hooks/pre-commit") == "edited"


def test_a_broken_ref_stops_no_undo(busy):
    busy.save(".git/refs/heads/broken", "1" * 40 + "\n")
    busy.bash("git reset -q --hard origin/main")
    done(busy, "1")


class TestASubmodule:
    @pytest.fixture
    def outer(self, repo):
        repo.sh(
            "git -c protocol.file.allow=always submodule -q add -b main ../remote.git sub; git commit -qm sub"
        )
        repo.prompt()
        repo.sh("cd sub; git commit -q --allow-empty -m unpushed")
        return repo

    @pytest.mark.parametrize("command", ["git rm -qf sub && rm -rf .git/modules/sub", "rm -rf .git/modules"])
    def test_comes_back_with_its_own_commits(self, outer, command):
        before = outer.sh("git --no-optional-locks status --short")
        outer.bash(command)
        assert "the repository of the submodule sub: removed" in outer.run().text
        done(outer, "1")
        assert outer.sh("git -C sub log -1 --format=%s; git status --short") == b"unpushed\n" + before

    def test_gets_no_link_to_a_repository_that_is_gone(self, outer):
        outer.bash("git submodule -q deinit -f sub")
        outer.bash("rm -rf .git/modules/sub")
        assert "Bring that back first" in refused(outer, "1")
        done(outer, "t1")
        assert outer.sh("git -C sub log -1 --format=%s") == b"unpushed\n"


def test_a_work_tree_that_was_first_seen_as_a_skipped_folder_is_no_loss(repo):
    repo.save(".worktrees/notes", "notes")
    repo.prompt()
    repo.bash("git worktree add -q -b feat .worktrees/feat")
    repo.save(".worktrees/feat/new.txt", "new")
    repo.bash("git worktree remove --force .worktrees/feat")
    done(repo, repo.json()["entries"][0]["ref"])
    assert repo.read(".worktrees/feat/new.txt") == "new"
