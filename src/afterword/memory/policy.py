"""The review policy and the roles: pure decisions about one memory.

All trust is decided here: `standing` says what a note may do, and `may_reach` to whom it may go.
"""

from collections.abc import Sequence

from afterword.base.lean import NamedTuple, digest
from afterword.memory.model import ME, Caller, Draft, Memory, Recalled, Source
from afterword.memory.store import View

DAY = 86_400
EPISODE_LIFETIME = 30 * DAY
NOTE_LIFETIME = 90 * DAY

_BY_USE_AND_TIME = ("revision", "updated_at", "needed", "promote_at", "expires_at", "lineage")

#: A person asked for these to be saved.
DIRECT_ORIGINS = ("manual", "explicit")

# Places in the block that starts a session. They are stored, so a change needs a migration.
PINNED, USERS_CONSTRAINTS = 7, 6
_OWN_RULES = {"constraint": USERS_CONSTRAINTS, "preference": 5}  # that a person wrote or approved
WAYS_AND_CURES = 4
_OTHER_REVIEWED, _OTHER_UNREVIEWED = 2, 1


#: The source of a note that came from a teammate through sync.
FROM_TEAMMATE = Source(harness="a teammate")


class Standing(NamedTuple):
    """What a memory may do, by who has vouched for it."""

    opens_sessions: bool
    holds_calls: bool
    rank: int  # it may retire a note of its own rank or a lower one; with 0, none
    is_suspect: bool  # outside text or a script may have steered it, so it is labelled
    by: str  # whose words these are, unless they are the reader's own or their agent's


def standing(memory: Memory, reader: str = "") -> Standing:
    """Say what a memory may do. `reader` is a token's name, on a team's gateway."""
    is_suspect, opens_sessions = memory.external and not memory.reviewed, _opens_sessions(memory)
    names = memory.teammates or [memory.source.harness] * (memory.source == FROM_TEAMMATE)
    return Standing(
        opens_sessions,
        holds_calls=opens_sessions and is_rule(memory),
        rank=2 if memory.reviewed else 0 if is_suspect else 1,
        is_suspect=is_suspect,
        by=memory.author if memory.author not in ("", reader) else ", ".join(names),
    )


def _opens_sessions(memory: Memory) -> bool:
    is_agents = memory.origin == "agent" and not memory.external and bool(memory.project or memory.only_in)
    return may_reach(memory, "hook") and (memory.reviewed or is_agents)


def is_own_word(memory: Memory, person: str) -> bool:
    """Tell whether a person's word in a chat may change a note: theirs alone, and in one project."""
    is_teams = (
        memory.shared or bool(standing(memory, person).by) or bool(memory.author and is_team_wide(memory))
    )
    return bool(memory.project) and memory.author == person and not is_teams


def in_place_of(new: Memory, old: Memory) -> Memory:
    """Give a correction the standing and the reach of the reviewed note that it replaces."""
    kept = ("scope", "project", "branch", "path", "pinned", "private")
    new = approved(new)._replace(**{name: getattr(old, name) for name in kept})
    new = new._replace(personal=new.personal or old.personal)
    is_lesser = priority(new._replace(pinned=False)) < priority(old._replace(pinned=False))
    return new._replace(kind=old.kind) if is_lesser else new


def may_reach(memory: Memory, reader: str) -> bool:
    """Tell whether a memory may go to this reader. On a gateway, `may_see` also says to which person."""
    if memory.scope == ME and reader not in ("export", "own machines"):
        return False
    is_in_force = memory.status == "active"
    match reader:
        case "hook" | "mcp":
            return is_in_force
        case "distiller":  # it is also shown what was turned down, so as not to propose that again
            return not memory.edit_of
        case "client's memory":  # which its client loads into every session, with no frame and no label
            return is_in_force and memory.reviewed
        case "export":
            return True
        case "own machines":  # not what a gateway on the same file holds for its members
            return not memory.author
        case "teammates" | "gateway":
            is_chosen = memory.shared and memory.reviewed and not memory.author
            return is_chosen and is_in_force and is_shareable(memory)
    raise ValueError(reader)


def is_for_team(draft: Draft) -> bool:
    """Tell whether a person who also has a store of their own puts this to the team without sharing it."""
    return (
        draft.origin in (*DIRECT_ORIGINS, "outcome")
        and draft.scope not in ("global", ME)
        and not draft.personal
    )


def admitted(memory: Memory, policy: str, now: int) -> Memory:
    """Give a new memory the status that its origin earns."""
    is_private = memory.personal or needs_team_approval(memory, policy)
    memory = memory._replace(private=is_private, created_at=now, updated_at=now)
    if memory.origin in DIRECT_ORIGINS and not memory.external:
        return memory._replace(status="active", reviewed=True)
    memory = memory._replace(status="pending", reviewed=False, pinned=False, expires_at=expiry(memory, now))
    # Only a person may take a stranger's word for a request, or for a correction.
    waits = memory.external and (memory.origin in DIRECT_ORIGINS or bool(memory.replaces))
    return memory if policy == "manual" or waits else memory._replace(status="active")


def needs_team_approval(memory: Memory, policy: str) -> bool:
    """Only a team gateway has authors, and what has no project is never the team's."""
    return policy == "manual" and bool(memory.author and memory.project)


