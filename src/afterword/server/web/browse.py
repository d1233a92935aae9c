"""The pages that only read: the list with search and filters, one memory, receipts and the audit trail."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest

from starlette.responses import Response

from afterword.base import folders
from afterword.distill.passage import passage
from afterword.errors import InvalidError
from afterword.gateway.protocol import Gateway, every
from afterword.memory.model import KINDS, ORIGINS, STATUSES, Memory, Page, Selection
from afterword.server.web.queue import conflicts_of, related
from afterword.server.web.visit import PAGE_SIZE, Visit

MAX_HITS = 500  # fetched before the filters apply
MAX_SCANNED = 10_000
AUDIT_ENTRIES = 200


def show_list(visit: Visit) -> Response:
    status = _filter(visit, "status", (*STATUSES, "any")) or "active"
    selection = Selection(
        visit.project,
        statuses=STATUSES if status == "any" else (status,),
        kind=_filter(visit, "kind", KINDS),
        origin=_filter(visit, "origin", ORIGINS),
        scope=_filter(visit, "scope", ("project", "global")),
        limit=PAGE_SIZE,
    )
    words = visit.query.get("q", "").strip()
    if not words:
        page = visit.gateway.page(selection._replace(cursor=visit.query.get("cursor", "")))
    elif status == "active":
        page = Page(tuple(_search(visit.gateway, selection, words)[:PAGE_SIZE]), "")
    else:
        page = Page(tuple(_scan(visit.gateway, selection, words)), "")
    is_cut = bool(words) and len(page.memories) == PAGE_SIZE
    return visit.show("list", page=page, selection=selection, shown=status, words=words, is_cut=is_cut)


def show_memory(visit: Visit) -> Response:
    gateway = visit.gateway
    memory = gateway.get(visit.request.path_params["id"])
    return visit.show(
        "memory",
        memory=memory,
        history=gateway.history(memory.id),
        conflicts=conflicts_of(gateway, [memory]),
        replaced=related(gateway, [memory.replaces]),
        # A team gateway has nobody's transcripts.
        passage=passage(folders.find(), memory.source) if visit.site.is_local else {},
        successors=related(gateway, [memory.superseded_by]),
    )


def show_receipts(visit: Visit) -> Response:
    return visit.show("receipts", receipts=visit.gateway.receipts(visit.project, PAGE_SIZE))


def show_audit(visit: Visit) -> Response:
    return visit.show("audit", entries=visit.gateway.audit(AUDIT_ENTRIES))


def _filter(visit: Visit, name: str, choices: Sequence[str]) -> str:
    value = visit.query.get(name, "")
    if value and value not in choices:
        raise InvalidError(f"The {name} must be one of: {', '.join(choices)}.")
    return value


def _search(gateway: Gateway, selection: Selection, words: str) -> list[Memory]:
    """Ranked hits. Ranking is by project, so across projects each one's best come first."""
    projects = [selection.project] if selection.project else [each.key for each in gateway.projects()]
    rankings = [gateway.search(project, words, MAX_HITS) for project in projects or [""]]
    hits = {memory.id: memory for memory in chain.from_iterable(zip_longest(*rankings)) if memory}
    return [
        memory
        for memory in hits.values()
        if selection.kind in ("", memory.kind)
        and selection.origin in ("", memory.origin)
        and selection.scope in ("", memory.scope)
    ]


def _scan(gateway: Gateway, selection: Selection, words: str) -> list[Memory]:
    """Only active memories are indexed, so the others are read through for every word."""
    wanted = words.casefold().split()

    def matches(memory: Memory) -> bool:
        text = f"{memory.topic} {memory.text}".casefold()
        return all(word in text for word in wanted)

    return list(islice(filter(matches, islice(every(gateway, selection), MAX_SCANNED)), PAGE_SIZE))
