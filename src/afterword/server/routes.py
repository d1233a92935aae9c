"""The routes under /v1. Each reads its request, calls the caller's service once, and writes the reply."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from afterword.gateway import wire
from afterword.gateway.protocol import Gateway
from afterword.memory.model import (
    AuditSelection,
    Changes,
    ContextRequest,
    Decision,
    Draft,
    Memory,
    RecallRequest,
    Seen,
    Selection,
    TriggeredRequest,
)
from afterword.memory.render import spelled_out
from afterword.server import contract, review_contract

T = TypeVar("T")

router = APIRouter(prefix="/v1")
#: Only declares the scheme in the OpenAPI document: the gate has checked the token by now.
BEARER = Depends(HTTPBearer(scheme_name="token", auto_error=False))


async def _service(request: Request) -> Gateway:
    service: Gateway = request.state.service  # put there by the gate
    return service


Service = Annotated[Gateway, Depends(_service)]


def _record(kind: type[T], body: BaseModel) -> T:
    return wire.decode(kind, body.model_dump())


def _changes(body: contract.Edit) -> Changes:
    """Each field has the type that it has in a memory."""
    given = body.model_dump(include=set(Changes._fields), exclude_none=True)
    types = Memory.__annotations__
    return Changes(**{name: wire.decode(types[name], value) for name, value in given.items()})


def _readable(memories: Sequence[Memory], *, knows_limits: bool) -> tuple[Memory, ...]:
    """Put each limit into the text for a client that would take a branch's note to hold everywhere."""
    return tuple(memories if knows_limits else map(spelled_out, memories))


def _reply(result: Any) -> Response:
    """Not checked against `response_model`: one stored row past a request's limit would fail a whole page."""
    return JSONResponse(wire.encode(result))


@router.post("/context", response_model=contract.Context)
def context(body: contract.ContextRequest, service: Service) -> Response:
    """The standing context for the start of a session."""
    return _reply(service.context(_record(ContextRequest, body)))


@router.post("/recall", response_model=contract.Recall)
def recall(body: contract.RecallRequest, service: Service) -> Response:
    """What bears on a prompt; often nothing."""
    return _reply(service.recall(_record(RecallRequest, body)))


@router.post("/preview", response_model=review_contract.Preview)
def preview(body: review_contract.PreviewRequest, service: Service) -> Response:
    """What a new session would be given, and then recall for a prompt. It leaves no trace."""
    prompt = _record(RecallRequest, body.prompt) if body.prompt else None
    return _reply(service.preview(_record(ContextRequest, body.start), prompt))


@router.get("/triggers", response_model=contract.AllTriggers)
def triggers(service: Service, project: contract.Project = "") -> Response:
    """The files, commands and errors that bring notes up. A client matches its tool calls against them."""
    return _reply({"triggers": service.triggers(project)})


@router.post("/recall/triggered", response_model=contract.Recall)
def recall_triggered(body: contract.TriggeredRequest, service: Service) -> Response:
    """The notes whose triggers a tool call matched."""
    return _reply(service.recall_triggered(_record(TriggeredRequest, body)))


@router.post("/review/propose", response_model=contract.Saved)
def propose(body: contract.Proposal, service: Service) -> Response:
    """Offer a memory from a hook or an agent. The review policy decides its status."""
    return _reply(service.propose(_record(Draft, body), body.idempotency_key))


@router.post("/save-memory", response_model=contract.Saved)
def save_memory(body: contract.Draft, service: Service) -> Response:
    """Store what a person wrote."""
    return _reply(service.save(_record(Draft, body)))


@router.post("/turns", status_code=204)
def note_turn(body: contract.Turn) -> None:
    """Accepted and ignored."""


@router.post("/search", response_model=contract.Memories)
def search(body: contract.Search, service: Service) -> Response:
    """Active memories, best first. A POST, so that the query stays out of a proxy's log."""
    found = service.search(body.project, body.query, body.limit)
    return _reply({"memories": _readable(found, knows_limits=body.knows_limits)})


