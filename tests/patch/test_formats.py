"""Every kind of file comes back in exact bytes."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE

import pytest

from agent_undo.patch.reverse import Reason
from tests.patch.drawing import refused, undone

ENCODINGS = [
    (b"", "utf-8"),
    (b"", "latin-1"),
    (BOM_UTF8, "utf-8"),
    (BOM_UTF16_LE, "utf-16-le"),
    (BOM_UTF16_BE, "utf-16-be"),
]


@pytest.mark.parametrize(("bom", "codec"), ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("final", ["\n", ""])
def test_the_first_and_last_lines_return_after_lines_were_added_around_them(bom, codec, ending, final):
    def encode(text):
        return bom + (text + final).replace("\n", ending).encode(codec)

    before, after = encode("\tcafé \nb\nend"), encode("    thé\nb\nEND")
    result = undone(before, after, encode("über\n    thé\nb\nEND\nmore"))
    assert result.data == encode("über\n\tcafé \nb\nend\nmore")
    conflict = refused(before, after, encode("mine\nb\nEND"))
    assert conflict.now == (f"mine{ending}".encode(),)


def test_mixed_endings_stay_mixed():
    result = undone(b"a\r\nb\nc\r\nd\r\n", b"a\r\nB\r\nd\r\n", b"top\na\r\nB\r\nd\r\n")
    assert result.data == b"top\na\r\nb\nc\r\nd\r\n"


def test_endings_that_the_edit_converted_return_and_new_lines_follow_suit():
    result = undone(b"a\r\nb\r\nc\r\n", b"a\nB\nc\n", b"a\nB\nC\nmine\n")
    assert result.data == b"a\r\nb\r\nC\r\nmine\r\n"


def test_mixed_endings_that_the_edit_evened_out_return_line_by_line():
    result = undone(b"a\r\nb\nc\r\nd\n", b"a\nB\nc\nd\n", b"mine\na\nB\nc\nd\n")
    assert result.data == b"mine\na\r\nb\nc\r\nd\n"


@pytest.mark.parametrize(("old", "new"), [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
@pytest.mark.parametrize("after", [b"a\nB\nc\n", b"a\nc\n", b"a\nb\nnew\nc\n", b"a\nb\n", b"a\nB"])
def test_endings_converted_later_stay(old, new, after):
    before = b"a\nb\nc\n"
    result = undone(before.replace(b"\n", old), after.replace(b"\n", old), after.replace(b"\n", new))
    assert result.data == before.replace(b"\n", new)


def test_an_edit_of_one_ending_alone_is_undone():
    assert undone(b"a\nb\nc\n", b"a\nb\r\nc\n", b"top\na\nb\r\nc\n").data == b"top\na\nb\nc\n"


@pytest.mark.parametrize(("before", "after"), [(b"a\nb", b"a\nb\n"), (b"a\r\nb\r\n", b"a\r\nb")])
def test_an_edit_of_the_final_newline_alone_is_undone(before, after):
    assert undone(before, after, b"A" + after).data == b"A" + before


def test_a_line_appended_later_keeps_its_own_final_newline():
    assert undone(b"a\nb", b"a\nB\n", b"a\nB\nmine\n").data == b"a\nb\nmine\n"
    assert undone(b"a\nb\n", b"a\nB", b"a\nB\nmine").data == b"a\nb\nmine"


def test_a_final_newline_changed_later_stays():
    assert undone(b"a\nb", b"a\nB", b"a\nB\n").data == b"a\nb\n"
    assert undone(b"a\nb\n", b"a\nB\n", b"a\nB").data == b"a\nb"


def test_a_blank_line_that_becomes_the_last_gains_no_final_newline():
    assert undone(b"a\nb\n\nc", b"a\nc", b"a").data == b"a\nb\n"
    assert undone(b"a", b"a\nnew", b"a\n\nnew").data == b"a\n"


@pytest.mark.parametrize(("bom", "codec"), ENCODINGS[2:])
def test_an_encoding_returns_if_the_edit_changed_it_and_stays_if_the_user_did(bom, codec):
    def encode(text):
        return bom + text.encode(codec)

    assert undone(encode("é\nb\n"), "é\nB\n".encode(), "é\nB\nü\n".encode()).data == encode("é\nb\nü\n")
    assert undone("é\nb\n".encode(), "é\nB\n".encode(), encode("é\nB\n")).data == encode("é\nb\n")


def test_an_emptied_file_returns_unless_it_was_filled_again():
    assert undone(b"a\r\nb", b"").data == b"a\r\nb"
    assert undone(b"a\r\nb", b"", b"mine\n", b"").data == b"a\r\nb"
    assert refused(b"a\r\nb", b"", b"mine\n").reason is Reason.SEAM


def test_a_binary_returns_whole_only_if_unchanged_since():
    assert undone(b"\0a\nb\n", b"\0a\nB\n", b"\0other", b"\0a\nB\n").data == b"\0a\nb\n"
    conflict = refused(b"\0a\nb\n", b"\0a\nB\n", b"\0a\nB\n", b"\0a\nB\nc\n")
    assert (conflict.reason, conflict.step) == (Reason.BINARY, 2)
