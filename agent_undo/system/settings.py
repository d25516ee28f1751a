"""The user's settings: one JSON object, every key optional."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from agent_undo.errors import UsageError
from agent_undo.system import places
from agent_undo.system.files import explain

MIB = 1024 * 1024
_LARGEST = 10**15
_NO_OBJECT = "it must hold one JSON object"


@dataclass(frozen=True)
class Settings:
    delete_created: bool = False
    long_command_seconds: float = 15
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    max_file_mib: float = 16
    max_ignored_kib: float = 256
    max_project_files: float = 250_000
    max_project_mib: float = 2048
    max_store_mib: float = 2048
    keep_days: float = 30
    watcher: bool = True
    save_ignored: bool = True
    max_data_mib: float = 1024
    max_data_file_mib: float = 256
    max_data_files: float = 50_000
    data_wait_seconds: float = 2
    save_named: bool = True
    max_named_mib: float = 256
    named_wait_seconds: float = 2
    save_git: bool = True
    max_git_mib: float = 640
    max_work_trees: float = 8
    ask_before_unsaved: bool = False
    undo_buttons: bool = True
    turn_line: bool = True
    status_line: bool = True
    completion: bool = True
    review_key: bool = True

    @property
    def data_limit(self) -> float:
        """Bytes of ignored data in a project. With the repository's, they leave room for history."""
        return min(self.max_data_mib, self.max_store_mib / 2) * MIB

    @property
    def git_limit(self) -> float:
        return min(self.max_git_mib, self.max_store_mib / 3) * MIB


def load() -> Settings:
    path = places.settings_file()
    try:
        data = path.read_bytes()
        if not data.strip():  # perhaps in the middle of a save, and the defaults exclude nothing
            raise ValueError("it is empty")
        return parse(json.loads(data, object_pairs_hook=_without_repeats))
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except OSError as error:
        cause = explain(error)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno} is not valid JSON, which has no comments and no trailing commas"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except RecursionError:
        cause = _NO_OBJECT
    except ValueError as error:
        cause = str(error)
    raise UsageError(f"Cannot use {path}: {cause}.", "Mend the file, or delete it for the defaults.")


def parse(values: object) -> Settings:
    if not isinstance(values, dict):
        raise ValueError(_NO_OBJECT)
    return Settings(**{name: _checked(name, value) for name, value in values.items()})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'"{name}" is set twice')
    return dict(pairs)


def _checked(name: str, value: object) -> Any:
    defaults = vars(Settings())
    if name not in defaults:
        from difflib import get_close_matches

        guess = "".join(f' (did you mean "{near}"?)' for near in get_close_matches(name.lower(), defaults, 1))
        raise ValueError(f'"{name}" is not a setting{guess}')
    if isinstance(defaults[name], bool):
        if not isinstance(value, bool):
            raise ValueError(f'"{name}" must be true or false')
    elif isinstance(defaults[name], tuple):
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise ValueError(f'"{name}" must be a list of patterns, such as ["*.log"]')
        return tuple(value)
    elif isinstance(value, bool) or not isinstance(value, (int, float)) or not value > 0:
        raise ValueError(f'"{name}" must be a number above 0, with no quotes')
    elif value > _LARGEST:
        raise ValueError(f'"{name}" is too large')
    return value
