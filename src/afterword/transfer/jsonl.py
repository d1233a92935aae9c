"""Write a memory as a JSON object, for `export`, sync and `--json`. `readers/json_rows.py` reads it back."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from afterword.memory.model import Memory

TIMES = tuple(name for name in Memory._fields if name.endswith("_at"))


def iso_time(seconds: int) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z") if seconds else None


def to_record(memory: Memory) -> dict[str, Any]:
    return {
        "id": memory.id,
        **memory._asdict(),
        # `branch` only where there is one, so that a memory from 0.1.0 is exported as it was then.
        "source": {key: value for key, value in memory.source._asdict().items() if value or key != "branch"},
        "files": [file._asdict() for file in memory.files],
        **{name: iso_time(getattr(memory, name)) for name in TIMES},
    }


def to_line(memory: Memory, *, with_project: bool, aliases: Sequence[str] = ()) -> bytes:
    """Write one row. It also holds its project's `aliases`, as 0.1.0 refuses a line with no text."""
    record = to_record(memory) | ({"project_aliases": aliases} if aliases else {})
    # The scope `global` says "every project" by itself, but a subagent's scope does not.
    if not with_project and (memory.project or memory.scope == "global"):
        del record["project"]
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"
