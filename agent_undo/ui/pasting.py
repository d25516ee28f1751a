"""Our own commands, written to be pasted."""

from __future__ import annotations

import shutil
from collections.abc import Sequence

from agent_undo.system import places, processes
from agent_undo.system.quoting import quote


def own_command(arguments: Sequence[str]) -> str:
    """For any terminal of the user's, which may have neither our variables nor our PATH."""
    home = places.chosen_home()
    prefix = f"AGENT_UNDO_HOME={quote(str(home))} " if home else ""
    on_path = not places.launcher() and shutil.which(places.NAME)
    return prefix + " ".join(map(quote, [on_path, *arguments] if on_path else own_words(arguments)))


def own_words(arguments: Sequence[str]) -> list[str]:
    launcher = places.launcher()
    return [str(launcher), *arguments] if launcher else processes.own_command(*arguments)
