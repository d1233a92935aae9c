"""The pages that only read: the queue, the list, one memory, idle notes, decisions, receipts and audit."""

from collections.abc import Sequence
from itertools import accumulate

from starlette.responses import Response

from afterword.errors import InvalidError
from afterword.gateway import review
from afterword.gateway.review import Search, conflicts_of, waiting
from afterword.memory.model import KINDS, ME, ORIGINS, STATUSES, AuditSelection, Selection
from afterword.memory.policy import is_waiting
from afterword.server.web.visit import PAGE_SIZE, Visit, Window, number
from afterword.transcripts.progress import passage
from afterword.transfer.promoting import suggested
from afterword.workspace.costs import by_session

AUDIT_ENTRIES = 100


def show_queue(visit: Visit) -> Response:
    most = Window.most(visit)
    queue = waiting(visit.gateway, visit.project, most=most)
    parts = queue._asdict()
    *starts, total = accumulate(map(len, parts.values()), initial=0)
    window = Window(visit, total, is_cut=len(queue.proposals) == most)
    shown = {name: parts[name][window.of(before)] for name, before in zip(parts, starts, strict=True)}
    undecided = filter(is_waiting, (*queue.proposals, *(side for pair in queue.conflicts for side in pair)))
    in_use = {memory.id for memory in undecided if memory.status == "active" and not memory.reviewed}
    root = visit.roots.get(visit.project)
    proven = suggested(visit.gateway, visit.project, root) if root else []
    return visit.show("queue", queue=queue, window=window, in_use=len(in_use), proven=proven, **shown)


def show_list(visit: Visit) -> Response:
    status = _filter(visit, "status", (*STATUSES, "any")) or "active"
    selection = Selection(
        visit.project,
        statuses=STATUSES if status == "any" else (status,),
        kind=_filter(visit, "kind", KINDS),
        origin=_filter(visit, "origin", ORIGINS),
        scope=_filter(visit, "scope", ("project", "global", ME)),
        limit=PAGE_SIZE,
    )
    words = visit.query.get("q", "").strip()
    form: dict[str, object] = {"selection": selection, "shown": status, "words": words}
    if not words:
        memories, cursor = visit.gateway.page(selection._replace(cursor=visit.query.get("cursor", "")))
        return visit.show("list", 200, memories=memories, cursor=cursor, search=None, window=None, **form)
    search, most = Search(words), Window.most(visit)
    found = search.find(visit.gateway, selection, most)
    window, elsewhere = Window(visit, len(found), is_cut=len(found) == most), 0
    if not found and status != "any":  # an id from a hook's message may be that of a pending memory
        others = selection._replace(statuses=tuple(other for other in STATUSES if other != status))
        elsewhere = len(search.find(visit.gateway, others, most))
    form |= {"search": search, "window": window, "elsewhere": elsewhere}
    return visit.show("list", 200, memories=found[window.of()], cursor=window.cursor, **form)


def show_memory(visit: Visit) -> Response:
    gateway = visit.gateway
    memory = gateway.get(visit.request.path_params["id"])
    return visit.show(
        "memory",
        memory=memory,
        history=gateway.history(memory.id),
        versions=gateway.versions(memory.id),
        conflicts=conflicts_of(gateway, [memory]),
        # A team gateway has nobody's transcripts.
        passage=passage(visit.settings.folders, memory.source) if visit.site.is_local else {},
    )


def show_idle(visit: Visit) -> Response:
    days = number(visit, "days", review.IDLE_DAYS)
    return visit.show("idle", days=days, notes=review.idle(visit.gateway, visit.project, days))


def show_decisions(visit: Visit) -> Response:
    return visit.show("decisions", decisions=visit.gateway.undoable(PAGE_SIZE))


def show_receipts(visit: Visit) -> Response:
    receipts = visit.gateway.receipts(visit.project, PAGE_SIZE, starts=True)
    sessions = by_session(receipts, visit.settings.folders if visit.site.is_local else None)
    costs = {cost.opening: cost for cost in sessions.values()}
    return visit.show("receipts", receipts=receipts, costs=costs)


def show_audit(visit: Visit) -> Response:
    person = visit.query.get("person", "").strip()
    selection = AuditSelection(person, visit.project, number(visit, "cursor"))
    found = visit.gateway.audit(AUDIT_ENTRIES + 1, selection)
    entries = found[:AUDIT_ENTRIES]
    cursor = entries[-1].number if len(found) > len(entries) else ""
    return visit.show("audit", entries=entries, person=person, cursor=cursor)


def _filter(visit: Visit, name: str, choices: Sequence[str]) -> str:
    value = visit.query.get(name, "")
    if value and value not in choices:
        raise InvalidError(f"The {name} must be one of: {', '.join(choices)}.")
    return value
