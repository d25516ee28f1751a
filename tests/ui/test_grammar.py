import pytest

from agent_undo.ui import grammar, vocabulary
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
        ("1.1.1.1", 2, '"1.1.1.1" is not a command or a reference'),
        ("lsit", 2, "Did you mean /agent-undo list?"),
        ("1 --forse", 2, "did you mean --force?"),
        ("1 --why", 2, "--why: expected one argument"),
        ("1 --force=no", 2, "--force takes no value"),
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


@pytest.mark.parametrize("name", vocabulary.COMMANDS)
def test_each_command_has_help_whose_examples_parse_as_that_command(play, name):
    said = play.run(f"{name} --help")

    assert said.status == 0 and f"/agent-undo {name}" in said.text
    examples = said.text.partition("Examples:\n")[2].splitlines()
    parsed = {grammar.parse(grammar.split(example)[1:]).command for example in examples}
    assert parsed == {name}


@pytest.fixture
def overwritten(edited):
    edited.change("a.py", "five", "mine")
    return edited


@pytest.mark.parametrize(
    "typed",
    [
        "1 --why never use --force",
        "1 --why never use --force here",
        "1 --why the old API --dry-run --force",
        "goto t0 --why it was not --exact",
    ],
)
def test_an_overwriting_flag_after_an_unquoted_reason_is_refused_as_ambiguous(overwritten, typed):
    said = overwritten.run(typed)

    assert said.status == 2 and "quote" in said.text
    assert overwritten.json(typed)["status"] == 2
    assert "mine" in overwritten.read("a.py")


@pytest.mark.parametrize(
    "typed", ["1 --why oops --force", '1 --why "a reason" --force', "1 --force --why the old API"]
)
def test_force_beside_a_reason_works_where_it_is_clear(overwritten, typed):
    assert overwritten.run(typed).status == 0
    assert overwritten.read("a.py") == numbered(9)


def test_another_flag_still_ends_an_unquoted_reason(edited):
    assert "would undo" in edited.run("1 --why old API --dry-run").text


@pytest.mark.parametrize("reason", ["never use --force", "--force", "--json", "-h"])
def test_a_quoted_reason_is_only_a_reason(overwritten, reason):
    said = overwritten.run(f'1 --why "{reason}"')

    assert said.status == 1 and said.text.startswith("agent-undo: cannot undo")
    assert "mine" in overwritten.read("a.py")


@pytest.mark.parametrize("needle", ["--version", "-h", "--help", "--json", "--all"])
def test_a_flags_value_is_never_a_flag(edited, needle):
    edited.edit("a.py", "number 9", f"run {needle}")

    for text in (edited.run(f'list --grep "{needle}"').text, edited.cli("list", "--grep", needle).stdout):
        assert "\n#2 " in text and "#1 " not in text


def test_after_two_dashes_nothing_is_a_flag(edited):
    edited.write("--version", "text\n")
    assert "| text" in edited.run("blame -- --version").text


def test_a_missing_value_is_an_error_even_before_help(edited):
    said = edited.run("list --file --version")
    assert (said.status, "--file: expected one argument" in said.text) == (2, True)
