"""Reading a client's JSON, in which any key may be missing or hold something else."""

import os
from collections.abc import Iterator

from afterword.base import lean
from afterword.base.lean import Any

Record = dict[str, Any]

LOG_END = 300_000  # bytes; a record may hold a command's whole output


def text_at(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def word_at(record: Record, key: str) -> str:
    return text_at(record, key).lower()


def object_at(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def objects_at(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts_in(content: object) -> list[str]:
    """The text of a message, which is a string or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    return [
        part if isinstance(part, str) else text_at(part, "text")
        for part in parts
        if isinstance(part, str) or (isinstance(part, dict) and not part.get("thought"))
    ]


def end_of(path: str) -> bytes:
    """The end of a client's log; empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - LOG_END))
            return file.read()
    except (OSError, ValueError):
        return b""


def last_first(lines: bytes) -> Iterator[Record]:
    """The records of a piece of a log. A line that was cut is passed over."""
    for line in reversed(lines.splitlines()):
        try:
            record = lean.load_json(line) if line.startswith(b"{") and line.endswith(b"}") else None
        except (ValueError, RecursionError):
            continue
        if record:
            yield record
