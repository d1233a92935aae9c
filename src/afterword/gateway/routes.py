"""What travels between client and team gateway: the routes, records as JSON, and errors as statuses.

Both sides work from this. Hooks import it, so it has no pydantic.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin

from afterword.errors import (
    AfterwordError,
    BadReplyError,
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from afterword.gateway.protocol import Gateway
from afterword.memory.model import Context, ContextRequest, Draft
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

AUTH_VARIABLE = "AMP_MEMORY_AUTH_HEADER"
RECALL_FORMAT = "compact-v2"
_LONGEST_DETAIL = 500  # characters of a gateway's refusal that are passed on

#: Our errors as a reply gives them: the `error` field and the status.
ERRORS: dict[type[AfterwordError], tuple[str, int]] = {
    InvalidError: ("invalid", 422),
    RefusedError: ("refused", 403),
    NotFoundError: ("not_found", 404),
    ConflictError: ("conflict", 409),
    UnavailableError: ("unavailable", 503),
}

_RENAMED: dict[type, dict[str, str]] = {
    Draft: {"text": "summary", "source": "provenance"},
    ContextRequest: {"host": "host_id"},
    Context: {"block": "safe_prompt_block"},
}

T = TypeVar("T")
#: Given a field's name on the wire and one of its strings, the string to use.
Cleaner = Callable[[str, str], str]


class Route(NamedTuple):
    """How one method of `Gateway` travels. The types of its arguments and result are the method's own.

    The argument `id` is part of the path. The others are one JSON object or, in a GET, the query.
    """

    verb: str
    path: str
    about: str = ""  # for the OpenAPI document
    spread: str = ""  # the argument, a record, whose fields stand at the top level of the request
    request: str = ""  # the request's model in `server.contract`, unless it is just that record
    wrapper: tuple[str, str] | None = None  # the model and its one field, for a result that is no record
    operation: str = ""  # its id in the OpenAPI document, unless that is the method's name
    only_reads: bool = False  # although it is a POST
    is_bulk: bool = False  # it may touch a whole project, so the client waits longer


#: By the name of the method.
ROUTES = {
    "context": Route(
        "POST",
        "/v1/context",
        "The standing context for the start of a session.",
        spread="request",
        only_reads=True,
    ),
    "recall": Route(
        "POST", "/v1/recall", "What bears on a prompt; often nothing.", spread="request", only_reads=True
    ),
    "preview": Route(
        "POST",
        "/v1/preview",
        "What a new session would be given, and then recall for a prompt. It leaves no trace.",
        request="PreviewRequest",
        only_reads=True,
    ),
    "triggers": Route(
        "GET",
        "/v1/triggers",
        "The files, commands and errors that bring notes up. A client matches its tool calls against them.",
        request="OfProject",
        wrapper=("AllTriggers", "triggers"),
    ),
    "recall_triggered": Route(
        "POST",
        "/v1/recall/triggered",
        "The notes whose triggers a tool call matched.",
        spread="request",
        only_reads=True,
    ),
    "propose": Route(
        "POST",
        "/v1/review/propose",
        "Offer a memory from a hook or an agent. The review policy decides its status.",
        spread="draft",
        request="Proposal",
    ),
    "save": Route(
        "POST", "/v1/save-memory", "Store what a person wrote.", spread="draft", operation="save_memory"
    ),
    "search": Route(
        "POST",
        "/v1/search",
        "Active memories, best first. A POST, so that the query stays out of a proxy's log.",
        request="Search",
        wrapper=("Memories", "memories"),
        only_reads=True,
    ),
    "page": Route(
        "GET",
        "/v1/memories",
        "One page of memories, newest first.",
        spread="selection",
        request="Listing",
        operation="list_memories",
    ),
    "get": Route(
        "GET",
        "/v1/memories/{id}",
        "One memory. Here and below, `id` may be any unique start of one.",
        request="Reader",
        operation="get_memory",
    ),
    "edit": Route("PATCH", "/v1/memories/{id}", spread="changes", request="Changes", operation="edit_memory"),
    "purge": Route(
        "DELETE", "/v1/memories/{id}", "Erase a memory for good.", operation="purge_memory", is_bulk=True
    ),
    "history": Route(
        "GET",
        "/v1/memories/{id}/history",
        "What happened to one memory, oldest first.",
        wrapper=("AuditEntries", "entries"),
    ),
    "versions": Route(
        "GET",
        "/v1/memories/{id}/versions",
        "Its earlier wordings, newest first.",
        wrapper=("Versions", "versions"),
    ),
    "decide": Route(
        "POST",
        "/v1/decisions",
        "Decide about one or more memories: all or nothing, and only if they are as they were seen.",
        spread="decision",
        is_bulk=True,
    ),
    "undo": Route(
        "POST",
        "/v1/undo",
        "Take back one of the caller's decisions, unless any of its memories has changed since.",
        request="Undo",
        wrapper=("AllUndone", "undone"),
        is_bulk=True,
    ),
    "undoable": Route(
        "GET",
        "/v1/decisions",
        "The caller's last decisions that still stand, newest first.",
        request="Last",
        wrapper=("AllUndoable", "decisions"),
    ),
    "act": Route(
        "POST",
        "/v1/memories/{id}/actions",
        "Approve, reject, pin, unpin, forget or restore a memory, or leave it to its author alone.",
        request="Act",
    ),
    "supersede": Route(
        "POST", "/v1/memories/{id}/supersede", "Retire a memory in favour of another.", request="Supersede"
    ),
    "purge_project": Route(
        "POST",
        "/v1/purge",
        "Erase one project's memories, or all, for good.",
        request="Purge",
        wrapper=("Affected", "count"),
        is_bulk=True,
    ),
    "import_memories": Route(
        "POST", "/v1/import", "Add memories, all or none.", request="Memories", is_bulk=True
    ),
    "receipts": Route(
        "GET",
        "/v1/receipts",
        "The caller's last recalls that used a memory, newest first.",
        request="LastOfProject",
        wrapper=("Receipts", "receipts"),
    ),
    "audit": Route(
        "GET",
        "/v1/audit",
        "Who did what, newest first. For admins.",
        spread="selection",
        request="AuditSelection",
        wrapper=("AuditEntries", "entries"),
    ),
    "projects": Route("GET", "/v1/projects", wrapper=("Projects", "projects")),
    "move_project": Route(
        "POST",
        "/v1/projects/move",
        "Give one project's memories to another.",
        request="Move",
        wrapper=("Affected", "count"),
        is_bulk=True,
    ),
    "status": Route("GET", "/v1/status", "Whose token this is, and the gateway's review policy and version."),
}


class NoRouteError(BadReplyError):
    """The gateway does not have this route. One that is not ours has only four."""


def argument_types(method: str) -> dict[str, Any]:
    annotations = getattr(Gateway, method).__annotations__
    return {name: kind for name, kind in annotations.items() if name != "return"}


def result_type(method: str) -> Any:
    return getattr(Gateway, method).__annotations__["return"]


def _unchanged(name: str, text: str) -> str:
    return text


def wire_names(record: Any) -> list[str]:
    """List what the fields of a record type are called in JSON."""
    renamed = _RENAMED.get(record, {})
    return [renamed.get(field, field) for field in record._fields]


def encode(value: Any, clean: Cleaner = _unchanged, name: str = "") -> Any:
    """Give the JSON form of a record, or of a dict or sequence that holds records."""
    if isinstance(value, str):
        return clean(name, value)
    if hasattr(value, "_fields"):
        value = dict(zip(wire_names(type(value)), value, strict=True))
    if isinstance(value, dict):
        return {key: encode(item, clean, key) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return [encode(item, clean, name) for item in value]
    return value


def decode(kind: type[T], value: Any, clean: Cleaner = _unchanged, name: str = "") -> T:
    """Read a record, a sequence, an `X | None` or a plain value.

    Another gateway may use our optional fields' names for other things, so one that does not fit is left at
    its default, like an unknown one. Only a required field raises `BadReplyError`.
    """
    if kind is str and type(value) is int and name in ("id", "search_id"):
        value = str(value)
    if type(value) is kind:
        return cast(T, clean(name, value) if isinstance(value, str) else value)
    if isinstance(value, dict) and hasattr(kind, "_fields"):
        return cast(T, _record(kind, value, clean))
    inner = get_args(kind)
    if isinstance(value, (list, tuple)) and get_origin(kind) in (tuple, Sequence):
        return cast(T, tuple(decode(inner[0], item, clean, name) for item in value))
    if type(None) in inner:
        return cast(T, None if value is None else decode(inner[0], value, clean, name))
    raise BadReplyError(f"The gateway's answer has no usable `{name or 'object'}`. Check gatewayUrl.")


def _record(kind: Any, given: dict[str, Any], clean: Cleaner) -> Any:
    fields = {}
    for (field, field_kind), name in zip(kind.__annotations__.items(), wire_names(kind), strict=True):
        try:
            fields[field] = decode(field_kind, given.get(name), clean, name)
        except BadReplyError:
            if field not in kind._field_defaults:
                raise
    return kind(**fields)


def refusal(status: int, reply: Any, *, authenticated: bool) -> AfterwordError:
    """Make an error of a status and its parsed body. Only our own gateway's words are passed on."""
    if status == 401:
        cause = "The gateway did not accept the token" if authenticated else "The gateway needs a token"
        if isinstance(reply, dict) and reply.get("error") == "token_expired":
            cause = "The token has expired"
        fix = (
            f"Set {AUTH_VARIABLE} to `Bearer` and a token from `afterword token create`, or set authCommand."
        )
        return _of_kind(RefusedError(f"{cause} (401). {fix}"), "unauthorised (401)")
    if isinstance(reply, dict) and isinstance(detail := reply.get("detail"), str):
        for error, (code, _) in ERRORS.items():
            if reply.get("error") == code:
                message = shorten(one_line(safe(detail)), _LONGEST_DETAIL)
                return _of_kind(error(message), f"{error.kind} ({status})")
    error, kind, message = _meaning(status)
    return _of_kind(error(message.format(status)), f"{kind} ({status})")


