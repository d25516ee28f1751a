"""Finding a few changes in all of a project's sessions, without decoding the others."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_undo.model import Change
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Outside
from agent_undo.store.tail import Tail

_TEXT = rb'": ?("[^"\\]*(?:\\.[^"\\]*)*")'
_PATH = re.compile(rb'"(?:path|source)' + _TEXT)
_LABEL = re.compile(rb'"label' + _TEXT)
_COPY_OF = re.compile(rb'"copy_of' + _TEXT)


class ChangeSearch:
    """Kept between commands, it reads each line once and decodes it once at most."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._tails: dict[Path, Tail] = {}
        self._lines: list[bytes] = []
        self._changes: dict[bytes, tuple[Change, ...]] = {}
        self._by_record: dict[bytes, dict[str, list[tuple[int, Change]]]] = {}
        self._by_path: dict[bytes, list[bytes]] = defaultdict(list)
        self._indexed = 0  # how many of the lines `_by_path` covers

    def catch_up(self, project: Project) -> None:
        journals = {}
        for journal in project.journals():
            with suppress(TooNew):
                journal.check_format()
                journals[journal.path] = self._tails.get(journal.path) or Tail(journal.path)
        news = [tail.read() for tail in journals.values()]
        if self._tails.keys() - journals.keys() or any(new.restarted for new in news):
            self._forget()
            self.catch_up(project)
            return
        self._tails = journals
        self._lines += (line for new in news for line in new.lines)

    def with_word(self, word: str) -> Iterator[Change]:
        """The changes of every record that has this key or value."""
        quoted = json.dumps(word).encode()
        return (change for line in self._lines if quoted in line for change in self._changes_in(line))

    def at(self, path: str) -> Iterator[tuple[int, Change]]:
        """The changes of a path, each with a moment that all changes of its call or scan share."""
        for line in self._index().get(json.dumps(path).encode(), ()):
            if line not in self._by_record:
                changes = self._changes_in(line)
                moment = min((change.id for change in changes), default=0)
                self._by_record[line] = defaultdict(list)
                for change in changes:
                    for name in change.paths:
                        self._by_record[line][name].append((moment, change))
            yield from self._by_record[line].get(path, ())

    def paths(self) -> list[str]:
        return _decoded(self._index())

    def commands(self) -> list[str]:
        return _decoded({label for line in self._lines for label in _LABEL.findall(line)})

    def copied(self) -> list[str]:
        """The files that commands were seen to copy."""
        return _decoded({path for line in self._lines for path in _COPY_OF.findall(line)})

    def _index(self) -> dict[bytes, list[bytes]]:
        for line in self._lines[self._indexed :]:
            for quoted in _PATH.findall(line):
                self._by_path[quoted].append(line)
        self._indexed = len(self._lines)
        return self._by_path

    def _changes_in(self, line: bytes) -> tuple[Change, ...]:
        if line not in self._changes:
            record = next(Journal(Path()).decode([line]), None)
            if isinstance(record, Entry):
                self._changes[line] = tuple(part.change for part in record.parts)
            else:
                self._changes[line] = record.changes if isinstance(record, Outside) else ()
        return self._changes[line]


def _decoded(strings: Iterable[bytes]) -> list[str]:
    """JSON strings as text, less the damaged ones."""
    texts = []
    for quoted in strings:
        try:
            texts.append(json.loads(quoted) if b"\\" in quoted else quoted[1:-1].decode())
        except ValueError:
            continue
    return texts
