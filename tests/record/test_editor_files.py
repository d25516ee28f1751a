"""Whose change a lock, a swap file or an editor's transcript is."""

import pytest

from tests.record.staging import listed


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("folder", [".agent-shell", "sub/.agent-shell"])
def test_agent_shells_transcripts_are_no_changes(make_play, git, folder):
    play = make_play(git=git)
    play.save(".gitignore", ".agent-shell/\n" * git)
    play.save("sub/a", "one\n")
    play.prompt()
    for _ in range(2):
        with play.call("Bash", {"command": "make"}):
            play.sh(f"mkdir -p {folder}/transcripts; echo x | tee -a sub/a >> {folder}/transcripts/log.md")
    play.stop()

    assert listed(play) == [["sub/a"]] * 2
    assert [file["path"] for file in play.json("diff t0")["files"]] == ["sub/a"]
    assert play.run("goto t0 --exact").status == 0
    assert play.read(f"{folder}/transcripts/log.md") == "x\nx\n"


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("name", [".agent-shell/transcripts/log.md", "#a#", ".a.swp"])
def test_an_editors_text_that_a_command_removes_comes_back(make_play, git, name):
    play = make_play(git=git)
    play.save(".gitignore", ".agent-shell/\n" * git)
    play.save(name, "precious\n")
    play.prompt()
    play.bash("rm -rf .ag* .a.* [#]*")

    assert play.run("1").status == 0
    assert play.read(name) == "precious\n"


@pytest.mark.parametrize("flag", ["", "--exact"])
def test_typing_during_a_command_is_not_the_commands_and_a_goto_keeps_it(play, flag):
    play.prompt()
    with play.call("Bash", {"command": "make"}):
        play.sh("touch built; echo unsaved | tee '#a#' > .a.swp; ln -s me@here.1 '.#a'")
    play.bash("touch '#named#'")
    play.stop()

    assert listed(play) == [["built"], ["#named#"]]
    assert play.run(f"goto t0 {flag}").status == 0
    assert {each.name for each in play.root.glob("*")} == {".git", "#a#", ".a.swp", ".#a"}
