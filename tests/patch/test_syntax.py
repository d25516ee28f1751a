import warnings

import pytest

from agent_undo.patch.syntax import broke


@pytest.mark.parametrize(
    ("path", "good", "bad", "message"),
    [
        ("a.py", b"x = 1\n", b"x = 1\nelse:\n", "no longer parses as Python (line 2: "),
        ("a.json", b"[1]", b"[1\n2]", "no longer parses as JSON (line 2: "),
        ("A.IPYNB", "{}".encode("utf-16"), "{".encode("utf-16"), "no longer parses as JSON (line 1: "),
    ],
)
def test_only_a_file_that_stopped_parsing_is_reported(path, good, bad, message):
    assert broke(path, good, bad).startswith(message)
    assert broke(path, good, good) is None
    assert broke(path, bad, bad) is None
    assert broke("a.txt", good, bad) is None


@pytest.mark.parametrize("path", ["a.py", "a.json"])
@pytest.mark.parametrize("now", [b"1\0x", b"'\xe9'", b"# coding: none\n", b"# coding: hex\n"])
def test_undecodable_bytes_are_reported(path, now):
    assert broke(path, b"1", now).startswith("no longer parses")


def test_nesting_too_deep_to_parse_is_not_reported():
    assert broke("a.json", b"[]", b"[" * 200_000 + b"]" * 200_000) is None


def test_a_huge_file_is_skipped():
    assert broke("a.py", b"x = 1\n" * 100_000, b"(") is None


def test_parsing_emits_no_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert broke("a.py", b"", rb"x = '\d'") is None
    assert not caught
