"""A memory as a row of the `memories` table, and back."""

import time
from collections.abc import Sequence

from afterword.base import lean
from afterword.base.lean import Any
from afterword.errors import UnavailableError
from afterword.memory.model import Citation, Memory, Source
from afterword.memory.store import Record

_PLAIN = (
    "text", "id", "project", "kind", "topic", "scope", "status", "origin", "author", "replaces",
    "superseded_by", "created_at", "updated_at", "promote_at", "expires_at", "revision", "needed",
    "retired_by", "lineage",
)  # fmt: skip
_FLAGS = ("pinned", "reviewed", "private", "forget_requested")
#: Every other field goes into one JSON column, so a new one needs no migration.
_DETAILS = tuple(name for name in Memory._fields if name not in (*_PLAIN, *_FLAGS, "conflicts"))
_READ = (*_PLAIN, *_FLAGS, "conflicts", "details")

READ_COLUMNS = ", ".join(_READ)
WRITTEN = (*_READ, "fact", "space", "terms", "priority", "waiting", "session", "imported_from", "triggered")


def to_row(record: Record) -> tuple[Any, ...]:
    """The values for `WRITTEN`."""
    memory = record.memory
    return (
        *_own_values(memory),
        record.fact,
        record.space,
        " ".join(record.terms),
        record.priority,
        int(record.waiting),
        memory.source.session,
        memory.source.harness if memory.origin == "imported" else "",
        time.time_ns() // 1_000 if record.has_triggers else 0,
    )


def to_text(memory: Memory) -> str:
    """A whole memory in one column, for the history."""
    return lean.dump_json(dict(zip(_READ, _own_values(memory), strict=True)), ensure_ascii=False)


def from_text(text: str) -> Memory:
    return _memory(lean.load_json(text))


def _own_values(memory: Memory) -> tuple[Any, ...]:
    details = {name: getattr(memory, name) for name in _DETAILS} | {
        "source": {key: value for key, value in memory.source._asdict().items() if value and key != "branch"},
        "from_branch": memory.source.branch,
        "files": dict(memory.files),
    }
    return (
        *(getattr(memory, name) for name in _PLAIN),
        *(int(getattr(memory, name)) for name in _FLAGS),
        " ".join(memory.conflicts),
        lean.dump_json({key: value for key, value in details.items() if value}, ensure_ascii=False),
    )


def to_memory(row: Sequence[Any]) -> Memory:
    """From a row that starts with `READ_COLUMNS`."""
    return _memory(dict(zip(_READ, row, strict=False)))


def _memory(fields: dict[str, Any]) -> Memory:
    for flag in _FLAGS:
        fields[flag] = bool(fields[flag])
    try:
        fields["conflicts"] = tuple(fields["conflicts"].split())
        details = lean.load_json(fields.pop("details"))
        source = details.pop("source", {}) | {"branch": details.pop("from_branch", "")}
        fields["source"] = Source(*(source.get(name, "") for name in Source._fields))
        fields["files"] = tuple(Citation(*pair) for pair in details.pop("files", {}).items())
        for name, value in details.items():
            if name in _DETAILS:  # a later version may have added keys
                fields[name] = tuple(value) if isinstance(value, list) else value
        return Memory(**fields)
    except (ValueError, TypeError, AttributeError):  # SQLite has no checksums, so it cannot notice
        raise UnavailableError("The store is damaged. Run `afterword repair`.", "store damaged") from None
