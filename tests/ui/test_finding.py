"""The list as a way to find a change: its folds, its width, its filters and its pages."""

import json
import re

import pytest

from agent_undo.app.context import Caller
from agent_undo.ui import commands, grammar, lines, width
from agent_undo.ui.wording.contrast import contrast
from tests.play import numbered
from tests.ui.fronts import hook, tool


def shown(play, typed="", columns=74):
    front = commands.FrontEnd(Caller(str(play.root), play.session), width=columns)
    return lines.plain(commands.run(grammar.split(typed), front).lines).split("\n")


def refs(play, typed):
    return [entry["ref"] for entry in play.json(f"list {typed}")["entries"]]


@pytest.fixture
def long_day(make_play):
    play = make_play(resident=True)
    play.save("src/a.py", numbered(400))
    for number in range(12):
        play.save(f"lib/m{number}.py", "x = 1\n")
    for turn in range(1, 13):
        play.prompt(f"prompt {turn} 日本語の長い説明 " + "and so on " * 20)
        for step in range(3):
            play.edit(
                "src/a.py", f"number {turn * 30 + step * 8}\n", f"of turn {turn} 語 " + "long " * 30 + "\n"
            )
    with play.call("Bash", {"command": "sh rename.sh", "description": "Rename x everywhere"}):
        play.sh("sed -i.b s/x/y/ lib/*.py; rm lib/*.b lib/m0.py")
    return play


def test_the_bare_list_fits_a_screen_and_every_fold_opens(long_day):
    for columns in (74, 154):
        screen = shown(long_day, columns=columns)
        assert sum(width.rows(line, columns) for line in screen) <= 27
        assert screen[-2].startswith("#37 ") and "1 deleted" in screen[-2]
        assert all(width.cells(line) <= columns for line in screen if not line.startswith("#37"))
        turns = [int(found[1]) for line in screen if (found := re.match(r"t(\d+) .*> prompt \1 ", line))]
        assert turns == list(range(turns[0], 13)) and len(turns) > 5

    opened = "\n".join(
        line
        for way in re.findall(r"/agent-undo (list.*)", "\n".join(screen))
        for line in shown(long_day, way)
    )
    assert "37.12 changed lib/m9.py" in opened and "\n#1 Edit" in opened and f"#{3 * turns[0]} Edit" in opened
    assert refs(long_day, "") == [str(number) for number in range(37, 17, -1)]


def test_pages_lead_through_every_match_once(long_day):
    seen = []
    typed = "list --grep 'of turn'"
    while typed:
        text = "\n".join(shown(long_day, typed))
        seen[:0] = re.findall(r"(?m)^#(\d+)", text)
        typed = "".join(re.findall(r"Older entries: /agent-undo (.*)", text))
    assert seen == [str(number) for number in range(1, 37)]


def test_claude_gets_short_pages_newest_first(long_day):
    seen = []
    before = ""
    for _ in range(20):
        text = tool(long_day, "", grep="of turn", before=before)
        assert len(text) <= 2000
        seen += re.findall(r"(?m)^#(\d+)", text)
        if not (before := "".join(re.findall(r'before "(\d+)"', text))):
            break
    assert seen == [str(number) for number in range(36, 0, -1)]
    assert re.findall(r"(?m)^#(\d+)", tool(long_day, "", turn="t2")) == ["6", "5", "4"]
    assert "#37" in tool(long_day, "", file="m3.py")


def test_a_search_shows_the_line_that_matches(play):
    play.save("a.py", numbered(30))
    play.prompt()
    play.edit(
        "a.py", "number 2\n", "two\n", "number 20\n", "twenty\nother\n" + "padding " * 30 + "the needle\n"
    )
    text = "\n".join(shown(play, "list --grep needle"))
    assert "the needle" in text and "1.1 line" not in text


def test_calls_go_by_their_description_and_subagents_by_their_task(play):
    play.prompt()
    notes = play.transcript.with_suffix("") / "subagents/agent-a1.meta.json"
    notes.parent.mkdir(parents=True)
    notes.write_text(json.dumps({"description": "Fix the tests"}))
    with play.call("Bash", {"command": "touch made", "description": "Make a file"}, agent_id="a1"):
        play.sh("touch made")

    assert "#1 Bash Make a file (1 file) (subagent: Fix the tests)" in shown(play, columns=60)
    assert "Make a file · touch made" in play.run().text
    assert refs(play, "--grep 'make a'") == refs(play, "--agent tests") == ["1"]


def test_a_description_that_quotes_a_secret_is_withheld(play):
    play.prompt()
    with play.call("Bash", {"command": "sh set.sh", "description": "Set API_KEY=sk9f31c2d0aa77"}):
        play.save(".env", "API_KEY=sk9f31c2d0aa77\n")
    assert "sk9f31" not in play.run("--json").text + play.run().text
    assert not refs(play, "--grep sk9f31")


def test_the_hook_goes_by_the_columns_that_claude_code_gives_it(play, monkeypatch):
    play.prompt("word " * 60)
    play.write("a.py", "a\n")
    monkeypatch.setenv("COLUMNS", "80")
    assert 70 < max(map(len, hook(play, "").split("\n"))) <= 76


@pytest.mark.parametrize(
    ("old", "new", "room", "expected"),
    [
        ("TAX = 0.19", "TAX = 0.25", 40, "TAX = 0.19 → TAX = 0.25"),
        ("", "import os", 40, "+ import os"),
        ("import os", "", 40, "- import os"),
        (
            "a b c d e f g h i j k limit=10 l m n o p",
            "a b c d e f g h i j k limit=20 l m n o p",
            32,
            "…limit=10 l… → …limit=20 l…",
        ),
    ],
)
def test_old_and_new_are_cut_around_what_differs(old, new, room, expected):
    assert contrast(old, new, room) == expected


def test_a_difference_far_into_a_long_line_is_shown(play):
    play.save("a.js", "x, " * 2000 + "old" + ", y" * 2000 + "\n")
    play.prompt()
    play.edit("a.js", "old", "new")
    assert re.search(r"old.* → .*new", shown(play)[2])


@pytest.fixture
def spread(play):
    play.prompt()
    for name in (
        "src/cart.py",
        "src/deep/cart.py",
        "src/deep/tax.py",
        "docs/a b.md",
        "app/[id].js",
        "app/i.js",
    ):
        play.write(name, "x\n")
    return play


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("src", "321"),
        ("src/deep/", "32"),
        ("deep", "32"),
        ("cart.py", "21"),
        ("deep/cart.py", "2"),
        ("*.py", "321"),
        ("src/*.py", "1"),
        ("src/**/t*.py", "3"),
        ("'a b.md'", "4"),
        ("app/[id].js", "5"),
        ("art.py", ""),
    ],
)
def test_file_takes_a_folder_a_glob_or_a_bare_name(spread, typed, expected):
    assert refs(spread, f"--file {typed}") == list(expected)


def test_a_file_that_is_there_means_itself_and_others_are_suggested(spread):
    spread.save("tax.py", "untouched\n")
    assert spread.run("list --file tax.py").text.endswith("Did you mean src/deep/tax.py?")
    assert spread.run("undo tax.py --delete-created").status == 1
    assert (spread.root / "src/deep/tax.py").exists()
