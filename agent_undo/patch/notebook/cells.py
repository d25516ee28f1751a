"""The cell rule: undo a change to a notebook cell by cell, whatever has been run and saved since."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from agent_undo.patch import text
from agent_undo.patch.notebook.file import Json, Notebook, id_of, is_notebook, notebook_at, read, source_of
from agent_undo.patch.notebook.matching import in_order, match
from agent_undo.patch.outcome import Conflict, Note, Remark, Undone
from agent_undo.patch.reason import Reason
from agent_undo.patch.relay import Relay

# Takes a source's versions, the wanted source, and a file name that tells their language.
Settler = Callable[[Sequence[bytes], bytes, str], bytes]
_RUN = ("outputs", "execution_count")


def merge_of(path: str, after: bytes, wanted: bytes, now: bytes) -> Merge | None:
    """None unless all three are notebooks, and the change is one of more than layout."""
    if not is_notebook(path) or after == now:
        return None
    ours, theirs = read(after), read(now)
    goal = ours and read(wanted or ours.write([]))  # a notebook that was created had no cells
    return Merge(ours, goal, theirs) if ours and goal and theirs and ours.top != goal.top else None


class Merge:
    """Does to `now` what turns `after` into `wanted`."""

    def __init__(self, after: Notebook, wanted: Notebook, now: Notebook) -> None:
        self._after, self._wanted, self._now = after, wanted, now
        self._to_wanted, self._to_now = match(after, wanted), match(after, now)
        self._in_place = in_order(self._to_wanted)
        self._settler: Settler | None = None
        self._overwrite = False
        self._conflicts: list[Conflict] = []
        self._notes: list[Note] = []
        self._stale: list[Json] = []

    def undo(self) -> Undone | Conflict:
        data = self._merged()
        if self._conflicts:
            return self._conflicts[0]
        return Undone(data, (), lambda: [data], tuple(dict.fromkeys(self._notes)))

    def settled(self, settler: Settler, overwrite: bool) -> bytes:
        """The result, with each conflict in a source left to the settler. `overwrite` settles the others."""
        self._settler, self._overwrite = settler, overwrite
        return self._merged()

    def _merged(self) -> bytes:
        after, wanted = self._after, self._wanted
        cells: dict[int, Json] = dict(enumerate(self._now.cells))  # by their index now
        returning = {
            j: wanted.cells[j] for j in set(range(len(wanted.cells))) - set(self._to_wanted.values())
        }
        for i, cell in enumerate(after.cells):
            j, k = self._to_wanted.get(i), self._to_now.get(i)
            if j is None:
                if k is not None and (self._now.sources[k] == after.sources[i] or self._clash(i)):
                    del cells[k]
            elif k is None:
                if after.sources[i] != wanted.sources[j] and self._clash(i):
                    returning[j] = wanted.cells[j]
            else:
                if cell != wanted.cells[j]:
                    cells[k] = self._cell(i, j, k)
                if i not in self._in_place:
                    returning[j] = cells.pop(k)
        result = self._arranged(cells, returning)
        stale = (number for number, cell in enumerate(result, 1) if any(cell is each for each in self._stale))
        self._notes += (Note(Remark.STALE_OUTPUT, str(number)) for number in stale)
        return self._now.write(result, self._top())

    def _cell(self, i: int, j: int, k: int) -> Json:
        after, wanted, now = self._after.cells[i], self._wanted.cells[j], self._now.cells[k]
        cell = dict(now)
        source = self._source(i, j, k)
        if source != source_of(now):
            cell["source"] = self._now.spelled(source, wanted)
        for key in sorted({*after, *wanted} - {"id", "source", *_RUN}):
            is_due = after.get(key) != wanted.get(key) != now.get(key)
            # An editor changes a cell's metadata as it runs it.
            if is_due and (now.get(key) == after.get(key) or (key != "metadata" and self._clash(i))):
                _take(cell, wanted, key)
        if cell.get("cell_type") != now.get("cell_type") or self._takes_old_run(i, j, k):
            for key in _RUN:
                _take(cell, wanted, key)
        is_as_before = source == source_of(wanted) and _same_run(cell, wanted)
        if cell.get("outputs") and source != source_of(now) and not is_as_before:
            self._stale.append(cell)
        return now if cell == now else cell

    def _takes_old_run(self, i: int, j: int, k: int) -> bool:
        """Whether the outputs that the change cleared or replaced return. Those of a later run stay."""
        after, wanted, now = self._after.cells[i], self._wanted.cells[j], self._now.cells[k]
        if _same_run(after, wanted) or _same_run(now, wanted):
            return False
        if _same_run(now, after):
            return True
        is_only_a_run = self._after.sources == self._wanted.sources
        return is_only_a_run and self._clash(i)

    def _source(self, i: int, j: int, k: int) -> str:
        after, wanted, now = self._after.sources[i], self._wanted.sources[j], self._now.sources[k]
        if wanted in (after, now):
            return now
        versions, name = [_bytes(after), _bytes(now)], self._name_for(self._now.cells[k])
        if self._settler:
            return _text(self._settler(versions, _bytes(wanted), name))
        outcome = Relay(versions, _bytes(wanted), name).run()
        if isinstance(outcome, Conflict):
            self._clash(i, outcome)
            return now
        self._notes += outcome.notes
        return _text(outcome.data)

    def _name_for(self, cell: Json) -> str:
        is_python = "python" in str(self._now.top.get("metadata")).lower()
        return "cell.py" if is_python and cell.get("cell_type") == "code" else "cell.txt"

    def _clash(self, i: int, lines: Conflict | None = None) -> bool:
        """Note a conflict in a cell. Returns whether to overwrite it."""
        j, k = self._to_wanted.get(i), self._to_now.get(i)
        if lines is None or lines.line is None:
            sides = ((self._wanted, j), (self._after, i), (self._now, k))
            before, after, now = (
                () if index is None else tuple(text.split(_bytes(notebook.sources[index])))
                for notebook, index in sides
            )
            lines = Conflict(Reason.CHANGED, 1, (0, 0), before, after, now)
        span = self._after.lines_of(i, "source")
        conflict = lines._replace(step=1, span=(span.start, span.stop), line=None)
        if k is not None:
            conflict = conflict._replace(line=self._now.lines_of(k, "source").start, cell=k)
        self._conflicts.append(conflict)
        return self._overwrite

    def _arranged(self, cells: dict[int, Json], returning: dict[int, Json]) -> list[Json]:
        """The cells in order. One that returns follows the nearest that stood above it and is still there."""
        now_at = {j: self._to_now.get(i) for i, j in self._in_place.items()}
        below: dict[int, list[Json]] = defaultdict(list)
        anchor = -1
        for j, cell in enumerate(self._wanted.cells):
            k = now_at.get(j)
            if k is not None and k in cells:
                anchor = k
            elif j in returning and returning[j] is not cell:
                below[anchor].append(returning[j])
            elif j in returning and not self._is_back(cell):
                below[anchor].append({**cell, "source": self._now.spelled(source_of(cell), cell)})
        return [*below[-1], *(each for k, cell in cells.items() for each in (cell, *below[k]))]

    def _is_back(self, cell: Json) -> bool:
        """Whether the user has brought a removed cell back."""
        if id_of(cell):
            return id_of(cell) in self._now.ids
        source = source_of(cell)
        return self._now.sources.count(source) > self._after.sources.count(source)

    def _top(self) -> Json:
        """The notebook's old metadata, if the change set it and it is still as that left it."""
        wanted, after, now = (each.top.get("metadata", {}) for each in (self._wanted, self._after, self._now))
        return {"metadata": wanted} if wanted != after == now else {}