@router.get("/memories", response_model=contract.Page)
def list_memories(selection: Annotated[contract.Listing, Query()], service: Service) -> Response:
    """One page of memories, newest first."""
    page = service.page(_record(Selection, selection))
    return _reply(page._replace(memories=_readable(page.memories, knows_limits=selection.knows_limits)))


@router.get("/memories/{id}", response_model=contract.Memory)
def get_memory(id: str, service: Service, knows_limits: contract.KnowsLimits = False) -> Response:
    """One memory. Here and below, `id` may be any unique start of one."""
    return _reply(_readable([service.get(id)], knows_limits=knows_limits)[0])


@router.patch("/memories/{id}", response_model=contract.Memory)
def edit_memory(id: str, body: contract.Changes, service: Service) -> Response:
    return _reply(service.edit(id, _changes(body), body.revision))


@router.delete("/memories/{id}", status_code=204)
def purge_memory(id: str, service: Service) -> None:
    """Erase a memory for good."""
    service.purge(id)


@router.get("/memories/{id}/history", response_model=contract.AuditEntries)
def history(id: str, service: Service) -> Response:
    """What happened to one memory, oldest first."""
    return _reply({"entries": service.history(id)})


@router.get("/memories/{id}/versions", response_model=review_contract.Versions)
def versions(id: str, service: Service) -> Response:
    """Its earlier wordings, newest first."""
    return _reply({"versions": service.versions(id)})


@router.post("/decisions", response_model=review_contract.Decided)
def decide(body: review_contract.Decision, service: Service) -> Response:
    """Decide about one or more memories: all or nothing, and only if they are as they were seen."""
    items, beside = (tuple(Seen(one.id, one.revision) for one in seen) for seen in (body.items, body.beside))
    return _reply(
        service.decide(Decision(body.action, items, _changes(body.changes), beside, body.automatic))
    )


@router.post("/undo", response_model=review_contract.AllUndone)
def undo(body: review_contract.Undo, service: Service) -> Response:
    """Take back one of the caller's decisions, unless any of its memories has changed since."""
    return _reply({"undone": service.undo(body.decision)})


@router.post("/memories/{id}/actions", response_model=contract.Memory)
def act(id: str, body: contract.Act, service: Service) -> Response:
    """Approve, reject, pin, unpin, forget or restore a memory."""
    return _reply(service.act(id, body.action, body.revision))


@router.post("/memories/{id}/supersede", response_model=contract.Memory)
def supersede(id: str, body: contract.Supersede, service: Service) -> Response:
    """Retire a memory in favour of another."""
    return _reply(service.supersede(id, body.by))


@router.post("/purge", response_model=contract.Affected)
def purge_project(body: contract.Purge, service: Service) -> Response:
    """Erase one project's memories, or all, for good."""
    return _reply({"count": service.purge_project(body.project)})


@router.post("/import", response_model=contract.Imported)
def import_memories(body: contract.Memories, service: Service) -> Response:
    """Add memories, all or none."""
    return _reply(service.import_memories([_record(Memory, memory) for memory in body.memories]))


@router.get("/receipts", response_model=contract.Receipts)
def receipts(service: Service, project: contract.Project = "", limit: contract.Limit = 10) -> Response:
    """The caller's last recalls that used a memory, newest first."""
    return _reply({"receipts": service.receipts(project, limit)})


@router.get("/audit", response_model=contract.AuditEntries)
def audit(selection: Annotated[contract.AuditSelection, Query()], service: Service) -> Response:
    """Who did what, newest first. For admins."""
    return _reply({"entries": service.audit(selection.limit, _record(AuditSelection, selection))})


@router.get("/projects", response_model=contract.Projects)
def projects(service: Service) -> Response:
    return _reply({"projects": service.projects()})


@router.post("/projects/move", response_model=contract.Affected)
def move_project(body: contract.Move, service: Service) -> Response:
    """Give one project's memories to another."""
    return _reply({"count": service.move_project(body.old, body.new)})


@router.get("/status", response_model=contract.GatewayStatus)
def status(service: Service) -> Response:
    """Whose token this is, and the gateway's review policy and version."""
    return _reply(service.status())
