"""What the screen says about itself: the top line, the keys at the bottom, and the help."""

from __future__ import annotations

import os
from collections.abc import Sequence

from rich.text import Text

from agent_undo.app.net_scope import REVIEW
from agent_undo.ui.lines import Line, Style, clean
from agent_undo.ui.review.feed import Feed
from agent_undo.ui.review.reports import Choice, Report

# Each is a key, a space and its meaning. On a narrow screen those before the last two give way.
NET = (
    "a keep",
    "u undo",
    "v lines",
    "U redo",
    "Tab changes",
    "A keep all",
    "n note",
    "/ search",
    "? help",
    "q quit",
)
CHANGES = (
    "a keep",
    "u undo",
    "U redo",
    "n note",
    "/ search",
    "Tab timeline",
    "Enter zoom",
    "? help",
    "q quit",
)
TIMELINE = (
    "g goto",
    "w rewind",
    "f fork",
    "d diff",
    "r refresh",
    "Tab net",
    "U redo",
    "? help",
    "q quit",
)
ZOOMED = ("a keep", "u undo", "U redo", "n note", "j/k scroll", "Space next", "? help", "Esc back")
SHEET = ("j/k scroll", "Esc close")
PROMPT = ("Enter confirm", "Esc cancel")

_HELP = """\
Net (the agent's work as it stands) and Changes (each step)
  a          keep it, and go to the next pending hunk
  u  n       undo it now; n first asks for a note to Claude
  :          undo what the agent did at PATH:LINE or PATH:FROM-TO
  U          redo it, or else offer to reverse the latest step
  Space      next pending hunk       Enter     the diff at full width
  h l  ← →   fold, unfold            v  A      in Net: pick lines; keep all
Timeline (each shows its plan first)
  g  Enter   goto: move the code     d         diff from that turn to now
  w          rewind: the code and the conversation
  f          fork: the same, into a second session
Everywhere
  j k  ↓ ↑   move                    J K       scroll the diff
  . ,        a page of rows          PgDn PgUp a page of the diff
  Home End   first, last             Tab 1 2 3 the views
  /          search                  ] [       next, previous match
  r          refresh                 q         quit
Marks
  ● pending  ✓ kept  ✗ undone  ? uncertain  ! not recorded
  ▶ the code is here  ◆ picked"""

HELP = Report(
    [Line(text, Style.PLAIN if text[0] == " " else Style.TITLE) for text in _HELP.split("\n")], "Keys"
)


def top_line(feed: Feed, width: int) -> Text:
    line = Text(" ")
    for name, cursor in (("Net", feed.net), ("Changes", feed.changes), ("Timeline", feed.timeline)):
        line.append(f" {name} ", "reverse bold" if cursor is feed.cursor else "").append(" ")
    if not feed.is_whole:
        line.append(f" {feed.pending:,} pending so far…", "bold")
    elif feed.pending:
        line.append(f" {feed.pending:,} pending", "bold")
    elif feed.overview.entries or feed.cursor is feed.net:
        line.append(" all reviewed", "bold green")
    if feed.cursor is feed.net and feed.live.since != REVIEW:
        line.append(f" since {feed.live.since}")
    project = clean(os.path.basename(feed.live.root))
    place = Text(f"{project} · session {feed.live.session[:8]} ", "dim")
    room = width - line.cell_len - place.cell_len
    return Text.assemble(line, " " * room, place) if room > 0 else line


def key_line(keys: Sequence[str], width: int) -> Text:
    shown = list(keys)
    while len(shown) > 2 and len("  ".join(shown)) >= width:
        del shown[-3]
    pairs = (each.split(" ", 1) for each in shown)
    return Text(" ") + Text("  ").join(Text.assemble((key, "bold blue"), f" {label}") for key, label in pairs)


def choice_lines(choices: Sequence[Choice]) -> list[Text]:
    pairs = [*((choice.key, choice.label) for choice in choices), ("Esc", "leave it")]
    lines = (Text.assemble(" ", (f"{key:^5}", "reverse bold"), f" {clean(label)}") for key, label in pairs)
    return [Text(), *lines] if choices else []
