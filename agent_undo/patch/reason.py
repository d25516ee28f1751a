"""Why a hunk cannot be undone."""

from enum import Enum


class Reason(Enum):
    """Each value reads on from "because"."""

    CHANGED = "its lines have changed since"
    AMBIGUOUS = "its lines cannot be told from similar ones"
    REINDENTED = "the code there has been re-indented"
    SEAM = "text was added where the deleted lines would return"
    SURROUNDINGS = "the lines around the deleted ones have changed"
    OVERLAP = "two of its hunks now claim the same place"
    BINARY = "the file has changed since and is not text"
    TOO_LARGE = "the file is too large and repetitive to find the place safely"
