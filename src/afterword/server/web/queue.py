"""The review queue: conflicts, agents' requests to forget, and proposals."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from starlette.responses import Response

from afterword.errors import NotFoundError
from afterword.gateway.protocol import Gateway
from afterword.memory.model import Memory, Selection
from afterword.memory.policy import is_live
from afterword.server.web.visit import PAGE_SIZE, Visit


class Conflict(NamedTuple):
    older: Memory
    newer: Memory


def show_queue(visit: Visit) -> Response:
    cursor = visit.query.get("cursor", "")
    page = visit.gateway.page(Selection(visit.project, waiting=True, limit=PAGE_SIZE, cursor=cursor))
    requests = [memory for memory in page.memories if memory.forget_requested]
    rest = [memory for memory in page.memories if not memory.forget_requested]
    conflicts = conflicts_of(visit.gateway, rest)
    contested = {memory.id for conflict in conflicts for memory in conflict}
    proposals = [memory for memory in rest if memory.id not in contested]
    return visit.show("queue", conflicts=conflicts, requests=requests, proposals=proposals, more=page.cursor)


def conflicts_of(gateway: Gateway, memories: Sequence[Memory]) -> list[Conflict]:
    """Each pair once, and only while both sides stand and the caller may see them."""
    pairs: dict[frozenset[str], Conflict] = {}
    for memory in filter(is_live, memories):
        for other in related(gateway, memory.conflicts):
            if is_live(other):
                # Within one second, the side that names the conflict is the one that arrived later.
                older, newer = sorted((other, memory), key=lambda side: side.created_at)
                pairs.setdefault(frozenset((memory.id, other.id)), Conflict(older, newer))
    return list(pairs.values())


def related(gateway: Gateway, ids: Sequence[str]) -> list[Memory]:
    """The memories that another one names, less those that were purged or are someone else's."""
    found = []
    for id in filter(None, ids):
        with contextlib.suppress(NotFoundError):
            found.append(gateway.get(id))
    return found
