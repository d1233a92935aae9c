"""A team's gateway, over HTTP."""

from collections.abc import Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from afterword.errors import InvalidError
from afterword.gateway import wire
from afterword.gateway.refusals import NoRouteError
from afterword.gateway.transport import PATIENCE, Transport
from afterword.memory.model import (
    MAX_NAME,
    MAX_QUERY,
    AuditEntry,
    AuditSelection,
    Changes,
    Context,
    ContextRequest,
    Decided,
    Decision,
    Draft,
    Imported,
    Memory,
    Page,
    Preview,
    ProjectSummary,
    Recall,
    RecallRequest,
    Receipt,
    Saved,
    Selection,
    Status,
    TriggeredRequest,
    Triggers,
    Undone,
    Version,
)
from afterword.memory.render import spelled_out
from afterword.redaction.redact import safe, safe_ends
from afterword.settings import Settings
from afterword.text.clean import printable

T = TypeVar("T")

#: Seconds for a call that may touch a whole project.
_BULK_PATIENCE = 300.0
_UPGRADE = "This gateway cannot {}. Ask its operator to upgrade it."
_KNOWS_LIMITS = {"knows_limits": True}
#: Fields that identify something or come from a fixed list. Redacting one could only make two things alike.
_IDENTIFIERS = frozenset((
    "id", "memory_id", "search_id", "idempotency_key", "replaces", "superseded", "superseded_by", "by",
    "conflicts", "exclude", "cursor", "project", "projects", "key", "old", "new", "session", "turn", "digest",
    "only_in", "related", "triggers_version", "field", "kind", "status", "statuses", "origin", "action",
    "decision", "edit_of", "edited", "differing", "purged",
))  # fmt: skip


