"""`afterword-hook`: owns stdout, the exit code and the deadline, so that no failure can block anything."""

from __future__ import annotations

import _thread
import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from afterword.clients.client import Client, Event
    from afterword.hooks.turn import Answer, Turn

CONTINUE = b'{"continue": true}'
_DEFAULT_DEADLINE = 5.0
_WATCH_INTERVAL, _PAUSE = 0.05, 0.01


class _Process:
    """One run. Whichever of the work and the watchdog finishes first gives the only answer."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.deadline = self.started + _DEFAULT_DEADLINE
        self.handling: tuple[Turn, Answer] | None = None
        self._answering = _thread.allocate_lock()

    def work(self, arguments: list[str], by_system: bool) -> bytes:
        # Imported here, so that even a broken installation fails open.
        from afterword import clients
        from afterword.clients.client import BEFORE_TOOL, Event
        from afterword.hooks import wire

        given, event = wire.parse_arguments(arguments), None
        client = clients.get(given.client)
        if given.is_tool_event:
            client, event = wire.read_event(client, given.event)
            if event is None:
                return CONTINUE
            if event.name == BEFORE_TOOL:
                is_idle = _names_no_rule(event)
            else:
                event = _mark_if_external(client, event)
                is_idle = _finish_early(client, event)
            if is_idle:
                return CONTINUE
        from afterword.hooks.turn import Answer, Turn, read_settings

        if by_system:
            from afterword.hooks.copy import leave_flags_and_tidy

            leave_flags_and_tidy(given)
        # The settings come first: their deadline also covers a client that is slow to send its input.
        settings, answer, unread = read_settings(given), Answer(), Event(given.event)
        turn = Turn(client, unread, settings, self.started)
        self.handling, self.deadline = (turn, answer), turn.deadline
        if event is None:
            client, event = wire.read_event(client, given.event)
        turn = Turn(client, event or unread, settings, self.started)
        self.handling = turn, answer
        if event is not None:
            handle = _handle if client.waits_for_start or turn.is_probe or event.agent else _handle_in_order
            handle(turn, answer)
        return client.write(turn.event.name, answer.finished())

    def watch(self) -> None:
        """End the run at its deadline. Unlike a signal, a thread can do so during a C call such as DNS."""
        while time.monotonic() < self.deadline:
            time.sleep(_WATCH_INTERVAL)
        self.finish(CONTINUE, TimeoutError())

    def finish(self, output: bytes, error: BaseException | None = None) -> NoReturn:
        self._answering.acquire()
        try:
            failure = _kind_of(error) if error else ""
            try:
                if failure and self.handling:
                    turn, answer = self.handling
                    output = turn.client.write(turn.event.name, answer.failed(failure))
            finally:
                os.write(1, output)
            if self.handling:
                _record_outcome(*self.handling, failure)
                failure = failure or self.handling[1].trouble
            if failure:
                _complain(failure)
        finally:
            os._exit(0)  # also saves the interpreter's shutdown, a tenth of the run


def _names_no_rule(event: Event) -> bool:
    """Tell from the table alone, without even the settings, that a call which is about to run can do so."""
    from afterword.base import folders
    from afterword.workspace import triggers

    if not (event.command or event.edits):
        return True
    ours = folders.find()
    table = triggers.read_table(ours, event.cwd)
    return table is not None and table.is_current(ours) and not triggers.holding(table, event)


def _mark_if_external(client: Client, event: Event) -> Event:
    """Mark the turn if this call read outside text, before the settings or a lock can fail or delay it."""
    from afterword.base import folders
    from afterword.base.lean import hashed_session
    from afterword.workspace import triggers

    if not event.external and triggers.may_fetch(event.command):
        from afterword.workspace.fetching import fetches

        event = event._replace(external=fetches(event.command))
    if folders.variable("AFTERWORD_PROBE"):
        return event
    ours, id = folders.find(), hashed_session(client.name, event.session)
    if event.external:
        from afterword.workspace.session import Session

        Session(ours, id).mark_external()
    if not event.tool.startswith(client.external_tools):  # those have a hook of their own
        triggers.note_tool_hook(ours, id)
    return event


def _finish_early(client: Client, event: Event) -> bool:
    """Record a finished call's edits, and tell whether it needs nothing else, not even the settings.

    It needs more if it failed, read outside text, is the turn's first edit, loads rules or fires a trigger.
    """
    from afterword.base import folders
    from afterword.base.lean import hashed_session
    from afterword.clients.client import edited
    from afterword.workspace import triggers

    if not event.tool:
        return True
    if event.external or (event.failed and event.command):
        return False
    ours = folders.find()
    if paths := edited(event):
        from afterword.workspace import edits

        if not edits.add(ours, hashed_session(client.name, event.session), event.cwd, paths):
            return False
    elif event.paths:
        from afterword.hooks import nested

        if nested.is_first_read(ours, client.name, event):
            return False
    table = triggers.read_table(ours, event.cwd)
    return table is not None and table.is_current(ours) and not triggers.hits(table, event)


def _handle(turn: Turn, answer: Answer) -> None:
    try:
        _handler_of(turn.event.name)(turn, answer)
        if turn.has_opened_workspace:
            _tell_news(turn, answer)
        if given_to_model := answer.hold or answer.finished().context:
            turn.session.count_tokens(given_to_model)
    finally:
        turn.session.save()


def _tell_news(turn: Turn, answer: Answer) -> None:
    """Tell the user any news of the project or the team's gateway."""
    if turn.shows_notices and turn.here.project.news and "hook" not in turn.here.project.told:
        from afterword.workspace.linking import tell

        if news := tell(turn.here, "hook", is_heard=turn.has_person):  # the folder has joined or left one
            answer.messages.insert(0, news)
    if turn.has_gateway:
        from afterword.hooks import notices

        notices.of_team(turn, answer)