def _meaning(status: int) -> tuple[type[AfterwordError], str, str]:
    if 300 <= status < 400:
        message = (
            "The gateway redirects ({}), and redirects are not followed. Set gatewayUrl to where it leads."
        )
        return BadReplyError, "redirect", message
    if status in (403, 407):
        message = "The gateway or a proxy refused the request ({}). Ask its operator what the token may do."
        return RefusedError, "refused", message
    if status in (404, 405, 501):
        message = (
            "The gateway has no route for this ({}). "
            "Upgrade the gateway, or check that gatewayUrl names `afterword serve`."
        )
        return NoRouteError, "no such route", message
    if status == 413:
        message = "The request is too large for the gateway or its proxy ({}). Send less, or raise the limit."
        return InvalidError, "too large", message
    if status == 429:
        return (
            UnavailableError,
            "rate limited",
            "The gateway is getting too many requests ({}). Try again soon.",
        )
    if status == 408 or status >= 500:
        return UnavailableError, "unavailable", "The gateway cannot answer now ({}). Try again later."
    message = (
        "The gateway did not understand the request ({}). Check that gatewayUrl names `afterword serve`."
    )
    return BadReplyError, "not understood", message


def _of_kind(error: AfterwordError, kind: str) -> AfterwordError:
    error.kind = kind
    return error
