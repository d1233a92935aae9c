"""The wire contract, which the server checks and publishes as OpenAPI. Hooks never import this.

The models are built from the records of `memory.model`. A new field there needs no line here, unless it is to
have a description, or other bounds than those of its type.
Unknown fields are ignored, so an older gateway drops a new one unseen. Where that would do harm, the client
asks first: see `Status.limits`.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, create_model

from afterword.gateway.routes import RECALL_FORMAT, ROUTES, argument_types, result_type, wire_names
from afterword.memory import model
from afterword.memory.checks import LATEST_TIME
from afterword.memory.model import MAX_ITEMS, MAX_NAME, MAX_PAGE, MAX_QUERY, MAX_TEXT, MAX_TOPIC

MAX_EXCLUDED = 2_000

Label = Annotated[str, Field(max_length=MAX_NAME)]
Key = Annotated[str, Field(max_length=MAX_NAME, pattern=r"^[^\x00-\x1f\x7f]*$")]
Query = Annotated[str, Field(max_length=MAX_QUERY)]
Project = Annotated[Key, Field(description="A project's key, as `afterword project` prints it")]
Session = Annotated[Key, Field(description="A hash of the session's id")]
Time = Annotated[int, Field(ge=0, le=LATEST_TIME, description="Seconds since the epoch; 0 means never")]
Limit = Annotated[int, Field(ge=1, description=f"More than {MAX_PAGE} is taken as {MAX_PAGE}")]


def _one_of(*choices: str) -> Any:
    return Literal[choices]


#: The bounds of what a request holds, by `field` or `Record.field`; for a list, those of each item.
#: Any other string is a `Label`, and any other number whose name ends in `_at` is a `Time`.
_BOUNDS: dict[str, Any] = {
    "text": Annotated[str, Field(max_length=MAX_TEXT)],
    "topic": Annotated[str, Field(max_length=MAX_TOPIC)],
    "lineage": Annotated[str, Field(max_length=model.MAX_LINEAGE)],
    "loaded": str,  # as long as a request may be
    "query": Query,
    "session": Session,
    **dict.fromkeys(("project", "only_in"), Project),
    **dict.fromkeys(("id", "replaces", "superseded_by", "conflicts", "edit_of", "exclude"), Key),
    **dict.fromkeys(("RecallRequest.place", "watched"), Key),
    **dict.fromkeys(("author", "retired_by", "actor", "turn", "digest", "cursor", "Selection.scope"), Key),
    **dict.fromkeys(("Changes.conflicts", "Changes.replaces"), Label),
    **dict.fromkeys(("status", "statuses"), _one_of(*model.STATUSES)),
    "kind": _one_of(*model.KINDS),
    "origin": _one_of(*model.ORIGINS),
    "Selection.kind": _one_of("", *model.KINDS),
    "Selection.origin": _one_of("", *model.ORIGINS),
    "Decision.action": _one_of(*model.DECISIONS),
    "Fired.field": _one_of("files", "commands", "errors"),
    "Fired.place": Annotated[int, Field(ge=0, lt=MAX_ITEMS)],
    "AuditSelection.before": Annotated[int, Field(ge=0, lt=2**63)],
    "budget": Annotated[int, Field(ge=0, lt=2**31, description="Tokens")],
    "limit": Limit,
    "least_needed": Annotated[int, Field(ge=0, lt=2**31)],
}
#: How long a list may be. Any other in a request holds up to `MAX_ITEMS`.
_LENGTHS = {
    **dict.fromkeys(("exclude", "watched"), Field(max_length=MAX_EXCLUDED)),
    "Decision.items": Field(min_length=1, max_length=MAX_PAGE),
    **dict.fromkeys(
        ("Decision.beside", "fired", "Page.memories", "Memories.memories"), Field(max_length=MAX_PAGE)
    ),
}
#: Where the wire's default is not the record's. `...` makes a field required.
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("Draft.project", "ContextRequest.project", "RecallRequest.project"), ""),
    **dict.fromkeys(("Imported.added", "Imported.updated", "Imported.skipped"), ...),
    **dict.fromkeys(("Caller.name", "Caller.role", "Caller.projects"), ...),
}
_NAMES = {model.Changes: "Edit", model.Status: "GatewayStatus"}

_CONTENT = [
    name for name in model.Draft._fields if name not in ("text", "origin", "source", "speaks_for_user")
]
#: The fields that are checked first, since a refusal names only the first fault.
_FIRST: dict[type, Sequence[str]] = {
    model.Draft: _CONTENT,
    model.Memory: _CONTENT,
    model.Changes: (*model.WORDING, "conflicts", "replaces"),
    model.RecallRequest: ("query", "format"),
}

_ABOUT_REVISION = "Answer 409 if the memory is no longer at this revision"
_ABOUT_CONTENT = {
    "scope": "`project`, `global` or `agent:<name>`",
    "commands": "Running one of these, or touching one of `files`, brings it up",
    "errors": "One of these in a tool's output brings it up",
    "external": "Written in a turn that read outside text, or had no person at it",
    "branch": "It holds on this branch only",
    "path": "It holds in this folder of the checkout only",
}
_ABOUT_SESSION = {
    "exclude": "Ids that the model already has",
    "loaded": "Digests of the sentences in the client's instruction files: notes that they hold are left out",
    "native": "Ignored",
    "branch": "Checked out: other branches' notes are left out. If empty, they are labelled.",
    "folder": "Of the session, from the checkout's root: notes of folders beside it are left out",
}
_ABOUT_RECALLED = {
    "scope": "Of a limited note, the limit in words, such as `only on branch v2`",
    "from_branch": "Where it was captured, unless that was a main branch",
    "team": "Set by a client that also has a store of its own",
}
_ABOUT_ANSWER = {
    "triggers_version": "Changes with the project's triggers; empty if it has none",
    "warnings": "For the user, such as that their token expires within a week",
    "place": "In the history of changes. Send it with the next recall, to get `news`.",
}
#: Descriptions of fields for the OpenAPI document. The one under "" is of the whole record.
_ABOUT: dict[type, dict[str, str]] = {
    model.Draft: {
        **_ABOUT_CONTENT,
        "personal": "For its author alone: reviewers do not see it",
        "speaks_for_user": "A person is at the agent's session, and no outside text has entered it. "
        "`replaces` then takes effect on a reviewed note that is the caller's alone.",
    },
    model.Memory: {
        **_ABOUT_CONTENT,
        "only_in": "The project that a global note is confined to until it is approved",
        "needed": "In how many sessions it was called for, or said again",
        "lineage": "The versions of its changed fields, by which an import tells what is newer",
        "edit_of": "This is a proposed edit of that shared note",
        "edited": "The fields that the proposed edit changes",
        "retired_by": "The reviewer who retired it while it was not shared",
        "personal": "Not put to the team: only its author sees it",
    },
    model.Saved: {
        "decision": "For `/v1/undo`, if a person saved it",
        "similar": "Active notes that a new one might replace",
    },
    model.ContextRequest: {
        **_ABOUT_SESSION,
        "agent": "A subagent's type: only its own and the pinned notes are given",
    },
    model.Context: {**_ABOUT_ANSWER, "elsewhere": "The caller's notes from this host for other branches"},
    model.Shown: _ABOUT_RECALLED,
    model.RecallRequest: {
        **_ABOUT_SESSION,
        "place": "The last `place` that the session was given",
        "watched": "For each note that the model has: its id, a space, and its `version` or `gone`",
    },
    model.Recall: {
        **_ABOUT_ANSWER,
        "related": "Ids of notes with triggers that came near to being results",
        "known": "Ids of the notes that were left out because of `loaded`",
    },
    model.Recalled: _ABOUT_RECALLED,
    model.TriggeredRequest: {
        **_ABOUT_SESSION,
        "fired": "The most telling first",
        "holds": "The call is to be held, so only notes that may hold one are given",
    },
    model.Fired: {"place": "Of the trigger in that field"},
    model.Selection: {
        "waiting": "Only the review queue",
        "cursor": "From the page before",
        "words": "Leaves out most memories that lack one of these",
        "disputed": "Only those in a conflict, to be forgotten, or proposed as edits",
        "idle_at": "Only those never needed, and unchanged since this time",
    },
    model.Page: {"cursor": "For the next page; empty after the last"},
    model.Changes: {
        "": "Null or absent leaves a field as it is.",
        "conflicts": "Ids of further memories to put beside it for review",
        "replaces": "The id of a note that this one is to supersede",
    },
    model.Seen: {"revision": _ABOUT_REVISION},
    model.Decision: {
        "": "Of two items, the first stays. `replace` and `supersede` retire the second; "
        "`replace` also approves.",
        "beside": "Also shown, and so also checked",
        "automatic": "A program's doing, which is not for undoing",
    },
    model.Decided: {
        "id": "For `/v1/undo`; empty if there is nothing to undo",
        "retired": "Others that they replaced",
    },
    model.Undone: {"erased": "The decision had created it"},
    model.Imported: {
        "differing": "Ids that have also changed here, and stay as they are",
        "purged": "Ids that were purged here, and stay out",
    },
    model.Use: {"edited": "Since it was given"},
    model.AuditSelection: {"before": "The `number` of the last entry on the page before"},
    model.Caller: {"projects": "Empty means all"},
    model.Status: {
        "limits": "It keeps a note's `branch` and `path`",
        "personal": "It honours a draft's `personal`",
    },
}


def _records_in(*kinds: Any) -> Iterator[Any]:
    """Find the records that these types hold, at any depth: `Seen` in `Decision`."""
    for kind in kinds:
        if hasattr(kind, "_fields"):
            yield kind
            yield from _records_in(*kind.__annotations__.values())
        yield from _records_in(*get_args(kind))


#: The names of the records that a request can hold. The others are only sent, and need no bounds.
_RECEIVED = {record.__name__ for method in ROUTES for record in _records_in(*argument_types(method).values())}


def request_of(method: str) -> type[BaseModel] | None:
    """Give the model of a route's body or query, if it has one."""
    route = ROUTES[method]
    if route.request:
        return _REQUESTS[route.request]
    return model_of(argument_types(method)[route.spread]) if route.spread else None


