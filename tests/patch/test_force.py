import pytest

from tests.patch.drawing import file, force, numbered

TOP, END = numbered(0, 30), numbered(30, 60)


@pytest.mark.parametrize(
    ("before", "after", "now", "result"),
    [
        pytest.param("a b c", "a B c", "top a x y c", "top a b c", id="rewritten"),
        pytest.param("a b c", "a B c", "a c", "a b c", id="deleted"),
        pytest.param("a b c", "a c", "a x c", "a b x c", id="filled seam"),
        pytest.param("a c", "a b c", "a x c", "a c", id="rewritten insertion"),
        pytest.param("one", "two", "three", "one", id="only line"),
        pytest.param("a b c d", "a b C d", "a x y d", "a x c d", id="neighbour replaced line for line"),
        pytest.param("a beta c d", "a beta C d", "a beta2 x y d", "a beta2 c d", id="neighbour retyped"),
        pytest.param("a b c d e", "a b C d e", "a x e", "a b c d e", id="neighbours rewritten with it"),
        pytest.param("a b c d", "a b C d", "a d", "a c d", id="neighbour deleted with it"),
        pytest.param("a b c d e", "a B c D e", "a x e", "a b c d e", id="two hunks in one region"),
        pytest.param("a b c d e", "a B c D e", "a x c D e f", "a b c d e f", id="one lost and one found"),
        pytest.param("a b c", "a B c", "a B B c", "a b B c", id="copy beside it"),
        pytest.param("a b c", "a B c", "if >a >B >c", "if >a b >c", id="re-indented"),
    ],
)
def test_old_lines_go_over_their_region_alone(before, after, now, result):
    assert force([file(after), file(now)], file(before)) == file(result)


def test_a_block_that_moved_and_then_changed_is_forced_in_its_new_place():
    versions = [f"head a_new_line tail {TOP}", f"{TOP} head a_new_line tail", f"{TOP} head mine tail"]
    assert force([*map(file, versions)], file(f"head old tail {TOP}")) == file(f"{TOP} head old tail")


def test_a_twin_is_not_forced():
    after, now = file(f"a twin b {TOP} a twin b"), file(f"a mine b {TOP} a twin b")
    assert force([after, now], file(f"a old b {TOP} a twin b")) == file(f"a old b {TOP} a twin b")


def test_later_endings_and_encoding_stay():
    now = "a\r\nmine\r\nc\r\n".encode("utf-16")
    assert force([file("a B c"), now], file("a b c")) == "a\r\nb\r\nc\r\n".encode("utf-16")


@pytest.mark.parametrize("now", [file("all other text"), b"", b"\0"])
def test_nothing_is_forced_where_the_region_is_gone(now):
    assert force([file(f"{TOP} new {END}"), now], file(f"{TOP} old {END}")) is None