class HttpGateway:
    """Implements `Gateway`. Text is redacted on its way out and again on its way in."""

    def __init__(self, settings: Settings, deadline: float | None) -> None:
        self._transport = Transport(settings, deadline)

    def context(self, request: ContextRequest) -> Context:
        return _read(Context, self._post("/v1/context", request))

    def recall(self, request: RecallRequest) -> Recall:
        body = {**request._asdict(), "query": _bounded(request.query), "format": wire.RECALL_FORMAT}
        return _read(Recall, self._post("/v1/recall", body))

    def preview(self, start: ContextRequest, prompt: RecallRequest | None = None) -> Preview:
        prompt = prompt and prompt._replace(query=_bounded(prompt.query))
        return _read(Preview, self._post("/v1/preview", {"start": start, "prompt": prompt}))

    def triggers(self, project: str) -> Sequence[Triggers]:
        return _read(tuple[Triggers, ...], self._get("/v1/triggers", {"project": project}), "triggers")

    def recall_triggered(self, request: TriggeredRequest) -> Recall:
        return _read(Recall, self._post("/v1/recall/triggered", request))

    def propose(self, draft: Draft, idempotency_key: str) -> Saved:
        self._check_limit(draft)
        body = {"idempotency_key": idempotency_key, **wire.encode(draft)}
        return _read(Saved, self._post("/v1/review/propose", body))

    def save(self, draft: Draft) -> Saved:
        self._check_limit(draft)
        return _read(Saved, self._post("/v1/save-memory", draft))

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        body = {"project": project, "query": _bounded(query), "limit": limit, **_KNOWS_LIMITS}
        answer = self._post("/v1/search", body)
        return _read(tuple[Memory, ...], answer, "memories")

    def page(self, selection: Selection) -> Page:
        return _read(Page, self._get("/v1/memories", selection._asdict() | _KNOWS_LIMITS))

    def get(self, id: str) -> Memory:
        return _read(Memory, self._get(_path(id), _KNOWS_LIMITS))

    def history(self, id: str) -> Sequence[AuditEntry]:
        return _read(tuple[AuditEntry, ...], self._get(_path(id) + "/history"), "entries")

    def versions(self, id: str) -> Sequence[Version]:
        return _read(tuple[Version, ...], self._get(_path(id) + "/versions"), "versions")

    def decide(self, decision: Decision) -> Decided:
        return _read(Decided, self._post("/v1/decisions", decision, _BULK_PATIENCE))

    def undo(self, decision: str = "") -> Sequence[Undone]:
        answer = self._post("/v1/undo", {"decision": decision}, _BULK_PATIENCE)
        return _read(tuple[Undone, ...], answer, "undone")

    def edit(self, id: str, changes: Changes, revision: int | None = None) -> Memory:
        if (changes.scope or changes.project or changes.branch or changes.path) and not self._keeps_limits():
            raise InvalidError(_UPGRADE.format("change where a note holds"))
        body = wire.encode({**changes._asdict(), "revision": revision}, _clean)
        return _read(Memory, self._transport.call("PATCH", _path(id), body))

    def act(self, id: str, action: str, revision: int | None = None) -> Memory:
        return _read(Memory, self._post(_path(id) + "/actions", {"action": action, "revision": revision}))

    def supersede(self, id: str, by: str) -> Memory:
        return _read(Memory, self._post(_path(id) + "/supersede", {"by": by}))

    def purge(self, id: str) -> None:
        self._transport.call("DELETE", _path(id), patience=_BULK_PATIENCE)

    def purge_project(self, project: str | None) -> int:
        return _read(int, self._post("/v1/purge", {"project": project}, _BULK_PATIENCE), "count")

    def import_memories(self, memories: Sequence[Memory]) -> Imported:
        if any(memory.branch or memory.path for memory in memories) and not self._keeps_limits():
            memories = list(map(spelled_out, memories))
        answer = self._post("/v1/import", {"memories": list(memories)}, _BULK_PATIENCE)
        _read(int, answer, "added")  # or any JSON object would pass for an import of nothing
        return _read(Imported, answer)

    def receipts(self, project: str, limit: int) -> Sequence[Receipt]:
        answer = self._get("/v1/receipts", {"project": project, "limit": limit})
        return _read(tuple[Receipt, ...], answer, "receipts")

    def audit(self, limit: int, selection: AuditSelection | None = None) -> Sequence[AuditEntry]:
        wanted = {name: value for name, value in (selection or AuditSelection())._asdict().items() if value}
        entries = _read(tuple[AuditEntry, ...], self._get("/v1/audit", {"limit": limit, **wanted}), "entries")
        if wanted and entries and not entries[0].number:  # a gateway that numbers none ignores the selection
            raise NoRouteError(_UPGRADE.format("narrow its audit trail"))
        return entries

    def projects(self) -> Sequence[ProjectSummary]:
        return _read(tuple[ProjectSummary, ...], self._get("/v1/projects"), "projects")

    def move_project(self, old: str, new: str) -> int:
        return _read(int, self._post("/v1/projects/move", {"old": old, "new": new}, _BULK_PATIENCE), "count")

    def status(self) -> Status:
        return _read(Status, self._get("/v1/status"))

    def close(self) -> None:
        self._transport.close()

    def _check_limit(self, draft: Draft) -> None:
        """Refuse a limited note that the gateway would save for the whole project."""
        if (draft.branch or draft.path) and not self._keeps_limits():
            raise InvalidError(_UPGRADE.format("limit a note to a branch or folder"))

    def _keeps_limits(self) -> bool:
        try:
            return self.status().limits
        except NoRouteError:
            return False

    def _get(self, path: str, query: Any = None) -> Any:
        return self._transport.call("GET", path, query=wire.encode(query, _clean))

    def _post(self, path: str, body: Any, patience: float = PATIENCE) -> Any:
        return self._transport.call("POST", path, wire.encode(body, _clean), patience=patience)


def _read(kind: type[T], answer: Any, field: str = "") -> T:
    """The whole answer, or one field of it."""
    if field:
        answer = answer.get(field) if isinstance(answer, dict) else None
    return wire.decode(kind, answer, _clean, field)


def _clean(name: str, text: str) -> str:
    return printable(text) if name in _IDENTIFIERS or not text else safe(text)


def _bounded(query: str) -> str:
    """Redaction comes first, or the cut could leave half a secret that no longer looks like one."""
    return query if len(query) <= MAX_QUERY // 2 else safe_ends(query, MAX_QUERY)


def _path(id: str) -> str:
    """Whatever was typed as an id stays one segment of the path."""
    segment = safe(id)[:MAX_NAME].replace("/", " ") or " "
    return "/v1/memories/" + quote(segment, safe="").replace(".", "%2E")
