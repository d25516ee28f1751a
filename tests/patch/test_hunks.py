import difflib
import random

import pytest

from agent_undo.patch.hunks import Edit, compare, group, revert
from tests.patch.drawing import file, numbered

BEFORE, AFTER = file("a b c d"), file("A b c new d")
EDITS = [Edit(0, 1, 0, 1), Edit(3, 0, 3, 1)]


@pytest.mark.parametrize("between", range(1, 10))
@pytest.mark.parametrize(("old", "new"), [("old", "new"), ("old", ""), ("", "new")])
def test_edits_group_as_in_a_unified_diff(between, old, new):
    before, after = (file(f"top {it} {numbered(0, between)} {it and it + '2'} end") for it in (old, new))
    diff = difflib.unified_diff(before.decode().split(), after.decode().split())
    assert len(group(compare(before, after))) == sum(line.startswith("@@") for line in diff)


def test_revert_puts_back_only_the_chosen_edits():
    assert revert(BEFORE, AFTER, EDITS, []) == AFTER
    assert revert(BEFORE, AFTER, EDITS, EDITS[:1]) == file("a b c new d")
    assert revert(BEFORE, AFTER, EDITS, EDITS[1:]) == file("A b c d")
    assert revert(BEFORE, AFTER, EDITS, EDITS) == BEFORE


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_revert_keeps_the_bom_and_a_missing_final_newline(codec):
    def encode(text):
        return f"\ufeff{text}".encode(codec)

    before, after, edits = encode("a\r\nb\nc"), encode("A\r\nb\nC\n"), [Edit(0, 1, 0, 1), Edit(2, 1, 2, 1)]
    assert revert(before, after, edits, edits[:1]) == encode("a\r\nb\nC\n")
    assert revert(before, after, edits, edits[1:]) == encode("A\r\nb\nc")


def test_the_encoding_returns_with_the_first_line():
    before, after = "a\nb\nc\n".encode("utf-16"), b"a\nb\nC\n"
    edits = [Edit(0, 1, 0, 1), Edit(2, 1, 2, 1)]
    assert revert(before, after, edits, edits[:1]) == "a\nb\nC\n".encode("utf-16")
    assert revert(before, after, edits, edits[1:]) == b"a\nb\nc\n"


@pytest.mark.parametrize(
    "edits",
    [[], EDITS[:1], EDITS[::-1], [Edit(0, 9, 0, 10)], [Edit(-1, 5, -1, 6)], [EDITS[0], Edit(2, 0, 2, 1)]],
    ids=["none", "one missing", "out of order", "past the end", "negative", "misplaced"],
)
def test_edits_that_do_not_describe_the_change_are_rejected(edits):
    with pytest.raises(ValueError, match="do not describe"):
        revert(BEFORE, AFTER, edits, edits)


def test_a_chosen_edit_must_be_one_of_the_edits():
    with pytest.raises(ValueError, match="no part"):
        revert(BEFORE, AFTER, EDITS, [Edit(1, 1, 1, 1)])


def test_compare_ignores_line_endings():
    assert compare(BEFORE, AFTER.replace(b"\n", b"\r\n").rstrip()) == EDITS
    assert compare(b"", BEFORE) == [Edit(0, 0, 0, 4)]


def test_compare_stays_short_on_a_long_file_with_no_unique_line():
    rng = random.Random(1)
    old = [b"row %d\n" % rng.randrange(50) for _ in range(9000)]
    new = old[:100] + old[130:5000] + [b"row 1\n"] * 7 + old[5000:8900] + old[8901:]
    edits = compare(b"".join(old), b"".join(new))
    assert sum(edit.old_count + edit.new_count for edit in edits) == 38
    assert revert(b"".join(old), b"".join(new), edits, []) == b"".join(new)
