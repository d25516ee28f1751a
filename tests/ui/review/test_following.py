"""The follower's readings must equal a fresh `list`, whatever happened in between."""

from agent_undo.app import listing
from agent_undo.app.context import Caller
from agent_undo.app.reviewing import LiveSession
from agent_undo.store import format
from agent_undo.store.project import Project
from agent_undo.store.records import Entry
from tests.play import numbered
from tests.ui.review.driver import three_hunks


def follow(play):
    return LiveSession(Caller(str(play.root), play.session))


def test_each_reading_equals_a_fresh_list(play):
    three_hunks(play)
    live = follow(play)
    for happen in (
        lambda: play.run("2.1"),
        lambda: play.run("keep 2.2"),
        lambda: play.bash("echo more >> b.txt; echo new > c.txt"),
        lambda: play.save("a.txt", numbered(30)),
        lambda: play.change("a.txt", "number 5\n", "number five\n"),
        lambda: play.run("redo"),
        lambda: play.run("goto t0"),
    ):
        happen()
        assert live.overview(0).entries == listing.list_entries(live.caller, listing.Query(True)).entries


def test_only_new_lines_are_decoded(play, monkeypatch):
    three_hunks(play)
    live = follow(play)
    live.overview(0)
    play.write("c.txt", "new\n")
    decoded, decode = [], format.decode
    monkeypatch.setattr(format, "decode", lambda line: decoded.append(decode(line)) or decoded[-1])
    assert len(live.overview(0).entries) == 3
    assert [record.number for record in decoded if isinstance(record, Entry)] == [3]


def test_a_half_written_line_is_read_once_it_is_whole(play):
    three_hunks(play)
    live, path = follow(play), Project(str(play.root)).journal(play.session).path
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(format.opening(Entry)) + 40])
    torn = live.overview(0)
    assert (len(torn.entries), torn.remarks.damaged_lines) == (1, 0)
    path.write_bytes(whole)
    assert len(live.overview(0).entries) == 2


def test_the_stamp_changes_with_the_journals_and_settles(play):
    three_hunks(play)
    live = follow(play)
    before = live.stamp()
    live.overview(0)
    assert live.stamp() == before
    play.run("1")
    assert live.stamp() != before


def test_keep_names_the_range_when_an_entry_is_missing(play):
    three_hunks(play)
    for refs in ("9", "2 9", "0"):
        assert "This session has #1 to #2" in play.run(f"keep {refs}").text