def expiry(memory: Memory, start: int) -> int:
    return start + (EPISODE_LIFETIME if memory.kind == "episode" else NOTE_LIFETIME)


def approved(memory: Memory) -> Memory:
    return memory._replace(
        status="active", reviewed=True, only_in="", superseded_by="", promote_at=0, expires_at=0
    )


def retired(memory: Memory, status: str, by: str = "") -> Memory:
    return memory._replace(
        status=status, superseded_by=by, conflicts=(), forget_requested=False, promote_at=0, expires_at=0
    )


def fingerprint(memory: Memory) -> str:
    """The same for two states of a memory that differ only by use, and by the passing of time."""
    return mark(memory, [name for name in Memory._fields if name not in _BY_USE_AND_TIME])


def version(memory: Memory) -> str:
    """Make a digest of what a session must hear of when it changes."""
    return digest(memory.statement, *limit_of(memory))[:8]


def mark(memory: Memory, fields: Sequence[str]) -> str:
    """A digest of these fields. It is stored, so defaults are left out: a new field changes no mark."""
    return digest(ascii([pair for pair in _stated(memory) if pair[0] in fields]))[:12]


def _stated(record: Memory | Source) -> list[tuple[str, object]]:
    return sorted(
        (name, _stated(value) if isinstance(value, Source) else value)
        for name, value in record._asdict().items()
        if value != record._field_defaults.get(name)
    )


def is_live(memory: Memory) -> bool:
    return memory.status in ("pending", "active")


def is_team_wide(memory: Memory) -> bool:
    """Recalled by everyone who works on its project."""
    return memory.status == "active" and bool(memory.project) and not memory.private


def is_withdrawn(memory: Memory) -> bool:
    """Tell whether teammates should lose it. Rejecting a note, or unsharing theirs, concerns nobody else."""
    is_offered = memory.shared or memory.source == FROM_TEAMMATE
    return memory.status in ("forgotten", "superseded") or not (is_offered and is_shareable(memory))


def is_shareable(memory: Memory) -> bool:
    return bool(memory.project) and memory.kind != "episode" and memory.scope != ME


def limit_of(memory: Memory) -> tuple[str, str]:
    return memory.branch, memory.path


def covers(memory: Memory, other: Memory) -> bool:
    """It holds on every branch and in every folder where the other does."""
    return memory.branch in ("", other.branch) and _lies_in(other.path, memory.path)


def may_hold(memory: Memory, branch: str, folder: str) -> bool:
    """A session in a folder works on all that is below it. One with no branch could be on any."""
    on_branch = not branch or memory.branch in ("", branch)
    return on_branch and (_lies_in(folder, memory.path) or _lies_in(memory.path, folder))


def _lies_in(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def is_waiting(memory: Memory) -> bool:
    is_unapproved = not memory.reviewed or (memory.private and not memory.personal)
    open_question = is_unapproved or memory.forget_requested or bool(memory.conflicts)
    return memory.status == "pending" or (memory.status == "active" and open_question)


def priority(memory: Memory) -> int:
    """Its place in the block that starts a session; 0 keeps it out."""
    if not _opens_sessions(memory):
        return 0
    if memory.pinned:
        return PINNED
    is_for_some_files = memory.kind == "pattern" and memory.source.file and memory.files  # a rule with globs
    if memory.kind == "episode" or is_for_some_files:
        return 0
    if is_users_rule(memory):
        return _OWN_RULES[memory.kind]
    if is_rule(memory) or memory.kind == "pattern" or memory.errors:
        return WAYS_AND_CURES
    return _OTHER_REVIEWED if memory.reviewed else _OTHER_UNREVIEWED


def is_rule(memory: Memory | Draft | Recalled) -> bool:
    return memory.kind in _OWN_RULES


def is_users_rule(memory: Memory) -> bool:
    return memory.reviewed and is_rule(memory)


def has_triggers(memory: Memory) -> bool:
    is_note = may_reach(memory, "hook") and memory.kind != "episode"
    return is_note and bool(memory.files or memory.commands or memory.errors)


def reviews(caller: Caller) -> bool:
    return caller.role in ("reviewer", "admin")


def view_of(caller: Caller) -> View:
    """Reviewers see what is put to the team, and what became of it; not what its author withdrew."""
    return View(caller.name, caller.projects, ("pending", "active", "rejected", "expired") * reviews(caller))


def may_use(caller: Caller, project: str) -> bool:
    return not project or not caller.projects or project in caller.projects


def may_see(caller: Caller, memory: Memory) -> bool:
    """The same rule that stores apply to a `View`."""
    shown = not memory.private or memory.status in view_of(caller).private_statuses
    shown = shown or (bool(memory.retired_by) and reviews(caller))
    return may_use(caller, memory.project) and (
        memory.author == caller.name or (bool(memory.project) and shown and not memory.personal)
    )


def may_manage(caller: Caller, memory: Memory) -> bool:
    return memory.author == caller.name or reviews(caller)


def may_decide(caller: Caller, memory: Memory) -> bool:
    """To approve or reject. A global or a personal note is its author's alone, so they decide."""
    return reviews(caller) or not memory.project or memory.personal
