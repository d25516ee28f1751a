"""The entry point under the name that installed commands and status line scripts hold."""

from agent_undo.main import main

__all__ = ["main"]
