import pytest

from agent_undo.ui import grammar
from tests.play import numbered


@pytest.fixture
def edited(play):
    play.save("a.py", numbered(9))
    play.prompt()
    play.edit("a.py", "number 5", "five")
    return play


@pytest.mark.parametrize(
    ("typed", "status", "cause"),
    [
        ("9", 1, "There is no entry #9. This session has #1 to #1"),
        ("0", 1, "There is no entry #0"),
        ("1.2", 1, "There is no 1.2"),
        ("1.0", 1, "There is no 1.0"),
        ("1 9", 1, "There is no entry #9"),
        ("t7", 1, "There is no turn t7. This session has t0 to t1."),
        ("goto green", 1, "There is no turn green. This session has t0 to t1."),
        ("1.1.1.1", 2, '"1.1.1.1" is not a reference'),
        ("lsit", 2, "Did you mean /agent-undo list?"),
        ("1 --forse", 2, "did you mean --force?"),
        ("1 --why", 2, "--why: expected one argument"),
        ("undo", 2, "Say what to undo"),
        ('undo --file ""', 2, "--file needs a value"),
        ("--force", 2, "list has no flag --force"),
        ("goto", 2, "goto needs tN"),
        ("turns now", 2, 'turns does not take "now"'),
        ("mark redo", 2, "is a command"),
        ("purge", 2, "Say what to purge"),
        ("1 --session ../x", 2, "is not a session id"),
        ("redo", 1, "There is nothing to redo"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(edited, typed, status, cause):
    before = edited.tree()
    said = edited.run(typed)

    assert (said.status, len(said.text.splitlines())) == (status, 1)
    assert cause in said.text
    assert edited.json(typed)["status"] == status
    assert edited.tree() == before


@pytest.mark.parametrize(
    "typed", ["1", "#1", "1.1", "undo 1", "t1", "T1", '--why "x" 1', "undo --file a.py", "1,1.1"]
)
def test_a_reference_can_be_spelled_in_several_ways(edited, typed):
    assert edited.run(typed).status == 0
    assert edited.read("a.py") == numbered(9)


def test_a_filter_with_no_command_only_lists(edited):
    assert "#1" in edited.run("--file a.py").text
    assert "five" in edited.read("a.py")


def test_a_name_undoes_its_turn(edited):
    edited.run("mark first")
    assert edited.run("first").status == 0
    assert edited.read("a.py") == numbered(9)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("3 --why don't do that --dry-run", ["3", "--why", "don't do that", "--dry-run"]),
        ('--why "too clever" 3', ["--why", "too clever", "3"]),
        ("3 --why='a b'", ["3", "--why=a b"]),
        ("recover “my notes.txt”", ["recover", "my notes.txt"]),
        ('#3 a\\b "open', ["#3", "a\\b", '"open']),
    ],
)
def test_slash_arguments_split_as_a_person_means_them(text, words):
    assert grammar.split(text) == words


@pytest.mark.parametrize("name", grammar.COMMANDS)
def test_each_command_has_help_whose_examples_parse_as_that_command(play, name):
    said = play.run(f"{name} --help")

    assert said.status == 0 and f"/agent-undo {name}" in said.text
    examples = said.text.partition("Examples:\n")[2].splitlines()
    parsed = {grammar.parse(grammar.split(example)[1:]).command for example in examples}
    assert parsed == {name}
