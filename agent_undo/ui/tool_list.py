"""What Claude is told of its tools. The server lists them before set-up, so this imports nothing."""

INSTRUCTIONS = """\
When the user asks to undo, revert or take back a change that you made to their files, use the undo tool \
instead of editing the text back or running git. It restores exact bytes and keeps the user's later edits."""
_DESCRIPTION = """\
Take back one of your own changes to the user's files (Edit, Write, Bash or MCP, subagents' too), keeping \
everything else, the user's later edits included. It also brings back ignored data, SQLite databases and \
git's own state: a reset branch, a dropped stash, a removed .git.
1. Find the change with the history tool: by grep, file or turn, or with nothing for the newest. Each has \
a reference: "3" is one tool call, "3.2" its second hunk (or a command's second file), "3.2.1" a hunk of \
that file, "t4" all of turn 4, "9f31c2d0:3.2" one of an earlier session.
2. Call this tool with the narrowest one that matches what the user described. "3-7" and "t2-t4" are \
ranges, "last" is the newest change, and "undo PATH" takes all that you did to a file. To take back less \
than a hunk, or all that you did to some lines, pass those as they stand now: "src/a.py:14" or \
"src/a.py:14-20".
3. Report what the answer says; if it refuses, pass on the reason and do not work around it.

ref also takes "redo", "redo 3.2", "goto t2" (all files as turn 2 left them), "recover PATH" (a deleted \
file) and "help"."""

_HISTORY = """\
Find what you changed in the user's files, newest first, with the old and new text and the reference that \
the undo tool takes. grep and file search earlier sessions too. Changes nothing; works in plan mode."""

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
        "description": _HISTORY,
        "inputSchema": {
            "type": "object",
            "properties": {
                "ref": {
                    "type": "string",
                    "description": 'Empty lists. Or "show 3", "turns", "diff --agent-only", "blame PATH".',
                },
                "grep": {
                    "type": "string",
                    "description": "Text in the old or new lines, a path or a command.",
                },
                "file": {"type": "string", "description": "A path, a folder, a glob or a bare file name."},
                "turn": {"type": "string", "description": 'Such as "t3" or "t2-t4".'},
                "before": {"type": "string", "description": "For the next page, as the last answer says."},
            },
        },
        "annotations": {"readOnlyHint": True},
        "_meta": {"anthropic/alwaysLoad": True},
    },
]
