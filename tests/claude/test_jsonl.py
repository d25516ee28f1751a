import io
import json

import pytest

from agent_undo.claude import jsonl


@pytest.mark.parametrize("filler", ["x", "\\", '"', '\\"', "\n", "\N{SNOWMAN}", "\x01"])
@pytest.mark.parametrize("shift", range(3))
def test_a_huge_line_keeps_its_shape_whatever_straddles_a_piece(filler, shift):
    text = "." * shift + filler * (2 * jsonl.PIECE // len(filler))
    line = json.dumps({"text": text, "uuid": 'a"\\'}, ensure_ascii=False).encode() + b"\n"
    (_, end, huge), (start, _, small) = jsonl.records(io.BytesIO(line + b'{"next":1}\n'))
    assert (end, start, small, huge["uuid"]) == (len(line), len(line), {"next": 1}, 'a"\\')
    assert 1000 < len(huge["text"]) <= 20_000
    assert text.startswith(huge["text"][:-1])


def test_pieces_never_tear_a_key_and_its_id():
    pair = b'"sessionId":"0123-4567"'
    line = b" " * (jsonl.PIECE - 15) + pair + b"}\n"
    pieces = list(jsonl.pieces(io.BytesIO(line), 0, len(line)))
    assert b"".join(pieces) == line
    assert pair in pieces[1]
