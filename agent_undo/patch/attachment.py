"""Later lines that belong to a block, though they stand outside it. Without it, they would seize another."""

from __future__ import annotations

import re

from agent_undo.patch.align import gaps, likely_pairs
from agent_undo.patch.document import Document

_GOVERNS_THE_NEXT = re.compile(rb"\s*(?:@|#\[|\[[A-Z]|(?:if|else|elif|for|while|with)\b.*(?<![;}\s])\s*$)")
_CONTINUES_THE_LAST = re.compile(rb"\s*(?:(?:else|elif|catch|except|finally)\b|\.\w)")
_LAYOUT = b" \t\r\n\"'`,;()"


def leaves_an_orphan(after: bytes, now: Document, result: Document) -> bool:
    """Whether lines went from under a new decorator or condition, or from above a new `else`."""
    known = Document(after).body.translate(None, _LAYOUT)
    for gone, came in gaps(likely_pairs(now, result)):
        if any(map(bytes.strip, result.keys[came.start : came.stop])):
            continue
        above = next(filter(bytes.strip, now.keys[gone.start - 1 :: -1]))
        below = next(filter(bytes.strip, now.keys[gone.stop :]))
        for line, pattern in ((above, _GOVERNS_THE_NEXT), (below, _CONTINUES_THE_LAST)):
            if pattern.match(line) and line.translate(None, _LAYOUT) not in known:
                return True
    return False