def _handle_in_order(turn: Turn, answer: Answer) -> None:
    """Let the start's hook go before the first prompt's, which runs beside it, or both would give a note."""
    from afterword.base.files import keep_newest, write_record
    from afterword.base.lean import suppress
    from afterword.workspace.session import SESSIONS_KEPT

    mark = os.path.join(turn.folders.state, "started", turn.session.id)
    if turn.event.name == "SessionStart":
        with suppress(OSError):
            os.unlink(mark)  # of a session that is resumed
    elif turn.event.name == "UserPromptSubmit":
        # Not a lock: a start that hangs must leave the prompt time to note a request for privacy.
        until = time.monotonic() + (turn.deadline - time.monotonic()) / 3
        while not os.path.exists(mark) and time.monotonic() < until:
            time.sleep(_PAUSE)
    try:
        _handle(turn, answer)
    finally:
        if not os.path.exists(mark):
            with suppress(OSError):
                write_record(mark, {})
                keep_newest(os.path.dirname(mark), SESSIONS_KEPT)


def _handler_of(event: str) -> Callable[[Turn, Answer], None]:
    """Import the handler of one of `EVENTS`, and no other."""
    match event:
        case "SessionStart" | "SubagentStart":
            from afterword.hooks.start import handle
        case "UserPromptSubmit":
            from afterword.hooks.prompt import handle
        case "PostToolUse" | "PostToolUseFailure":
            from afterword.hooks.tool import handle
        case "PreToolUse":
            from afterword.hooks.before_tool import handle
        case "Stop" | "StopFailure":
            from afterword.hooks.stop import handle
    return handle


def _record_outcome(turn: Turn, answer: Answer, failure: str) -> None:
    """Note for `doctor` how the hook fared."""
    from afterword.workspace import outcomes

    if turn.is_probe:
        return
    if failure and answer.is_proposing:
        outcomes.count_dropped(turn.folders)
    outcomes.record_outcome(turn.folders, turn.client.name, turn.event.name, failure or answer.trouble)


def _complain(failure: str) -> None:
    line = f"afterword-hook: {failure}; carrying on. See `afterword doctor`.\n"
    try:
        from afterword.base.program import named

        line = named(line)
    finally:  # even if the installation is broken
        os.write(2, os.fsencode(line))


def _kind_of(error: BaseException) -> str:
    """Name a failure, but never by its message, which might quote the input."""
    if isinstance(error, TimeoutError):
        return "timeout"
    return str(getattr(error, "kind", None) or type(error).__name__)


def main(by_system: bool = False) -> NoReturn:
    """Answer one event. `by_system` says that the command is one that `system-config` printed."""
    gc.disable()
    process = _Process()
    try:
        _thread.start_new_thread(process.watch, ())
        output = process.work(sys.argv[1:], by_system)
    except BaseException as error:
        process.finish(CONTINUE, error)
    process.finish(output)
