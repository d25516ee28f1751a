"""The net effect of the agent's work: what it shows, and that undoing some of it does just that."""

import random

import pytest

from agent_undo.app import undoing
from agent_undo.app.context import Caller
from agent_undo.app.reviewing import LiveSession
from tests.play import numbered


def net(play, arguments=""):
    """For each file, its changed lines with their signs."""
    files = play.json(f"diff --agent-only {arguments}")["files"]
    return {
        file["path"]: [line for hunk in file["hunks"] for line in hunk["lines"] if line[0] in "+-"]
        for file in files
    }


@pytest.fixture
def begun(play):
    play.save("a.py", numbered(30))
    play.prompt()
    return play


def test_overwritten_steps_and_the_users_edits_are_left_out(begun):
    begun.edit("a.py", "number 5\n", "first try\n", "number 20\n", "gone again\n")
    begun.edit("a.py", "first try", "second try", "gone again", "number 20")
    begun.edit("a.py", "number 12\n", "the agent's\n")
    begun.change("a.py", "the agent's", "the user's")
    begun.change("a.py", "number 7\n", "mine\n")
    begun.write("scratch.py", "x\n")
    begun.bash("rm scratch.py")

    assert net(begun) == {"a.py": ["-line number 5", "+line second try"]}


def test_the_printed_command_undoes_back_to_the_given_turn_only(begun):
    begun.edit("a.py", "number 5\n", "first try\n")
    begun.prompt()
    begun.edit("a.py", "first try", "second try")
    text = begun.run("diff --agent-only t1").text

    assert net(begun, "t1") == {"a.py": ["-line first try", "+line second try"]}
    assert "Undo one: /agent-undo a.py:5 --since t1" in text
    assert begun.run("a.py:5 --since t1").status == 0
    assert "line first try\n" in begun.read("a.py")


def test_what_was_kept_is_the_start_of_the_next_review(begun):
    begun.edit("a.py", "number 5\n", "five\n", "number 6\n", "six\n")
    assert begun.run("keep a.py:5").status == 0
    assert net(begun) == {"a.py": ["-line number 6", "+line six"]}
    assert begun.json("list --pending")["entries"]

    begun.run("keep a.py:6")
    assert not net(begun) and not begun.json("list --pending")["entries"]
    begun.edit("a.py", "five", "fifth")
    assert net(begun) == {"a.py": ["-line five", "+line fifth"]}
    begun.run("a.py:5 --since review")
    assert "line five\nline six\n" in begun.read("a.py")


def test_undone_work_leaves_and_redone_work_returns(begun):
    begun.edit("a.py", "line number 5\n", "", "number 20\n", "twenty\n")
    whole = net(begun)
    begun.run("1.1")
    assert net(begun) == {"a.py": ["-line number 20", "+line twenty"]}
    begun.run("redo")
    assert net(begun) == whole == {"a.py": ["-line number 5", "-line number 20", "+line twenty"]}


def test_a_line_that_the_user_typed_again_is_not_shown_as_deleted(begun):
    begun.edit("a.py", "line number 5\n", "", "number 20\n", "twenty\n")
    begun.change("a.py", "line number 6\n", "line number 5\nline number 6\n")
    assert net(begun) == {"a.py": ["-line number 20", "+line twenty"]}


def test_a_file_that_was_removed_and_written_anew_shows_and_undoes_only_the_difference(begun):
    begun.bash("rm a.py")
    begun.write("a.py", numbered(30).replace("number 9\n", "nine\n"))
    [file] = begun.json("diff --agent-only")["files"]

    assert net(begun) == {"a.py": ["-line number 9", "+line nine"]}
    assert begun.run(f"{file['hunks'][0]['ref']} --since review").status == 0
    assert begun.read("a.py") == numbered(30)


def test_lines_that_a_formatter_joined_are_shown_against_all_that_they_were(play):
    play.save("a.py", "call(\n    first=1,\n    second=2,\n)\n")
    play.prompt()
    play.edit("a.py", "second=2", "second=3")
    play.save("a.py", "call(first=1, second=3)\n")
    old = [line[1:] for line in net(play)["a.py"] if line[0] == "-"]
    assert "".join(old).replace(" ", "").replace(",)", ")") == "call(first=1,second=2)"


