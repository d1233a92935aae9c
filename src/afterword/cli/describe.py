"""How memories look on the command line."""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

from afterword.cli.common import print_table, say
from afterword.memory.model import SHORT_ID, Memory, Undone
from afterword.memory.render import age, limit
from afterword.text.clean import one_line, shorten
from afterword.workspace.project import label_of

_QUOTED = 100


def short(id: str) -> str:
    return id[:SHORT_ID]


def quoted(memory: Memory) -> str:
    """Enough of a memory to recognise it in a one-line message."""
    return quoted_text(memory.id, memory.text)


def quoted_text(id: str, text: str) -> str:
    return f"{short(id)}: {shorten(one_line(text), _QUOTED)}"


def local_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M")


def how_old(memory: Memory) -> str:
    return age(memory.created_at, int(time.time()))


def labels(memory: Memory) -> list[str]:
    """Whatever sets a memory apart from an active, reviewed note of this project."""
    is_active = memory.status == "active"
    applies = {
        memory.status: not is_active,
        "unreviewed": is_active and not memory.reviewed,
        "unapproved": is_active and memory.private,
        f"edit of {short(memory.edit_of)}": bool(memory.edit_of),
        "conflict": bool(memory.conflicts),
        "forget requested": memory.forget_requested,
        "pinned": memory.pinned,
        memory.scope: memory.scope != "project",
        limit(memory.branch, memory.path): bool(memory.branch or memory.path),
    }
    return [label for label, holds in applies.items() if holds]


def provenance(memory: Memory) -> str:
    """Where a memory came from, in a few words."""
    source = memory.source
    parts = (
        memory.origin,
        memory.author and f"by {memory.author}",
        source.harness and f"from {source.harness}",
        "after web or MCP tools" if memory.external else "",
        source.host and f"on {source.host}",
        source.branch and f"branch {source.branch}",
        source.session and f"session {short(source.session)}",
        source.file and f"file {source.file}",
    )
    return ", ".join(filter(None, parts))


def print_memories(
    memories: Iterable[Memory], *, as_json: bool, if_none: str, with_project: bool = False
) -> None:
    if as_json:
        _print_array(memories)
    elif rows := [_row(memory, with_project) for memory in memories]:
        print_table(("ID", *["PROJECT"] * with_project, "KIND", "AGE", "TEXT"), rows)
    else:
        say(if_none)


def say_undone(undone: Sequence[Undone]) -> None:
    for action, memory, erased in undone:
        if erased:  # in full, since this is the last of it
            say(f"Undid “{action}”. {short(memory.id)} is gone: {one_line(memory.text)}")
        else:
            say(f"Undid “{action}”. Now {', '.join(labels(memory)) or memory.status}: {quoted(memory)}")
    if not undone:
        say("Undone.")


def print_fields(fields: Sequence[tuple[str, str]]) -> None:
    """Names and values in two columns. Empty values are left out."""
    width = max(len(name) for name, value in fields if value)
    for name, value in fields:
        if value:
            say(f"{name:<{width}}  {value}")


def _print_array(memories: Iterable[Memory]) -> None:
    """One memory on each line, as it arrives, so that a long list is never held whole."""
    from afterword.transfer.jsonl import to_record

    before = "[\n"
    for memory in memories:
        sys.stdout.write(before + json.dumps(to_record(memory), ensure_ascii=False))
        before = ",\n"
    sys.stdout.write("[]\n" if before == "[\n" else "\n]\n")


def _row(memory: Memory, with_project: bool) -> tuple[str, ...]:
    marks = ", ".join(labels(memory))
    return (
        short(memory.id),
        *[label_of(memory.project or memory.only_in) or "-"] * with_project,
        memory.kind,
        how_old(memory),
        f"[{marks}] {memory.text}" if marks else memory.text,
    )
