"""Every view gives the same answer to "is it undone?"."""

import pytest

from agent_undo.app.context import Caller
from agent_undo.app.reviewing import LiveSession
from agent_undo.daemon import hook
from agent_undo.store import format
from agent_undo.store.records import Step
from tests.play import numbered
from tests.record.staging import project_of
from tests.undo.checks import suggestion


@pytest.fixture
def edited(either):
    either.save("a", numbered(30))
    either.save("b", "0\n")
    either.prompt()
    either.edit("a", "number 5\n", "five\n")
    return either


def status_line(play):
    if not play.dispatcher:
        return play.run("statusline").text
    payload = b'{"session_id": "%s"}' % play.session.encode()
    request = b"\0".join((b"statusline", b"0", bytes(play.root), b"", b"", payload))
    return hook.respond(play.dispatcher, request).decode().strip()


def test_the_status_line_sees_a_file_that_was_restored_by_hand(edited):
    assert status_line(edited) == "#1 a (1 hunk) · /agent-undo"
    edited.save("a", numbered(30))
    assert status_line(edited) == "#1 a (1 hunk, undone) · /agent-undo"
    edited.change("a", "number 5\n", "five\n")
    assert status_line(edited) == "#1 a (1 hunk) · /agent-undo"


def test_the_status_line_stores_none_of_the_users_saves(edited):
    journal = project_of(edited).journal(edited.session)
    before = journal.raw()
    edited.save("a", "half a sa")
    status_line(edited)
    assert journal.raw() == before


def test_the_newest_entries_are_judged_by_older_ones_too(edited):
    for number in range(22):
        edited.edit("b", f"{number}\n", f"{number + 1}\n")
    edited.edit("a", "number 25\n", "twenty-five\n")
    edited.save("a", numbered(30))

    newest = edited.json("list")["entries"][0]

    assert (newest["ref"], newest["undone"], newest["parts"][0]["reverted"]) == ("24", True, True)
    assert newest == edited.json("list --all")["entries"][0]


def test_the_review_and_the_status_line_see_a_restore_that_was_edited_since(edited):
    live = LiveSession(Caller(str(edited.root), edited.session))
    edited.save("a", numbered(30))
    edited.stop()
    edited.change("a", "number 25\n", "mine\n")

    assert status_line(edited) == "#1 a (1 hunk, undone) · /agent-undo"
    assert live.overview(0).entries[0].undone
    assert live.diffs(["1"])[0][0].undone
    assert edited.json("list")["entries"][0]["undone"]  # last, as it stores the user's save


def test_the_list_names_what_to_redo_when_it_was_restored_by_hand(edited):
    edited.edit("a", "five\n", "cinq\n")
    edited.save("a", numbered(30))

    assert suggestion(edited.run("list").text) == "redo 1"
    assert edited.run("redo 1").status == 0
    assert "five" in edited.read("a")


def test_the_list_offers_a_plain_redo_after_an_undo(edited):
    edited.run("1")
    assert suggestion(edited.run("list").text) == "redo"


def test_the_daemon_reads_only_new_steps_for_the_status_line(make_play, monkeypatch):
    play = make_play(resident=True)
    play.save("a", "one\n")
    play.bash("echo two >> a")
    for typed in ("1", "redo"):
        play.run(typed)
    status_line(play)
    play.run("1")
    decoded, decode = [], format.decode
    monkeypatch.setattr(format, "decode", lambda line: decoded.append(decode(line)) or decoded[-1])

    assert status_line(play) == "#1 Bash (1 file, undone) · /agent-undo"
    assert sum(isinstance(record, Step) for record in decoded) == 1
    decoded.clear()
    status_line(play)
    assert decoded == []


def test_the_daemon_starts_over_when_the_steps_are_rewritten(make_play):
    play, other = make_play(resident=True), make_play()
    play.save("a", "one\n")
    other.write("b", "new\n")
    other.run("1 --delete-created")
    play.bash("echo two >> a")
    play.run("1")
    assert "undone" in status_line(play)

    assert play.run(f"purge {other.session}").status == 0
    play.run("redo")

    assert status_line(play) == "#1 Bash (1 file) · /agent-undo"