def woven(path: str, kept: bytes, forced: bytes, weave: Callable[[bytes, bytes], bytes]) -> bytes | None:
    """A notebook that has the cells of both, with the sources that differ woven. None for other files."""
    ours, theirs = notebook_at(path, kept), notebook_at(path, forced)
    if not (ours and theirs):
        return None

    def both(cell: Json, upper: str, lower: str) -> Json:
        source = _text(weave(_bytes(upper), _bytes(lower)))
        return cell if upper == lower else {**cell, "source": ours.spelled(source, cell)}

    pairs = match(ours, theirs)
    ours_at = {j: i for i, j in pairs.items()}
    below: dict[int, list[Json]] = defaultdict(list)
    anchor = -1
    for j, cell in enumerate(theirs.cells):
        anchor = ours_at.get(j, anchor)
        if j not in ours_at:
            below[anchor].append(both(cell, "", theirs.sources[j]))
    cells = below[-1]
    for i, cell in enumerate(ours.cells):
        cells += (both(cell, ours.sources[i], theirs.sources[pairs[i]] if i in pairs else ""), *below[i])
    return forced if cells == ours.cells else ours.write(cells)


def _same_run(one: Json, other: Json) -> bool:
    return all(one.get(key) == other.get(key) for key in _RUN)


def _take(cell: Json, source: Json, key: str) -> None:
    if key in source:
        cell[key] = source[key]
    else:
        cell.pop(key, None)


def _bytes(source: str) -> bytes:
    return source.encode(errors="surrogatepass")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
