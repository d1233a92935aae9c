"""Give the team a copy of a note in the person's own store, and keep the two in step."""

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError
from afterword.gateway.stores import NOT_THE_TEAMS, Stores
from afterword.memory import policy
from afterword.memory.model import SHORT_ID, WORDING, Changes, Decided, Decision, Draft, Memory, Seen, Source


def decide_with_copy(stores: Stores, decision: Decision, item: Seen) -> Decided:
    """Share, unshare or forget one note, and its copy or original with it. The result's `id` may hold two."""
    store, decision = stores.holder(item.id), decision._replace(items=(item,), beside=())
    memory = store.get(item.id)
    if stores.is_team(store):
        original = stores.ties.original_of(memory.id)
        if decision.action == "share" or not (original and stores.is_own(original)):
            return store.decide(decision)
        if decision.action == "unshare":
            return decide_with_copy(stores, decision, Seen(original))
        theirs, ours = store.decide(decision), stores.own.decide(decision._replace(items=(Seen(original),)))
        return theirs._replace(id=f"{theirs.id} {ours.id}")
    decided = stores.own.decide(decision)
    try:
        other = (
            _send(stores, decided.memories[0]) if decision.action == "share" else _withdraw(stores, memory)
        )
    except AfterwordError as error:
        if decision.action != "forget":
            if decided.id:
                stores.own.undo(decided.id)
            raise
        stores.troubles["team"], other = error, ""  # one's own note is forgotten all the same
    return decided._replace(id=f"{other} {decided.id}")


def _send(stores: Stores, memory: Memory) -> str:
    """Put a note to the team's review, or bring its copy up to date. Give the team's decision."""
    is_here = memory.project in (stores.reach.fork, stores.reach.alias)
    project = stores.reach.project if is_here else memory.project
    if not stores.is_teams_project(project):
        raise InvalidError(f"Nothing was shared: {NOT_THE_TEAMS}.")
    if not policy.may_reach(memory, "gateway"):
        raise ConflictError(f"Memory {memory.id[:SHORT_ID]} is {memory.status}. Restore it first.")
    wording = {name: getattr(memory, name) for name in WORDING}
    if (copy := copy_of(stores, memory)) and policy.is_live(copy) and copy.statement != memory.statement:
        return stores.team.decide(Decision("edit", (Seen(copy.id),), Changes(**wording))).id
    source = Source(host=stores.settings.host_id, branch=memory.source.branch)
    saved = stores.team.save(
        Draft(
            **wording,
            project=project,
            scope=memory.scope,
            source=source,
            branch=memory.branch,
            path=memory.path,
        )
    )
    stores.ties.link(memory.id, saved.id)
    return saved.decision


def _withdraw(stores: Stores, memory: Memory) -> str:
    copy = copy_of(stores, memory)
    return (
        stores.team.decide(Decision("forget", (Seen(copy.id),))).id if copy and policy.is_live(copy) else ""
    )


def copy_of(stores: Stores, memory: Memory) -> Memory | None:
    """Find the copy that this person gave the team. A teammate's note of the same words is none."""
    linked = stores.ties.copies().get(memory.id)
    if (
        not (linked or (memory.shared and stores.is_teams_project(memory.project)))
        or not stores.reach.asks_team
    ):
        return None
    try:
        if linked:
            found = [stores.team.get(linked)]
        else:  # it was shared from another of their machines
            alike = stores.team.search(memory.project, memory.text, 10)
            found = [one for one in alike if one.statement == memory.statement]
    except NotFoundError:
        return None
    name = stores.team.status().caller.name
    return next((one for one in found if one.author == name), None)
