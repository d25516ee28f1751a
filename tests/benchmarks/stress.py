"""Writers record at once, through real hooks and a real server, while both are killed at random.

    python -m tests.benchmarks.stress [--writers 8] [--calls 200] [--kills 300] [--seed 1]

Half of the writers are subagents of one session, and the others have a session each. Every call must end
up in one entry with the exact bytes, or, if one of its own hooks was killed, be listed as not recorded.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from agent_undo.claude.outcomes import transcript_of
from agent_undo.store.history import Session
from agent_undo.store.objects import Damaged, name_of
from agent_undo.store.project import Project
from agent_undo.store.records import Entry
from tests.play import LAUNCHER

BATCH = 5
ASKS = 7  # one call in so many has a question, and the shim's word that it starts
SERVERS_SHARE = 0.25


@dataclass
class Call:
    session: str
    id: str
    path: str
    before: bytes
    after: bytes
    killed: list = field(default_factory=list)


class Stress:
    def __init__(self, scratch, writers, calls, kills, seed):
        self.root, self.writers, self.each, self.kills = scratch / "project", writers, calls, kills
        self.chance = random.Random(seed)
        self.calls, self.killed, self.complaints = [], Counter(), []
        self.hooks, self.server, self.finished = set(), None, threading.Event()
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = {"PATH": path, "HOME": str(scratch / "home"), "CLAUDE_PROJECT_DIR": str(self.root)}
        self.env.update(AGENT_UNDO_HOME=os.environ["AGENT_UNDO_HOME"], CLAUDE_PID=str(os.getpid()))

    def run(self):
        subprocess.run(["git", "init", "-q", self.root], env=self.env, check=True)
        for writer in range(self.writers):
            (self.root / f"file{writer}").write_bytes(b"start\n")
        subprocess.run([LAUNCHER, "--version"], env=self.env, check=True, capture_output=True)
        self.serve()
        sessions = {self.session_of(writer) for writer in range(self.writers)}
        try:
            for session in sessions:
                self.hook(session, "UserPromptSubmit", prompt="go")
            with ThreadPoolExecutor(self.writers + 1) as pool:
                killer = pool.submit(self.keep_killing)
                try:
                    list(pool.map(self.write, range(self.writers)))
                finally:
                    self.finished.set()
                killer.result()
            for session in sessions:
                self.hook(session, "Stop")
                self.hook(session, "SessionEnd", reason="other")
        finally:
            self.server.communicate()
        return self.check(sessions)

    def session_of(self, writer):
        return "shared" if writer % 2 else f"own-{writer}"

    def serve(self):
        self.server = subprocess.Popen([LAUNCHER, "serve"], env=self.env, stdin=subprocess.PIPE)

    def hook(self, session, event, mortal=False, **fields):
        """Whether it was killed."""
        payload = {"session_id": session, "hook_event_name": event, "cwd": str(self.root), **fields}
        payload["transcript_path"] = str(self.root.with_name(f"{session}.jsonl"))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([LAUNCHER, "hook"], env=self.env, cwd=self.root, **pipes) as process:
            if mortal:
                self.hooks.add(process)
            said = b"".join(process.communicate(json.dumps(payload).encode()))
            self.hooks.discard(process)
        if said or process.returncode > 0:
            self.complaints.append(f"{event} exited with {process.returncode}: {said.decode()[-300:]}")
        return process.returncode < 0

    def write(self, writer):
        session, file, batch = self.session_of(writer), self.root / f"file{writer}", []
        agent = {"agent_id": f"agent{writer}"} if session == "shared" else {}
        for number in range(self.each):
            line, before = f"call {number} of writer {writer}", file.read_bytes()
            call = Call(session, f"toolu_{writer}_{number}", file.name, before, before + f"{line}\n".encode())
            command, edit = {"command": f"echo {line} >> {file.name}"}, {"file_path": str(file)}
            tool, arguments = ("Edit", edit) if (number + writer) % 3 == 0 else ("Bash", command)
            batch.append(fields := {"tool_name": tool, "tool_input": arguments, "tool_use_id": call.id})
            call.killed.append(self.hook(session, "PreToolUse", True, **fields, **agent))
            if is_asked := number % ASKS == writer % ASKS:
                self.hook(session, "PermissionRequest", tool_name=tool, tool_input=arguments, **agent)
                self.hook(session, "CallStart", True, tool_use_id=call.id, **agent)
            began = time.time()
            with file.open("a") as stream:
                print(line, file=stream)
            took = (time.time() - began) * 1000
            call.killed.append(self.hook(session, "PostToolUse", True, duration_ms=took, **fields, **agent))
            if is_asked:
                self.write_result(call, agent.get("agent_id"))
            self.calls.append(call)
            if len(batch) == BATCH or number == self.each - 1:
                self.hook(session, "PostToolBatch", tool_calls=batch, **agent)
                batch = []

    def write_result(self, call, agent):
        """The transcript's row. If a call's other signs are killed, only this tells it from a denied one."""
        path = Path(transcript_of(str(self.root.with_name(f"{call.session}.jsonl")), agent))
        path.parent.mkdir(parents=True, exist_ok=True)
        message = {"content": [{"type": "tool_result", "tool_use_id": call.id}]}
        with path.open("a") as rows:
            print(
                json.dumps({"timestamp": datetime.now(timezone.utc).isoformat(), "message": message}),
                file=rows,
            )

    def keep_killing(self):
        """The kills are spread over all but the last calls."""
        span = self.writers * self.each * 0.85
        for due in sorted(self.chance.uniform(0, span) for _ in range(self.kills)):
            victim = "server" if self.chance.random() < SERVERS_SHARE else "hook"
            while not self.finished.wait(self.chance.uniform(0, 0.03)):
                if len(self.calls) >= due and (
                    self.kill_server() if victim == "server" else self.kill_hook()
                ):
                    self.killed[victim] += 1
                    break

    def kill_server(self):
        self.server.kill()
        self.server.communicate()
        self.serve()
        return True

    def kill_hook(self):
        with suppress(IndexError):
            victim = self.chance.choice(list(self.hooks))
            victim.kill()
            return victim.wait() < 0
        return False

    def check(self, sessions):
        """The figures, and all that is wrong."""
        figures, faults, by_call = Counter(), list(self.complaints), defaultdict(list)
        with closing(Project(str(self.root))) as project:
            for journal in map(project.journal, sessions):
                entries = Session.load(journal).entries
                if sorted(entries) != list(range(1, len(entries) + 1)):
                    faults.append(f"{journal.session} skips a number")
                if any(entries[each.number].call != each.call for each in journal.read_only(Entry)):
                    faults.append(f"{journal.session} gave one number to two calls")
                figures["torn lines"] += len(journal.damaged)
                for entry in entries.values():
                    by_call[journal.session, entry.call].append(entry)
            unannounced = {name_of(call.after) for call in self.calls if call.killed[0]}
            for index, call in enumerate(self.calls):
                verdict = judge(project, call, by_call[call.session, call.id], unannounced)
                figures[verdict] += 1
                if verdict not in FINE:
                    faults.append(
                        f"{call.id} ({index}) {verdict}: {call.killed} {by_call[call.session, call.id]}"
                    )
        if sum(self.killed.values()) < self.kills:
            faults.append("the writers finished before the kills did")
        kills = {f"{victim}s killed": count for victim, count in self.killed.items()}
        return {"calls": len(self.calls), **kills, **figures}, faults


# With its PreToolUse killed, a call's write looks like a save of the user's during another call.
BYSTANDER = "exact, but also holding the write of a call whose start was killed"
RAN_ON = "joined to the next call, whose start was killed, and marked uncertain"
FINE = ("exact", "exact, marked uncertain", BYSTANDER, RAN_ON, "listed as not recorded")


def judge(project, call, entries, unannounced):
    if len(entries) != 1:
        return "listed twice" if entries else "lost"
    (entry,) = entries
    if entry.gap:
        return "listed as not recorded" if any(call.killed) else "not recorded, though its hooks ran"
    own = [part for part in entry.parts if part.change.path == call.path]
    try:
        sides = own and [
            project.objects.get(side.blob) for side in (own[0].change.before, own[-1].change.after)
        ]
    except Damaged:
        return "stored copy missing"
    if sides != [call.before, call.after]:
        ran_on = sides and sides[0] == call.before and name_of(sides[1]) in unannounced and own[-1].doubt
        return RAN_ON if ran_on else "wrong bytes"
    if others := {part.change.after.blob for part in entry.parts if part not in own and not part.doubt}:
        return BYSTANDER if others <= unannounced else "holds another call's file as certain"
    return "exact, marked uncertain" if any(part.doubt for part in entry.parts) else "exact"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in {"writers": 8, "calls": 200, "kills": 300, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AGENT_UNDO_HOME"] = f"{scratch}/store"
        figures, faults = Stress(Path(scratch).resolve(), **vars(options)).run()
    for name, count in {**figures, "faults": len(faults), "seconds": round(time.monotonic() - began)}.items():
        print(f"{count:6} {name}")
    print(*faults[:20], sep="\n", end="\n" * bool(faults))
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
