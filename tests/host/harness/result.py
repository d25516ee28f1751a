"""What one run of the client printed, and what it sent to the model."""

import json
from dataclasses import dataclass, field

from .model import blocks


@dataclass
class Result:
    returncode: int
    stdout: str = field(repr=False)
    stderr: str
    requests: list = field(repr=False)  # Every Messages API request, oldest first.
    arrivals: list = field(repr=False)  # When each of them arrived, as time.time().
    busy: list = field(repr=False)  # The machine's CPU time by then.

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line.startswith("{")]

    @property
    def text(self):
        """What plain `claude -p` prints."""
        return next((e.get("result") for e in self.events[::-1] if e.get("type") == "result"), None)

    @property
    def session_id(self):
        return next((e["session_id"] for e in self.events[::-1] if e.get("session_id")), None)

    @property
    def tool_results(self):
        """The tool_result blocks that the model received."""
        sent = (block for r in self.requests for message in r["messages"] for block in blocks(message))
        return list({b["tool_use_id"]: b for b in sent if b["type"] == "tool_result"}.values())
