"""Read one transcript a record at a time, so that its size never decides how much memory is used."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import BinaryIO, NamedTuple

from afterword import clients
from afterword.base.lean import digest
from afterword.capture.requests import mode_request, withholding_request
from afterword.clients.records import Record
from afterword.clients.transcript import USER, Header, is_document
from afterword.errors import InvalidError
from afterword.settings import learns
from afterword.text.clean import typed_text

MAX_RECORD_BYTES = 8_000_000
INCOMPLETE = "is incomplete"
_HEADER_RECORDS = 500
_LAST_SECOND = 32_503_680_000  # of the year 2999; later dates overflow on some systems


class Message(NamedTuple):
    speaker: str
    text: str  # as written: not yet redacted
    at: int

    @property
    def fingerprint(self) -> int:
        return small_hash(self.speaker, str(self.at), self.text)

    @property
    def asks_for_privacy(self) -> bool:
        if self.speaker != USER:
            return False
        asked = mode_request(self.text)
        return (asked is not None and not learns(asked[0])) or withholding_request(self.text)


class Entry(NamedTuple):
    """One line. Without a record and without a fault, it is blank."""

    start: int
    end: int  # equal to `start` for a last line that is still being written
    record: Record
    fault: str = ""


def small_hash(*parts: str) -> int:
    return int(digest(*parts)[:12], 16) >> 1  # SQLite keeps 47 bits in six bytes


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


def header(harness: str, path: str) -> Header | None:
    """None for a file that holds no conversation yet."""
    if path.lower().endswith((".zst", ".gz")):
        raise InvalidError("it is compressed; unpack it to have it read")
    with open(path, "rb") as file:
        if not json.detect_encoding(file.read(4)).startswith("utf-8"):
            raise InvalidError("it is UTF-16 or binary; save it as UTF-8, as the client does")
        format, fault, is_known = clients.get(harness).transcripts(), "", True
        for number, entry in enumerate(islice(entries(file), _HEADER_RECORDS), 1):
            if found := format.header(entry.record, path):
                return found
            fault = fault or (entry.fault and f"line {number} {entry.fault}")
            is_known &= not entry.record or format.is_bookkeeping(entry.record)
    if fault or not is_known:
        raise InvalidError(fault or "it has no record that names its session and folder")
    return None


def messages(harness: str, record: Record, *, untyped: bool = False) -> Iterator[Message]:
    """What a person typed, what the assistant wrote, and the names of the tools that it called.

    With `untyped`, a prompt that nobody typed is given too, without text.
    """
    for speaker, parts, timestamp in clients.get(harness).transcripts().said(record):
        kept = map(typed_text if speaker == USER else str.strip, parts)
        if (text := "\n\n".join(filter(None, kept))) or (untyped and speaker == USER):
            yield Message(speaker, text, _seconds(timestamp))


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


def _seconds(timestamp: object) -> int:
    try:
        moment = datetime.fromisoformat(str(timestamp))
    except ValueError:
        return 0
    seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return seconds if 0 < seconds < _LAST_SECOND else 0
