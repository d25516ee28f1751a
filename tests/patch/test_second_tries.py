"""What is undone after the line rules refuse, and what still must not be."""

import random
import subprocess
import sys

import pytest

from agent_undo.patch.outcome import Conflict, Remark
from agent_undo.patch.reverse import take_back

PYTHON = "import os\n\n\ndef first(path):\n    return os.stat(path)\n\n\n{}\n\n\ndef last():\n    pass\n"
SCRIPT = (
    "const fs = require('fs');\n\nfunction first(path) {{\n  return fs.stat(path);\n}}\n\n{}\n\nlast();\n"
)


def attempt(name, before, after, *later):
    frame = PYTHON if name.endswith(".py") else SCRIPT
    before, *versions = (frame.format(each).encode() for each in (before, after, *later))
    return take_back(versions, before, name), frame


def undone(name, *texts):
    outcome, frame = attempt(name, *texts[:-1])
    assert not isinstance(outcome, Conflict), outcome
    assert outcome.data.decode() == frame.format(texts[-1])
    return {note.remark for note in outcome.notes}


@pytest.mark.parametrize(
    ("name", "before", "after", "now"),
    [
        ("a.py", "x = call(1)", "x = call(2, 'b')", 'x = call(\n    2,\n    "b",\n)'),
        ("a.py", "x = a + b", "x = alpha + beta", "x = (\n    alpha\n    + beta\n)"),
        ("a.py", "x = 1", "x = 0XFF+1E5", "x = 0xFF + 1e5"),
        ("a.js", "call(1);", "call(two => 'b');", 'call((two) => "b")'),
        ("a.ts", "let a = 1;", "let a = {'key': 1, b: 2};", "let a = {\n  key: 1,\n  b: 2,\n};"),
        ("a.jsx", "x = 1;", "x = <p><b>a b</b></p>;", "x = (\n  <p>\n    <b>a b</b>\n  </p>\n);"),
        ("a.rs", "call(1);", "call(two, three);", "call(\n    two,\n    three,\n);"),
    ],
)
def test_formatted_lines_return_in_their_old_layout(name, before, after, now):
    assert undone(name, before, after, now, before) == {Remark.LAYOUT}


@pytest.mark.parametrize(
    ("name", "after", "now"),
    [
        pytest.param("a.py", "x = 'a b'", "x = 'a  b'", id="space in a string"),
        pytest.param("a.py", "x = (a + b) * c", "x = a + b * c", id="brackets that bind"),
        pytest.param("a.py", "x = (a,)", "x = (a)", id="comma of a tuple"),
        pytest.param("a.py", "x = a[b,]", "x = a[b]", id="comma of a subscript"),
        pytest.param("a.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()", id="a line leaves its block"),
        pytest.param("a.py", "x = 2  # two", "x = 2  # too", id="comment"),
        pytest.param("a.py", "x = '0.8.0'", 'x = "0.9.0"', id="one value twice"),
        pytest.param("a.py", "x = call(2, b)", "x = call(\n    2,\n    c,\n)", id="another word of the line"),
        pytest.param("a.js", "x = `a b`;", "x = `a  b`;", id="space in a template"),
        pytest.param("a.js", "x = /a b/;", "x = /a  b/;", id="space in a pattern"),
        pytest.param("a.js", "return value;", "return\nvalue;", id="newline after return"),
        pytest.param("a.js", "x = [a,];", "x = [a,,];", id="hole in an array"),
        pytest.param("a.css", ".a:not(.b).c {}", ".a:not(.b) .c {}", id="space in a selector"),
        pytest.param(
            "a.jsx", "x = <p><b>a</b><i /></p>;", "x = <p><b>a</b> <i /></p>;", id="space between tags"
        ),
        pytest.param("a.jsx", "x = <p>Price(net)</p>;", "x = <p>Price (net);</p>;", id="text between tags"),
        pytest.param("a.yaml", "  key: 2", "key: 2", id="a language whose layout is not known"),
    ],
)
def test_an_edit_that_only_looks_like_formatting_is_a_conflict(name, after, now):
    assert isinstance(attempt(name, "x = 1", after, now)[0], Conflict)


def test_restored_lines_take_the_new_indentation():
    before = (
        b"def total(items):\n  result = 0\n  for item in items:\n    result += item.price\n  return result\n"
    )
    after = before.replace(b"  for item in items:\n    result += item.price", b"  result = sum(items)")
    outcome = take_back([after, after.replace(b"  ", b"\t")], before, "a.py")
    assert outcome.data == before.replace(b"  ", b"\t")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["below", "above"])
def test_a_block_goes_from_beside_one_that_ends_alike(order):
    blocks = [f"function {name}(a) {{\n  {name}Log(a);\n  return a;\n}}" for name in ("theirs", "mine")]
    now = "\n\n".join(["start();", *(blocks[n] for n in order)])
    undone("a.js", "start();", f"start();\n\n{blocks[0]}", now, f"start();\n\n{blocks[1]}")


