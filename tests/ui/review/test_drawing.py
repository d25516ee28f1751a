import re

from agent_undo.ui.review.page import Page
from tests.ui.review.driver import on_a_loop, review, three_hunks


def colour(style):
    return style.color and style.color.number


def python_edit(play):
    play.save("a.py", "def total(items):\n    return sum(items)\n")
    play.prompt()
    play.edit("a.py", "sum(", "max(")


@on_a_loop
async def test_code_has_syntax_colours_and_changed_words_are_marked(play):
    python_edit(play)
    async with review(play) as screen:
        await screen.until(lambda: "def" in screen.styled(lambda style: colour(style) == 5))
        assert screen.styled(lambda style: style.reverse and colour(style) == 1) == ["sum"]
        assert screen.styled(lambda style: style.reverse and colour(style) == 2) == ["max"]


@on_a_loop
async def test_only_the_terminals_own_colours_and_background_are_used(play):
    python_edit(play)
    async with review(play) as screen:
        for key in ("r", "?"):
            await screen.press(key)
            assert not screen.styled(lambda style: style.bgcolor and not style.bgcolor.is_default)
            assert not screen.styled(lambda style: style.color and not style.color.is_system_defined)


@on_a_loop
async def test_no_color_leaves_the_selection_and_the_words_marked(play, monkeypatch):
    python_edit(play)
    monkeypatch.setenv("NO_COLOR", "1")
    async with review(play) as screen:
        assert not screen.styled(colour)
        marked = screen.styled(lambda style: style.reverse)
        assert {"sum", "max"} <= set(marked) and any("1.1" in text for text in marked)


@on_a_loop
async def test_markup_and_escapes_are_shown_as_text(play):
    play.prompt("[bold]prompt[/] \x1b[2J")
    play.write("[red]\x1b.txt", "[/nothing] \x1b]0;title\x07\n")
    async with review(play, size=(140, 24)) as screen:
        for text in (r"[bold]prompt[/] \x1b[2J", r"[red]\x1b.txt", r"[/nothing] \x1b]0;title\x07"):
            assert text in screen.text
        for key in ("u", "escape", "tab", "d"):
            await screen.press(key)
            assert "\x1b" not in screen.text


@on_a_loop
async def test_a_long_line_wraps_and_loses_no_character(play):
    play.prompt()
    play.write("wide.txt", "\tx" + "語" * 100 + "\n")
    async with review(play) as screen:
        assert screen.text.count("語") == 100
        assert {strip.cell_length for strip in screen.strips} == {80}


@on_a_loop
async def test_a_long_path_keeps_its_file_name(play):
    play.prompt()
    play.write("some/rather/deep/folder/of/sources/cart.py", "made\n")
    async with review(play) as screen:
        assert re.search(r"#1 Write …\S*/cart\.py │", screen.text)


@on_a_loop
async def test_a_huge_diff_is_styled_only_where_it_is_in_view(play, monkeypatch):
    play.prompt()
    play.write("big.py", "".join(f"value_{number} = {number}\n" for number in range(1, 50_001)))
    styled, rows = set(), Page.rows
    monkeypatch.setattr(Page, "rows", lambda page, at, width: styled.add(at) or rows(page, at, width))
    async with review(play) as screen:
        await screen.press("pagedown")
        assert "value_30 =" in screen.text
        await screen.press("enter", "end", "j")
        assert "value_50000 =" in screen.text and "value_49982 =" in screen.text
        await screen.press("/", *"_3000", "enter")
        assert "value_3000 =" in screen.text
        await screen.press("]")
        assert "value_30000 =" in screen.text
    assert len(styled) < 200


@on_a_loop
async def test_the_help_fits_80_by_24(play):
    three_hunks(play)
    async with review(play) as screen:
        assert "? help  q quit" in screen.text
        await screen.press("?")
        assert "keep it" in screen.text and "▶ the code is here" in screen.text
        await screen.press("u", "q")
        assert "Marks" not in screen.text and "3 pending" in screen.text


@on_a_loop
async def test_it_survives_any_size(play):
    three_hunks(play)
    async with review(play) as screen:
        for size in ((10, 4), (1, 1), (30, 8), (250, 70)):
            await screen.pilot.resize_terminal(*size)
            await screen.press("j", "pagedown", "?", "end", "escape", "n", "x", "escape")
        await screen.press("end")
        assert re.search(r"5 \+ line number five", screen.text)