def test_files_with_no_lines_to_pick_go_by_their_references(begun):
    begun.save("old.txt", "old\n")
    begun.save("gone.txt", "gone\n")
    begun.save("logo.bin", b"\0a")
    begun.prompt()
    begun.edit("gone.txt", "gone", "going")
    begun.bash(r"mv old.txt new.txt; rm gone.txt; printf '\0b' > logo.bin; chmod +x a.py")
    files = begun.json("diff --agent-only")["files"]

    assert [(file["path"], file["change"], file["ref"]) for file in files] == [
        ("a.py", "mode", "2.1"),
        ("gone.txt", "deleted", "1 2.2"),
        ("logo.bin", "changed", "2.3"),
        ("new.txt", "renamed", "2.4"),
    ]
    assert net(begun)["gone.txt"] == ["-gone"]


def test_edits_follow_their_file_through_a_rename(begun):
    begun.edit("a.py", "number 5\n", "five\n")
    begun.bash("mv a.py b.py")
    files = begun.json("diff --agent-only")["files"]
    assert [(file["path"], file["change"], file["added"]) for file in files] == [
        ("b.py", "renamed", 0),
        ("b.py", "changed", 1),
    ]


def test_a_private_file_shows_no_lines_to_claude(begun):
    begun.save(".env", "KEY=first-secret-1\n")
    begun.prompt()
    begun.edit(".env", "first-secret-1", "second-secret-2")
    text = begun.run("diff --agent-only", seen_by_claude=True).text
    assert "private" in text and "secret" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_patch_takes_out_the_agents_work_and_leaves_the_users(play, encoding, ending):
    def saved(text):
        return text.replace("\n", ending).encode(encoding)

    start = numbered(30) + "café"
    play.save("a.txt", saved(start))
    play.prompt()
    play.write("a.txt", saved(start.replace("number 1\n", "one\n").replace("café", "thé")))
    play.change("a.txt", "number 15", "mine")
    play.write("new.txt", "new\n")
    patch = play.root.parent / "net.patch"
    patch.write_bytes(play.run("diff --agent-only --patch").text.encode(errors="surrogateescape"))
    play.sh(f"git apply -R {patch}")

    assert (play.root / "a.txt").read_bytes() == saved(start.replace("number 15", "mine"))
    assert not (play.root / "new.txt").exists()


@pytest.mark.parametrize("command", ["rm a.py", ": > a.py", ""])
def test_a_rewrite_by_way_of_removing_or_replacing_is_one_edit(begun, command):
    rewritten = numbered(30).replace("number 2\n", "two\n").replace("number 28\n", "28\n")
    if command:
        begun.bash(command)
        begun.write("a.py", rewritten)
    else:
        begun.write("a.tmp", rewritten)
        begun.bash("mv a.tmp a.py")
    begun.change("a.py", "number 8\n", "mine\n")

    assert net(begun) == {"a.py": ["-line number 2", "+line two", "-line number 28", "+line 28"]}
    assert begun.run("a.py:2 --since review").status == begun.run("keep a.py:28").status == 0
    assert begun.read("a.py") == numbered(30).replace("number 8\n", "mine\n").replace("number 28\n", "28\n")
    assert not net(begun)
    begun.run("redo")
    assert begun.read("a.py") == rewritten.replace("number 8\n", "mine\n")


@pytest.mark.parametrize("place", ["a.py:1-2", "a.py:29-30"])
def test_the_two_ends_of_a_move_go_together(begun, place):
    lines = numbered(30).splitlines(keepends=True)
    begun.write("a.py", "".join([lines[0], *lines[3:], *lines[1:3]]))

    assert "cannot be split" in begun.run(f"{place} --since review").text
    assert begun.read("a.py") == numbered(30)
    begun.run("redo")
    begun.run(f"keep {place}")
    assert not net(begun)


@pytest.mark.parametrize("typed", ["keep a.py:5", "a.py:5 --since review"])
def test_a_line_that_was_written_and_deleted_again_goes_with_its_hunk(begun, typed):
    begun.edit("a.py", "line number 5\n", "first\nsecond\n")
    begun.edit("a.py", "second\n", "")
    assert begun.run(typed).status == 0
    assert not net(begun) and not begun.json("list --pending")["entries"]


