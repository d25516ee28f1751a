"""The Python names that are offered, and their signatures as data."""

import dataclasses
import inspect
from enum import Enum
from importlib import import_module

OFFERED = {
    "agent_undo": "__version__",
    "agent_undo.errors": "UndoError Refused UsageError Fault",
    "agent_undo.ui.main": "main",
    "agent_undo.patch.reverse": "reverse Reversed Conflict Place Reason",
    "agent_undo.claude.branching": "find_cut write_branch discard_branch cut_text Cut Prompt",
    "agent_undo.store.coverage": "SECRETS",
    "agent_undo.store.records": "Verb",
    "agent_undo.undo.plan": "Options Cause Concern",
    "agent_undo.undo.transaction": "Interrupted",
    "agent_undo.app.blame": "blame Blame BlamedLine",
    "agent_undo.app.context": "Caller Remarks NothingRecorded",
    "agent_undo.app.conversation": "rewind summarize",
    "agent_undo.app.demo": "demo Demo",
    "agent_undo.app.doctor": "doctor Report Check",
    "agent_undo.app.listing": "list_entries keep Query Listing",
    "agent_undo.app.outcome": "Outcome Done NotDone InTheWay Notice Branch",
    "agent_undo.app.recover": "recover",
    "agent_undo.app.references": "Filter",
    "agent_undo.app.showing": "show diff Diff FileDiff HunkDiff",
    "agent_undo.app.status": "status Status",
    "agent_undo.app.statusline_setup": "install uninstall SetUp",
    "agent_undo.app.travel": "turns mark goto Way Turns TurnView Marked",
    "agent_undo.app.undoing": "undo redo",
    "agent_undo.app.upkeep": "list_sessions collect purge Sessions SessionView Freed",
    "agent_undo.app.views": "EntryView PartView HunkView",
}
REQUIRED = "required"


def describe_module(module):
    return {name: _describe(getattr(import_module(module), name)) for name in OFFERED[module].split()}


def _describe(value):
    if not callable(value):
        return {"type": type(value).__name__}
    if not inspect.isclass(value):
        return {"parameters": _parameters(value)}
    if issubclass(value, Enum):
        return {"members": {member.name: member.value for member in value}, "properties": _properties(value)}
    if issubclass(value, Exception):
        bases = dict.fromkeys((base.__name__ for base in value.__mro__), True)
        return {"parameters": _parameters(value.__init__), "bases": bases, "status": value.status}
    return {"parameters": _parameters(value), "properties": _properties(value)}


def _properties(kind):
    return {name: True for name, value in vars(kind).items() if isinstance(value, property)}


def _parameters(function):
    """By name: each one's position, kind and default. A dataclass's parameters are its fields."""
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: {"position": position, "kind": each.kind.name, "default": _default(each.default)}
        for position, each in enumerate(parameters)
    }


def _default(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    if dataclasses.is_dataclass(value):
        return {name: _default(each) for name, each in vars(value).items()}
    return repr(value)
