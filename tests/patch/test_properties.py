"""What must hold for any file and any change."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_undo.patch.budget import Budget
from agent_undo.patch.hunks import Edit, revert
from agent_undo.patch.reverse import Conflict, Reversed, reverse
from agent_undo.patch.subsequence import certain
from agent_undo.patch.text import split
from tests.patch.drawing import force, undone

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=150)

pieces = st.sampled_from(["a\n", "b\n", "b\r\n", "\n", "  a\n", "\té\n", "a long line of text\n", "c", "\r"])
encoders = st.sampled_from(
    [
        lambda text: text.encode(),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ]
)
runs = st.lists(st.sampled_from(["a\n", "b\n", "b\r\n", "\n", "  c\n", "\té\n"]), max_size=3)


@st.composite
def histories(draw):
    """Three or more versions of a small, repetitive file, each a splice of the one before."""
    lines, encode = draw(st.lists(pieces, max_size=12)), draw(encoders)
    versions = [encode("".join(lines))]
    for _ in range(draw(st.integers(2, 5))):
        at = draw(st.integers(0, len(lines)))
        lines[at : at + draw(st.integers(0, 2))] = draw(st.lists(pieces, max_size=3))
        versions.append(encode("".join(lines)))
    return versions


@st.composite
def independent_edits(draw):
    """Before, after, and edits that distinct lines keep apart."""
    old, new, edits = ["start\n"], ["start\n"], []
    for number in range(draw(st.integers(2, 4))):
        removed, added = draw(runs), draw(runs)
        edits.append(Edit(len(old), len(removed), len(new), len(added)))
        between = [f"line {number}.{n}\n" for n in range(draw(st.integers(1, 3)))]
        old += removed + between
        new += added + between
    encode = draw(encoders)
    return encode("".join(old)), encode("".join(new)), edits


@repeatable
@given(histories(), st.text("xyz", min_size=1))
def test_undo_then_redo_is_the_identity(history, word):
    before, *versions = history
    undo = reverse(versions, before)
    if isinstance(undo, Reversed):
        assert undone(versions[-1], undo.data).data == versions[-1]
        assert undone(versions[-1], undo.data, word.encode(), undo.data).data == versions[-1]


@repeatable
@given(independent_edits())
def test_redo_after_more_work_brings_back_the_change_and_keeps_the_work(change):
    def worked_on(data):
        lines = [line.decode("latin-1") for line in split(data)]
        return "".join([*lines, "mine\n"]).encode("latin-1")

    before, after = (b"".join(split(data)) for data in change[:2])
    assert undone(after, before, worked_on(before)).data == worked_on(after)


@repeatable
@given(histories())
def test_undoing_everything_newest_first_gives_the_original_bytes(history):
    versions = list(history)
    for index in reversed(range(1, len(history))):
        versions.append(undone(history[index - 1], *versions[index:]).data)
    assert versions[-1] == history[0]


@repeatable
@given(independent_edits(), st.data())
def test_independent_hunks_commute(change, data):
    before, after, edits = change
    order, versions = data.draw(st.permutations(edits)), [after]
    for count, edit in enumerate(order, 1):
        versions.append(undone(revert(before, after, edits, [edit]), *versions).data)
        assert versions[-1] == revert(before, after, edits, order[:count])
    assert versions[-1] == before


@repeatable
@given(histories())
def test_every_outcome_describes_the_versions_it_was_given(history):
    before, *versions = history
    result, forced = reverse(versions, before), force(versions, before)
    if isinstance(result, Conflict):
        start, stop = result.span
        assert 0 < result.step < len(versions)
        assert 0 <= start <= stop <= len(split(versions[result.step - 1]))
        assert stop - start == len(result.after)
    else:
        rebased = result.rebased()
        assert (len(rebased), rebased[0], rebased[-1]) == (len(versions), before, result.data)
        assert all(place.start + place.count <= len(split(result.data)) for place in result.places)
        assert forced == result.data


@repeatable
@given(*[st.lists(st.sampled_from([b"a", b"b", b"c"]), max_size=7)] * 2)
def test_certain_matches_are_those_of_every_shortest_diff(a, b):
    for size in reversed(range(min(len(a), len(b)) + 1)):
        diffs = [
            set(zip(rows, columns))
            for rows in combinations(range(len(a)), size)
            for columns in combinations(range(len(b)), size)
            if all(a[i] == b[j] for i, j in zip(rows, columns))
        ]
        if diffs:
            break
    assert set(certain(a, b, Budget()).items()) == set.intersection(*diffs)
