"""Ignore rules from wherever git and jj take them, and a git that does not answer."""

import os

import pytest

from agent_undo.system import git
from agent_undo.system.git import GitFailed, PrivateGit


def shows_claude_a_removed_file(play):
    play.save("private.txt", "the secret\n")
    play.prompt()
    play.bash("rm private.txt")
    assert "the secret" in play.run("show 1").text
    return "the secret" in play.run("show 1", seen_by_claude=True).text


@pytest.fixture
def rules(home):
    """A file of ignore rules, with a git configuration that names it in `elsewhere`."""
    (home / "rules").write_text("private.txt\n")
    (home / "elsewhere").write_text(f"[core]\nexcludesFile = {home}/rules\n")
    return home / "rules"


@pytest.mark.parametrize(
    "variables",
    [
        {"GIT_CONFIG_GLOBAL": "{home}/elsewhere"},
        {"GIT_CONFIG_SYSTEM": "{home}/elsewhere"},
        {"GIT_CONFIG_SYSTEM": "{home}/elsewhere", "GIT_CONFIG_NOSYSTEM": "1"},
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": "~/rules"},
        {"GIT_CONFIG_PARAMETERS": "'core.excludesFile=~/rules'"},
        {"GIT_CONFIG": "{home}/elsewhere"},  # only `git config` reads this one
    ],
    ids=" ".join,
)
def test_what_git_ignores_through_its_environment_is_private(play, home, rules, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=home))
    ignored = bool(play.sh("git check-ignore private.txt", check=False))

    assert shows_claude_a_removed_file(play) != ignored


@pytest.mark.parametrize("workspace", ["first", "added"])
@pytest.mark.parametrize("through", ["info/exclude", "config"])
def test_what_jj_ignores_through_its_backing_repository_is_private(make_play, rules, workspace, through):
    """The folders are laid out as by `jj git init --no-colocate` and `jj workspace add`, in jj 0.40."""
    first, added = (make_play(rules.parents[1] / name, git=False) for name in ("first", "added"))
    first.save(".jj/repo/store/git_target", "git")
    first.sh("git init -q --bare .jj/repo/store/git")
    added.save(".jj/repo", "../../first/.jj/repo")
    if through == "config":
        first.sh(f"git --git-dir .jj/repo/store/git config core.excludesFile {rules}")
    else:
        first.save(".jj/repo/store/git/info/exclude", rules.read_text())

    assert not shows_claude_a_removed_file(first if workspace == "first" else added)


def test_what_a_partial_clone_lacks_is_not_fetched(play, make_play, home):
    play.save("a.py", "one\n")
    play.sh("git add . && git commit -qm one && git config uploadpack.allowFilter true")
    play.sh(f"git clone -q --no-checkout --filter=blob:none file://{play.root} ../clone")
    clone = make_play(home.parent / "clone")
    before = clone.tree(".git")

    assert git.committed(str(play.root), "a.py") == b"one\n"
    assert git.committed(str(clone.root), "a.py") == b""
    assert clone.tree(".git") == before


class TestAGitThatHangs:
    @pytest.fixture
    def private(self, tmp_path, monkeypatch):
        """Its git stops, and is a wrapper's child, which keeps the pipes open when the wrapper is killed."""
        os.mkfifo(pipe := tmp_path / "pipe")
        (tmp_path / "git").write_text(f"#!/bin/sh\n(read line <{pipe})\nexit\n")
        (tmp_path / "git").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(git, "LONGEST_SILENCE", 0.2)
        release = os.open(pipe, os.O_RDWR)
        yield PrivateGit(tmp_path)
        os.close(release)

    @pytest.mark.parametrize(
        "use",
        [
            lambda questions, answers: answers.readline(),
            lambda questions, answers: questions.write(bytes(1 << 20)),
            lambda questions, answers: questions.write(b"a little"),
        ],
        ids=["answering", "listening", "ending"],
    )
    def test_a_conversation_is_given_up(self, private, use):
        with pytest.raises(GitFailed, match="git cat-file failed: it took too long"):  # noqa: SIM117
            with private.talk("cat-file", "--batch") as pipes:
                use(*pipes)

    def test_a_command_is_given_up(self, private):
        with pytest.raises(GitFailed, match="it took too long"):
            private.run("ls-files", deadline=0.2)
