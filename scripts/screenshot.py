"""Makes docs/review.svg: plays a short session, opens the real review screen on it, and draws its cells.

python scripts/screenshot.py [--light] [--size 80x24] [--keys "tab g"] [--to FILE]
"""

from __future__ import annotations

import argparse
import asyncio
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT))

from agent_undo.app.reviewing import LiveSession  # noqa: E402
from agent_undo.app.scratch import ScratchProject  # noqa: E402
from agent_undo.ui.review.screen import ReviewApp  # noqa: E402

# Background, foreground, and the ANSI colours from black to bright black.
DARK = "#16181d #d7dae0 #16181d #f47067 #7ec77a #e0b552 #6cb0f5 #d2a0f5 #56c7d3 #d7dae0 #5c6370"
LIGHT = "#ffffff #1f2328 #1f2328 #cf222e #116329 #9a6700 #0969da #8250df #1b7c83 #6e7781 #8c959f"
WIDTH, HEIGHT, MARGIN = 8.4, 18, 12
FONT = "ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace"
# Fonts leave gaps between box-drawing characters, so these are drawn as strokes from a cell's centre.
X, Y = WIDTH / 2, HEIGHT / 2
STROKES = {
    "─": f"m-{X} 0h{WIDTH}",
    "│": f"m0 -{Y}v{HEIGHT}",
    "╭": f"m0 {Y}q0 -{Y} {X} -{Y}",
    "╮": f"m0 {Y}q0 -{Y} -{X} -{Y}",
    "╰": f"m0 -{Y}q0 {Y} {X} {Y}",
    "╯": f"m0 -{Y}q0 {Y} -{X} {Y}",
    "▌": f"m-2 -{Y}v{HEIGHT}m1 0v-{HEIGHT}m1 0v{HEIGHT}",
}

CART = '''\
"""A shopping cart."""

from decimal import Decimal


class Cart:
    def __init__(self):
        self.items = []

    def add(self, name, price):
        self.items.append((name, Decimal(price)))

    def names(self):
        return [name for name, _ in self.items]

    def clear(self):
        self.items = []

    def total(self):
        # Prices include tax.
        return sum(price for _, price in self.items)
'''


def play(session: ScratchProject) -> None:
    (session.folder / "cart.py").write_text(CART)
    (session.folder / "README.md").write_text("# Shop\n\nA cart and a chekout.\n")
    (session.folder / "legacy.py").write_text("RATE = 0.2\n")
    session.prompt("Fix the typo and tidy up")
    session.write("README.md", "# Shop\n\nA cart and a checkout.\n")
    session.bash("mv legacy.py tax.py", "Rename the module")
    session.prompt("Add discount codes")
    session.write("codes.py", 'CODES = {"WELCOME": 10, "STAFF": 25}\n')
    session.bash("echo 'Codes are in codes.py.' >> README.md; echo 'ROUND = 2' >> tax.py")
    changed = (
        CART.replace("import Decimal\n", "import Decimal\nfrom codes import CODES\n")
        .replace("def total(self):", 'def total(self, code=""):')
        .replace(
            "return sum(price for _, price in self.items)", "full = sum(price for _, price in self.items)"
        )
    )
    session.write("cart.py", changed + "        return full * (100 - CODES.get(code, 0)) / 100\n")


async def capture(app: ReviewApp, size: tuple[int, int], keys: Iterable[str]) -> list[list[Segment]]:
    async with app.run_test(size=size) as pilot:
        for key in ("r", *keys):
            await pilot.press(key)
            while app.job_queue.jobs or app.controls.search.running or not app.feed.is_current:
                await pilot.pause(0.05)
        await pilot.pause(0.5)  # syntax colours come last
        return [list(strip) for strip in app.screen._compositor.render_strips()]


def svg(rows: list[list[Segment]], columns: int, palette: list[str]) -> str:
    width, height = round(columns * WIDTH + 2 * MARGIN), len(rows) * HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'font-family="{FONT}" font-size="14" role="img">',
        "<title>agent-undo review: the agent's changes on the left, a diff on the right</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{palette[0]}"/>',
    ]
    for line, row in enumerate(rows):
        column = 0
        for text, style, _ in Segment.simplify(row):
            parts += shapes(text, style or Style(), MARGIN + column * WIDTH, MARGIN + line * HEIGHT, palette)
            column += cell_len(text)
    return "\n".join([*parts, "</svg>\n"])


def shapes(text: str, style: Style, x: float, y: float, palette: list[str]) -> Iterator[str]:
    ink = paint(style.color, palette)
    if style.reverse:
        yield f'<rect x="{x:g}" y="{y}" width="{cell_len(text) * WIDTH:g}" height="{HEIGHT}" fill="{ink}"/>'
        ink = palette[0]
    cells = [(x + cell_len(text[:at]) * WIDTH, char) for at, char in enumerate(text) if char != " "]
    if path := "".join(f"M{at + X:g} {y + Y:g}{STROKES[char]}" for at, char in cells if char in STROKES):
        yield f'<path d="{path}" stroke="{ink}" fill="none"/>'
    looks = (
        ' font-weight="bold"' * bool(style.bold)
        + ' font-style="italic"' * bool(style.italic)
        + ' text-decoration="underline"' * bool(style.underline)
        + ' opacity=".6"' * bool(style.dim)
    )
    at = 0
    for word in text.translate(dict.fromkeys(map(ord, STROKES), " ")).split(" "):
        if word:
            yield f'<text x="{x + at * WIDTH:g}" y="{y + 14}" fill="{ink}"{looks}>{escape(word)}</text>'
        at += cell_len(word) + 1


def paint(colour: Color | None, palette: list[str]) -> str:
    return palette[1] if colour is None or colour.number is None else palette[2 + colour.number]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--size", default="108x24")
    parser.add_argument("--keys", default="j", help="pressed before the picture is taken")
    parser.add_argument("--to", type=Path, default=CHECKOUT / "docs/review.svg")
    options = parser.parse_args()
    columns, lines = map(int, options.size.split("x"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "shop"
        (folder / ".jj").mkdir(parents=True)  # so that it is a project by itself
        os.environ.update(HOME=f"{scratch}/home", AGENT_UNDO_HOME=f"{scratch}/store")
        os.environ.pop("NO_COLOR", None)
        session = ScratchProject(folder)
        session.caller = replace(session.caller, session="9f31c2d0-0000-4000-8000-000000000000")
        play(session)
        app = ReviewApp(LiveSession(session.caller))
        rows = asyncio.run(capture(app, (columns, lines), options.keys.split()))
    options.to.write_text(svg(rows, columns, (LIGHT if options.light else DARK).split()), encoding="utf-8")


if __name__ == "__main__":
    main()
