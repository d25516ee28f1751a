"""The machine: git, files, locks, processes and settings."""
