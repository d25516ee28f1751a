"""The plugin and a pip install can be different versions on one store. Here the other one is newer."""

import json
import sqlite3
from contextlib import closing

import pytest

from agent_undo.record import missed
from agent_undo.store import format
from tests.play import Play
from tests.record.staging import end_batch, later, project_of
from tests.release.released import FORK, MAIN, QUEUED, Released, as_released, pinned

pytestmark = pytest.mark.smoke
NEW_KEY = "from_the_future"
NEW_RECORD = b'{"type":"from_the_future","id":1}\n'
NAMES_ARE_DATA = ("roots", "added", "own writes", "agents")


def extended(value, name=""):
    """With one more key in each object, at every depth."""
    if isinstance(value, list):
        return [extended(each) for each in value]
    if not isinstance(value, dict):
        return value
    members = {key: extended(each, key) for key, each in value.items()}
    return members if name in NAMES_ARE_DATA else {**members, NEW_KEY: [1]}


def is_extended(value, name=""):
    return value == extended(value, name)


def extended_line(line):
    return format.dumps(extended(json.loads(line))).encode() + b"\n"


def extend_journal(path):
    lines = path.read_bytes().splitlines()
    path.write_bytes(b"".join(map(extended_line, lines)) + NEW_RECORD)


def extend_database(folder):
    with closing(sqlite3.connect(folder / "state.db")) as database, database:
        for name, text in database.execute("SELECT name, value FROM notes").fetchall():
            value = extended(json.loads(text), name)
            if name == "tickets":
                value = [[*ticket, NEW_KEY] for ticket in value]
            if name == "open":
                for edit in value["edits"]:
                    edit["line"] = extended_line(edit["line"]).decode()
            database.execute("UPDATE notes SET value = ? WHERE name = ?", (json.dumps(value), name))
        for row, line in database.execute("SELECT rowid, line FROM outbox").fetchall():
            database.execute("UPDATE outbox SET line = ? WHERE rowid = ?", (extended_line(line), row))
        for table in ("paths", "folders", "unindexed", "notes", "closed", "outbox"):
            database.execute(f"ALTER TABLE {table} ADD COLUMN {NEW_KEY}")


def notes_in(folder):
    with closing(sqlite3.connect(folder / "state.db")) as database:
        return {name: json.loads(text) for name, text in database.execute("SELECT name, value FROM notes")}


def records_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line + b"\n" != NEW_RECORD]


@pytest.fixture
def newer(home):
    released = Released(home.parent)
    for path in released.store.glob("**/*.jsonl"):
        extend_journal(path)
    extend_database(released.store)
    with closing(sqlite3.connect(released.store / "state.db")) as database, database:
        database.execute("INSERT INTO outbox (session, line) VALUES (?, ?)", (QUEUED, NEW_RECORD))
    return released


@pytest.mark.parametrize("start", ["list; list --all", "1.2 --dry-run", "redo; redo", "goto t1", "resume"])
def test_commands_answer_as_if_nothing_had_been_added(newer, start):
    ((case, expected),) = ((case, each) for case, each in pinned("answers").items() if case.startswith(start))
    assert as_released(newer.answers(case), expected) == expected


def test_doctor_finds_no_damage(newer):
    checks = json.loads(newer.run("doctor", "--json").stdout)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == []


def test_queued_records_reach_their_journals_whole(newer):
    journals = [newer.store / "sessions" / f"{session}.jsonl" for session in (MAIN, QUEUED)]
    journaled = len(records_in(journals[0]))

    newer.run("list")

    *queued, _closed_just_now = records_in(journals[0])[journaled:]
    assert {record["type"] for record in queued} == {"outside", "turn", "entry", "stop"}
    assert all(map(is_extended, queued + records_in(journals[1])[:2]))
    assert NEW_RECORD in journals[1].read_bytes()