def test_deletions_keep_their_order_when_one_is_undone(begun):
    begun.edit("a.py", "line number 3\n", "")
    begun.edit("a.py", "line number 2\n", "")
    begun.run("1")
    assert begun.run("a.py:1-2 --since review").status == 0
    assert begun.read("a.py") == numbered(30)


def test_deletions_keep_their_order_through_a_redo_elsewhere(begun):
    begun.edit("a.py", "line number 3\n", "")
    begun.edit("a.py", "number 20\n", "twenty\n")
    begun.run("2")
    begun.edit("a.py", "line number 2\n", "")
    begun.run("redo")
    assert net(begun)["a.py"][:2] == ["-line number 2", "-line number 3"]


@pytest.mark.parametrize(
    "commands",
    [
        ["echo x >> a.py", "mv a.py b.py", "chmod +x b.py"],
        ["echo x > new.py", "mv new.py b.py"],
        ["echo x >> a.py; chmod +x a.py"],
        ["echo x >> a.py", "mv a.py b.py", "rm b.py"],
        ["echo x >> a.py", "chmod +x a.py", "chmod -x a.py", "mv a.py b.py", "mv b.py a.py"],
    ],
)
def test_names_and_modes_add_up_too(begun, commands):
    before = begun.tree()
    for command in commands:
        begun.bash(command)
    files = begun.json("diff --agent-only")["files"]
    (begun.root.parent / "net.patch").write_text(begun.run("diff --agent-only --patch").text)

    assert len(files) == (3 if "chmod +x b.py" in commands else 1)
    assert all(begun.run(f"{file['ref']} --dry-run").status == 0 for file in files if file["ref"])
    begun.sh("git apply -R ../net.patch")
    assert begun.tree() == before


def test_old_lines_follow_the_users_change_of_line_endings(begun):
    begun.edit("a.py", "number 5\n", "five\n")
    begun.save("a.py", begun.read("a.py").replace("\n", "\r\n"))
    assert net(begun) == {"a.py": ["-line number 5", "+line five"]}
    begun.run("a.py:5 --since review")
    assert begun.read("a.py") == numbered(30).replace("\n", "\r\n")


def scribble(chance, lines, mark):
    at = chance.randrange(len(lines))
    new = [f"{mark} {chance.getrandbits(48):x}\n" for _ in range(chance.choice((0, 1, 1, 2, 3)))]
    return [*lines[:at], *new, *lines[at + chance.choice((0, 1, 1, 2) if new else (1, 2)) :]]


def reversed_in(text, hunk):
    lines = text.splitlines(keepends=True)
    start = hunk.new_start - bool(hunk.new_count)
    old = [f"{line[1:]}\n" for line in hunk.lines if line[0] in " -"]
    return "".join([*lines[:start], *old, *lines[start + hunk.new_count :]])


@pytest.mark.parametrize("seed", range(12))
def test_undoing_a_net_hunk_does_what_it_shows(begun, seed):
    chance = random.Random(seed)
    has_user = seed % 2
    for step in range(10):
        is_users = has_user and step % 3 == 2
        lines = scribble(
            chance, begun.read("a.py").splitlines(keepends=True), "user" if is_users else "agent"
        )
        (begun.save if is_users else begun.write)("a.py", "".join(lines))
    caller = Caller(str(begun.root), begun.session)

    for _ in range(10):
        for file in LiveSession(caller).net().files:
            index = chance.randrange(len(file.hunks))
            before = begun.read("a.py")
            shown = {}
            for lines in file.hunks[index]:
                shown[lines.place] = shown.get(lines.place, frozenset()) | lines.strokes
            every = {stroke for hunk in file.hunks for lines in hunk for stroke in lines.strokes}
            assert undoing.undo_shown(caller, shown, every, "review").done
            assert begun.read("a.py") == reversed_in(before, file.diff.hunks[index])
    assert "agent" not in begun.read("a.py")
    assert has_user or begun.read("a.py") == numbered(30)
