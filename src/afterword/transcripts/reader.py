"""Read a transcript as records, messages or turns, one at a time, so that its size costs no memory."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import BinaryIO, NamedTuple

from afterword import clients
from afterword.base.lean import digest
from afterword.capture.prompt import mode_request, withholding_request
from afterword.clients.client import Record
from afterword.clients.history import ASSISTANT, TOOL, USER, Call, Header, formats, is_document
from afterword.errors import InvalidError
from afterword.redaction.redact import safe_ends
from afterword.settings import learns
from afterword.text.clean import typed_text, without_private

MAX_RECORD_BYTES = 8_000_000
INCOMPLETE = "is incomplete"
_HEADER_RECORDS = 500
_LAST_SECOND = 32_503_680_000  # of the year 2999; later dates overflow on some systems
_PROMPT, _REPLY, _COMMAND, _ERROR = 2_400, 2_400, 240, 320  # characters; of more, both ends are kept
_MOST_FAILURES = 5
_MOST_RUNNING = 100


class Transcript(NamedTuple):
    """One file, and a row of the session index, which alone uses `private` and the fields from `position`."""

    id: int | None
    path: bytes  # as the file system has it, which need not be UTF-8
    harness: str
    name: str = ""  # what people call it by
    session: str = ""  # hashed; empty for a file that is not a person's conversation
    lineage: str = ""
    cwd: bytes = b""
    alias: str = ""
    project: str = ""  # empty until a project that opted in claims it
    private: bool = False
    stamp: str = ""  # the size and time of change at which it was last read to its end
    position: int = 0  # bytes read
    lines: int = 0
    seal: int = 0  # tells whether those bytes are still the same
    messages: int = 0
    last_at: int = 0

    @property
    def short_name(self) -> str:
        return self.name[:8]


class Entry(NamedTuple):
    """One line. Without a record and without a fault, it is blank."""

    start: int
    end: int  # equal to `start` for a last line that is still being written
    record: Record
    fault: str = ""


class Message(NamedTuple):
    speaker: str
    text: str  # as written: not yet redacted
    at: int
    is_scripted: bool = False  # no person was at the session

    @property
    def fingerprint(self) -> int:
        return small_hash(self.speaker, str(self.at), self.text)

    @property
    def asks_for_privacy(self) -> bool:
        if self.speaker != USER:
            return False
        asked = mode_request(self.text)
        return (asked is not None and not learns(asked[0])) or withholding_request(self.text)


_NO_REPLY = Message(ASSISTANT, "", 0)


class Turn:
    """A prompt, the commands that failed, and the final reply. A dataclass would slow the prompt hook."""

    def __init__(self, transcript: Transcript, prompt: Message, *, has_read_outside: bool = False) -> None:
        self.transcript = transcript
        self.prompt = prompt  # without text if nobody typed it, as after a slash command or a background task
        self.reply = _NO_REPLY
        self.failures: list[Call] = []
        self.retries: dict[str, str] = {}  # by a failure's id, the first retry that worked
        self.has_read_outside = has_read_outside  # by a web or MCP tool, a command, or maybe a subagent

    @property
    def external(self) -> bool:
        """Whether the reply may hold a stranger's words."""
        return self.has_read_outside or self.prompt.is_scripted or self.reply.is_scripted

    @property
    def id(self) -> str:
        """The same in a fork, which copies its parent's turns."""
        return digest("turn", self.transcript.harness, str(self.prompt.fingerprint))[:32]

    @property
    def ending(self) -> str:
        """Changes if the turn was still going on when it was read."""
        return digest(self.reply.text)[:8]

    @property
    def texts(self) -> list[str]:
        failed = [text for call in self.failures for text in (call.command, call.error)]
        return [self.prompt.text, self.reply.text, *failed, *self.retries.values()]

    def passage(self) -> dict[str, str]:
        """Give all that is ever sent or shown of the turn, redacted and bounded."""
        failed = []
        for call in self.failures:
            failed += [f"$ {safe_ends(call.command, _COMMAND)}", safe_ends(call.error, _ERROR)]
            if call.id in self.retries:
                failed.append(f"Retry that worked: {safe_ends(self.retries[call.id], _COMMAND)}")
        parts = {
            "user": safe_ends(self.prompt.text, _PROMPT),
            "failed": "\n".join(failed),
            "agent": safe_ends(self.reply.text, _REPLY),
        }
        return {name: text for name, text in parts.items() if text}

    def note_result(self, call: Call) -> None:
        if not call.error:
            for failure in self.failures:
                if _is_retry(call.command, failure.command):
                    self.retries.setdefault(failure.id, call.command)
        elif len(self.failures) < _MOST_FAILURES and call not in self.failures:
            self.failures.append(call)


