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
@pytest.mark.parametrize("name", [".agent-shell/transcripts/log.md", "#a#", ".a.swp", ".#main.c.1.4"])
@pytest.mark.parametrize("action", ["rm", "perl -pi -e s/precious/a_longer_text/"])
def test_an_editors_text_that_a_command_destroys_comes_back(make_play, git, name, action):
    play = make_play(git=git)
    play.save(".gitignore", ".agent-shell/\n" * git)
    play.save(name, "precious\n")
    play.prompt()
    play.bash(f"grep -rl --exclude-dir=.git precious . | xargs {action}")

    assert play.run("1 --uncertain").status == 0
    assert play.read(name) == "precious\n"


@pytest.mark.parametrize("flag", ["", "--exact"])
def test_typing_during_a_command_is_not_the_commands_and_a_goto_keeps_it(play, flag):
    play.prompt()
    with play.call("Bash", {"command": "make"}):
        play.sh("touch built; echo unsaved | tee '#a#' > .a.swp; ln -s me@here.1 '.#a'")
    play.bash("touch '#named#'")
    play.stop()

    doubted = {part["path"]: part["uncertain"] for part in play.parts()}
    assert doubted == {"built": False, "#named#": False, "#a#": True, ".a.swp": True}
    assert play.run(f"goto t0 {flag}").status == 0
    assert {each.name for each in play.root.glob("*")} == {".git", "#a#", ".a.swp", ".#a"}


@pytest.mark.parametrize("flag", ["", "--exact"])
def test_an_auto_save_that_a_save_removed_holds_up_no_goto_and_stays_away(play, flag):
    play.save("#a#", "stale\n")
    play.prompt()
    with play.call("Bash", {"command": "make"}):
        play.sh("touch built; rm '#a#'")
    play.stop()
    play.save("#a#", "fresh\n")
    play.run(f"goto t0 {flag}")

    assert not (play.root / "built").exists()
    assert play.read("#a#") == "fresh\n"


def test_a_diff_shows_either_way_the_editors_files_that_claude_changed_and_no_others(play):
    edited = ".agent-shell/transcripts/old.md"
    play.save(edited, "old\n")
    play.prompt()
    play.save(".agent-shell/transcripts/new.md", "new\n")
    play.save("#a#", "unsaved\n")
    play.edit(edited, "old", "edited")
    play.stop()

    for turns in ("t0 t1", "t1 t0"):
        assert [file["path"] for file in play.json(f"diff {turns}")["files"]] == [edited]


def test_an_auto_save_moves_back_with_its_folder(play):
    play.save("src/a", "text\n")
    play.save("src/#a#", "unsaved\n")
    play.prompt()
    play.bash("mv src lib")

    assert play.run("1 --uncertain").status == 0
    assert play.read("src/#a#") == "unsaved\n" and not (play.root / "lib").exists()
