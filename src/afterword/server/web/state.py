"""What the page needs to know about a memory to offer the right buttons. The gateway has the last word."""

from afterword.errors import InvalidError
from afterword.memory.model import Caller, Memory

BAD_FORM = "That form is incomplete. Reload the page and try again."


def is_live(memory: Memory) -> bool:
    return memory.status in ("active", "pending")


def is_unapproved(memory: Memory) -> bool:
    return is_live(memory) and (memory.status == "pending" or not memory.reviewed or memory.private)


def is_waiting(memory: Memory) -> bool:
    """Whether a reviewer still has something to decide."""
    return is_unapproved(memory) or (is_live(memory) and bool(memory.forget_requested or memory.conflicts))


def may_change(caller: Caller, memory: Memory) -> bool:
    return caller.role != "member" or memory.author == caller.name


def may_review(caller: Caller, memory: Memory) -> bool:
    return caller.role != "member"


def item(memory: Memory) -> str:
    """How a form names a memory: with the revision that the reviewer is looking at."""
    return f"{memory.revision}:{memory.id}"


def parse_item(item: str) -> tuple[str, int]:
    revision, _, id = item.partition(":")
    if not (id and revision.isascii() and revision.isdigit() and len(revision) < 10):
        raise InvalidError(BAD_FORM)
    return id, int(revision)
