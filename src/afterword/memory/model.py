"""The records that every layer shares. Times are whole seconds since the epoch; 0 means never."""

from afterword.base.lean import NamedTuple

NOTE_KINDS = ("preference", "constraint", "decision", "fact", "pattern", "reference")
KINDS = (*NOTE_KINDS, "episode")
STATUSES = ("pending", "active", "rejected", "superseded", "expired", "forgotten")
ORIGINS = ("manual", "explicit", "stated", "outcome", "lesson", "agent", "imported")
ROLES = ("member", "reviewer", "admin")
#: `ask-forget` is an agent's forget: it takes effect at once only on one's own unreviewed note.
#: `keep-personal` is a reviewer's third answer: the note stays active for its author, and leaves the queue.
ACTIONS = (
    "approve",
    "reject",
    "pin",
    "unpin",
    "forget",
    "ask-forget",
    "restore",
    "keep-personal",
    "share",
    "unshare",
)
#: About two memories, of which the first stays. `replace` also approves it; `supersede` does not.
PAIR_ACTIONS = ("replace", "supersede", "keep-both")
EDIT_ACTIONS = ("edit", "edit-approve")
DECISIONS = (*ACTIONS, *PAIR_ACTIONS, *EDIT_ACTIONS)
#: What a memory says: these fields are kept as earlier wordings, can be proposed, and go to teammates.
WORDING = ("text", "kind", "topic", "tags", "cues", "files", "commands", "errors", "name")
#: The scope of a note that no model sees and nobody else gets; without a project, it holds in all. A store
#: hands it out only if it was opened `for_person`, and never indexes it. See also `policy.may_reach`.
ME = "me"

SHORT_ID = 8  # the characters of an id that people and models are shown
MAX_TEXT = 2_000
MAX_TEXT_BYTES = 4_400  # of a new text, so that its entry fits the default `tokenBudget`
MAX_TOPIC = 100
MAX_NAME = 300  # a project key, tag, cue, path, command, error or part of a source
MAX_ITEMS = 20  # tags, cues, files, commands, errors or conflicts of one memory
MAX_TRIGGERED = 2_000  # notes of one project that a tool call can bring up
MAX_LINEAGE = 200_000  # characters, or about 15,000 changes of one memory
MAX_QUERY = 16_000
MAX_PAGE = 1_000  # memories in one page, or in one call to import
PERSONAL = "|"  # in `loaded`: the keys after it are of the person's own files, and stay on their machine
GONE = "gone"  # as the version of a note that a session has been told to disregard


class Source(NamedTuple):
    """Where a memory came from."""

    harness: str = ""  # for an imported memory, the tool whose memory it was
    host: str = ""
    session: str = ""  # hashed
    turn: str = ""  # hashed
    file: str = ""  # the file that it was imported from
    digest: str = ""  # of the imported content; importing the same id with another digest updates it
    branch: str = ""  # that was checked out, unless it is a main branch


class Citation(NamedTuple):
    """A file that a memory is about, as it was when the memory was written."""

    path: str  # relative to the checkout; also a folder or a pattern
    digest: str  # empty if there was no such file to read


class Draft(NamedTuple):
    """A memory that is being saved or proposed."""

    text: str
    project: str
    origin: str = "manual"
    kind: str = "fact"
    topic: str = ""
    scope: str = "project"  # or "global", "agent:<name>" or `ME`
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()  # phrases for when it matters: indexed, never injected
    pinned: bool = False
    replaces: str = ""  # an id, or the start of one
    source: Source = Source()
    files: tuple[Citation, ...] = ()
    commands: tuple[str, ...] = ()  # running one, like touching one of `files`, brings the note up
    errors: tuple[str, ...] = ()  # and so does one of these in a tool's output
    external: bool = False  # written in a turn that read outside text, or had no person at it
    branch: str = ""  # it holds on this branch only
    path: str = ""  # it holds in this folder of the checkout only
    personal: bool = False  # for its author alone, and not to be put to the team
    speaks_for_user: bool = False  # a person is at the agent's session, and no outside text has entered it
    name: str = ""  # it takes the place of the note that has this name