def entries(file: BinaryIO, start: int = 0) -> Iterator[Entry]:
    file.seek(start)
    read: Callable[[int], bytes] = file.read if is_document(file.name) else file.readline
    while line := read(MAX_RECORD_BYTES + 1):
        record, fault = _parsed(line)
        if len(line) > MAX_RECORD_BYTES:
            while line and not line.endswith(b"\n"):
                line = read(MAX_RECORD_BYTES)
        elif fault and not line.endswith(b"\n") and not is_document(file.name):
            yield Entry(start, start, {}, INCOMPLETE)
            return
        end = file.tell()
        yield Entry(start, end, record, fault)
        start = end


def _parsed(line: bytes) -> tuple[Record, str]:
    if len(line) > MAX_RECORD_BYTES:
        return {}, f"is over {MAX_RECORD_BYTES:,} bytes"
    try:
        text = line.decode("utf-8").lstrip("\ufeff")
        record = json.loads(text) if text and not text.isspace() else {}
    except UnicodeDecodeError:
        return {}, "is not UTF-8"
    except (ValueError, RecursionError):
        return {}, "is not valid JSON"
    return (record, "") if isinstance(record, dict) else ({}, "is not a JSON object")


def header(client: str, path: str) -> Header | None:
    """Find the record that names the session. None for a file that holds no conversation yet."""
    if path.lower().endswith((".zst", ".gz")):
        raise InvalidError("it is compressed; unpack it to have it read")
    with open(path, "rb") as file:
        if not json.detect_encoding(file.read(4)).startswith("utf-8"):
            raise InvalidError("it is UTF-16 or binary; save it as UTF-8, as the client does")
        format, fault, is_known = formats()[client], "", True
        for number, entry in enumerate(islice(entries(file), _HEADER_RECORDS), 1):
            if found := format.header(entry.record, path):
                return found
            fault = fault or (entry.fault and f"line {number} {entry.fault}")
            is_known &= not entry.record or format.is_bookkeeping(entry.record)
    if fault or not is_known:
        raise InvalidError(fault or "it has no record that names its session and folder")
    return None


def messages(client: str, record: Record, *, untyped: bool = False) -> Iterator[Message]:
    """Read what a person typed, what the assistant wrote, and the names of the tools that it called.

    With `untyped`, a prompt that nobody typed is given too, without text.
    """
    for speaker, parts, timestamp in formats()[client].said(record):
        kept = map(typed_text if speaker == USER else lambda part: without_private(part).strip(), parts)
        if (text := "\n\n".join(filter(None, kept))) or (untyped and speaker == USER):
            yield Message(speaker, text, _seconds(timestamp))


def _seconds(timestamp: object) -> int:
    try:
        moment = datetime.fromisoformat(str(timestamp))
    except ValueError:
        return 0
    seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return seconds if 0 < seconds < _LAST_SECOND else 0


def turns(transcript: Transcript, end: float = math.inf) -> Iterator[Turn]:
    """Read the turns that stand in the first `end` bytes, and stop where the user asks for privacy."""
    return (turn for turn in _every_turn(transcript, end) if turn.prompt.text or turn.reply.text)


