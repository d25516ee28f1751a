"""Answering a hook or a status line. Whatever goes wrong here, the tool call runs.

A call that is recorded without the daemon waits for every import, so what few events need is imported late.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import NamedTuple

from agent_undo.app.context import Caller
from agent_undo.app.hooks import Abandoned, EarlyAnswer, HookDispatcher, update_indexes
from agent_undo.claude import answers
from agent_undo.claude.events import Event
from agent_undo.daemon import late_start
from agent_undo.record import handlers, missed
from agent_undo.system import files, places, wire
from agent_undo.system.locks import Busy
from agent_undo.ui.lines import clean
from agent_undo.ui.wording import phrases

_SERVER_IS_SILENT = (
    "Its server does not answer. In Claude Code, reconnect plugin:agent-undo:undo under /mcp. "
    "/agent-undo works without it."
)


class _Request(NamedTuple):
    verb: str
    time: str
    folder: str
    pid: str
    env_file: str
    payload: bytes

    @classmethod
    def read(cls, request: bytes) -> _Request:
        *fields, payload = request.split(b"\0", 5)
        verb, time, folder, pid, env_file = map(os.fsdecode, fields)
        return cls(verb, time, folder, pid, env_file, payload)

    def event(self) -> Event:
        return Event.parse(self.payload, float(self.time), self.folder, self.pid, self.env_file)


def answer_alone(request: bytes, hook_waits: Callable[[], bool] = lambda: True) -> None:
    """Answer a hook in its own process, as there is no daemon to do it."""
    dispatcher = HookDispatcher()
    try:
        reply = respond(dispatcher, request, hook_waits)
    except Abandoned:
        return
    with contextlib.suppress(Exception):  # what is left undone here, the next event does
        dispatcher.finish()
        update_indexes(dispatcher.take_ended_turns())
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()


def respond(
    dispatcher: HookDispatcher,
    request: bytes,
    hook_waits: Callable[[], bool] = lambda: True,
    early: EarlyAnswer | None = None,
) -> bytes:
    """The reply to a request. Raises Abandoned if it comes too late to be recorded."""
    asked = _Request.read(request)
    if asked.verb == "ping":
        watchers = {root: recorder.watcher for root, recorder in dispatcher.recorders.items()}
        return json.dumps(
            {root: w.trouble if w else "the watcher setting is off" for root, w in watchers.items()}
        ).encode()
    if asked.verb == "statusline":
        return _status_line(dispatcher, asked.payload, asked.folder)
    if asked.verb == wire.DISPLAY:
        return _display(dispatcher, asked.payload, asked.folder)
    try:
        event = asked.event()
    except (ValueError, RecursionError) as error:
        answer = _tell_once(asked.pid or str(date.today()), f"a hook's input was not understood ({error})")
    else:
        answer = _answer(dispatcher, event, hook_waits, early, asked.verb == wire.ATTENDED_HOOK)
    return json.dumps(answer).encode() + b"\n" if answer else b""


def note_unanswered(dispatcher: HookDispatcher, request: bytes) -> None:
    """Note a call whose hook was gone before its answer, as it may have run ahead of the scan."""
    with contextlib.suppress(ValueError, RecursionError):
        event = _Request.read(request).event()
        if event.name == "PreToolUse":
            dispatcher.notebook.add(event, handlers.START_MISSED)


def _answer(
    dispatcher: HookDispatcher,
    event: Event,
    hook_waits: Callable[[], bool],
    early: EarlyAnswer | None,
    is_attended: bool,
) -> answers.Answer:
    if event.name == "UserPromptExpansion":
        from agent_undo.ui.slash import answer_hook

        return {} if event.slash_arguments is None else answer_hook(event, event.slash_arguments)
    try:
        late_start.replay_start(dispatcher, event)
        handled = dispatcher.handle(event, hook_waits, None if late_start.has_news(event) else early)
    except Abandoned:
        raise
    except Exception as error:
        is_busy = isinstance(error, Busy)
        if not is_busy:
            with contextlib.suppress(Exception):
                dispatcher.reset()
        reason = missed.reason_for(error)
        dispatcher.notebook.add(event, reason)
        if (early and early.is_given) or event.starts_call or event.name == "Interrupt":
            return {}  # nobody would hear it
        return {**_permission(event, str(error) if is_busy else ""), **_tell_once(event.session, reason)}
    if handled.news:
        from agent_undo.ui.wording import notes

        answer = answers.to_claude(event.name, notes.for_claude(handled.news))
    elif handled.unsaved and is_attended and event.name == "PreToolUse" and event.may_ask:
        answer = answers.permission("ask", clean(phrases.unsaved(handled.unsaved)))
    else:
        answer = _permission(event)
    warnings = []
    if handled.bad_settings:
        warnings.append(f"{handled.bad_settings} Until then the last good settings apply.")
    if handled.uncovered:
        warnings.append(phrases.uncovered(handled.uncovered))
    if handled.keeps_more:
        warnings.append(phrases.keeps_more(str(places.settings_file())))
    if warnings:
        answer = {**answer, **answers.to_user(clean(f"agent-undo: {' '.join(warnings)}"))}
    return late_start.with_news(answer, event)


def _permission(event: Event, obstacle: str = "") -> answers.Answer:
    """Refuse a call of our own tool that would hang, and allow one that only reads.

    All else is left to the user's permission rules, whose question then says what the call would do.
    """
    if event.name != "PreToolUse" or not event.is_own_tool:
        return {}
    if wire.own_server_is_silent(wire.socket_folder(str(places.runtime()))):
        obstacle = _SERVER_IS_SILENT
    if obstacle:
        return answers.permission("deny", f"agent-undo did nothing. {obstacle}")
    from agent_undo.ui import tools

    if tools.only_reads(event.tool_input):
        return answers.permission("allow", "It only reads agent-undo's history.")
    may_be_asked = event.text("permission_mode") not in ("bypassPermissions", "dontAsk", "plan")
    arguments = tools.with_effect(event, may_be_asked)
    return answers.with_input(arguments) if arguments != event.tool_input else {}


def _tell_once(session: str, reason: str) -> answers.Answer:
    kind = "".join(filter(str.isalnum, f"{session[:40]}{reason.partition('(')[0][:60]}"))
    for folder in (places.runtime() / "told", Path(tempfile.gettempdir(), f"agent-undo-{os.getuid()}")):
        try:
            (files.private_folder(folder) / kind).mkdir(mode=0o700)
            break
        except OSError:
            if os.path.isdir(folder / kind):
                return {}
    return answers.to_user(clean(f"agent-undo is not recording: {reason}. See /agent-undo doctor"))


def _status_line(dispatcher: HookDispatcher, payload: bytes, folder: str) -> bytes:
    from agent_undo.ui.wording.status import status_line

    try:
        given = json.loads(payload)
        session, cwd = given.get("session_id"), given.get("cwd")
    except (ValueError, AttributeError):
        session = cwd = None
    caller = Caller(
        folder or cwd or os.getcwd(), session or os.environ.get("CLAUDE_CODE_SESSION_ID"), seen_by_claude=True
    )
    text = status_line(dispatcher.status(caller))
    return clean(text).encode() + b"\n" if text else b""


def _display(dispatcher: HookDispatcher, payload: bytes, folder: str) -> bytes:
    from agent_undo.ui.display import display

    asked = json.loads(payload)
    caller = Caller(folder or asked["cwd"], asked["session_id"], seen_by_claude=True)
    status = dispatcher.status(caller, with_controls=True)
    return json.dumps(display(status, asked.get("ended", ()), asked.get("unplaced", ()))).encode()
