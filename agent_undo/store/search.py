"""Finding a rare kind of change in all of a project's sessions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from agent_undo.model import Change
from agent_undo.store.journal import Journal, TooNew
from agent_undo.store.project import Project
from agent_undo.store.records import Entry, Outside, Record
from agent_undo.store.tail import Tail


class ChangeSearch:
    """Decodes only the lines that hold `key`, and each of them once, however often it is asked."""

    def __init__(self, key: bytes, wanted: Callable[[Change], bool]) -> None:
        self._key = key
        self._wanted = wanted
        self._read: dict[Path, tuple[Tail, list[Change]]] = {}

    def in_journals(self, project: Project) -> list[Change]:
        found = []
        for journal in project.journals():
            with suppress(TooNew):
                found += self._in_journal(journal)
        return found

    def _in_journal(self, journal: Journal) -> list[Change]:
        journal.check_format()
        tail, found = self._read.setdefault(journal.path, (Tail(journal.path), []))
        new = tail.read()
        if new.restarted:
            found.clear()
        for record in journal.decode(line for line in new.lines if self._key in line):
            found += filter(self._wanted, _changes_in(record))
        return found


def _changes_in(record: Record) -> Iterable[Change]:
    if isinstance(record, Entry):
        return (part.change for part in record.parts)
    return record.changes if isinstance(record, Outside) else ()
