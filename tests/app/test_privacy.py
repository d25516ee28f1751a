"""No reply that Claude sees holds a private file's contents."""

import pytest

from tests.record.staging import commit

SEEN = {"seen_by_claude": True}
READS = ["show t1", "show t1 --patch", "diff t0", "diff t0 --patch", "diff t1 t0", "blame {}"]
WRITES = ["1", "2 --dry-run", "goto t0", "goto t0 --force --dry-run", "goto t0 --exact --dry-run"]


def assert_withheld(play, commands, path):
    """The user's own terminal shows them, so each command does have something to hide."""
    for command in (command.format(path) for command in commands):
        assert "hunter" in play.run(f"{command} --json").text, command
        for flag in ("", "--json"):
            assert "hunter" not in play.run(f"{command} {flag}", **SEEN).text, command


@pytest.fixture(params=[".env", "ignored.json", "by-setting.json"])
def secret(request, play):
    play.settings(secrets=["by-setting.*"])
    play.save(".gitignore", "ignored.*\n")
    play.save(request.param, '[\n"hunter1",\n"hunter-b",\n"-",\n"hunter-c"\n]\n')
    play.save("open.py", "a\n")
    play.prompt()
    play.edit(request.param, "hunter1", "hunter2")
    play.edit(request.param, "hunter-c", "hunter-d")
    play.edit("open.py", "a", "b")
    return request.param


def test_diffs_conflicts_and_cautions_hold_no_lines(play, secret):
    assert_withheld(play, READS, secret)
    assert play.json("list --grep hunter", **SEEN)["entries"] == []
    assert "hunter" not in play.run("list --all --json", **SEEN).text
    play.change(secret, "hunter2", "hunter3")
    play.change(secret, '"-"', '"hunter-e"')
    assert_withheld(play, WRITES, secret)
    said = play.run("2", **SEEN).text
    assert "right next to it" in said
    assert "hunter" not in said


def test_a_private_file_stays_private_under_a_new_name(play, secret):
    play.bash(f"mv {secret} notes.txt")
    assert_withheld(play, [*READS, "1 --dry-run", "goto t0 --dry-run", "4 --dry-run"], "notes.txt")
    play.change("notes.txt", "hunter2", "hunter3")
    assert_withheld(play, ["1"], "notes.txt")


def test_recovering_a_private_file_shows_nothing_and_claude_cannot_copy_it(play, secret):
    play.bash(f"rm {secret}")
    assert_withheld(play, ["show 4", "recover {} --dry-run", "recover {} --to copy --dry-run"], secret)
    assert play.run(f"recover {secret} --to copy", is_claude=True, **SEEN).status == 1
    assert play.run(f"recover {secret} --to copy", **SEEN).status == 0
    assert_withheld(play, ["diff t0", "redo --dry-run"], "copy")


def test_a_patch_says_what_it_leaves_out_and_still_applies(play, secret):
    patch = play.run("show t1 --patch", **SEEN).text
    assert f"# Left out, as it is private or was not recorded: '{secret}'" in patch
    play.save("../out.patch", patch)
    play.sh("git apply -R ../out.patch")
    assert play.read("open.py") == "a\n"


LATER_READS = ["show 5", "show 5 --patch", "blame {}", "5 --dry-run", "diff t1", "diff t1 --patch"]


def edit_under_a_new_name(play, secret):
    """Entry 4 renames it, and entry 5 edits it in turn 2."""
    play.bash(f"mv {secret} conf.txt")
    play.stop()
    play.prompt()
    play.edit("conf.txt", "hunter2", "hunter3")


def test_an_edit_after_the_rename_is_private_too(play, secret):
    edit_under_a_new_name(play, secret)

    assert_withheld(play, LATER_READS, "conf.txt")
    assert "hunter" not in play.run("list --all --json", **SEEN).text
    assert play.json("list --grep hunter", **SEEN)["entries"] == []
    play.change("conf.txt", "hunter3", "hunter4")
    assert_withheld(play, ["5"], "conf.txt")


def test_a_rename_in_another_session_counts(play, secret, make_play):
    play.bash(f"mv {secret} conf.txt")
    play.bash("mv conf.txt app.txt")
    later = make_play()
    later.prompt()
    later.edit("app.txt", "hunter2", "hunter3")

    assert_withheld(later, ["show 1", "blame {}", "1 --dry-run", "diff t0"], "app.txt")


def test_a_command_that_writes_the_renamed_file_is_listed_by_its_first_word(play, secret):
    edit_under_a_new_name(play, secret)
    play.bash("echo hunter9 >> conf.txt")

    assert play.json("list", **SEEN)["entries"][0]["label"].startswith("echo … (the rest is withheld")
    assert play.json("list --grep hunter9", **SEEN)["entries"] == []


def test_an_edit_of_a_recovered_copy_is_private(play, secret):
    play.run(f"recover {secret} --to copy")
    play.edit("copy", "hunter2", "hunter3")
    assert_withheld(play, ["show 4", "blame {}"], "copy")


def test_a_file_that_had_an_ignored_name_for_a_while_is_open_again(play):
    play.save(".gitignore", "*.bak\n")
    play.save("a.py", "one\n")
    play.bash("mv a.py a.bak")
    play.bash("mv a.bak a.py")
    play.edit("a.py", "one", "two")

    assert "+two" in play.run("show 3", **SEEN).text


def test_a_file_that_was_ignored_before_its_rename_stays_private(either):
    either.save("n.txt", "one\n")
    either.prompt()
    either.bash("echo n.txt >> .gitignore")
    either.edit("n.txt", "one", "hunter")
    either.bash("true > .gitignore")
    either.bash("mv n.txt m.txt")
    either.edit("m.txt", "hunter", "hunter2")

    assert_withheld(either, ["diff t0", "diff t0 --patch", "show t1 --patch", "show 5"], "m.txt")


def test_an_undo_under_the_new_name_stays_private_when_the_rename_is_forgotten(play, secret, make_play):
    other = make_play()
    other.bash(f"mv {secret} m.txt")
    assert play.run("1").status == 0
    assert play.run(f"purge {other.session}").status == 0

    assert_withheld(play, ["redo --dry-run", "diff t0", "diff t1"], "m.txt")


def test_a_tracked_file_that_came_back_from_an_ignored_backup_is_open(play):
    play.save(".gitignore", "*.bak\n")
    play.save("a.py", "one\n")
    commit(play)
    for command in ("cp a.py a.bak", "rm a.py", "mv a.bak a.py"):
        play.bash(command)
    play.edit("a.py", "one", "two")

    assert "+two" in play.run("show 4", **SEEN).text
    assert [entry["ref"] for entry in play.json("list --grep two")["entries"]] == ["4"]
