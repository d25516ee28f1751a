"""Reaching `agent-undo` from the user's own terminal, with completion.

The command is a small script that starts the plugin, whose folder changes with each update. One line in
the shell's start-up file reads a second script, which adds completion and, if need be, the PATH.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from agent_undo.errors import Refused
from agent_undo.system import files, places

_MARK = "# agent-undo terminal --uninstall removes this"
_PATH = 'case ":$PATH:" in *":$HOME/.local/bin:"*) ;; *) PATH=$PATH:$HOME/.local/bin ;; esac'
_SCRIPTS = {
    "bash": _PATH
    + r"""
_agent_undo() {
    local line=${COMP_LINE:0:COMP_POINT} word rest
    local typed=${line##* }
    COMPREPLY=()
    while IFS=$'\t' read -r word rest; do
        # Bash replaces only what follows a colon.
        COMPREPLY+=("${word#"${typed%"$2"}"}")
    done < <(agent-undo --complete "$line" 2>/dev/null)
    case ${COMPREPLY[0]} in *[:/]) compopt -o nospace 2>/dev/null ;; esac
}
complete -o default -F _agent_undo agent-undo""",
    "zsh": _PATH
    + r"""
_agent_undo() {
    local line
    local -a found shown suffix
    for line in ${(f)"$(agent-undo --complete "${words[1,CURRENT]}" 2>/dev/null)"}; do
        found+=("${line%%$'\t'*}")
        shown+=("${line/$'\t'/  }")
    done
    [[ $found[1] == *: ]] && suffix=(-S '')
    if (( $#found )); then compadd -V agent-undo -l -U -Q "${suffix[@]}" -d shown -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
compdef _agent_undo agent-undo""",
    "fish": r"""contains -- $HOME/.local/bin $PATH; or set -gx PATH $PATH $HOME/.local/bin
function __agent_undo_complete
    agent-undo --complete (commandline -cp) 2>/dev/null | string unescape
end
complete -c agent-undo -f -k -a '(__agent_undo_complete)'""",
}


@dataclass(frozen=True)
class TerminalSetUp:
    installed: bool
    changed: bool
    command: str  # the path of what the user's shell runs
    shell: str  # empty if it is none that we can complete for
    startup_file: str


def state() -> TerminalSetUp:
    shell = _shell()
    is_read = not shell or _has_line(_startup_file(shell), _line(shell))
    return _result(is_read and (_is_ours(_command()) or not places.launcher()), changed=False)


def install() -> TerminalSetUp:
    was = state()
    if places.launcher():
        _check_is_free(_command())
        _write_command()
    if shell := _shell():
        files.replace_file(_script(shell), f"{_SCRIPTS[shell]}\n".encode())
        _add_line(_startup_file(shell), _line(shell))
    return _result(installed=True, changed=not was.installed)


def uninstall() -> TerminalSetUp:
    changed = _is_ours(_command())
    if changed:
        _command().unlink()
    for shell in _SCRIPTS:
        changed |= _remove_line(_startup_file(shell))
        _script(shell).unlink(missing_ok=True)
    return _result(installed=False, changed=changed)


def follow_update() -> None:
    if places.launcher() and _is_ours(_command()) and _text_of(_command()) != _command_text():
        _write_command()


def _result(installed: bool, changed: bool) -> TerminalSetUp:
    shell = _shell()
    command = str(_command()) if places.launcher() else shutil.which(places.NAME) or places.NAME
    return TerminalSetUp(installed, changed, command, shell, str(_startup_file(shell)) if shell else "")


def _shell() -> str:
    name = os.path.basename(os.environ.get("SHELL", ""))
    return name if name in _SCRIPTS else ""


def _command() -> Path:
    return Path.home() / ".local/bin" / places.NAME


def _script(shell: str) -> Path:
    return _config() / places.NAME / f"completion.{shell}"


def _config() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _startup_file(shell: str) -> Path:
    if shell == "fish":
        return _config() / "fish/conf.d/agent-undo.fish"
    if shell == "zsh":
        return Path(os.environ.get("ZDOTDIR") or Path.home(), ".zshrc")
    if sys.platform != "darwin":
        return Path.home() / ".bashrc"
    # A Mac's terminals start login shells, which read only the first of these that is there.
    profiles = [Path.home() / name for name in (".bash_profile", ".bash_login", ".profile")]
    return next(filter(Path.exists, profiles), profiles[0])


def _line(shell: str) -> str:
    script = shlex.quote(str(_script(shell)))
    if shell == "fish":
        return f"if test -r {script}; source {script}; end {_MARK}"
    return f"if [ -r {script} ]; then . {script}; fi {_MARK}"


def _text_of(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except FileNotFoundError:
        return ""


def _is_ours(command: Path) -> bool:
    return (
        not command.is_symlink() and command.is_file() and _MARK in os.fsdecode(files.head(str(command), 200))
    )


def _check_is_free(command: Path) -> None:
    """A link to some version of the plugin may be replaced; nothing else."""
    is_old_link = command.is_symlink() and (
        not command.exists() or (command.resolve().parents[1] / "hooks/launch.py").exists()
    )
    if os.path.lexists(command) and not (is_old_link or _is_ours(command)):
        raise Refused(f"{command} exists, and is not ours.", "Move it away, and run this again.")


def _command_text() -> str:
    launcher = places.launcher()
    assert launcher
    lines = ["#!/bin/sh", _MARK]
    if home := places.chosen_home():
        lines.append(f'[ -n "$AGENT_UNDO_HOME" ] || export AGENT_UNDO_HOME={shlex.quote(str(home))}')
    lines.append(f"launcher={shlex.quote(str(launcher))}")
    versions = launcher.parents[2]
    if versions.name == places.NAME and "cache" in versions.parts:
        # Claude Code keeps each version in a folder of its own, and later removes the old ones.
        newest = f"$(ls -td {shlex.quote(str(versions))}/*/ 2>/dev/null | head -n 1)"
        lines.append(f'[ -x "$launcher" ] || launcher={newest}bin/agent-undo')
    lines += [
        'case $launcher in /*) [ -x "$launcher" ] && exec "$launcher" "$@" ;; esac',
        'echo "agent-undo: the plugin is gone. Install it and start Claude Code, or delete $0" >&2',
        "exit 3",
    ]
    return "\n".join(lines) + "\n"


def _write_command() -> None:
    _command().parent.mkdir(parents=True, exist_ok=True)
    files.replace_file(_command(), os.fsencode(_command_text()), 0o755)


def _add_line(path: Path, line: str) -> None:
    if _has_line(path, line):
        return
    _remove_line(path)
    present = _text_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    gap = "" if present[-1:] in ("", "\n") else "\n"
    if (present + gap).endswith("\\\n"):
        gap += "\n"  # or ours would continue that line
    with path.open("ab") as file:
        file.write(os.fsencode(f"{gap}{line}\n"))


def _has_line(path: Path, line: str) -> bool:
    return line in map(str.strip, _text_of(path).splitlines())


def _remove_line(path: Path) -> bool:
    text = _text_of(path)
    rest = re.sub(rf"(?m)^.*{re.escape(_MARK)}\r?$\n?", "", text)
    if rest != text:
        real = path.resolve()  # it may be a link into someone's dotfiles
        files.replace_file(real, os.fsencode(rest), real.stat().st_mode & 0o777)
    return rest != text
