"""One wording for every front end. `command` is what the reader types: /agent-undo or agent-undo."""
