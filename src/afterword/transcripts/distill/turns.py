"""Read a transcript as turns: the prompt, the commands that failed, and the final reply."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from afterword import clients
from afterword.base.lean import digest
from afterword.clients.transcript import ASSISTANT, TOOL, USER, Call
from afterword.redaction.redact import safe_ends
from afterword.transcripts.sessions import transcript as reader
from afterword.transcripts.sessions.database import Transcript
from afterword.transcripts.sessions.transcript import Message

_PROMPT, _REPLY, _COMMAND, _ERROR = 2_400, 2_400, 240, 320  # characters; of more, both ends are kept
_MOST_FAILURES = 5
_MOST_RUNNING = 100


@dataclass
class Turn:
    transcript: Transcript
    prompt: Message  # without text if nobody typed it, as after a slash command or a background task
    reply: str = ""
    failures: list[Call] = field(default_factory=list)
    retries: dict[str, str] = field(default_factory=dict)  # by a failure's id, the first retry that worked
    external: bool = False  # it used a web or MCP tool

    @property
    def id(self) -> str:
        """The same in a fork, which copies its parent's turns."""
        return digest("turn", self.transcript.harness, str(self.prompt.fingerprint))[:32]

    @property
    def ending(self) -> str:
        """Changes if the turn was still going on when it was read."""
        return digest(self.reply)[:8]

    def passage(self) -> dict[str, str]:
        """All that is ever sent or shown of it, redacted and bounded."""
        failed = []
        for call in self.failures:
            failed += [f"$ {safe_ends(call.command, _COMMAND)}", safe_ends(call.error, _ERROR)]
            if call.id in self.retries:
                failed.append(f"Retry that worked: {safe_ends(self.retries[call.id], _COMMAND)}")
        parts = {
            "user": safe_ends(self.prompt.text, _PROMPT),
            "failed": "\n".join(failed),
            "agent": safe_ends(self.reply, _REPLY),
        }
        return {name: text for name, text in parts.items() if text}

    def note_result(self, call: Call) -> None:
        if not call.error:
            for failure in self.failures:
                if _is_retry(call.command, failure.command):
                    self.retries.setdefault(failure.id, call.command)
        elif len(self.failures) < _MOST_FAILURES and call not in self.failures:
            self.failures.append(call)


def turns(transcript: Transcript) -> Iterator[Turn]:
    """Those that may be kept, up to the point, if any, at which the user asked for privacy."""
    return (turn for turn in _all(transcript) if turn.prompt.text or turn.reply)


def asks_for_privacy(transcript: Transcript) -> bool:
    return any(isinstance(event, Message) and event.asks_for_privacy for event in _events(transcript))


def _is_retry(command: str, failed: str) -> bool:
    """Whether it has most of the same words, as `uv run pytest -x` has after `pytest -x`."""
    words = set(failed[:_COMMAND].split())
    return 2 * len(words.intersection(command[: 2 * _COMMAND].split())) > len(words)


def _all(transcript: Transcript) -> Iterator[Turn]:
    harness = clients.get(transcript.harness)
    turn, is_at_work = Turn(transcript, Message(USER, "", 0)), False
    for event in _events(transcript):
        if isinstance(event, Call):
            turn.note_result(event)
        elif event.speaker == ASSISTANT:
            turn.reply, is_at_work = event.text, False
        elif event.speaker == TOOL:
            turn.reply, is_at_work = "", True  # so that was not the final one
            turn.external |= harness.is_external(event.text)
        elif event.asks_for_privacy:
            return
        elif event.text or turn.reply or not turn.prompt.at:
            yield turn
            # A prompt typed while the agent works, or one that nobody typed, carries the same work on.
            goes_on, is_at_work = is_at_work or not event.text, bool(event.text)
            turn = Turn(transcript, event, external=goes_on and turn.external)
    yield turn


def _events(transcript: Transcript) -> Iterator[Message | Call]:
    """Messages, and each shell command once it has ended."""
    format = clients.get(transcript.harness).transcripts()
    running: dict[str, str] = {}
    with open(os.fsdecode(transcript.path), "rb") as file:
        for entry in reader.entries(file):
            for record in format.parts(entry.record):
                yield from reader.messages(transcript.harness, record, untyped=True)
                for call in format.calls(record):
                    if not call.has_ended:
                        running = dict([*running.items(), (call.id, call.command)][-_MOST_RUNNING:])
                    elif command := running.pop(call.id, call.command):
                        yield call._replace(command=command)