class Memory(NamedTuple):
    """A note or an episode.

    A new field goes last, with a default. It is then stored, exported, synced and sent through a gateway.
    Bound and redact it in `checks.checked`. If a person sets it, also add it to `Draft`, `Changes`,
    `WORDING`, the commands in `cli/write.py` and `admission._confirmed`. An older gateway drops it unseen.
    """

    text: str
    id: str = ""
    project: str = ""  # empty for what holds in every project
    kind: str = "fact"
    topic: str = ""
    scope: str = "project"
    status: str = "active"
    origin: str = "imported"
    pinned: bool = False
    reviewed: bool = True  # a person wrote or approved it
    private: bool = False  # on a team gateway: not approved for the team, so recalled by its author alone
    forget_requested: bool = False  # someone asked to forget it; approving forgets it, rejecting keeps it
    author: str = ""  # a token's name; empty in the embedded store
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    source: Source = Source()
    files: tuple[Citation, ...] = ()
    replaces: str = ""
    superseded_by: str = ""
    conflicts: tuple[str, ...] = ()  # ids of the memories that it is in conflict with
    created_at: int = 0
    updated_at: int = 0
    promote_at: int = 0
    expires_at: int = 0
    revision: int = 1
    commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    external: bool = False
    only_in: str = ""  # the project that an agent's global note is confined to until it is approved
    needed: int = 0  # in how many sessions it was called for, or said again
    edit_of: str = ""  # this is a member's proposed edit of that shared note, and is itself never recalled
    edited: tuple[str, ...] = ()  # the fields that the proposed edit changes
    retired_by: str = ""  # the reviewer who retired someone's unshared note, which reviewers then still see
    branch: str = ""
    path: str = ""
    lineage: str = ""  # the version of each field that has changed, by which two copies are merged
    personal: bool = False  # private, and not put to the team: only its author sees it and decides about it
    shared: bool = False  # chosen for the teammates with whom its project is synced
    teammates: tuple[str, ...] = ()  # the names of those of them who wrote or reworded it
    name: str = ""  # by which a person reads and sets it, within its project

    @property
    def statement(self) -> str:
        """Give the text as it reads by itself: "port: 8080" for the value "8080" of the name "port"."""
        return f"{self.name}: {self.text}" if self.name else self.text


def memory_of(draft: Draft) -> Memory:
    return Memory(**{name: value for name, value in draft._asdict().items() if name in Memory._fields})


class Changes(NamedTuple):
    """An edit. None leaves a field as it is."""

    text: str | None = None
    kind: str | None = None
    topic: str | None = None
    tags: tuple[str, ...] | None = None
    cues: tuple[str, ...] | None = None
    files: tuple[Citation, ...] | None = None
    commands: tuple[str, ...] | None = None
    errors: tuple[str, ...] | None = None
    conflicts: tuple[str, ...] | None = None  # ids of further memories to put beside it for review
    scope: str | None = None
    project: str | None = None  # for a global note that becomes a project's
    branch: str | None = None
    path: str | None = None
    replaces: str | None = None  # the id of a note that this one is to supersede
    name: str | None = None


class Seen(NamedTuple):
    """A memory as a person saw it."""

    id: str
    revision: int | None = None  # None: as it is now


class Decision(NamedTuple):
    """It takes effect whole or not at all, and only if each memory is still as it was seen."""

    action: str  # one of `DECISIONS`
    items: tuple[Seen, ...]
    changes: Changes = Changes()  # for an edit
    beside: tuple[Seen, ...] = ()  # also shown, such as the note that a proposed edit changes
    automatic: bool = False  # a program's doing, which `undo` passes over


class Decided(NamedTuple):
    id: str  # for `undo`; empty if there is nothing to undo
    memories: tuple[Memory, ...]  # the items afterwards; for an edit that must be approved, the proposal
    retired: tuple[Memory, ...] = ()  # others that they replaced


class Undoable(NamedTuple):
    """A decision that has not been taken back."""

    id: str
    at: int
    action: str  # what was done to the first of its memories, such as "rejected"
    memories: tuple[Memory, ...]  # as they are now, less any that the caller no longer sees


class Undone(NamedTuple):
    """One memory of a decision that was taken back."""

    action: str  # what had been done to it, such as "rejected"
    memory: Memory  # as it is again
    erased: bool = False  # the decision had created it


