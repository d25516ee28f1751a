"""A short cut past the JSON parser for replies and tool results, which are most of a transcript.

It knows the order in which the client writes keys. A line that looks any different is left to the parser.
"""

from __future__ import annotations

import re

_HEAD = re.compile(
    rb'\{"parentUuid":"([\w-]+)","isSidechain":false,(?:"message":\{|(?:"promptId":"[\w-]*",)?'
    rb'"type":"user","message":\{"role":"user","content":\[\{"(tool_use_id|type":"tool_result)")'
)
_IDS = re.compile(rb'"uuid":"([\w-]+)","timestamp":"([\w:.-]+)"')
ENDING = 64  # bytes; rows end alike, in the session's id, the client's version and the git branch


def skim(line: bytes, ending: bytes) -> tuple[str, str, str, bool] | None:
    """(id, parent's id, timestamp, whether it is a result). `ending` is how the last parsed row ended."""
    head = _HEAD.match(line)
    # After a crash, a half-written row and the next one share a line.
    if not head or not line.endswith(ending) or line.find(b'"parentUuid"', 2) > 0:
        return None
    is_result = head[2] is not None
    if is_result:  # the tool's own data comes after the row's keys, and a call's input before them
        ids = _IDS.search(line)
    else:
        at = line.rfind(b'"type":"assistant","uuid"')
        ids = _IDS.search(line, at) if at > 0 and b"<synthetic>" not in line else None
    return (ids[1].decode(), head[1].decode(), ids[2].decode(), is_result) if ids else None
