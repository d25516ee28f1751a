"""What ends a command early. Each error names its cause, and the next step where there is one."""

from __future__ import annotations


class UndoError(Exception):
    status = 3

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause} {hint}".strip())
        self.cause = cause
        self.hint = hint


class Refused(UndoError):
    """The request is well formed, but cannot be met. Nothing was changed."""

    status = 1


class UsageError(UndoError):
    """The command line or the settings are wrong."""

    status = 2


class Fault(UndoError):
    """The machine or the store let us down."""
