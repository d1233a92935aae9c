"""The wire contract, which the server checks and publishes as OpenAPI. Hooks never import this.

Unknown fields are ignored, so that clients and gateways need not be upgraded together.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, Field

from afterword.gateway.wire import RECALL_FORMAT
from afterword.memory import model
from afterword.memory.checks import LATEST_TIME
from afterword.memory.model import MAX_ITEMS, MAX_NAME, MAX_PAGE, MAX_QUERY, MAX_TEXT, MAX_TOPIC

MAX_EXCLUDED = 2_000
_NO_CONTROLS = r"^[^\x00-\x1f\x7f]*$"

if TYPE_CHECKING:
    Kind = str
    AnyKind = str
    Origin = str
    AnyOrigin = str
    Status = str
    Action = str
    Format = str
else:
    Kind, AnyKind = Literal[model.KINDS], Literal[("", *model.KINDS)]
    Origin, AnyOrigin = Literal[model.ORIGINS], Literal[("", *model.ORIGINS)]
    Status, Action, Format = Literal[model.STATUSES], Literal[model.ACTIONS], Literal[RECALL_FORMAT]

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Topic = Annotated[str, Field(max_length=MAX_TOPIC)]
Query = Annotated[str, Field(max_length=MAX_QUERY)]
Label = Annotated[str, Field(max_length=MAX_NAME)]
Labels = Annotated[list[Label], Field(max_length=MAX_ITEMS)]
Key = Annotated[str, Field(max_length=MAX_NAME, pattern=_NO_CONTROLS)]
Project = Annotated[Key, Field(description="A project's key, as `afterword project` prints it")]
Session = Annotated[Key, Field(description="A hash of the session's id")]
Time = Annotated[int, Field(ge=0, le=LATEST_TIME, description="Seconds since the epoch; 0 means never")]
Limit = Annotated[int, Field(ge=1, description=f"More than {MAX_PAGE} is taken as {MAX_PAGE}")]
Budget = Annotated[int, Field(ge=0, lt=2**31, description="Tokens")]
TriggersVersion = Annotated[
    str, Field(description="Changes with the project's triggers; empty if it has none")
]
Excluded = Annotated[list[Key], Field(max_length=MAX_EXCLUDED, description="Ids that the model already has")]
Branch = Annotated[
    Label, Field(description="Checked out: other branches' notes are left out. If empty, they are labelled.")
]
Folder = Annotated[
    Label,
    Field(description="Of the session, from the checkout's root: notes of folders beside it are left out"),
]
KnowsLimits = Annotated[
    bool, Field(description="The client reads `branch` and `path`. If not, `text` starts with them in words.")
]
Revision = Annotated[int | None, Field(description="Answer 409 if the memory is no longer at this revision")]


class Source(BaseModel):
    harness: Label = ""
    host: Label = ""
    session: Session = ""
    turn: Key = ""
    file: Label = ""
    digest: Key = ""
    branch: Label = ""


class Citation(BaseModel):
    path: Label
    digest: Key


Citations = Annotated[list[Citation], Field(max_length=MAX_ITEMS)]


class _Content(BaseModel):
    """What a draft and a stored memory have in common."""

    project: Project = ""
    kind: Kind = "fact"
    topic: Topic = ""
    scope: Label = Field("project", description="`project`, `global` or `agent:<name>`")
    tags: Labels = []
    cues: Labels = []
    pinned: bool = False
    replaces: Key = ""
    files: Citations = []
    commands: Labels = Field([], description="Running one of these, or touching one of `files`, brings it up")
    errors: Labels = Field([], description="One of these in a tool's output brings it up")
    external: bool = Field(False, description="Written in a turn that used web or MCP tools")
    branch: Label = Field("", description="It holds on this branch only")
    path: Label = Field("", description="It holds in this folder of the checkout only")


class Memory(_Content):
    text: Text
    id: Key = ""
    status: Status = "active"
    origin: Origin = "imported"
    reviewed: bool = True
    private: bool = False
    forget_requested: bool = False
    author: Key = ""
    source: Source = Source()
    superseded_by: Key = ""
    conflicts: Annotated[list[Key], Field(max_length=MAX_ITEMS)] = []
    created_at: Time = 0
    updated_at: Time = 0
    promote_at: Time = 0
    expires_at: Time = 0
    revision: int = 1
    only_in: Project = Field(
        "", description="The project that a global note is confined to until it is approved"
    )
    needed: int = Field(0, description="In how many sessions it was called for, or said again")
    edit_of: Key = Field("", description="This is a proposed edit of that shared note")
    edited: Labels = Field([], description="The fields that the proposed edit changes")
    retired_by: Key = Field("", description="The reviewer who retired it while it was not shared")


class ContextRequest(BaseModel):
    project: Project = ""
    host_id: Label = ""
    session: Session = ""
    budget: Budget = 1_000
    agent: Label = Field("", description="A subagent's type: only its own and the pinned notes are given")
    native: Label = Field("", description="A harness whose imported memories are left out")
    branch: Branch = ""
    folder: Folder = ""


class Recalled(BaseModel):
    summary: str
    topic: str = ""
    scope: str = Field("", description="Of a limited note, the limit in words, such as `only on branch v2`")
    id: str = ""
    kind: str = ""
    created_at: int = 0
    reviewed: bool = True
    conflict: str = ""
    files: list[Citation] = []
    from_branch: str = Field("", description="Where it was captured, unless that was a main branch")


class Shown(Recalled):
    id: str
    summary: str = ""


class Elsewhere(BaseModel):
    id: str
    branch: str


class Context(BaseModel):
    safe_prompt_block: str
    shown: list[Shown] = []
    waiting: int = 0
    left_out: int = 0
    topics: list[str] = []
    profile: str = ""
    triggers_version: TriggersVersion = ""
    elsewhere: list[Elsewhere] = Field([], description="The caller's notes from this host for other branches")


class RecallRequest(BaseModel):
    query: Query
    format: Format = RECALL_FORMAT
    project: Project = ""
    session: Session = ""
    budget: Budget = 1_000
    agent: Label = ""
    exclude: Excluded = []
    native: Label = ""
    branch: Branch = ""
    folder: Folder = ""


class Recall(BaseModel):
    search_id: str
    results: list[Recalled]
    related: list[str] = Field([], description="Ids of notes with triggers that came near to being results")
    triggers_version: TriggersVersion = ""


class Triggers(BaseModel):
    id: str
    files: list[Citation] = []
    commands: list[str] = []
    errors: list[str] = []


class AllTriggers(BaseModel):
    triggers: list[Triggers]


class Fired(BaseModel):
    id: Key
    field: Literal["files", "commands", "errors"]
    place: int = Field(ge=0, lt=MAX_ITEMS, description="Of the trigger in that field")


class TriggeredRequest(BaseModel):
    project: Project
    fired: list[Fired] = Field(max_length=MAX_PAGE, description="The most telling first")
    session: Session = ""
    budget: Budget = 1_000
    agent: Label = ""
    exclude: Excluded = []
    native: Label = ""
    branch: Branch = ""
    folder: Folder = ""


class Draft(_Content):
    summary: Text
    origin: Origin = "manual"
    provenance: Source = Source()


class Proposal(Draft):
    idempotency_key: Key = Field(min_length=1, description="The same key again gives the same `id`")
    origin: Origin = "agent"


class Saved(BaseModel):
    id: str
    status: str
    created: bool = True
    superseded: list[str] = []
    conflicts: list[str] = []
    decision: str = Field("", description="For `/v1/undo`, if a person saved it")
    similar: list[Recalled] = Field([], description="Active notes that a new one might replace")


class Turn(BaseModel):
    session: Session


class Search(BaseModel):
    query: Query
    project: Project = ""
    limit: Limit = 10
    knows_limits: KnowsLimits = False


class Selection(BaseModel):
    project: Project = ""
    statuses: list[Status] = Field([], max_length=MAX_ITEMS)
    kind: AnyKind = ""
    origin: AnyOrigin = ""
    scope: Key = ""
    waiting: bool = Field(False, description="Only the review queue")
    oldest_first: bool = False
    limit: Limit = 100
    cursor: Key = Field("", description="From the page before")


class Listing(Selection):
    knows_limits: KnowsLimits = False


class Memories(BaseModel):
    memories: list[Memory] = Field(max_length=MAX_PAGE)


class Page(Memories):
    cursor: str = Field(description="For the next page; empty after the last")


class Edit(BaseModel):
    """Null or absent leaves a field as it is."""

    text: Text | None = None
    kind: Kind | None = None
    topic: Topic | None = None
    tags: Labels | None = None
    cues: Labels | None = None
    files: Citations | None = None
    commands: Labels | None = None
    errors: Labels | None = None
    conflicts: Labels | None = Field(None, description="Ids of further memories to put beside it for review")
    replaces: Label | None = Field(default=None, description="The id of a note that this one is to supersede")
    scope: Label | None = None
    project: Project | None = None
    branch: Label | None = None
    path: Label | None = None


class Changes(Edit):
    revision: Revision = None


class Act(BaseModel):
    action: Action
    revision: Revision = None


class Supersede(BaseModel):
    by: Key


class Purge(BaseModel):
    project: Project | None = Field(description="Null means every project")


class Move(BaseModel):
    old: Project
    new: Project


class Affected(BaseModel):
    count: int


class Imported(BaseModel):
    added: int
    updated: int
    skipped: int
    differing: list[str] = Field([], description="Ids that have also changed here, and stay as they are")
    purged: list[str] = Field([], description="Ids that were purged here, and stay out")


class Use(BaseModel):
    memory: Memory
    terms: list[str]
    tokens: int
    edited: bool = Field(False, description="Since it was given")


class Receipt(BaseModel):
    search_id: str
    at: int
    project: str
    uses: list[Use]


class Receipts(BaseModel):
    receipts: list[Receipt]


class AuditEntry(BaseModel):
    at: int
    actor: str
    action: str
    memory_id: str = ""
    project: str = ""
    number: int = 0


class AuditSelection(BaseModel):
    limit: Limit = 100
    actor: Key = ""
    project: Project = ""
    before: int = Field(0, ge=0, lt=2**63, description="The `number` of the last entry on the page before")


class AuditEntries(BaseModel):
    entries: list[AuditEntry]


class ProjectSummary(BaseModel):
    key: str
    memories: int


class Projects(BaseModel):
    projects: list[ProjectSummary]


class Caller(BaseModel):
    name: str
    role: str
    projects: list[str] = Field(description="Empty means all")


class GatewayStatus(BaseModel):
    caller: Caller
    policy: str
    version: str
    warnings: list[str] = []
    limits: bool = Field(False, description="It keeps a note's `branch` and `path`")


class Health(BaseModel):
    status: Literal["ok"]


class Problem(BaseModel):
    error: str = Field(description="The kind of failure")
    detail: str = Field(description="One line: the cause, then the next step")
