from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE

import pytest

from agent_undo.patch.text import decode, encode_like, flatten, is_text, readable, split

WIDE = [(BOM_UTF16_LE, "utf-16-le"), (BOM_UTF16_BE, "utf-16-be")]


@pytest.mark.parametrize("data", [b"", b"plain\n", b"caf\xe9", BOM_UTF8 + b"x", b"\xff\xfeodd"])
def test_bytes_without_nul_are_text_and_already_flat(data):
    assert is_text(data)
    assert flatten(data) == data


@pytest.mark.parametrize(
    "data",
    [b"a\0b", "no bom".encode("utf-16-le"), "x".encode("utf-32"), b"\xff\xfea\0b", b"\xff\xfe\0\xd8a\0"],
    ids=["nul", "utf-16 with no bom", "utf-32", "odd length", "lone surrogate"],
)
def test_nul_makes_a_binary(data):
    assert not is_text(data)


@pytest.mark.parametrize(("bom", "codec"), WIDE)
def test_utf16_is_split_at_its_own_newlines(bom, codec):
    data = bom + "\u010a\u0a05\r\n\U0001f600".encode(codec)  # two characters that hold the byte LF
    assert is_text(data)
    assert [readable(line) for line in split(data)] == ["\u010a\u0a05", "\U0001f600"]


def test_lines_end_at_lf_only():
    assert split(b"a\rb\x0cc\xe2\x80\xa8\r\n\nd") == [b"a\rb\x0cc\xe2\x80\xa8\r\n", b"\n", b"d"]
    assert split(b"") == []


@pytest.mark.parametrize("line", [b"caf\xc3\xa9\r\n", b"caf\xe9\n", BOM_UTF8 + b"caf\xc3\xa9"])
def test_a_readable_line_has_no_ending_or_bom(line):
    assert readable(line) == "café"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("bom", "codec"), [(b"", "utf-8"), (BOM_UTF8, "utf-8"), (b"", "latin-1"), *WIDE])
def test_new_text_takes_the_format_of_its_model(bom, codec, ending):
    model = bom + f"café{ending}".encode(codec)
    assert decode(model) == f"café{ending}"
    assert encode_like("é\nb\n", model) == bom + f"é{ending}b{ending}".encode(codec)


def test_text_that_latin1_cannot_hold_becomes_utf8():
    assert encode_like("€", b"caf\xe9") == "€".encode()


def test_mixed_endings_follow_the_majority():
    assert encode_like("x\n", b"a\r\nb\r\nc\n") == b"x\r\n"
    assert encode_like("x\n", b"a\r\nb\nc\n") == b"x\n"
