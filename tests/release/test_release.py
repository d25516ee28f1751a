"""What release c8d38f7 stored, answered and offered keeps working."""

import json
import re
import sqlite3
import tarfile
import zlib
from contextlib import closing

import pytest

from tests.play import Play
from tests.release import names
from tests.release.released import CASES, FIXTURES, MAIN, QUEUED, Released, as_released, pinned

pytestmark = pytest.mark.smoke
RECORD_TYPES = {"session", "origin", "turn", "stop", "entry", "outside", "mark", "kept", "step", "ended"}


@pytest.fixture
def released(home):
    return Released(home.parent)


@pytest.fixture
def resumed(released):
    return Play(released.root, session=MAIN)


def query(released, sql):
    with closing(sqlite3.connect(released.store / "state.db")) as database:
        return database.execute(sql).fetchall()


def journaled(released):
    return [line for path in released.store.glob("**/*.jsonl") for line in path.read_bytes().splitlines()]


def test_the_fixture_has_every_record_type_open_calls_and_a_full_outbox(released):
    queued = {json.loads(line)["type"] for (line,) in query(released, "SELECT line FROM outbox")}
    work = json.loads(query(released, "SELECT value FROM notes WHERE name = 'open'")[0][0])

    assert {json.loads(line)["type"] for line in journaled(released)} == RECORD_TYPES
    assert queued == {"session", "turn", "stop", "entry", "outside"}
    assert [call["tool"] for call in work["calls"]] == ["Edit", "Bash"]
    assert work["calls"][1]["claims"] and work["jobs"] and work["edits"]


def test_the_fixture_names_no_path_of_a_real_machine():
    tops = set()
    with tarfile.open(FIXTURES / "store.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            data = archive.extractfile(member).read()
            data = zlib.decompress(data) if "/objects/" in member.name else data
            tops.update(re.findall(rb"(?<![\w/.])/\w+/\w+", data))
    assert tops == {b"/mnt/home", b"/mnt/project"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[:30])
def test_commands_answer_and_write_as_the_release_did(released, case):
    expected = pinned("answers")[case]
    assert as_released(released.answers(case), expected) == expected


def test_claudes_tools_take_the_released_arguments(released):
    assert as_released(released.tools(), pinned("tools")) == pinned("tools")


def test_every_command_of_the_release_is_pinned():
    commands = pinned("answers")["help; help undo; --version"]["1. help"]["json"]["commands"]
    typed = {command.split()[0] for case in CASES for command in case.split("; ")}
    assert commands.keys() - typed == {"undo"}  # its references stand for it


def test_the_outbox_and_the_open_command_become_entries(resumed):
    newest = resumed.json("list")["entries"][:2]

    assert [[part["path"] for part in entry["parts"]] for entry in newest] == [["open.txt"], ["queued.txt"]]
    assert [turn["prompt"] for turn in resumed.json("turns", session=QUEUED)["turns"]] == ["hello"]
    assert resumed.run(f"{newest[0]['ref']}.1 {newest[1]['ref']}").status == 0
    assert (resumed.read("open.txt"), resumed.read("queued.txt")) == ("open.txt\n", "queued.txt\n")


def test_the_store_takes_new_entries_on_top_of_the_old(released, resumed):
    last = int(resumed.json("list")["entries"][0]["ref"])
    old_lines = journaled(released)

    resumed.prompt("go on")
    resumed.edit("cart.py", "round(total)", "round(total, 2)")

    assert resumed.json("list")["entries"][0]["ref"] == str(last + 1)
    assert [done["ref"] for done in resumed.json("1.2 --cascade")["done"]] == [str(last + 1), "1.2"]
    assert "line number 20\n" in resumed.read("cart.py")
    assert resumed.run("redo").status == 0
    assert "round(total, 2)" in resumed.read("cart.py")
    assert set(old_lines) < set(journaled(released))


@pytest.mark.parametrize("module", names.OFFERED)
def test_the_offered_names_keep_their_signatures(module):
    expected, described = pinned("names")[module], names.describe_module(module)

    assert as_released(described, expected) == expected
    for name in expected:
        parameters = described[name].get("parameters", {})
        added = parameters.keys() - expected[name].get("parameters", {})
        assert [each for each in added if parameters[each]["default"] == names.REQUIRED] == []


def test_the_user_is_told_once_that_more_is_kept_and_how_to_turn_it_off(resumed, make_play):
    first, second = resumed.prompt(), resumed.prompt()
    assert '"save_ignored", "save_named" and "save_git" to false' in first["systemMessage"]
    assert "systemMessage" not in {**second, **make_play(resumed.root.parent / "new").prompt()}


def test_what_the_release_left_out_is_covered_from_then_on(resumed):
    resumed.prompt()
    resumed.bash("sh -c 'rm -rf $(echo .gi)t'")
    assert resumed.run(resumed.json()["entries"][0]["ref"]).status == 0
    assert resumed.sh("git fsck --no-dangling") == b""
