"""Hook payloads, reduced to what the recorder needs."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from agent_undo.claude import start_signal
from agent_undo.model import EDIT_TOOLS

OWN_TOOLS = "mcp__plugin_agent-undo_undo__"
COMMAND_TOOLS = frozenset({"Bash", "PowerShell", "Monitor"})
_OWN_COMMAND = re.compile(r"\s*/agent-undo(:agent-undo)?(\s|$)")
_NOTIFICATION = re.compile(r"<task-notification>(.*?)(?:</task-notification>|$)", re.DOTALL)
_NEVER_RAN = re.compile(r"<tool_use_error>|The user doesn.?'t want to|\[Request interrupted")
LONGEST_DESCRIPTION = 300
_LONGEST_TEXT = 100_000


@dataclass(frozen=True)
class Event:
    name: str
    session: str
    time: float  # when the hook started
    project_folder: str
    pid: int = 0  # Claude Code's, where it says
    env_file: str = ""
    payload: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, data: bytes, time: float, project_folder: str, pid: str, env_file: str) -> Event:
        """Read a hook's input. Raises ValueError if it is no hook payload."""
        if data.startswith(start_signal.OPENING):
            return cls("CommandStart", "", time, project_folder, payload={"script": os.fsdecode(data)})
        payload = json.loads(data.decode("utf-8", "surrogateescape"))
        names = ("hook_event_name", "session_id")
        if not isinstance(payload, dict) or not all(isinstance(payload.get(name), str) for name in names):
            raise ValueError("it names no event and session")
        folder = project_folder or _text(payload, "cwd")
        if not folder:
            raise ValueError("it names no folder")
        number = int(pid) if pid.isdigit() else 0
        return cls(payload["hook_event_name"], payload["session_id"], time, folder, number, env_file, payload)

    def text(self, name: str) -> str:
        return _text(self.payload, name)

    @property
    def tool(self) -> str:
        return self.text("tool_name")

    @property
    def call(self) -> str:
        return self.text("tool_use_id")

    @property
    def agent(self) -> str:
        return self.text("agent_id")

    @property
    def cwd(self) -> str:
        return self.text("cwd") or self.project_folder

    @property
    def tool_input(self) -> dict[str, Any]:
        return _mapping(self.payload.get("tool_input"))

    @property
    def file(self) -> str:
        """The file of an Edit, Write or NotebookEdit."""
        return _text(self.tool_input, "file_path") or _text(self.tool_input, "notebook_path")

    @property
    def is_command(self) -> bool:
        return self.tool in COMMAND_TOOLS or (self.tool.startswith("mcp__") and not self.is_own_tool)

    @property
    def is_recorded(self) -> bool:
        """Whether it is about a call that can change files."""
        return bool(self.call) and (self.is_command or (self.tool in EDIT_TOOLS and bool(self.file)))

    @property
    def starts_call(self) -> bool:
        """Whether it is the word, from the shim or a shell, that a call which was held up now runs."""
        return self.name in ("CallStart", "CommandStart")

    @property
    def held_calls(self) -> set[str]:
        """The other calls that are held up, and whose start the shim will report too."""
        return set(_strings(self.payload.get("held")))

    @property
    def may_ask(self) -> bool:
        """Whether a question would reach the user. In this mode it would be a denial."""
        return self.text("permission_mode") != "dontAsk"

    @property
    def is_own_tool(self) -> bool:
        return self.tool.startswith(OWN_TOOLS)

    @property
    def command(self) -> str:
        """A shell command, or all the text in an MCP call's arguments."""
        if self.tool in COMMAND_TOOLS:
            return _text(self.tool_input, "command")[:_LONGEST_TEXT]
        return "\n".join(_strings(self.tool_input))[:_LONGEST_TEXT] if self.is_command else ""

    @property
    def description(self) -> str:
        """What Claude says that a command is for. An MCP tool's argument of that name may be anything."""
        return (
            _text(self.tool_input, "description")[:LONGEST_DESCRIPTION] if self.tool in COMMAND_TOOLS else ""
        )

    @property
    def started(self) -> float | None:
        """When the call began to run, after any question. Late by the time that the hook took to start."""
        duration = self.payload.get("duration_ms")
        return self.time - duration / 1000 if isinstance(duration, (int, float)) else None

    @property
    def background_task(self) -> str:
        response = _mapping(self.payload.get("tool_response"))
        return _text(response, "taskId" if self.tool == "Monitor" else "backgroundTaskId")

    @property
    def original_text(self) -> str | None:
        """The file as the tool found it, with LF endings. Not exact bytes, so only a cross-check."""
        response = _mapping(self.payload.get("tool_response"))
        original = response.get("originalFile", response.get("original_file"))
        return original.removeprefix("\ufeff") if isinstance(original, str) else None

    @property
    def found_stale(self) -> bool:
        return bool(_mapping(self.payload.get("tool_response")).get("staleRecovered"))

    @property
    def batch(self) -> set[str]:
        return {_text(_mapping(call), "tool_use_id") for call in self.payload.get("tool_calls") or ()}

    @property
    def calls_that_ran(self) -> Iterator[Event]:
        """The calls of a batch, without those that Claude Code turned down before any hook, or cancelled."""
        for call in self.payload.get("tool_calls") or ():
            if isinstance(call, dict) and not says_never_ran(call.get("tool_response")):
                yield replace(self, payload={**self.payload, **call})

    @property
    def running_tasks(self) -> dict[str, str] | None:
        """The type of each, by its id. None if the client does not say."""
        tasks = self.payload.get("background_tasks")
        if not isinstance(tasks, list):
            return None
        live = (
            task for task in map(_mapping, tasks) if task.get("status", "running") in ("running", "pending")
        )
        return {_text(task, "id"): _text(task, "type") for task in live}

    @property
    def finished_tasks(self) -> set[str]:
        """The tasks whose end this prompt reports. A monitor also reports while it runs, with no status."""
        notes = _NOTIFICATION.findall(self.text("prompt"))
        ended = (note for note in notes if re.search(r"<status>(?!running)", note))
        return {task for note in ended for task in re.findall(r"<task-id>(.*?)</task-id>", note)}

    @property
    def is_own_command(self) -> bool:
        return bool(_OWN_COMMAND.match(self.text("prompt")))

    @property
    def starts_turn(self) -> bool:
        return not (self.is_own_command or self.text("prompt").lstrip().startswith("<task-notification>"))

    @property
    def slash_arguments(self) -> str | None:
        """What follows /agent-undo, if this event is that command."""
        ours = self.text("command_name") in ("agent-undo", "agent-undo:agent-undo")
        return self.text("command_args") if ours and self.name == "UserPromptExpansion" else None


def says_never_ran(response: object) -> bool:
    """Whether what the model was told is Claude Code's word for an invalid or a cancelled call."""
    return bool(_NEVER_RAN.search(str(response)[:200]))


def tool_title(tool: str) -> str:
    """An MCP tool by server and name."""
    server, found, name = tool.removeprefix("mcp__").partition("__")
    return f"MCP {server}:{name}" if found else tool


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(mapping: dict[str, Any], name: str) -> str:
    value = mapping.get(name)
    return value if isinstance(value, str) else ""


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
