"""The machine: git, files, locks, processes, settings and the watcher."""
