"""Finding the right lines. Each refusal stands beside the nearest case that must succeed."""

from itertools import permutations

import pytest

from agent_undo.patch.hunks import compare, revert
from agent_undo.patch.reverse import Conflict, Place, Reason, Reversed, reverse
from tests.patch.drawing import attempt, file, numbered, refused, undone

TOP, MIDDLE, END = numbered(0, 10), numbered(10, 20), numbered(20, 30)


@pytest.mark.parametrize(
    ("before", "after", "now", "result"),
    [
        ("one two three", "one TWO three", "one TWO 3", "one two 3"),
        ("one two three", "one TWO three", "1 TWO three", "1 two three"),
        ("one two three", "one TWO three", "1 TWO 3", "1 two 3"),
        ("one two three", "one TWO three", "TWO", "two"),
        ("one two three", "one two 3", "one two 3 four", "one two three four"),
        ("one", "one two", "one two mine", "one mine"),
        ("a", "b", "top b end", "top a end"),
        ("", "agent", "agent mine", "mine"),
        ("one two three", "one three", "one 3", "one two 3"),
        ("one two three", "one three", "zero one three four", "zero one two three four"),
        ("x x", "x x y", "x x y z", "x x z"),
    ],
)
def test_a_tiny_file_keeps_the_edit_beside_the_hunk(before, after, now, result):
    assert undone(before, after, now).data == file(result)


def test_places_say_where_the_lines_are_and_whether_a_later_change_touches_them():
    before, after = f"a b {TOP} c d", f"a B {TOP} d"
    assert undone(before, after).places == (Place(1, 1, False, False), Place(12, 1, False, False))
    assert undone(before, after, f"new A B {TOP} d").places == (
        Place(2, 1, moved=False, adjacent=True),
        Place(13, 1, moved=False, adjacent=False),
    )


def test_changed_lines_are_refused_with_all_three_texts():
    conflict = refused("a b c", "a B c", "top a B c", "top a mine c", "new top a mine c")
    assert conflict == Conflict(Reason.CHANGED, 2, (2, 3), (b"b\n",), (b"B\n",), (b"mine\n",), 3)


def test_one_lost_hunk_stops_the_whole_file():
    before, after = f"a {TOP} z", f"A {TOP} Z"
    assert refused(before, after, f"A {TOP} mine").after == (b"Z\n",)
    assert undone(before, after, f"A {TOP} Z mine").data == file(f"a {TOP} z mine")


def test_a_twin_is_never_touched():
    def drawn(first, second):
        return f"{TOP} open {first} close {MIDDLE} open {second} close {END}"

    before, after = drawn("old", "same_long_line"), drawn("same_long_line", "same_long_line")
    assert refused(before, after, drawn("mine", "same_long_line")).reason is Reason.CHANGED
    assert undone(before, after, drawn("same_long_line", "mine")).data == file(drawn("old", "mine"))


def test_a_twin_that_slides_into_the_place_is_not_the_hunk():
    body = f"{numbered(0, 30)} new {numbered(30, 60)}"
    before, after = f"{body.replace('new', 'old')} {body} end", f"{body} {body} end"
    assert refused(before, after, f"{body} end").reason is Reason.CHANGED
    assert undone(before, after, f"{body} {body} END").data == file(before.replace("end", "END"))


def test_twins_that_swapped_places_are_told_apart_by_their_names():
    def function(name, line):
        return f"def_{name} p q r {line} s t u"

    before = f"{TOP} {function('f', 'old')} {function('g', 'new')} {END}"
    after = f"{TOP} {function('f', 'new')} {function('g', 'new')} {END}"
    swapped = f"{TOP} {function('g', 'new')} {function('f', 'new')} {END}"
    assert refused(before, after, swapped).reason is Reason.AMBIGUOUS
    assert undone(before, after, after.replace("def_f", "def_h")).data == file(
        before.replace("def_f", "def_h")
    )


def test_a_pasted_copy_stays_unless_it_cannot_be_told_from_the_original():
    before, after = f"{TOP} old {END}", f"{TOP} new {END}"
    assert undone(before, after, f"new {after}").data == file(f"new {before}")
    assert refused(before, after, f"{TOP} new new {END}").reason is Reason.AMBIGUOUS


