"""`goto` and `rewind` leave Claude's auto memory alone."""

import json
import subprocess
import sys

import pytest


def remembers(play, note):
    """One turn that changes the code and writes a note."""
    play.save("a", "one\n")
    play.hook("SessionStart", source="startup")
    play.prompt()
    play.edit("a", "one", "two")
    play.write(note, "learned\n")
    play.stop()


def goes_back_without(play, note, flags=""):
    said = play.run(f"goto t0 {flags}")
    assert (said.status, play.read("a"), note.read_text()) == (0, "one\n", "learned\n")
    assert play.json("turns")["current"] == "t0"


@pytest.mark.parametrize("flags", ["", "--exact"])
@pytest.mark.parametrize(
    "place",
    [
        "home/.claude/projects/-project/memory/MEMORY.md",
        "home/.claude/agent-memory/reviewer/MEMORY.md",
        "project/.claude/agent-memory-local/reviewer/topic.md",
    ],
)
def test_the_usual_places(play, home, place, flags):
    remembers(play, note := home.parent / place)

    goes_back_without(play, note, flags)


def test_a_config_folder_that_only_the_session_knew(play, home):
    play.transcript = home / "other/projects/-project/session.jsonl"
    remembers(play, note := home / "other/projects/-main-tree/memory/MEMORY.md")

    goes_back_without(play, note)


def test_a_memory_folder_that_is_a_link(play, home):
    (home / "synced").mkdir()
    (link := home / ".claude/projects/-project/memory").parent.mkdir(parents=True)
    link.symlink_to(home / "synced")
    remembers(play, note := link / "MEMORY.md")

    goes_back_without(play, note)


@pytest.mark.parametrize("scope", ["home/.claude/settings.json", "project/.claude/settings.local.json"])
def test_a_folder_that_the_settings_name(play, home, scope):
    play.save(home.parent / scope, '\ufeff{"autoMemoryDirectory": "~/my notes/"}\r\n')
    remembers(play, note := home / "my notes/MEMORY.md")

    goes_back_without(play, note)


def test_a_folder_that_the_command_line_named(make_play, home):
    settings = json.dumps({"autoMemoryDirectory": str(home / "notes")})
    command = [sys.executable, "-c", "print(flush=True); input()", "--settings", settings]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        remembers(play := make_play(pid=client.pid), note := home / "notes/MEMORY.md")
        client.communicate(b"\n")

    goes_back_without(play, note)


@pytest.mark.parametrize("value", ["..", 3, "/\0", "the project"])
def test_a_setting_that_names_no_folder_of_its_own_shields_nothing(play, home, value):
    value = str(play.root) if value == "the project" else value
    play.save(home / ".claude/settings.json", json.dumps({"autoMemoryDirectory": value}))
    remembers(play, note := play.root / "README.md")

    assert play.run("goto t0").status == 0
    assert not note.exists()


def test_a_note_can_still_be_undone_by_its_number(play, home):
    remembers(play, note := home / ".claude/projects/-project/memory/MEMORY.md")

    assert play.run("2 --delete-created").status == 0
    assert not note.exists()
