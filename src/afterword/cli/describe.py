"""Show memories on the command line, and keep track of which wording of a waiting one was shown."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

from afterword.base.files import read_record, write_record
from afterword.base.folders import Folders
from afterword.cli.common import print_table, say, say_verbatim
from afterword.errors import ConflictError
from afterword.gateway.review import differences
from afterword.memory.checks import PROPOSABLE
from afterword.memory.model import ME, SHORT_ID, Decided, Memory, Undone
from afterword.memory.policy import is_team_wide, is_waiting, mark, standing
from afterword.memory.render import age, limit
from afterword.text.clean import one_line, shorten
from afterword.transfer.jsonl import to_record
from afterword.workspace.project import label_of

_DONE = {"approve": "Approved", "reject": "Rejected", "keep-personal": "Left to its author alone"}
_QUOTED = 100
_MOST_SEEN = 5_000
_ASKED = (*PROPOSABLE, "forget_requested")  # with that, approving means forgetting


def short(id: str) -> str:
    return id[:SHORT_ID]


def quoted(memory: Memory) -> str:
    """Enough of a memory to recognise it in a one-line message."""
    return quoted_text(memory.id, memory.statement)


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
        "unapproved": is_active and memory.private and not memory.personal,
        "personal": memory.personal,
        "team": bool(memory.author) and is_team_wide(memory),
        "external": standing(memory).is_suspect,
        "shared": memory.shared,
        f"by {', '.join(memory.teammates)}": bool(memory.teammates),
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
        "after outside text, or with no person there" if memory.external else "",
        source.host and f"on {source.host}",
        source.branch and f"branch {source.branch}",
        source.session and f"session {short(source.session)}",
        source.file and f"file {source.file}",
    )
    return ", ".join(filter(None, parts))


def where(memory: Memory) -> str:
    """Say where a memory holds, such as "shop, only on branch v2"."""
    if memory.scope == "global":
        return f"{label_of(memory.only_in)} until it is approved" if memory.only_in else "all your projects"
    reader = {"project": "", ME: "for you alone: no agent gets it"}.get(memory.scope, memory.scope)
    return ", ".join(
        filter(
            None, (label_of(memory.project) or "all your projects", reader, limit(memory.branch, memory.path))
        )
    )


def print_memories(
    memories: Iterable[Memory], *, as_json: bool, if_none: str, with_project: bool = False
) -> None:
    if as_json:
        _print_array(memories)
    elif rows := [_row(memory, with_project) for memory in memories]:
        print_table(("ID", *["PROJECT"] * with_project, "KIND", "AGE", "TEXT"), rows)
    else:
        say(if_none)


def say_decided(action: str, seen: Sequence[Memory], decided: Decided) -> None:
    for before, after in zip(seen, decided.memories, strict=True):
        outcome = "Forgot" if action == "approve" else "Kept"
        answers_request = before.forget_requested and action != "keep-personal"
        say_verbatim(f"{outcome if answers_request else _DONE[action]} {quoted(after)}")
    for other in decided.retired:
        say_verbatim(f"Retired {quoted(other)}")


def say_proposed(approved: Memory, proposal: Memory) -> None:
    for field, old, new in differences(approved, proposal, proposal.edited):
        say_verbatim(f"- {field}: {one_line(old)}\n+ {field}: {one_line(new)}")


def say_undone(undone: Sequence[Undone]) -> None:
    for action, memory, erased in undone:
        if erased:  # in full, since this is the last of it
            say_verbatim(f"Undid “{action}”. {short(memory.id)} is gone: {one_line(memory.statement)}")
        else:
            say_verbatim(
                f"Undid “{action}”. Now {', '.join(labels(memory)) or memory.status}: {quoted(memory)}"
            )
    if not undone:
        say("Undone.")


def _print_array(memories: Iterable[Memory]) -> None:
    """One memory on each line, as it arrives, so that a long list is never held whole."""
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
        f"[{marks}] {memory.statement}" if marks else memory.statement,
    )


def note_seen(folders: Folders, memories: Iterable[Memory]) -> None:
    """Record what was shown, so that `review approve ID` approves no other words than those."""
    old = read_record(_seen_file(folders))
    new = old | {
        memory.id: mark(memory, _ASKED) for memory in memories if is_waiting(memory) or memory.id in old
    }
    if new != old:
        with contextlib.suppress(OSError):  # read-only sandbox
            write_record(_seen_file(folders), dict(list(new.items())[-_MOST_SEEN:]))


def check_as_seen(folders: Folders, memories: list[Memory]) -> None:
    seen = read_record(_seen_file(folders))
    for memory in memories:
        if seen.get(memory.id) not in (None, mark(memory, _ASKED)):
            raise ConflictError(
                f"Nothing was decided, as this has changed since you saw it: “{quoted(memory)}” "
                "Look at it with `afterword show` or `afterword review`, then decide."
            )


def forget_seen(folders: Folders) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_seen_file(folders))


def _seen_file(folders: Folders) -> str:
    return os.path.join(folders.state, "listed-for-review")
