"""What helps a person decide: similar notes, what an edit changes, and which notes lie idle."""

import time
from typing import NamedTuple

from afterword.errors import BadReplyError
from afterword.gateway.protocol import Gateway, every
from afterword.memory import policy
from afterword.memory.ledger import place_of
from afterword.memory.model import MAX_PAGE, WORDING, Changes, ContextRequest, Memory, Selection
from afterword.memory.similar import most_similar

IDLE_DAYS = 30
_SEARCHED = 10


class Difference(NamedTuple):
    field: str
    old: str
    new: str


def similar(gateway: Gateway, memory: Memory) -> list[Memory]:
    """Active notes that this one might replace, the most alike first. The reviewer judges whether it does."""
    return most_similar(memory, gateway.search(place_of(memory), memory.text, _SEARCHED))


def differences(old: Memory, new: Memory, fields: tuple[str, ...]) -> list[Difference]:
    """Those of the fields that differ, as text."""
    compared = (Difference(field, _as_text(old, field), _as_text(new, field)) for field in fields)
    return [difference for difference in compared if difference.old != difference.new]


def wording_of(earlier: Memory) -> Changes:
    """The edit that brings an earlier wording back."""
    return Changes(**{field: getattr(earlier, field) for field in WORDING})


def idle(gateway: Gateway, project: str, days: int = IDLE_DAYS) -> list[Memory]:
    """Notes that no session has needed, and nobody has changed for `days`: as many as one decision takes.

    Only those that the caller may forget and, in one project, none that also hold in others.
    Pinned notes and rules are left out: they work by opening sessions, which does not count as being needed.
    """
    gateway.preview(ContextRequest(project))  # fails on a gateway too old to count, where all would seem idle
    since, caller = time.time() - days * policy.DAY, gateway.status().caller
    return [
        memory
        for memory in every(gateway, Selection(project, ("active",), oldest_first=True))
        if not (memory.needed or memory.pinned or policy.is_rule(memory))
        and memory.updated_at <= since
        and project in ("", memory.project)
        and policy.may_manage(caller, memory)
    ][:MAX_PAGE]


def has_no_room(gateway: Gateway, memory: Memory, project: str, budget: int) -> bool:
    """A pinned note that does not fit in what a session in `project` starts with."""
    if not is_pinned_for_start(memory):
        return False
    given = starting_ids(gateway, ContextRequest(memory.project or project, budget=budget))
    return given is not None and memory.id not in given


def is_pinned_for_start(memory: Memory) -> bool:
    return memory.pinned and memory.status == "active" and not memory.scope.startswith("agent:")


def starting_ids(gateway: Gateway, request: ContextRequest) -> set[str] | None:
    """Ask what a session starts with. Give None if the gateway cannot say: a save must not fail on that."""
    try:
        return {note.id for note in gateway.preview(request).start.shown}
    except BadReplyError:
        return None


def _as_text(memory: Memory, field: str) -> str:
    value = [file.path for file in memory.files] if field == "files" else getattr(memory, field)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else "; ".join(value)
