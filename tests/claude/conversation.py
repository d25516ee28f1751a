"""Builds transcripts shaped like the client's, and the prompts that a hook would have seen."""

import json
import uuid
from datetime import datetime, timezone

from agent_undo.claude.branching import Prompt


def new_id():
    return str(uuid.uuid4())


class Conversation:
    def __init__(self, folder, path=None):
        self.id = new_id()
        self.path = path or folder / f"{self.id}.jsonl"
        self.folder = self.path.with_suffix("")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.clock, self.leaf, self.prompt_id, self.prompts = 1_800_000_000.0, None, "", []

    def write(self, data):
        with open(self.path, "ab") as file:
            file.write(data)

    def note(self, **record):
        line = json.dumps({**record, "sessionId": self.id}, separators=(",", ":"), ensure_ascii=False)
        self.write(line.encode() + b"\n")

    def row(self, after=None, **fields):
        self.clock += 5
        stamp = datetime.fromtimestamp(self.clock, timezone.utc).isoformat(timespec="milliseconds")
        record = {"parentUuid": self.leaf, "isSidechain": False, **fields}
        record.setdefault("uuid", new_id())
        record["timestamp"] = stamp.replace("+00:00", "Z")
        self.note(**record, **after or {}, cwd="/project", sessionId=self.id, version="2.1.358")
        self.leaf = record["uuid"]
        return self.leaf

    def user(self, content, **fields):
        message = {"role": "user", "content": content}
        return self.row(promptId=self.prompt_id, type="user", message=message, **fields)

    def ask(self, text, content=None):
        self.prompt_id = new_id()
        row = self.user(content or text)
        self.prompts.append(Prompt(self.prompt_id, text[:20_000], self.clock + 0.05))
        self.note(type="last-prompt", lastPrompt=text[:200], leafUuid=row)
        self.note(type="api-request-blob", text=text[:200])
        return row

    def queue(self, text):
        """Type a prompt while a turn runs."""
        self.prompts.append(Prompt(self.prompt_id, text, self.clock + 4))
        self.note(type="queue-operation", operation="enqueue", content=text)

    def absorb(self, text):
        """Hand a queued prompt to the model in the middle of the turn."""
        return self.row(type="attachment", attachment={"type": "queued_command", "prompt": text})

    def reply(self, *blocks):
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return self.row(message={"id": "msg_1", "role": "assistant", "content": content}, type="assistant")

    def call(self, call_id, command="ls"):
        return self.reply({"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}})

    def result(self, call_id, text, **fields):
        return self.user([{"tool_use_id": call_id, "type": "tool_result", "content": text}], after=fields)

    def turn(self, name):
        self.ask(f"ask-{name}")
        return self.reply(f"answer-{name}")

    def compact(self, summary, preserved=(), logical_parent=None):
        anchor = new_id()
        spared = {"preservedMessages": {"anchorUuid": anchor, "uuids": list(preserved)}} if preserved else {}
        self.row(
            parentUuid=None,
            logicalParentUuid=logical_parent or self.leaf,
            type="system",
            subtype="compact_boundary",
            compactMetadata=spared,
        )
        return self.user(f"{summary}, in full at {self.path}", isCompactSummary=True, uuid=anchor)

    def subagent(self, agent_id):
        agent = Conversation(None, self.folder / "subagents" / f"agent-{agent_id}.jsonl")
        agent.id, agent.clock = self.id, self.clock - 9
        agent.path.with_suffix(".meta.json").write_text("{}")
        return agent
