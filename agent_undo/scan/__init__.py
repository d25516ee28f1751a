"""Finding what changed on disk: the scanner, the watcher, and the snapshot that they keep current."""
