"""An outcome's words and its ways on as command lines, so that an editor shows them and decides nothing."""

from __future__ import annotations

from dataclasses import dataclass, replace

from agent_undo.app.outcome import Outcome
from agent_undo.ui import grammar, json, lines
from agent_undo.ui.grammar import CommandLine
from agent_undo.ui.offers import Offer, offers
from agent_undo.ui.wording import outcomes, phrases
from agent_undo.undo.next_steps import Option


@dataclass(frozen=True)
class Way:
    key: str
    label: str
    arguments: list[str]


def described(result: Outcome, line: CommandLine, command: str) -> dict[str, object]:
    """The outcome's JSON. Its message leaves a new session out, as opening that is the editor's job."""
    said = [
        *phrases.remarks(result.remarks, command),
        *outcomes.outcome(replace(result, branch=None), command),
    ]
    return {**json.fields_of(result), "message": lines.plain(said), "ways": _ways_on(result, line)}


def _ways_on(result: Outcome, line: CommandLine) -> list[Way]:
    values = {flag: value for flag, value in line.values.items() if flag != "--live"}
    line = replace(line, values={**values, "--session": result.session})
    return [Way(offer.key, offer.label, _taking(offer, line).words()) for offer in offers(result)]


def _taking(offer: Offer, line: CommandLine) -> CommandLine:
    values = {**line.values, **{Option(name).flag: is_set for name, is_set in offer.options.items()}}
    line = replace(line, values={flag: value for flag, value in values.items() if value is not False})
    if offer.refs:  # a place among them is quoted as for typing
        line = replace(line, name=line.command, operands=grammar.split(" ".join(offer.refs)))
    return line
