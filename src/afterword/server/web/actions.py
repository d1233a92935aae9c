"""Decisions on memories. Each names the revision that the reviewer saw, so none overwrites another's."""

from starlette.responses import Response

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway.protocol import Gateway
from afterword.memory import policy
from afterword.memory.model import Memory
from afterword.server.web import wording
from afterword.server.web.items import BAD_FORM, item_of, parse_item
from afterword.server.web.queue import related
from afterword.server.web.visit import PAGE_SIZE, Visit, redirect, status_code

ACTIONS = ("approve", "reject", "pin", "unpin", "forget", "restore")


def act(visit: Visit) -> Response:
    action, items = visit.form.get("action"), visit.form.getlist("item")
    if action not in ACTIONS or len(items) > PAGE_SIZE:
        raise InvalidError(BAD_FORM)
    if not items:
        raise InvalidError("Nothing was selected. Tick the memories first.")
    changed: list[Memory] = []
    failed: list[tuple[str, AfterwordError]] = []
    for id, revision in [parse_item(item) for item in items]:
        try:
            changed.append(visit.gateway.act(id, action, revision))
        except (ConflictError, InvalidError, NotFoundError, RefusedError) as error:
            failed.append((id, error))
    done = _outcome(action, changed)
    if failed:
        summary = wording.notice(done, str(len(changed))) if changed else ""
        return _report(visit, summary, failed)
    undo = _undoable(visit.gateway, changed) if done in ("forget", "reject") else []
    return redirect(visit.back(done=done, count=len(changed), undo=undo))


def resolve(visit: Visit) -> Response:
    keep = visit.form.get("keep")
    if keep not in ("newer", "older", "both"):
        raise InvalidError(BAD_FORM)
    gateway = visit.gateway
    newer, older = (_as_seen(gateway, visit.form.get(side, "")) for side in ("newer", "older"))
    if keep == "newer":
        gateway.supersede(older.id, newer.id)
    elif keep == "older":
        gateway.supersede(newer.id, older.id)
    for side in (newer, older):
        for memory in related(gateway, [side.id]):  # afresh, since settling one side changes the other
            # Approving would also settle its other conflicts, or grant a request to forget it.
            has_more = memory.forget_requested or (keep != "both" and memory.conflicts)
            if policy.is_waiting(memory) and not has_more:
                gateway.act(memory.id, "approve", memory.revision)
    for memory in related(gateway, [older.id]):
        if keep == "both" and memory.superseded_by == newer.id:  # approving a replacement retires the old one
            gateway.act(memory.id, "restore", memory.revision)
            gateway.act(memory.id, "approve")
    return redirect(visit.back(done=f"keep-{keep}", undo=_undoable(gateway, [newer, older])))


def _undoable(gateway: Gateway, memories: list[Memory]) -> list[str]:
    """Those that are now retired. One that its author never shared is then out of a reviewer's sight."""
    found = related(gateway, [memory.id for memory in memories])
    return [item_of(memory) for memory in found if not policy.is_live(memory)]


def _as_seen(gateway: Gateway, item: str) -> Memory:
    id, revision = parse_item(item)
    memory = gateway.get(id)
    if memory.revision != revision:
        raise ConflictError(wording.CHANGED)
    return memory


def _outcome(action: str, changed: list[Memory]) -> str:
    """On a request to forget, approving forgets and rejecting keeps; the notice says what happened."""
    if action == "approve" and changed and all(memory.status == "forgotten" for memory in changed):
        return "forget"
    if action == "reject" and changed and all(map(policy.is_live, changed)):
        return "keep"
    return action


def _report(visit: Visit, summary: str, failed: list[tuple[str, AfterwordError]]) -> Response:
    rows = []
    for id, error in failed:
        try:
            memory = visit.gateway.get(id)
        except (InvalidError, NotFoundError):
            memory = None
        rows.append((memory, str(error)))
    code = status_code(failed[0][1])
    return visit.show("unchanged", code, code=code, summary=summary, rows=rows)
