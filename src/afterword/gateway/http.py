"""A team's gateway, over HTTP."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast
from urllib.parse import quote

from afterword.errors import InvalidError
from afterword.gateway import routes
from afterword.gateway.protocol import Gateway
from afterword.gateway.routes import ROUTES, NoRouteError, Route
from afterword.gateway.transport import PATIENCE, Transport
from afterword.memory.model import (
    MAX_NAME,
    MAX_QUERY,
    ME,
    PERSONAL,
    AuditEntry,
    AuditSelection,
    Caller,
    Changes,
    ContextRequest,
    Draft,
    Imported,
    Memory,
    Page,
    Preview,
    Recall,
    RecallRequest,
    Saved,
    Selection,
    Status,
)
from afterword.memory.render import spelled_out
from afterword.redaction.redact import safe, safe_ends
from afterword.settings import Settings
from afterword.text.clean import printable

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

#: Seconds for a call that may touch a whole project.
_BULK_PATIENCE = 300.0
_UPGRADE = "This gateway cannot {}. Ask its operator to upgrade it."
#: Fields that identify something or come from a fixed list. Redacting one could only make two things alike.
_IDENTIFIERS = frozenset((
    "id", "memory_id", "search_id", "idempotency_key", "replaces", "superseded", "superseded_by", "by",
    "known",
    "conflicts", "exclude", "cursor", "project", "projects", "key", "old", "new", "session", "turn", "digest",
    "only_in", "related", "triggers_version", "field", "kind", "status", "statuses", "origin", "action",
    "decision", "edit_of", "edited", "differing", "purged", "lineage", "place", "watched", "version",
))  # fmt: skip


def _plain(method: F) -> F:
    """Implement a method of `Gateway` that only sends its arguments along its route."""
    names = list(routes.argument_types(method.__name__))
    defaults = dict(zip(reversed(names), reversed(method.__defaults__ or ()), strict=False))

    def call(self: "HttpGateway", *values: Any, **named: Any) -> Any:
        arguments = defaults | dict(zip(names, values, strict=False)) | named
        return self._call(method.__name__, **{name: arguments[name] for name in names})

    return cast(F, call)


class HttpGateway:
    """Implements `Gateway`. Text is redacted on its way out and again on its way in."""

    def __init__(self, settings: Settings, deadline: float | None) -> None:
        self._transport = Transport(settings, deadline)

    context = _plain(Gateway.context)
    triggers = _plain(Gateway.triggers)
    recall_triggered = _plain(Gateway.recall_triggered)
    history = _plain(Gateway.history)
    versions = _plain(Gateway.versions)
    decide = _plain(Gateway.decide)
    undo = _plain(Gateway.undo)
    undoable = _plain(Gateway.undoable)
    act = _plain(Gateway.act)
    supersede = _plain(Gateway.supersede)
    purge = _plain(Gateway.purge)
    purge_project = _plain(Gateway.purge_project)
    receipts = _plain(Gateway.receipts)
    projects = _plain(Gateway.projects)
    move_project = _plain(Gateway.move_project)
    status = _plain(Gateway.status)

    def recall(self, request: RecallRequest) -> Recall:
        request = request._replace(query=_bounded(request.query))
        return cast(Recall, self._call("recall", request=request, format=routes.RECALL_FORMAT))

    def preview(self, start: ContextRequest, prompt: RecallRequest | None = None) -> Preview:
        prompt = prompt and prompt._replace(query=_bounded(prompt.query))
        return cast(Preview, self._call("preview", start=start, prompt=prompt))

    def propose(self, draft: Draft, idempotency_key: str) -> Saved:
        self._check_is_kept_as_meant(draft)
        return cast(Saved, self._call("propose", idempotency_key=idempotency_key, draft=draft))

    def save(self, draft: Draft) -> Saved:
        self._check_is_kept_as_meant(draft)
        return cast(Saved, self._call("save", draft=draft))

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        found = self._call("search", project=project, query=_bounded(query), limit=limit, knows_limits=True)
        return cast(Sequence[Memory], found)

    def page(self, selection: Selection) -> Page:
        return cast(Page, self._call("page", selection=selection, knows_limits=True))

    def get(self, id: str) -> Memory:
        return cast(Memory, self._call("get", id=id, knows_limits=True))

    def edit(self, id: str, changes: Changes, revision: int | None = None) -> Memory:
        if (
            changes.scope or changes.project or changes.branch or changes.path
        ) and not self._features().limits:
            raise InvalidError(_UPGRADE.format("change where a note holds"))
        return cast(Memory, self._call("edit", id=id, changes=changes, revision=revision))

    def import_memories(self, memories: Sequence[Memory]) -> Imported:
        if any(memory.personal for memory in memories) and not self._features().personal:
            raise InvalidError(_UPGRADE.format("keep a note for its author alone"))
        if any(memory.branch or memory.path for memory in memories) and not self._features().limits:
            memories = list(map(spelled_out, memories))
        if any(memory.name for memory in memories) and not self._features().names:
            raise InvalidError(_UPGRADE.format("keep a note's name"))
        answer = self._send(ROUTES["import_memories"], {"memories": list(memories)})
        _read(int, answer, "added")  # or any JSON object would pass for an import of nothing
        return _read(Imported, answer)

    def audit(self, limit: int, selection: AuditSelection | None = None) -> Sequence[AuditEntry]:
        wanted = {name: value for name, value in (selection or AuditSelection())._asdict().items() if value}
        entries: Sequence[AuditEntry] = self._call("audit", limit=limit, **wanted)
        if wanted and entries and not entries[0].number:  # a gateway that numbers none ignores the selection
            raise NoRouteError(_UPGRADE.format("narrow its audit trail"))
        return entries

    def close(self) -> None:
        self._transport.close()

    def _check_is_kept_as_meant(self, draft: Draft) -> None:
        """Refuse a note that the gateway would save for more people or places than it is meant for."""
        if draft.personal and draft.scope != "global" and not self._features().personal:
            raise InvalidError(_UPGRADE.format("keep a note for its author alone"))
        if (draft.branch or draft.path) and not self._features().limits:
            raise InvalidError(_UPGRADE.format("limit a note to a branch or folder"))
        if draft.name and not self._features().names:
            raise InvalidError(_UPGRADE.format("keep a note's name"))

    def _features(self) -> Status:
        """Ask what the gateway can keep. One that has no status keeps nothing beyond the first release."""
        try:
            return self.status()
        except NoRouteError:
            return Status(Caller(), "", "")

    def _call(self, method: str, /, **arguments: Any) -> Any:
        """Send the arguments along the method's route, and read the answer as the method's result."""
        route, kind = ROUTES[method], routes.result_type(method)
        answer = self._send(route, arguments)
        return _read(kind, answer, route.wrapper[1] if route.wrapper else "") if kind else None

    def _send(self, route: Route, arguments: dict[str, Any]) -> Any:
        path = route.path
        fields: dict[str, Any] = {}
        for name, value in arguments.items():
            if name == "id":
                path = path.format(id=_segment(value))
            else:
                fields |= routes.encode(value if name == route.spread else {name: value}, _clean)
        body, query = (None, fields or None) if route.verb == "GET" else (fields or None, None)
        return self._transport.call(
            route.verb, path, body, query, _BULK_PATIENCE if route.is_bulk else PATIENCE
        )


def _read(kind: type[T], answer: Any, field: str = "") -> T:
    """Read the whole answer, or one field of it."""
    if field:
        answer = answer.get(field) if isinstance(answer, dict) else None
    return routes.decode(kind, answer, _clean, field)


def _clean(name: str, text: str) -> str:
    if (name, text) == ("scope", ME):  # every record that is sent passes here
        raise InvalidError("The scope me never goes to a gateway. Set personalNotes to keep such notes here.")
    if name == "loaded":
        return text.partition(PERSONAL)[0].strip()
    return printable(text) if name in _IDENTIFIERS or not text else safe(text)


def _bounded(query: str) -> str:
    """Redact before shortening, or the cut could leave half a secret that no longer looks like one."""
    return query if len(query) <= MAX_QUERY // 2 else safe_ends(query, MAX_QUERY)


def _segment(id: str) -> str:
    """Keep whatever was typed as an id within one segment of the path."""
    segment = safe(id)[:MAX_NAME].replace("/", " ") or " "
    return quote(segment, safe="").replace(".", "%2E")