def test_a_moved_block_is_followed_only_if_its_old_place_closed_up():
    before, after = f"{TOP} head old tail {MIDDLE} {END}", f"{TOP} head a_new_line tail {MIDDLE} {END}"
    result = undone(before, after, f"{TOP} {MIDDLE} head a_new_line tail {END}")
    assert result.data == file(f"{TOP} {MIDDLE} head old tail {END}")
    assert result.places == (Place(21, 1, moved=True, adjacent=False),)
    copied_then_rewritten = f"{TOP} head mine tail {MIDDLE} head a_new_line tail {END}"
    assert refused(before, after, copied_then_rewritten).reason is Reason.AMBIGUOUS


def test_a_short_line_that_turns_up_elsewhere_is_no_move():
    assert refused(f"{TOP} a {END}", f"{TOP} x {END}", f"{TOP} {END} x").reason is Reason.AMBIGUOUS
    long = "x_with_many_letters"
    assert undone(f"{TOP} a {END}", f"{TOP} {long} {END}", f"{TOP} {END} {long}").data == file(
        f"{TOP} {END} a"
    )


def test_a_short_line_that_outlives_a_rewrite_is_not_the_hunk():
    before, after = f"{TOP} a old b {END}", f"{TOP} a }} b {END}"
    assert refused(before, after, f"{MIDDLE} }} {numbered(40, 50)}").reason is Reason.AMBIGUOUS
    assert undone(before, after, f"{TOP} x }} y {END}").data == file(f"{TOP} x old y {END}")


def test_text_added_at_the_seam_of_a_deletion_is_refused():
    conflict = refused("a b c", "a c", "a new c")
    assert (conflict.reason, conflict.span, conflict.now) == (Reason.SEAM, (1, 1), (b"new\n",))
    assert undone("a b c", "a c", "a c new").data == file("a b c new")


def test_a_deletion_needs_one_neighbour():
    before, after = f"{TOP} a gone c {END}", f"{TOP} a c {END}"
    assert undone(before, after, f"{TOP} a {END}").data == file(f"{TOP} a gone {END}")
    assert undone(before, after, f"{TOP} c {END}").data == file(f"{TOP} gone c {END}")
    assert refused(before, after, f"{TOP} {END}").reason is Reason.SURROUNDINGS


def test_a_deletion_is_refused_when_its_neighbours_part():
    before, after = f"{TOP} a gone c {END}", f"{TOP} a c {END}"
    assert refused(before, after, f"{TOP} a {END} c").reason is Reason.SURROUNDINGS


def test_two_deletions_that_now_meet_return_in_order():
    assert undone("a x b y c", "a b c", "a c").data == file("a x y c")


def test_an_edit_with_two_shortest_diffs_claims_both_lines():
    before, after = "top x } end", "top } x end"
    assert refused(before, after, "top } end").reason is Reason.CHANGED
    assert undone(before, after, "top } x END").data == file("top x } END")


def test_old_lines_do_not_return_at_the_wrong_depth():
    before, after = "if >a >old >b", "if >a new >b"
    conflict = refused(before, after, f"{after} more", "if >>a new >>b more", "top if >>a new >>b more")
    assert (conflict.reason, conflict.step) == (Reason.REINDENTED, 2)
    assert refused(before, "if >a >b", "if >a >>b").reason is Reason.REINDENTED
    assert undone(before, "if >a >new >b", "if >a >new with >>b").data == file("if >a >old with >>b")


def test_a_hunk_that_was_itself_reindented_says_so():
    conflict = refused("a old b", "a new b", "if >a >new >b")
    assert (conflict.reason, conflict.now) == (Reason.REINDENTED, (b"    new\n",))


def test_an_older_edit_works_again_once_the_newer_is_undone():
    versions = ["a first c d", "a second c d", "a second mine d"]
    assert refused("a b c d", *versions).step == 1
    assert undone("a b c d", *versions, "a first mine d").data == file("a b mine d")


def test_a_copy_does_not_become_the_hunk_when_the_original_drifts_further():
    def drawn(original):
        return f"{TOP} {original} p q a b new c d {END}"

    before, after = f"{TOP} a b old c d p q {END}", f"{TOP} a b new c d p q {END}"
    lost = drawn("a b mine c d")
    assert refused(before, after, lost, drawn(">a >b >mine >c >d")).step == 1
    assert undone(before, after, lost, f"{after} more").data == file(f"{before} more")


