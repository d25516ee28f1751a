"""A scratch project in which we play Claude Code's part, through the real hook entry point."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agent_undo.app.context import Caller
from agent_undo.errors import Fault
from agent_undo.store import retention
from agent_undo.store.project import Project
from agent_undo.system import places, processes


class ScratchProject:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.caller = Caller(str(folder), str(uuid.uuid4()))

    def prompt(self, text: str) -> None:
        self._hook("UserPromptSubmit", prompt=text)

    def write(self, name: str, content: str) -> None:
        with self._call("Write", file_path=str(self.folder / name), content=content):
            (self.folder / name).write_text(content)

    def bash(self, command: str, description: str = "") -> None:
        with self._call("Bash", command=command, description=description):
            subprocess.run(command, shell=True, cwd=self.folder, check=True)

    @contextmanager
    def _call(self, tool: str, **arguments: str) -> Iterator[None]:
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}
        self._hook("PreToolUse", **fields)
        yield
        self._hook("PostToolUse", **fields)

    def _hook(self, event: str, **fields: object) -> None:
        launcher = places.launcher()
        # Only a launcher that has been set up can start with no download.
        command = (
            [str(launcher), "hook"]
            if launcher and "AGENT_UNDO_ROOT" in os.environ
            else processes.own_command("hook")
        )
        payload = {
            "hook_event_name": event,
            "session_id": self.caller.session,
            "cwd": str(self.folder),
            **fields,
        }
        env = {name: value for name, value in os.environ.items() if not name.startswith("CLAUDE")}
        done = subprocess.run(
            command, input=json.dumps(payload), text=True, capture_output=True, env=env, timeout=60
        )
        if complaint := json.loads(done.stdout or "{}").get("systemMessage") or done.stderr.strip():
            raise Fault(f"The {event} hook says: {complaint.splitlines()[-1]}")


@contextmanager
def scratch_project() -> Iterator[ScratchProject]:
    """A scratch project that leaves nothing behind, on disk or in the store."""
    with (
        tempfile.TemporaryDirectory(prefix="agent-undo-") as scratch,
        closing(Project(os.path.realpath(scratch))) as project,
    ):
        Path(scratch, ".jj").mkdir()  # so that it is a project by itself, wherever scratch folders lie
        try:
            yield ScratchProject(Path(project.root))
        finally:
            if project.folder.exists():
                retention.remove(project)
                for path in project.lock_file("lock").parent.glob(f"{project.folder.name}.*"):
                    path.unlink()
