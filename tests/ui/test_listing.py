import pytest

from tests.play import numbered


@pytest.fixture
def worked(play):
    play.save("src/a.py", numbered(30))
    play.save("b.txt", "b\n")
    play.prompt()
    play.edit("src/a.py", "number 5\n", "Total\n", "number 25\n", "tax\n")
    play.prompt()
    play.bash("echo more >> b.txt; echo new > src/c.py", agent_id="9f31c2d0")
    return play


@pytest.mark.parametrize(
    ("flags", "refs"),
    [
        ("", ["2.1", "2.2", "1.1", "1.2"]),
        ("--file src", ["2.2", "1.1", "1.2"]),
        ("--file b.txt", ["2.1"]),
        ("--turn t1", ["1.1", "1.2"]),
        ("--agent 9f31", ["2.1", "2.2"]),
        ("--agent main", ["1.1", "1.2"]),
        ("--grep more", ["2.1", "2.2"]),
        ("--grep total", ["1.1", "1.2"]),
        ("--grep nowhere", []),
        ("--file src --turn t2", ["2.2"]),
    ],
)
def test_filters_choose_parts(worked, flags, refs):
    assert [
        part["ref"] for entry in worked.json(f"list {flags}")["entries"] for part in entry["parts"]
    ] == refs


def test_pending_leaves_out_what_was_kept_or_undone(worked):
    worked.run("keep 1.1")
    worked.run("2.1")

    pending = worked.json("list --pending")["entries"]
    assert [part["ref"] for entry in pending for part in entry["parts"]] == ["2.2", "1.2"]
    assert "Total  (kept)" in worked.run().text


def test_the_newest_twenty_come_first_and_all_shows_the_rest(play):
    for number in range(23):
        play.write(f"{number}.txt", "x\n")

    assert [entry["ref"] for entry in play.json()["entries"]] == [str(number) for number in range(23, 3, -1)]
    assert "… 11 earlier changes: /agent-undo list t1" in play.run().text
    assert len(play.json("list --all")["entries"]) == 23


def test_the_noise_of_ignored_files_is_folded(play):
    play.save(".gitignore", "*.log\n")
    play.bash("for name in a b c; do echo x > $name.log; done; echo x > kept.txt")

    assert "… 3 ignored files: /agent-undo show 1 --stat" in play.run().text
    assert "new file a.log" in play.run("list --all").text and "new file a.log" not in play.run().text


def test_the_status_line_shows_the_newest_edit(play):
    play.save("src/cart.py", numbered(30))
    play.prompt()
    assert play.run("statusline").text == ""
    play.edit("src/cart.py", "number 5\n", "five\n", "number 25\n", "x\n")
    assert play.run("statusline").text == "#1 cart.py (2 hunks) · /agent-undo"
    play.run("1.2")
    assert play.run("statusline").text == "#1 cart.py (2 hunks, 1 undone) · /agent-undo"
    play.bash("touch a b c")
    assert play.run("statusline").text == "#2 Bash (3 files) · /agent-undo"


def test_the_status_line_says_what_went_unrecorded(play):
    play.settings(max_file_mib=0.001)
    play.write("big.txt", numbered(500))

    assert play.run("statusline").text.startswith("#1 big.txt not recorded: it is too large")