def test_a_twin_does_not_stand_in_for_a_line_of_the_block_that_is_gone():
    twin, head = "\n\n\n# to be removed", "    return made(buffer)\nfinish(buffer)"
    before, after = f"{head}{twin}\nrest()", f"{head}\n{head}{twin}{twin}\nrest()"
    outcome, _ = attempt("a.py", before, after, f"{head}\n{head}\n\n# to be removed\nrest()")
    assert isinstance(outcome, Conflict) or b"# to be removed" in outcome.data


def test_a_function_that_the_user_extended_is_a_conflict():
    added = "x = 1\n\n\ndef added(value):\n    check(value)"
    outcome, _ = attempt("a.py", "x = 1", added, f"{added}\n    mine(value)")
    assert isinstance(outcome, Conflict) or outcome.places[0].adjacent


@pytest.mark.parametrize(
    ("name", "block", "around"),
    [
        ("a.py", "def health(value):\n    return value * 2\n\n\n", "@app.route('/')\n%s"),
        ("a.rs", "fn helper(value: u8) -> u8 {\n    value * 2\n}\n\n", "#[cfg(test)]\n%s"),
        ("a.c", "trace_everything(a, 1);\n", "if (verbose)\n    %s"),
        ("a.js", "if (value === null) {\n  second(value);\n}\n", "%selse {\n  third();\n}\n"),
    ],
)
def test_a_line_that_the_user_hung_on_a_block_does_not_pass_to_other_code(name, block, around):
    outcome, _ = attempt(name, "rest();", block + "rest();", around % block + "rest();")
    assert isinstance(outcome, Conflict) or outcome.places[0].adjacent


@pytest.mark.parametrize(
    ("name", "frame", "old"),
    [
        ("a.py", "# the N of a row\nN = %s\nuse(N)", "row['price']"),
        ("a.py", '"""Gives the N."""\nN = %s\nuse(N)', "row.price"),
        ("a.py", "N = 1\nuse(N)\nx = %s", "get(\n    url,  # where\n    price=3,\n)"),
        ("a.py", "N = 1\nuse(N)\nx = %s", "get(url, price = 3)"),
        ("a.js", "const N = 1;\nuse(N);\nx = %s;", "{ price }"),
    ],
)
def test_the_rename_of_a_local_leaves_keys_and_attributes_of_that_name(name, frame, old):
    before, after = (frame.replace("N", "price") % each for each in (old, "wrap(price)"))
    wanted = frame.replace("N", "cost") % old
    assert Remark.STALE_NAME in undone(name, before, after, after.replace("price", "cost"), wanted)


def test_one_function_in_place_of_another_is_no_rename():
    after = "low = min(xs)\nwait()\nlast = min(ys, default=5)"
    assert isinstance(
        attempt("a.py", after.replace("5", "0"), after, after.replace("min", "max"))[0], Conflict
    )


def test_a_rename_reaches_names_and_spares_strings():
    before, after = "count = 1\nprint(count, 'count')\nuse(count)", "count = 1\nlog(count)\nuse(count)"
    wanted = "total = 1\nprint(total, 'count')\nuse(total)"
    assert Remark.RENAMED in undone("a.py", before, after, after.replace("count", "total"), wanted)


def test_lines_that_the_line_rules_restore_follow_a_rename_too():
    before = "count = 1\nprint(count)\nwait()\nagain(count)\nrest()\nshow(count)"
    after = before.replace("again(count)", "again(0)")
    undone("a.py", before, after, after.replace("count", "total"), before.replace("count", "total"))


def test_a_rename_that_cannot_be_carried_is_named():
    before = "count = 1\nprint(count)\nwait()\ntotal = again(count)\nrest()\nshow(count)"
    after = before.replace("total = again(count)", "again(0)")
    outcome, _ = attempt("a.py", before, after, after.replace("count", "total"))
    assert isinstance(outcome, Conflict) or [note.remark for note in outcome.notes] == [Remark.STALE_NAME]


@pytest.mark.parametrize("seed", range(12))
def test_after_a_formatter_a_look_alike_is_never_taken_for_lines_that_are_gone(seed):
    chance = random.Random(seed)
    ours = "    send(request, {'retries': 3, 'timeout': 20}, verbose=True)\n"
    bodies = [f"def step_{n}(request):\n    prepare_{n}(request)\n%s    return {n}\n\n\n" for n in range(6)]
    here, there = chance.sample(range(6), 2)

    def version(lines):
        return "".join(body % lines.get(n, "") for n, body in enumerate(bodies)).encode()

    copied = version({there: ours, **({here: "    mine(request)\n"} if seed % 2 else {})})
    command = [sys.executable, "-m", "ruff", "format", "--line-length", str(chance.randrange(30, 55)), "-"]
    now = subprocess.run(command, input=copied, capture_output=True, check=True).stdout
    between = [version({here: ours, there: ours})] * (seed % 3 == 0)
    outcome = take_back([version({here: ours}), *between, now], version({here: "    old()\n"}), "a.py")
    assert isinstance(outcome, Conflict)
