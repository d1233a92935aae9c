"""Answer "Forget that…": forget the one note that the user means, or else list the candidates."""

from afterword.errors import InvalidError, NotFoundError, RefusedError
from afterword.hooks.inject import short
from afterword.hooks.keep import in_doubt, quoted_note, tell_both
from afterword.hooks.turn import Answer, Turn
from afterword.memory import render
from afterword.memory.model import GONE, MAX_QUERY, Memory, Selection
from afterword.memory.policy import is_live
from afterword.memory.similar import denies, restates
from afterword.redaction.redact import safe_ends
from afterword.text.fact_id import fact_id
from afterword.text.terms import terms

_SEARCHED = 20
_LISTED = 3


def forget(turn: Turn, answer: Answer, description: str, *, is_vague: bool, by_subject: bool) -> list[str]:
    """Act on the request, and give the ids of any candidates, which recall should not hand back."""
    if not turn.has_folder or turn.mode == "off" or not turn.has_store:
        if not is_vague:
            tell_both(answer, f"nothing was forgotten, because {turn.why_not_remembering}")
        return []
    if not turn.has_person:  # the prompt may be a stranger's ticket
        if not is_vague:
            tell_both(
                answer, "nothing was forgotten: no person is at this run", ". Use `afterword forget ID`."
            )
        return []
    description = safe_ends(description, MAX_QUERY)
    found = clear = by_id = _with_id(turn, description)
    if not found:
        found = list(turn.here.gateway.search(turn.here.project.key, description, _SEARCHED))
    pending = _own_pending(turn)
    if not clear:
        clear = [memory for memory in (*found, *pending) if _is_described(memory, description)]
    # A rule that waits to become active is often a second copy of the agent's note of the same turn.
    notes = [memory for memory in clear if not memory.promote_at] or clear
    if len(notes) == 1 and not is_vague and (by_id or by_subject or _is_covered(notes[0], description)):
        copies = [rule for rule in pending if rule.promote_at and restates(rule.text, notes[0].text)]
        for memory in dict.fromkeys((*notes, *clear, *copies)):
            _forget_one(turn, answer, memory)
        return []
    if candidates := (clear or found)[:_LISTED]:
        listed = "; ".join(quoted_note(memory.statement, memory.id, 60) for memory in candidates)
        tell_both(
            answer,
            "nothing was forgotten, as no single memory matches",
            f". Choose with `afterword forget ID`: {listed}.",
        )
    elif not is_vague:
        tell_both(answer, "nothing was forgotten: no memory matches that")
    return [memory.id for memory in candidates]


def _with_id(turn: Turn, description: str) -> list[Memory]:
    """Find the active or pending memory of this project that has this id, if it is one."""
    if not description.strip("0123456789abcdef"):
        try:
            memory = turn.here.gateway.get(description)
        except (InvalidError, NotFoundError):
            return []
        if is_live(memory) and turn.here.project.has(memory):
            return [memory]
    return []


def _own_pending(turn: Turn) -> list[Memory]:
    """List the user's notes here that are not active yet, which a search does not find."""
    from afterword.gateway.protocol import every  # which imports `typing`, too slow for a save

    gateway, project = turn.here.gateway, turn.here.project.key
    pending = [
        memory
        for memory in every(gateway, Selection(project, ("pending",)))
        if not memory.edit_of and turn.here.project.has(memory)
    ]
    user = gateway.status().caller.name if pending else ""
    return [memory for memory in pending if memory.author in ("", user)]


def _is_described(memory: Memory, description: str) -> bool:
    """Tell whether the note holds all the described terms, with the same negation.

    "We deploy on Fridays" describes "Deploys happen on Friday afternoons", and not "Never deploy on Fridays".
    """
    if not (wanted := set(terms(description))):
        return fact_id(description) == fact_id(memory.statement)
    return wanted <= set(terms(memory.statement)) and denies(description) == denies(memory.statement)


def _is_covered(memory: Memory, description: str) -> bool:
    """Tell whether the description holds at least half of the note's terms.

    "We use npm" has the one term `npm`, which is too little of "The npm token lives in Vault".
    """
    held = set(terms(memory.statement))
    return 2 * len(held.intersection(terms(description))) >= len(held)


def _forget_one(turn: Turn, answer: Answer, memory: Memory) -> None:
    name, id = quoted_note(memory.statement, memory.id, 100), short(memory.id)
    try:
        with in_doubt(answer, f"{name} may not have been forgotten"):
            turn.here.gateway.act(memory.id, "forget")
    except RefusedError as error:
        if error.kind != "refused (403)":
            raise
        with in_doubt(answer, f"the request to forget {name} may not have been queued"):
            turn.here.gateway.act(memory.id, "ask-forget")
        outcome = "that memory is the team's, so a reviewer must decide, and it stays until then"
        tell_both(answer, outcome, f". Your request to forget {name} is in their queue.")
    else:
        answer.messages.append(f"forgot {name}. Undo: `afterword restore {id}`.")
        answer.told.append(render.request_outcome(f"forgot memory {id}, so disregard it"))
        turn.session.watch({memory.id: GONE})
