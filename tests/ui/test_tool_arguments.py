"""Each argument of Claude's tool keeps its own meaning, whatever `ref` holds."""

import pytest

from tests.ui.fronts import tool


@pytest.fixture
def edited(play):
    play.save("test", "one\n")
    play.prompt()
    play.edit("test", "one", "two")
    return play


@pytest.mark.parametrize("ref", ["--file test", "undo --file test", "--agent main", "-- 1", "undo -- 1", 1])
def test_a_dry_run_is_a_dry_run(edited, ref):
    assert "would undo 1 in test" in tool(edited, ref, dry_run=True, why='--force it\'s "odd"')
    assert edited.read("test") == "two\n"


def test_a_filter_alone_never_changes_files(edited):
    assert "\n#1 " in tool(edited, "--file test", why="no")
    assert "list has no flag --cascade" in tool(edited, "--file test", cascade=True)
    assert edited.read("test") == "two\n"


@pytest.mark.parametrize(
    ("ref", "cause"),
    [
        ("list --grep", "--grep: expected one argument"),
        ("recover --", "recover needs PATH"),
        ("mark here", "mark has no flag --dry-run"),
    ],
)
def test_an_unfinished_ref_does_not_swallow_the_next_argument(edited, ref, cause):
    assert cause in tool(edited, ref, dry_run=True)


def test_a_file_named_like_a_flag_can_be_recovered_as_a_dry_run(edited):
    edited.bash("mv test ./-x")
    edited.bash("rm ./-x")
    assert "would recover -x" in tool(edited, "recover -- -x", dry_run=True)


@pytest.mark.parametrize("ref", [None, "", "list", "show 1"])
def test_a_reading_call_passes_over_a_reason_and_a_dry_run(edited, ref):
    assert tool(edited, ref, why="to see", dry_run=True, cascade=False) == tool(edited, ref)
    assert "test" in tool(edited, ref)


@pytest.mark.parametrize(
    ("ref", "arguments"),
    [("1 --why too clever", {}), ("undo", {"file": "test"}), ("1", {"cascade": True, "uncertain": None})],
)
def test_released_forms_undo(edited, ref, arguments):
    assert "undid 1 in test" in tool(edited, ref, **arguments)
    assert edited.read("test") == "one\n"
