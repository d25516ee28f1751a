"""Adding our line to Claude Code's `statusLine` setting, and taking it out again.

The setting names a small script beside Claude Code's settings, not the plugin, whose folder changes with
each update. The script also runs, and remembers, the status line that was there before.
"""

from __future__ import annotations

import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_undo.claude.startup import config_folder
from agent_undo.errors import Refused
from agent_undo.system import files, places, processes

_PREVIOUS = "# previous setting: "


@dataclass(frozen=True)
class SetUp:
    installed: bool
    changed: bool
    settings: str
    previous: bool  # there was a status line already


def _script() -> Path:
    return config_folder().absolute() / "agent-undo-statusline.sh"


def _is_ours(setting: object) -> bool:
    return isinstance(setting, dict) and _script().name in str(setting.get("command"))


def install() -> SetUp:
    path, values = _load()
    present = values.get("statusLine")
    previous = _previous() if _is_ours(present) else present
    _write_script(previous)
    if not _is_ours(present):
        own = {"type": "command", "command": f"sh {shlex.quote(str(_script()))}"}
        # Claude Code does not redraw after a slash command that needed no model.
        values["statusLine"] = {"refreshInterval": 2, **(present if isinstance(present, dict) else {}), **own}
        _save(path, values)
    return SetUp(True, not _is_ours(present), str(path), bool(previous))


def uninstall() -> SetUp:
    path, values = _load()
    ours = _is_ours(values.get("statusLine"))
    previous = _previous()
    if ours:
        values["statusLine"] = previous
        _save(path, {name: value for name, value in values.items() if value or name != "statusLine"})
    _script().unlink(missing_ok=True)
    return SetUp(False, ours, str(path), bool(previous))


def follow_update() -> None:
    if places.launcher() and _script().exists() and _own_command() not in _script().read_text():
        _write_script(_previous())


def _own_command() -> str:
    launcher = places.launcher()
    return shlex.join([str(launcher), "statusline"] if launcher else processes.own_command("statusline"))


def _previous() -> Any:
    lines = _script().read_text().splitlines() if _script().exists() else []
    return next((json.loads(line[len(_PREVIOUS) :]) for line in lines if line.startswith(_PREVIOUS)), None)


def _write_script(previous: Any) -> None:
    command = previous.get("command") if isinstance(previous, dict) else None
    lines = [
        "# Written by `agent-undo statusline --install`; `--uninstall` puts the previous setting back.",
        _PREVIOUS + json.dumps(previous),
        "input=$(cat)",
        "show() {",
        """    line=$(printf '%s\\n' "$input" | "$@" 2>/dev/null)""",
        """    [ -z "$line" ] || printf '%s\\n' "$line\"""",
        "}",
    ]
    if isinstance(command, str):
        lines.append(f'show "$(command -v bash || echo sh)" -c {shlex.quote(command)}')
    lines.append(f"show {_own_command()}")
    files.replace_file(_script(), os.fsencode("\n".join(lines) + "\n"))


def _load() -> tuple[Path, dict[str, Any]]:
    path = (config_folder() / "settings.json").resolve()  # it may be a link into someone's dotfiles
    try:
        values = json.loads(path.read_bytes().strip() or b"{}") if path.exists() else {}
    except ValueError as error:
        raise Refused(f"{path} is not valid JSON ({error}).", "Mend it, and run this again.") from None
    if not isinstance(values, dict):
        raise Refused(f"{path} does not hold a JSON object.", "Mend it, and run this again.")
    return path, values


def _save(path: Path, values: dict[str, Any]) -> None:
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o600
    files.replace_file(path, (json.dumps(values, indent=2, ensure_ascii=False) + "\n").encode(), mode)
