"""The edges of restored lines, which stay as a formatter made them where the change did not touch them."""

from __future__ import annotations

from agent_undo.patch.subsequence import equal_ends, equal_run


def parted(lines: list[bytes]) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """The blank lines at the start, the rest, and the blank lines at the end. One gap alone is at both."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    if not filled:
        return lines, [], lines
    return lines[: filled[0]], lines[filled[0] : filled[-1] + 1], lines[filled[-1] + 1 :]


def with_new_gaps(lines: list[bytes], was: list[bytes], now: list[bytes]) -> list[bytes]:
    """The restored lines. A gap around them that the change left alone is as the formatter made it."""
    (top, core, bottom), (old_top, _, old_bottom), (new_top, _, new_bottom) = map(parted, (lines, was, now))
    if not core:
        return new_top if len(top) == len(old_top) else new_bottom if len(top) == len(old_bottom) else top
    above = new_top if len(top) == len(old_top) else top
    below = new_bottom if len(bottom) == len(old_bottom) else bottom
    return above + core + below


def with_new_edges(
    lines: list[bytes], wanted: list[bytes], was: list[bytes], now: list[bytes]
) -> list[bytes]:
    """The restored lines. Those at either end that came along, and were only indented, stay as they are."""
    ours = equal_ends(wanted, was)
    old, new = [line.strip() for line in was], [line.strip() for line in now]
    head = equal_run(old, new, min(ours[0], len(new)))
    tail = equal_run(reversed(old), reversed(new), min(ours[1], len(new) - head))
    return now[:head] + lines[head : len(lines) - tail] + now[len(now) - tail :]