def test_notes_keep_what_was_added_while_recording_goes_on(newer):
    play = Play(newer.root, session=MAIN)
    play.settings(max_file_mib=0.001, keep_days=5)
    before = notes_in(newer.store)

    play.begin("mcp__plugin_agent-undo_undo__history", {})
    play.begin("Bash", {"command": "true"}, agent_id="another")

    after = notes_in(newer.store)
    for name in ("open", f"session {MAIN}", "settings", "tickets"):
        assert after[name] != before[name]
    for name in (f"session {MAIN}", "settings", "roots"):
        assert is_extended(after[name], name)
    assert after["tickets"][0] == before["tickets"][0]
    *old_calls, new_call = after["open"]["calls"]
    assert len(old_calls) == 2 and NEW_KEY not in new_call
    assert is_extended({**after["open"], "calls": old_calls})


def test_forgetting_a_session_keeps_what_was_added_to_the_steps(newer):
    steps = newer.store / "steps.jsonl"
    newer.run("list")
    before = records_in(steps)

    assert newer.run("purge", MAIN).returncode == 0

    after = records_in(steps)
    assert 1 < len(after) < len(before)  # the fork still holds the parts that most of them flipped
    assert all(map(is_extended, after)) and NEW_RECORD in steps.read_bytes()
    assert json.loads(newer.run("list", "--session", FORK, "--json").stdout)["remarks"]["damaged_lines"] == 0


def test_an_entry_that_takes_in_a_formatter_keeps_what_was_added(play):
    play.save("a", "one\n")
    play.prompt()
    with play.call("Edit", {"file_path": str(play.root / "a")}) as call:
        play.save("a", "two\n")
    extend_database(project_of(play).folder)
    later()
    play.save("a", "TWO\n")

    end_batch(play, call)

    entries = [each for each in records_in(project_of(play).journal(play.session).path) if "parts" in each]
    (part,) = entries[-1]["parts"]
    assert len(entries) == 2
    assert NEW_KEY in entries[-1] and NEW_KEY in part and is_extended(part["change"]["before"])
    assert NEW_KEY not in part["change"]["after"]  # it spoke of other bytes


def test_entries_that_a_fork_renumbers_keep_what_was_added(play, make_play):
    play.prompt()
    play.write("a", "one\n")
    child = make_play()
    child.hook("SessionStart", source="fork")
    child.prompt()
    child.write("b", "two\n")
    journal = project_of(play).journal(child.session).path
    extend_journal(journal)

    row = {"type": "user", "promptId": play.prompt_id, "message": {"role": "user", "content": "go"}}
    child.transcript.write_text(json.dumps(row, separators=(",", ":")) + "\n")
    child.stop()

    (renumbered,) = (each for each in records_in(journal) if each["type"] == "entry" and each["number"] == 2)
    assert is_extended(renumbered)


def test_a_missed_call_with_more_keys_is_still_listed(play, home):
    play.prompt()
    note = {
        "event": "PostToolUse",
        "call": "c",
        "tool": "Bash",
        "agent": "",
        "time": 1.0,
        "reason": "a fault",
    }
    folder = home / "store/runtime/missed" / play.session
    folder.mkdir(parents=True)
    (folder / "1.json").write_text(json.dumps(extended(note)))

    assert [entry["gap"] for entry in play.json("list")["entries"]] == ["a fault"]
    assert not missed.notes(play.session)


def test_what_the_release_stored_is_written_back_byte_for_byte(home):
    folder = Released(home.parent).store
    lines = [line for path in folder.glob("**/*.jsonl") for line in path.read_bytes().splitlines(True)]
    known = [each for each in vars(format).values() if isinstance(each, format.Note)]
    forms = {note.name: note.form for note in (*known, *map(format.session_note, (MAIN, FORK, QUEUED)))}

    assert [format.encode(format.decode(line)) for line in lines] == lines
    for name, stored in notes_in(folder).items():
        assert forms[name].write(forms[name].read(stored)) == stored