def reply_of(method: str) -> type[BaseModel] | None:
    """Give the model of a route's answer, if it has one."""
    kind, wrapper = result_type(method), ROUTES[method].wrapper
    if wrapper:
        return _wrapper(*wrapper, kind)
    return model_of(kind) if kind else None


@cache
def model_of(record: Any) -> Any:
    """Build the pydantic model of a record."""
    name, about = _NAMES.get(record, record.__name__), _ABOUT.get(record, {}).get("")
    return create_model(name, __doc__=about, **_fields(record))


@cache
def _wrapper(name: str, field: str, kind: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {field: _annotation(name, field, kind)}
    return create_model(name, **fields)


def _fields(record: Any) -> dict[str, Any]:
    """Declare a record's fields to pydantic, under their names on the wire."""
    fields = {}
    for (field, kind), name in zip(record.__annotations__.items(), wire_names(record), strict=True):
        annotation = _annotation(record.__name__, field, kind)
        if about := _ABOUT.get(record, {}).get(field):
            annotation = Annotated[annotation, Field(description=about)]
        default = _DEFAULTS.get(f"{record.__name__}.{field}", record._field_defaults.get(field, ...))
        if isinstance(default, tuple):
            default = model_of(kind)() if hasattr(kind, "_fields") else list(default)
        fields[name] = (annotation, default)
    if record is model.RecallRequest:
        fields["format"] = (_one_of(RECALL_FORMAT), RECALL_FORMAT)
    return {name: fields[name] for name in _FIRST.get(record, ()) if name in fields} | fields


def _annotation(record: str, field: str, kind: Any) -> Any:
    """Add the bounds to a field's type: `tags: tuple[str, ...]` becomes a list of up to 20 labels."""
    inner, is_received = get_args(kind), record in _RECEIVED
    if hasattr(kind, "_fields"):
        return model_of(kind)
    if type(None) in inner:
        return _annotation(record, field, inner[0]) | None
    if get_origin(kind) in (tuple, Sequence):
        usual = _LENGTHS.get(field, Field(max_length=MAX_ITEMS)) if is_received else Field()
        items = GenericAlias(list, _annotation(record, field, inner[0]))
        return Annotated[items, _LENGTHS.get(f"{record}.{field}", usual)]
    if not is_received:
        return kind
    usual = Label if kind is str else Time if kind is int and field.endswith("_at") else kind
    return _BOUNDS.get(f"{record}.{field}", _BOUNDS.get(field, usual))


_REVISION: Any = (int | None, Field(None, description=_ABOUT_REVISION))
_KNOWS_LIMITS = (
    bool,
    Field(
        False, description="The client reads `branch` and `path`. If not, `text` starts with them in words."
    ),
)
#: The requests that are not just one record, by the names that `ROUTES` gives them.
_REQUESTS = {
    request.__name__: request
    for request in (
        create_model(
            "PreviewRequest",
            start=model_of(model.ContextRequest),
            prompt=(model_of(model.RecallRequest) | None, None),
        ),
        create_model(
            "Proposal",
            __base__=model_of(model.Draft),
            idempotency_key=(Key, Field(min_length=1, description="The same key again gives the same `id`")),
            origin=(_one_of(*model.ORIGINS), "agent"),
        ),
        create_model(
            "Search", query=Query, project=(Project, ""), limit=(Limit, 10), knows_limits=_KNOWS_LIMITS
        ),
        create_model("Listing", **_fields(model.Selection), knows_limits=_KNOWS_LIMITS),
        create_model("Reader", knows_limits=_KNOWS_LIMITS),
        create_model("Changes", **_fields(model.Changes), revision=_REVISION),
        create_model("Undo", decision=(Key, Field("", description="Empty means the caller's last"))),
        create_model("Act", action=_one_of(*model.ACTIONS), revision=_REVISION),
        create_model("Supersede", by=Key),
        create_model("Purge", project=(Project | None, Field(description="Null means every project"))),
        create_model("Move", old=Project, new=Project),
        create_model("OfProject", project=(Project, "")),
        create_model(
            "LastOfProject",
            project=(Project, ""),
            limit=(Limit, 10),
            starts=(bool, Field(False, description="Also what opened sessions")),
        ),
        create_model("Last", limit=(Limit, 10)),
        create_model("AuditSelection", limit=(Limit, 100), **_fields(model.AuditSelection)),
        _wrapper("Memories", "memories", Sequence[model.Memory]),
    )
}


class Turn(BaseModel):
    session: Session


class Health(BaseModel):
    status: Literal["ok"]


class Problem(BaseModel):
    error: str = Field(description="The kind of failure")
    detail: str = Field(description="One line: the cause, then the next step")
