"""Names on a disk that ignores case and Unicode form, as a Mac's does."""

from __future__ import annotations

import os
from unicodedata import normalize


def folded(name: str) -> str:
    """What all spellings of a name have in common."""
    return normalize("NFD", normalize("NFD", name).casefold())


class Spelling:
    """Asks the disk how paths are spelled. It remembers folders, so use one for one look only."""

    def __init__(self) -> None:
        self._folders = {"": ""}
        self._listings: dict[str, tuple[set[str], dict[str, str]]] = {}

    def on_disk(self, location: str) -> str:
        """An absolute path as the disk has it, as far as it exists."""
        folder, _, name = location.rpartition("/")
        if folder not in self._folders:
            asked = ""
            for each in folder.split("/")[1:]:
                above = self._folders[asked]
                asked += f"/{each}"
                if asked not in self._folders:
                    self._folders[asked] = f"{above}/{self._name_in(above, each)}"
        folder = self._folders[folder]
        return f"{folder}/{self._name_in(folder, name)}"

    def _name_in(self, folder: str, name: str) -> str:
        # An ordinary disk knows none of these, which spares a listing.
        others = {name.upper(), name.lower(), normalize("NFC", name), normalize("NFD", name)} - {name}
        if not any(os.path.lexists(f"{folder}/{other}") for other in others):
            return name
        if folder not in self._listings:
            try:
                names = os.listdir(folder or "/")
            except OSError:
                return name
            self._listings[folder] = set(names), {folded(each): each for each in names}
        listed, by_folded = self._listings[folder]
        if name in listed or not os.path.lexists(f"{folder}/{name}"):
            return name
        return by_folded.get(folded(name), name)