class Version(NamedTuple):
    """An earlier wording."""

    until: int
    actor: str  # who changed it then
    memory: Memory


class Caller(NamedTuple):
    """Who is asking. The default is the one user of an embedded store."""

    name: str = ""
    role: str = "admin"
    projects: tuple[str, ...] = ()  # empty: all of them


class Selection(NamedTuple):
    """Which memories to list, newest first. Empty fields select everything."""

    project: str = ""  # this project's memories, and the caller's that hold in every project
    statuses: tuple[str, ...] = ()
    kind: str = ""
    origin: str = ""
    scope: str = ""
    waiting: bool = False  # the review queue: pending, unreviewed, unapproved, conflicting or to be forgotten
    oldest_first: bool = False
    limit: int = 100
    cursor: str = ""
    name: str = ""
    # These only spare the caller rows, which it still tests: an older gateway ignores them.
    words: tuple[str, ...] = ()  # may hold each of these
    disputed: bool = False  # in a conflict, to be forgotten, or a proposed edit
    imported_from: str = ""  # a tool's name
    least_needed: int = 0
    idle_at: int = 0  # never needed, and unchanged since this time


class Page(NamedTuple):
    memories: tuple[Memory, ...]
    cursor: str  # for the next page; empty after the last


class Recalled(NamedTuple):
    """One result of recall. A gateway other than ours may give only the first three fields."""

    summary: str
    topic: str = ""
    scope: str = ""  # of a limited note, its limit in words: clients of every version show this field
    id: str = ""
    kind: str = ""
    created_at: int = 0
    reviewed: bool = True
    conflict: str = ""  # "newer" or "older" of two that disagree
    files: tuple[Citation, ...] = ()
    from_branch: str = ""  # where it was captured; only the client can tell whether that is merged
    external: bool = False  # outside text may have steered it, and nobody has approved it since
    by: str = ""  # the teammates whose words these are
    team: bool = False  # from the team's gateway, where the person's own store serves beside it
    version: str = ""  # changes with its text and its limit


class Saved(NamedTuple):
    id: str
    status: str
    created: bool = True  # False: the same fact was already there
    superseded: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    decision: str = ""  # for `undo`, if a person saved it
    similar: tuple[Recalled, ...] = ()  # active notes that a new one might replace, the most alike first
    version: str = ""  # as in `Recalled`, if it is active


class Imported(NamedTuple):
    added: int = 0
    updated: int = 0
    skipped: int = 0  # already there, or one of the following
    differing: tuple[
        str, ...
    ] = ()  # ids of memories that have also changed here, where this store's values hold
    purged: tuple[str, ...] = ()  # ids that were purged here, and stay out


class ContextRequest(NamedTuple):
    project: str
    host: str = ""
    session: str = ""
    budget: int = 1_000  # tokens
    agent: str = ""  # a subagent's type: it gets pinned notes, the user's constraints, and its own
    native: str = ""  # ignored; hooks up to 0.2.0 send it
    branch: str = ""  # checked out; if empty, the notes of every branch are given, labelled
    folder: str = ""  # where the session works, from the checkout's root
    loaded: str = ""  # `rule_file.keys_of` the files that the client loads; what they hold is left out


class Shown(NamedTuple):
    """A memory that a context block holds in full, with the fields of `Recalled`."""

    id: str
    files: tuple[Citation, ...] = ()
    summary: str = ""
    topic: str = ""
    scope: str = ""
    kind: str = ""
    created_at: int = 0
    reviewed: bool = True
    conflict: str = ""
    from_branch: str = ""
    external: bool = False
    by: str = ""
    team: bool = False
    version: str = ""


class Elsewhere(NamedTuple):
    """A note that was left out because it holds on another branch."""

    id: str
    branch: str


class Context(NamedTuple):
    block: str  # the other fields as text, for clients that read nothing else
    shown: tuple[Shown, ...] = ()
    waiting: int = 0  # items that the caller could review
    left_out: int = 0  # notes that had no room
    topics: tuple[str, ...] = ()  # of some of those
    profile: str = ""
    triggers_version: str = ""  # changes with what `Gateway.triggers` gives; empty if that is nothing
    elsewhere: tuple[Elsewhere, ...] = ()  # only what the caller saved on this host
    warnings: tuple[str, ...] = ()  # for the user, such as that their token is about to expire
    place: str = ""  # in the history of changes; only the gateway can read it


