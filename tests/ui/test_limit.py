"""No reply of the slash command or the tools floods the conversation, and the terminal's stay whole."""

import json

import pytest

from agent_undo.app.reasons import LONGEST_REASON
from tests.play import numbered
from tests.ui.fronts import FRONTS, hook, shim, tool, unfenced

LIMIT = 25_000
through_each = pytest.mark.parametrize("front", FRONTS)


def length(text):
    """As Claude Code counts it."""
    return len(text.encode("utf-16-le")) // 2


def run_the_advice(play, text):
    return play.sh(text.rpartition("run this in a terminal: ")[2]).decode()


@pytest.fixture
def removed(play):
    play.save("big.txt", numbered(14_000))
    play.prompt()
    play.bash("rm big.txt")
    return play


@through_each
def test_a_long_diff_is_cut_and_its_advice_gives_all_of_it(removed, front):
    text = front(removed, "show 1")

    assert 20_000 < length(text) < LIMIT
    assert "-line number 1\n" in text and "lines left out" in text
    assert run_the_advice(removed, unfenced(text)).count("-line number") == 14_000


@pytest.mark.parametrize(("front", "typed"), [(hook, "show 1"), (shim, "diff t0"), (tool, "1 --dry-run")])
def test_json_that_was_cut_is_still_json_with_every_key(removed, front, typed):
    text = front(removed, f"{typed} --json")
    cut = json.loads(unfenced(text))

    assert 20_000 < length(text) < LIMIT
    whole = json.loads(run_the_advice(removed, cut.pop("cut")))
    assert cut.keys() == whole.keys() and "line number 14000" in str(whole)


@through_each
def test_a_patch_that_is_too_long_is_refused_and_its_advice_gives_one_that_applies(removed, front):
    text = unfenced(front(removed, "show 1 --patch"))
    refusal = json.loads(unfenced(front(removed, "show 1 --patch --json")))

    assert "too long" in text and "line number" not in text
    assert refusal["status"] == 1 and "too long" in refusal["error"]
    removed.save("../out.patch", run_the_advice(removed, text))
    removed.sh("git apply -R ../out.patch")
    assert removed.read("big.txt") == numbered(14_000)


@through_each
def test_a_patch_is_given_byte_for_byte_or_refused(play, front):
    play.write("plain.txt", "one\ttwo\n")
    play.write("windows.txt", "one\r\n")

    assert f"{unfenced(front(play, 'show 1 --patch'))}\n" == play.run("show 1 --patch").text
    assert "characters that cannot be shown" in front(play, "show 2 --patch")
    assert "+one\r\n" in json.loads(unfenced(front(play, "show 2 --patch --json")))["patch"]


@pytest.mark.parametrize("filler", ["\x1b", "\u202e", "😀", "`"], ids=ascii)
def test_the_limit_holds_for_text_that_grows_when_it_is_shown(play, filler):
    play.prompt(filler * 30_000)
    play.write("a.txt", f"{filler * 900}\n" * 24)
    play.write("one-line.txt", filler * 30_000)
    unknown = filler * 30_000

    for front in FRONTS:
        for typed in ("show 1", "show 2 --patch", "turns", f"show {unknown}", f"list --{unknown}"):
            assert length(front(play, typed)) < LIMIT
            assert length(front(play, f"{typed} --json")) < LIMIT


def test_a_list_that_was_cut_says_that_there_is_more(play):
    play.bash("for n in $(seq 300); do echo $n > file-$n; done")
    for number in range(12):
        play.bash(f"for n in $(seq 10); do echo {number} > file-$n; done")
    cut = json.loads(tool(play, "list --all --json"))

    assert cut["more"] and cut["entries"][0]["ref"] == "13" and len(cut["entries"]) < 13


def test_an_undo_whose_reply_is_cut_keeps_its_refusal_and_does_not_ask_to_run_again(play):
    names = [f"{number}.txt" for number in range(60)]
    for name in names:
        play.save(name, "".join(f"{'wide ' * 40}{line}\n" for line in numbered(9).splitlines()))
    play.prompt()
    play.bash("perl -pi -e 's/number 5/five/' *.txt")
    for name in names:
        play.change(name, "five" if name == "9.txt" else "number 6", "mine")
    text = hook(play, "1")

    assert length(text) < LIMIT and "left out" in text
    assert text.startswith("agent-undo: undid") and "Cannot undo 1.60 in 9.txt" in text
    assert "ran in full" in text and "run this" not in text


@pytest.mark.parametrize("typed", ["1", "goto t0"])
def test_a_reason_past_the_limit_is_refused_and_one_at_the_limit_reaches_claude(play, typed):
    play.save("a", "one\n")
    play.prompt()
    play.edit("a", "one", "two")
    refusals = [
        shim(play, f"{typed} --why {'“word ' * 200_000}"),
        tool(play, typed, why="x" * (LONGEST_REASON + 1)),
        play.cli(*typed.split(), "--why", "x" * 100_000).stderr,
    ]

    assert all("--why takes at most 8,000" in text and len(text) < 200 for text in refusals)
    assert play.read("a") == "two\n"
    assert play.run(f"{typed} --why {'x' * LONGEST_REASON}").status == 0
    note = play.prompt()["hookSpecificOutput"]["additionalContext"]
    assert len(note) <= 800 and "x" * 300 in note and '"list --steps"' in note
    assert "x" * LONGEST_REASON in tool(play, "list --steps")
