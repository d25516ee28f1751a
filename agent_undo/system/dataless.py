"""Files and folders that iCloud has evicted. Reading one, or anything below one, would download it."""

from __future__ import annotations

import os

DATALESS = "it is only in the cloud, and reading it would download it"
HAS_FLAGS = hasattr(os.stat_result, "st_flags")
_SF_DATALESS = 0x40000000  # from macOS's sys/stat.h; Python names it from 3.13 on


def is_dataless(found: os.stat_result) -> bool:
    return bool(getattr(found, "st_flags", 0) & _SF_DATALESS)


def is_evicted(folder: str, known: dict[str, bool]) -> bool:
    """Whether this folder or one above it is dataless. It looks from the top down, and keeps the answers."""
    if HAS_FLAGS and folder not in known:
        parent = os.path.dirname(folder)
        known[folder] = parent != folder and (is_evicted(parent, known) or is_dataless(os.lstat(folder)))
    return known.get(folder, False)