def test_a_copy_is_not_the_hunk_when_the_original_was_reindented_at_the_same_time():
    before, after = f"{TOP} p q a b c old d e f {END}", f"{TOP} p q a b c new d e f {END}"
    original, copy = "p q >a >b >c >new >d >e >f", "a b c new d e f"
    assert refused(before, after, f"{TOP} {copy} {original} {END}").reason is Reason.REINDENTED
    retyped_too = ">p >q >a >b >mine >new >mine >e >f"
    assert isinstance(attempt(before, after, f"{TOP} {retyped_too} {copy} {END}"), Conflict)
    deeper_copy = ">a >b >c >new >d >e >f"
    result = undone(before, after, f"{TOP} {deeper_copy} p q {copy} {END}")
    assert result.data == file(f"{TOP} {deeper_copy} p q a b c old d e f {END}")


def test_the_step_named_is_the_one_that_finally_lost_the_hunk():
    assert refused("a b c", "a B c", "a x c", "a B c", "a x c").step == 3
    assert refused("a b c", "a B c", "a x c", "a B c d", "a y c d", "a y c d e").step == 3


@pytest.mark.parametrize("meanwhile", [b"", b"\0binary"])
def test_a_file_that_was_something_else_for_a_while(meanwhile):
    assert undone("a b c", "a B c", meanwhile, "a B c d").data == file("a b c d")
    assert refused("a b c", "a B c", "a B c d", meanwhile, "a x c d").step == 2


@pytest.mark.parametrize("order", list(permutations(range(4))))
@pytest.mark.parametrize("between", ["p q r s t u v", "_ _ _ _ _ _ _"], ids=["periodic", "blank"])
def test_the_identical_hunks_of_a_replace_all_undo_in_any_order(order, between):
    before, after = (file(f"{word} {between} " * 4) for word in ("old", "new"))
    edits, versions = compare(before, after), [after]
    for count, number in enumerate(order, 1):
        result = reverse(versions, revert(before, after, edits, [edits[number]]))
        assert isinstance(result, Reversed), result
        assert result.data == revert(before, after, edits, [edits[n] for n in order[:count]])
        versions.append(result.data)
    assert versions[-1] == before


def test_a_rewrite_of_the_whole_file_keeps_what_was_added_around_it():
    assert undone(TOP, MIDDLE, f"mine {MIDDLE} too").data == file(f"mine {TOP} too")
    assert refused(TOP, MIDDLE, MIDDLE.replace("line15", "mine")).reason is Reason.CHANGED


def test_rebased_gives_each_version_without_the_hunk():
    result = undone("a b c", "a B c", "a B c d", "a x c d", b"\0", "a B c d", "top a B c d")
    expected = ["a b c", "a b c d", None, None, "a b c d", "top a b c d"]
    assert result.rebased() == [drawing and file(drawing) for drawing in expected]


def test_rebased_covers_a_loop_back_to_the_first_version():
    result = undone("a b c", "a B c", "a B c d", "a x c", "a B c")
    assert result.rebased() == [file("a b c"), file("a b c d"), None, file("a b c")]


def test_a_long_history_is_followed_to_its_end():
    versions = [f"a B c {numbered(0, count)}" for count in range(300)]
    assert undone("a b c", *versions).data == file(f"a b c {numbered(0, 299)}")


def test_a_large_file_is_refused_only_if_nothing_marks_the_place():
    rows = b"0\n1\n" * 15_000
    before, after = rows + b"old\n" + rows, rows + b"new\n" + rows
    assert undone(before, after, b"1\n" + after + b"0\n").data == b"1\n" + before + b"0\n"
    assert (
        refused(rows + b"0\n0\n" + rows, rows + rows, b"1\n" + rows + rows + b"0\n").reason
        is Reason.TOO_LARGE
    )


def test_thousands_of_hunks_undo_together():
    before = b"".join(b"name %d\nold\n" % number for number in range(3000))
    after = before.replace(b"old", b"new")
    result = undone(before, after, b"mine\n" + after)
    assert (result.data, len(result.places)) == (b"mine\n" + before, 3000)
