"""Writing a cut conversation as a new session, beside the old one.

Rows are copied byte for byte, but for the session's id. Of the rows outside the chain only known
settings are carried over, since the others quote prompts and requests of any turn.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import BinaryIO

from agent_undo.claude import jsonl
from agent_undo.claude.cuts import Cut
from agent_undo.claude.jsonl import Record
from agent_undo.claude.outcomes import epoch
from agent_undo.claude.transcript import Kind, Row
from agent_undo.errors import Fault, Refused

_RUN = 1 << 16  # bytes
_AGENT = re.compile(rb'agentId"?: ?"?([\w-]+)')
_SUMMARY_PREFACE = (
    "The conversation went on from here, and that part was replaced by the summary below. "
    "The changes to files that it describes were not undone.\n\nSummary:\n"
)


def write_branch(cut: Cut, session_id: str, summary: str | None = None) -> str:
    """Write the kept rows, then the summary if there is one. Returns the new transcript's path."""
    if not re.fullmatch(r"[\w-]+", session_id):
        raise ValueError(f"not a session id: {session_id!r}")
    old = Path(cut.transcript.path)
    new = old.with_name(f"{session_id}.jsonl")
    if new.exists() or new.with_suffix("").exists():
        raise Refused(f"There already is a session {session_id}.")
    draft = new.with_suffix(".part")
    try:
        with open(old, "rb") as source, _create(draft) as target:
            copier = _Copier(old, new)
            _write_rows(cut, copier, source, target)
            target.write(_ending(cut, source, session_id, summary))
            target.flush()
            os.fsync(target.fileno())
        copier.copy_agents(cut.time)
        copier.copy_saved_results()
        os.replace(draft, new)
    except BaseException as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        shutil.rmtree(new.with_suffix(""), ignore_errors=True)
        if isinstance(error, EOFError):
            raise Fault("The transcript was rewritten while it was being copied.", "Try again.") from error
        if isinstance(error, OSError):
            raise Fault(f"Cannot write the new session in {new.parent}: {error.strerror}.") from error
        raise
    return str(new)


def discard_branch(path: str) -> None:
    """Remove what `write_branch` wrote."""
    try:
        Path(path).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(Path(path).with_suffix(""))
    except OSError as error:
        raise Fault(f"Cannot remove {path}: {error.strerror}.") from error


class _Copier:
    """Copies rows into the new session, and then the files that those rows refer to."""

    def __init__(self, old: Path, new: Path) -> None:
        self.old = old.with_suffix("")
        self.new = new.with_suffix("")
        self.old_id = os.fsencode(old.stem)
        self.new_id = os.fsencode(new.stem)
        self.agents: set[bytes] = set()
        self.results: set[bytes] = set()
        self._session = self._swap(b'"sessionId":"%s"')
        self._folder = self._swap(b"/%s/tool-results/")
        self._file = self._swap(b"/%s.jsonl")
        self._result = re.compile(re.escape(self._folder[0]) + rb"([\w-]+(?:\.[\w-]+)*)")

    def _swap(self, pattern: bytes) -> tuple[bytes, bytes]:
        return pattern % self.old_id, pattern % self.new_id

    def copy_run(self, source: BinaryIO, target: BinaryIO, run: list[Row]) -> None:
        """Copy adjacent rows, in one go unless something in them needs a closer look."""
        start, end = run[0].start, run[-1].end
        if len(run) > 1:
            source.seek(start)
            data = source.read(end - start)
            plain = b"agentId" not in data and b"/" + self.old_id not in data
            if plain and len(data) == end - start and data.endswith(b"\n"):
                target.write(data.replace(*self._session))
                return
        for row in run:
            self.copy_row(source, target, row.start, row.end, row.kind)

    def copy_row(self, source: BinaryIO, target: BinaryIO, start: int, end: int, kind: Kind) -> None:
        piece = b""
        for piece in jsonl.pieces(source, start, end):
            piece = piece.replace(*self._session)
            # What the model or the user wrote stays word for word; thinking is even signed.
            if kind is not Kind.REPLY and kind is not Kind.PROMPT:
                if b"agentId" in piece:
                    self.agents.update(_AGENT.findall(piece))
                if self._folder[0] in piece:
                    self.results.update(self._result.findall(piece))
                    piece = piece.replace(*self._folder)
                if kind is Kind.SUMMARY:  # it invites the model to read the transcript, cut turns and all
                    piece = piece.replace(*self._file)
            target.write(piece)
        if not piece.endswith(b"\n"):
            if source.read(1) not in (b"", b"\n"):
                raise EOFError
            target.write(b"\n")

    def copy_agents(self, until: float | None) -> None:
        """Copy the subagents that the kept rows started, and theirs, as they stood at the cut."""
        waiting = {os.fsencode(path.stem[6:]): path for path in self.old.glob("subagents/**/agent-*.jsonl")}
        while needed := self.agents & waiting.keys():
            path = waiting.pop(min(needed))
            copy = self.new / path.relative_to(self.old)
            with open(path, "rb") as index, open(path, "rb") as source, _create(copy) as target:
                for start, end, kind in _agent_rows(index, until):
                    self.copy_row(source, target, start, end, kind)
            self._copy_file(path.with_suffix(".meta.json"))

    def copy_saved_results(self) -> None:
        for name in self.results:
            path = self.old / "tool-results" / os.fsdecode(name)
            for file in path.rglob("*") if path.is_dir() else [path]:
                self._copy_file(file)

    def _copy_file(self, path: Path) -> None:
        if path.is_file():  # the client clears old ones away
            with open(path, "rb") as source, _create(self.new / path.relative_to(self.old)) as target:
                shutil.copyfileobj(source, target)


