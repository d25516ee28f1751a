"""`demo`: the main job from start to end, with no account."""

from __future__ import annotations

from dataclasses import dataclass

from agent_undo.app.listing import Listing, Query, list_entries
from agent_undo.app.outcome import Outcome
from agent_undo.app.scratch import scratch_project
from agent_undo.app.undoing import undo

CART = """\
TAX = 0.20


def subtotal(items):
    return sum(item.price for item in items)


def shipping(items):
    return 4.95 if items else 0


def total(items):
    return subtotal(items) * (1 + TAX) + shipping(items)
"""
PROMPT = "round the total, and tidy up"
COMMAND = "rm notes.txt"
REF = "1.1"


@dataclass(frozen=True)
class Demo:
    prompt: str
    listing: Listing
    ref: str
    outcome: Outcome
    before: str  # cart.py with Claude's changes and the user's
    after: str


def demo() -> Demo:
    with scratch_project() as scratch:
        cart = scratch.folder / "cart.py"
        cart.write_text(CART)
        (scratch.folder / "notes.txt").write_text("Ask about the tax rate.\n")
        scratch.prompt(PROMPT)
        total = "subtotal(items) * (1 + TAX) + shipping(items)"
        scratch.write("cart.py", CART.replace("0.20", "0.25").replace(total, f"round({total}, 2)"))
        scratch.bash(COMMAND, "Remove the old notes")
        cart.write_text(cart.read_text().replace("4.95", "3.50"))
        listing = list_entries(scratch.caller, Query())
        before = cart.read_text()
        return Demo(PROMPT, listing, REF, undo(scratch.caller, [REF]), before, cart.read_text())
