"""Take back any one change that Claude Code made, and keep your own work."""

__version__ = "0.2.0"