def _write_rows(cut: Cut, copier: _Copier, source: BinaryIO, target: BinaryIO) -> None:
    tree = cut.transcript
    if os.fstat(source.fileno()).st_ino != tree.inode:
        raise EOFError
    for run in _runs(tree.rows[index] for index in cut.kept):
        copier.copy_run(source, target, run)
    for start, end in tree.replacements:
        if cut.kept and start < tree.rows[cut.kept[-1]].start:
            copier.copy_row(source, target, start, end, Kind.OTHER)


def _runs(rows: Iterable[Row]) -> Iterator[list[Row]]:
    run: list[Row] = []
    for row in rows:
        if run and (row.start != run[-1].end or row.end - run[0].start > _RUN):
            yield run
            run = []
        run.append(row)
    if run:
        yield run


def _agent_rows(file: BinaryIO, until: float | None) -> Iterator[tuple[int, int, Kind]]:
    for start, end, record in jsonl.records(file):
        if "parentUuid" in record:
            # A later turn can send a subagent more to do.
            with contextlib.suppress(ValueError):
                if until is not None and epoch(str(record.get("timestamp"))) >= until:
                    return
            yield start, end, Kind.REPLY if record.get("type") == "assistant" else Kind.OTHER
        elif record.get("type") in ("content-replacement", "fork-context-ref"):
            yield start, end, Kind.OTHER


def _ending(cut: Cut, source: BinaryIO, session_id: str, summary: str | None) -> bytes:
    rows = [{**setting, "sessionId": session_id} for setting in cut.transcript.settings.values()]
    if summary is not None:
        body: Record = {
            "type": "user",
            "message": {"role": "user", "content": _SUMMARY_PREFACE + summary},
            "isCompactSummary": True,
        }
        rows.append(_next_row(cut, source, session_id, body))
    elif cut.is_empty:
        # The client resumes no session without a row, and does not send a notice to the model.
        notice = "This conversation was rewound to its start."
        body = {"type": "system", "subtype": "informational", "content": notice, "level": "info"}
        rows.append(_next_row(cut, source, session_id, body))
    return b"".join(map(jsonl.encode, rows))


def _next_row(cut: Cut, source: BinaryIO, session_id: str, body: Record) -> Record:
    source.seek(cut.transcript.rows[cut.kept[-1] if cut.kept else 0].start)
    for _, _, last in jsonl.records(source):
        return {
            "parentUuid": last["uuid"] if cut.kept else None,
            "isSidechain": False,
            **body,
            "uuid": str(uuid.uuid4()),
            "timestamp": datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            **{
                key: last[key]
                for key in ("userType", "entrypoint", "cwd", "version", "gitBranch")
                if key in last
            },
            "sessionId": session_id,
        }
    raise EOFError


def _create(path: Path) -> BinaryIO:
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700)
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", buffering=1 << 16)