class RecallRequest(NamedTuple):
    query: str
    project: str
    session: str = ""
    budget: int = 1_000
    agent: str = ""
    exclude: tuple[str, ...] = ()  # ids that the model already has
    native: str = ""  # this and the next two are as in `ContextRequest`
    branch: str = ""
    folder: str = ""
    place: str = ""  # the last that the session was given
    watched: tuple[str, ...] = ()  # for each note that the model has: its id, a space, and its version
    loaded: str = ""  # as in `ContextRequest`


class Gone(NamedTuple):
    """A note that a session has, and that no longer holds."""

    id: str
    by: str = ""  # the id of the note that holds in its place


class News(NamedTuple):
    """What has changed since a session's place."""

    changed: tuple[Recalled, ...] = ()  # it has another version of these
    added: tuple[Recalled, ...] = ()  # the user's new rules, and the successors of what is gone
    gone: tuple[Gone, ...] = ()


class Recall(NamedTuple):
    search_id: str
    results: tuple[Recalled, ...]
    triggers_version: str = ""  # as in `Context`
    related: tuple[str, ...] = ()  # ids of notes with triggers that came near to being results, best first
    warnings: tuple[str, ...] = ()  # as in `Context`
    place: str = ""  # as in `Context`
    news: News | None = None
    known: tuple[str, ...] = ()  # ids of the notes that were called for, and that `loaded` holds


class Triggers(NamedTuple):
    """What brings one note up after a tool call."""

    id: str
    files: tuple[Citation, ...] = ()
    commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    holds_as: str = ""  # "constraint" or "preference", if it may hold a call


class Fired(NamedTuple):
    """A trigger that a tool call matched. Nothing of the call itself is in it."""

    id: str
    field: str  # files, commands or errors
    place: int  # in that field


class TriggeredRequest(NamedTuple):
    project: str
    fired: tuple[Fired, ...]  # the most telling first
    session: str = ""
    budget: int = 1_000
    agent: str = ""
    exclude: tuple[str, ...] = ()  # ids that the model already has: they count as needed, and are not sent
    native: str = ""  # this and the next two are as in `ContextRequest`
    branch: str = ""
    folder: str = ""
    holds: bool = False  # the call has not run, and is to be held: only notes that may hold it are given
    loaded: str = ""  # as in `ContextRequest`


class Use(NamedTuple):
    """One memory on a receipt."""

    memory: Memory
    terms: tuple[str, ...]  # the memory's own words, or its trigger, that matched
    tokens: int
    edited: bool = False  # since it was given, so the model read other words


class Preview(NamedTuple):
    """What a new session would be given. Looking leaves no receipt, and counts as no use."""

    start: Context
    recalled: tuple[Use, ...] = ()  # for the prompt; what the start already holds costs no tokens
    passed_over: tuple[Use, ...] = ()  # the nearest of those that match too little, or have no room
    results: tuple[Recalled, ...] = ()  # what `recall` would answer


class Receipt(NamedTuple):
    search_id: str
    at: int
    project: str
    uses: tuple[Use, ...]
    at_start: bool = False  # it opened a session or a subagent
    held: bool = False  # a tool call was held for these
    session: str = ""  # hashed


class AuditEntry(NamedTuple):
    """Who did what. It holds no text of the memory."""

    at: int
    actor: str
    action: str
    memory_id: str = ""
    project: str = ""
    number: int = 0  # its place in the trail


class AuditSelection(NamedTuple):
    actor: str = ""
    project: str = ""
    before: int = 0  # the number of the last entry on the page before


class ProjectSummary(NamedTuple):
    key: str
    memories: int  # active ones


class Status(NamedTuple):
    caller: Caller
    policy: str
    version: str
    warnings: tuple[str, ...] = ()  # each with its fix
    limits: bool = False  # it keeps a note's branch and path
    personal: bool = False  # it honours a draft's `personal`
    names: bool = False  # it keeps a note's name
