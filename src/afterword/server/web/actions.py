"""Decisions on memories. Each button is one decision, about the revisions that the reviewer saw."""

from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway.review import related
from afterword.memory import policy
from afterword.memory.model import Decided, Decision
from afterword.server.web.items import BAD_FORM, items_in, parse_item
from afterword.server.web.visit import PAGE_SIZE, Visit, redirect, status_code

ACTIONS = ("approve", "reject", "pin", "unpin", "forget", "restore", "replace")
REFUSALS = (ConflictError, InvalidError, NotFoundError, RefusedError)
_RETIRED_NAMED = 3


def act(visit: Visit) -> Response:
    action, items = visit.form.get("action", ""), items_in(visit.form, "item")
    if action not in ACTIONS:
        raise InvalidError(BAD_FORM)
    if not items:
        raise InvalidError("Nothing was selected. Tick the memories first.")
    return decide(visit, Decision(action, items, beside=items_in(visit.form, "beside")))


def resolve(visit: Visit) -> Response:
    keep = visit.form.get("keep")
    if keep not in ("newer", "older", "both"):
        raise InvalidError(BAD_FORM)
    newer, older = (parse_item(visit.form.get(side, "")) for side in ("newer", "older"))
    items = (older, newer) if keep == "older" else (newer, older)
    return decide(visit, Decision("keep-both" if keep == "both" else "replace", items), f"keep-{keep}")


def undo(visit: Visit) -> Response:
    if not (decision := visit.form.get("decision")):  # the gateway would take back the last, whichever it is
        raise InvalidError(BAD_FORM)
    undone = visit.gateway.undo(decision)
    if any(one.erased and visit.memory_path(one.memory.id) in visit.back() for one in undone):
        return redirect(visit.link("/memories", done="undo"))
    return redirect(visit.back(done="undo", at=undone[0].memory.id if undone else ""))


def decide(visit: Visit, decision: Decision, done: str = "") -> Response:
    try:
        decided = visit.gateway.decide(decision)
    except REFUSALS as error:
        return _report(visit, decision, error)
    done = outcome(decision, decided, done or decision.action)
    retired = (*decided.memories[1:], *decided.retired) if done == "replace" else decided.retired
    fields = notice(done, decided.id, [memory.id for memory in retired])
    return redirect(visit.back(**fields, count=len(decided.memories)))


def notice(done: str, decision: str, retired: Sequence[str]) -> dict[str, Any]:
    """The fields of an address that report a decision."""
    named, others = retired[:_RETIRED_NAMED], retired[_RETIRED_NAMED:]
    return {"done": done, "undo": decision, "retired": named, "others": len(others)}


def outcome(decision: Decision, decided: Decided, done: str) -> str:
    """What happened, where that is not `done`: on a request to forget, approving forgets."""
    statuses = {memory.status for memory in decided.memories}
    if done == "approve" and statuses == {"forgotten"}:
        return "forget"
    if done == "reject" and all(map(policy.is_live, decided.memories)):
        return "keep"
    if done == "approve" and statuses == {"superseded"}:
        return "merge"
    if not decided.memories[0].id.startswith(decision.items[0].id):  # a note for its edit, or the reverse
        return "propose" if decided.memories[0].edit_of else "accept"
    return done


def _report(visit: Visit, decision: Decision, error: AfterwordError) -> Response:
    seen = dict((*decision.items, *decision.beside))
    now = related(visit.gateway, seen) if isinstance(error, ConflictError) else []
    changed = [memory for memory in now if memory.revision != seen.get(memory.id)]
    code = status_code(error)
    return visit.show("unchanged", code, code=code, error=error, changed=changed[:PAGE_SIZE])
