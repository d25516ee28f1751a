"""What Claude is told of its tools. The server lists them before set-up, so this imports nothing."""

INSTRUCTIONS = """\
When the user asks to undo, revert or take back a change that you made to their files, use the undo tool \
instead of editing the text back or running git. It restores exact bytes and keeps the user's later edits."""
_DESCRIPTION = """\
Take back one of your own changes to the user's files (Edit, Write, Bash or MCP, subagents' too), keeping \
everything else, the user's later edits included. It also brings back ignored data, SQLite databases and \
git's own state: a reset branch, a dropped stash, a removed .git.
1. Call it with no ref to list the changes, newest first. Each has a reference: "3" is one tool call, "3.2" \
its second hunk (or a command's second file), "3.2.1" a hunk of that file, "t4" all of turn 4.
2. Pick the narrowest one that matches what the user described. If unsure, pass ref "show 3" to see the \
diff, or "list --grep TEXT" to search the changed lines.
3. Call it with that ref. To take back less than a hunk, or all that you did to some lines, pass those \
as they stand now: "src/a.py:14" or "src/a.py:14-20". Report what the answer says; if it refuses, pass on \
the reason and do not work around it.
ref also takes "redo", "redo 3.2", "goto t2" (all files as turn 2 left them), "recover PATH" (a deleted \
file), "turns", "diff t2", "blame PATH:LINE" and "help"."""
TOOLS = [
    {
        "name": "undo",
        "description": _DESCRIPTION,
        "inputSchema": {
            "type": "object",
            "properties": {
                "ref": {
                    "type": "string",
                    "description": 'Empty lists the changes; "3.2" or "3.1 5" undoes those.',
                },
                "why": {"type": "string", "description": "The user's reason, for the record."},
                "dry_run": {"type": "boolean", "description": "Only show what would change."},
                "cascade": {
                    "type": "boolean",
                    "description": "Also undo your later changes to the same lines.",
                },
                "markers": {
                    "type": "boolean",
                    "description": "After a refusal, write conflict markers. Ask first.",
                },
                "delete_created": {"type": "boolean", "description": "Remove files that the change created."},
                "uncertain": {
                    "type": "boolean",
                    "description": "Include changes that may be the user's. Ask first.",
                },
            },
        },
        "_meta": {"anthropic/alwaysLoad": True},
    },
    {
        "name": "history",
        "description": "Read what you changed in the user's files. Changes nothing; works in plan mode.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "ref": {
                    "type": "string",
                    "description": 'Empty lists the changes. Or "show 3", "turns", "diff t1", "blame PATH".',
                }
            },
        },
        "annotations": {"readOnlyHint": True},
        "_meta": {"anthropic/alwaysLoad": True},
    },
]