def withdrawn(transcript: Transcript, start: int = 0) -> list[range]:
    """List the bytes that hold turns which the user took back, as far as the file tells from `start` on."""
    format, path = formats()[transcript.harness], os.fsdecode(transcript.path)
    with open(path, "rb") as file:
        return list(format.withdrawn(path, ((entry.start, entry.record) for entry in entries(file, start))))


def routes(transcript: Transcript) -> Iterator[tuple[str, str]]:
    """List what the records show of the session's provider and account, as names with values."""
    route = formats()[transcript.harness].route
    with open(os.fsdecode(transcript.path), "rb") as file:
        yield from (fact for entry in entries(file) for fact in route(entry.record).items() if fact[1])


def asks_for_privacy(transcript: Transcript) -> bool:
    return any(isinstance(event, Message) and event.asks_for_privacy for event in _events(transcript))


def _every_turn(transcript: Transcript, end: float) -> Iterator[Turn]:
    client = clients.get(transcript.harness)
    delegating = formats()[client.name].delegating_tools
    turn, is_at_work = Turn(transcript, Message(USER, "", 0)), False
    for event in _events(transcript, end, withdrawn(transcript)):
        if isinstance(event, Call):
            turn.has_read_outside |= _fetches(event.command)
            if event.has_ended:
                turn.note_result(event)
        elif event.speaker == ASSISTANT:
            turn.reply, is_at_work = event, False
        elif event.speaker == TOOL:
            turn.reply, is_at_work = _NO_REPLY, True  # what it wrote before a tool call was not final
            turn.has_read_outside |= client.is_external(event.text) or event.text.endswith(delegating)
        elif event.asks_for_privacy:
            return
        elif event.text or turn.reply.text or not turn.prompt.at:
            yield turn
            # A prompt typed while the agent works, or one that nobody typed, carries the same work on.
            goes_on, is_at_work = is_at_work or not event.text, bool(event.text)
            turn = Turn(transcript, event, has_read_outside=goes_on and turn.has_read_outside)
    yield turn


def _events(
    transcript: Transcript, end: float = math.inf, without: Sequence[range] = ()
) -> Iterator[Message | Call]:
    """Read the messages, and each shell command as it starts and as it ends.

    Of the bytes in `without` only a request for privacy is read, since no rewind takes that back.
    """
    format = formats()[transcript.harness]
    running: dict[str, str] = {}
    is_scripted = False
    with open(os.fsdecode(transcript.path), "rb") as file:
        for entry in takewhile(lambda entry: entry.end <= end, entries(file)):
            stands = not any(entry.start in span for span in without)
            for record in format.parts(entry.record):
                if (told := format.is_scripted(record)) is not None:
                    is_scripted = told
                for message in messages(transcript.harness, record, untyped=True):
                    if stands or message.asks_for_privacy:
                        yield message._replace(is_scripted=is_scripted)
                for call in format.calls(record) if stands else ():
                    if not call.has_ended:
                        running = dict([*running.items(), (call.id, call.command)][-_MOST_RUNNING:])
                        yield call
                    elif command := running.pop(call.id, call.command):
                        yield call._replace(command=command)


def _fetches(command: str) -> bool:
    from afterword.workspace import fetching, triggers  # here, since a prompt hook loads this module

    return triggers.may_fetch(command) and fetching.fetches(command)


def _is_retry(command: str, failed: str) -> bool:
    """Tell whether it has most of the same words, as `uv run pytest -x` has after `pytest -x`."""
    words = set(failed[:_COMMAND].split())
    return 2 * len(words.intersection(command[: 2 * _COMMAND].split())) > len(words)


def small_hash(*parts: str) -> int:
    return int(digest(*parts)[:12], 16) >> 1  # SQLite keeps 47 bits in six bytes


def day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds)) if seconds else "undated"
