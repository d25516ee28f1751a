"""Branching a conversation at a turn. The old transcript is only ever read.

`find_cut` validates and plans, so that a command can refuse before it changes a file;
`write_branch` then writes the new session.
"""

from agent_undo.claude.branch_files import discard_branch, write_branch
from agent_undo.claude.cuts import Cut, Prompt, find_cut
from agent_undo.claude.digest import cut_text

__all__ = ["Cut", "Prompt", "cut_text", "discard_branch", "find_cut", "write_branch"]
