"""What a user asks of the memory outright. Each request gets a line for the user, and one for the model."""

import os
import time

from afterword.capture.candidate import Candidate
from afterword.capture.prompt import PromptRequests
from afterword.errors import AfterwordError, InvalidError, NotFoundError, RefusedError
from afterword.hooks import inject, invite, limits, propose
from afterword.hooks.confirm import effects, in_doubt, named, short
from afterword.hooks.run import Run
from afterword.memory import render
from afterword.memory.checks import is_id
from afterword.memory.ledger import place_of
from afterword.memory.model import MAX_QUERY, MAX_TEXT, Memory, Saved, Selection
from afterword.memory.policy import is_live
from afterword.memory.similar import MOST_SIMILAR, denies, restates
from afterword.redaction.redact import MARK, safe, safe_ends
from afterword.text.fact_id import fact_id
from afterword.text.terms import terms

_SEARCHED = 20
_LISTED = 3
_HOW_TO_BE_SURE = "To be sure, send “Remember that …” as a prompt of its own."
_NEEDS_APPROVAL = "a reviewer must approve it before the team gets it"


def answer(run: Run, heard: PromptRequests) -> list[str]:
    """Returns the ids of the memories concerned, which recall should not hand straight back."""
    ids = _forget(run, heard.forget, is_vague=heard.is_vague) if heard.forget else []
    if heard.keeps_nothing:
        run.messages.append("nothing of this turn will be kept.")
        run.told.append(render.WITHHELD)
    elif heard.remember:
        ids += _remember(run, heard.remember)
    elif heard.unclear == "pasted" and run.learns:
        run.messages.append(f"nothing was saved from text that seems pasted or quoted. {_HOW_TO_BE_SURE}")
    elif heard.unclear and invite.is_wanted(run):
        run.messages.append(f"nothing is saved yet; the agent was asked for a note. {_HOW_TO_BE_SURE}")
        run.told.append(render.REQUEST_REMINDER)
    elif heard.unclear == "loose":
        _say(
            run, "nothing was saved", f", because {run.obstacle}." if run.obstacle else f". {_HOW_TO_BE_SURE}"
        )
    run.unmet_request = ""
    return ids


def _say(run: Run, outcome: str, more: str = ".") -> None:
    """`more` is for the user alone, and may quote memories."""
    run.messages.append(outcome + more)
    run.told.append(render.request_outcome(outcome))


def _remember(run: Run, fact: Candidate) -> list[str]:
    text = safe(fact.text)
    if run.obstacle:
        _say(run, f"that was not saved, because {run.obstacle}")
        return []
    if len(text) > MAX_TEXT:
        _say(run, f"that was not saved: it has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
        return []
    # Without a turn id, saying it again after a forget must not pass for a second delivery.
    distinction = text if run.event.turn else os.urandom(8).hex()
    try:
        limited, where = limits.located(run, fact)
        with in_doubt(run, "that may not have been saved"):
            saved = propose.send(run, run.here, limited, distinction)
    except InvalidError as error:
        if not (fact.branch or fact.path):
            raise
        _say(run, "that was not saved", f". {error}")
        return []
    run.unmet_request = ""
    if saved.status in ("rejected", "forgotten", "superseded", "expired"):
        _say(run, f"that was not saved: the gateway has it as {saved.status}")
        return []
    verb = "saved for review" if saved.status == "pending" else "saved" if saved.created else "already saved"
    remarks = [*where * saved.created, *effects(saved, had_secret=MARK in text)]
    run.messages.append(" ".join([f"{verb} {named(text, saved.id, 100)}.", *remarks]))
    outcome = f"{verb}, so it needs no note"
    if saved.status == "active" and _is_kept_from_team(run, saved.id):
        run.messages.append(f"it is yours for now: {_NEEDS_APPROVAL}.")
        outcome += f"; {_NEEDS_APPROVAL}"
    run.told.append(render.request_outcome(outcome))
    _name_similar(run, saved)
    return list(filter(is_id, (saved.id, *saved.conflicts)))


def _name_similar(run: Run, saved: Saved) -> None:
    """Show the user, and the model if the session recalls, the notes that the new one might replace."""
    similar = [other for other in saved.similar if is_id(other.id)][:MOST_SIMILAR]
    if not (similar and is_id(saved.id)):
        return
    # The command comes first, since a long message loses its end.
    listed = "; ".join(named(other.summary, other.id, 50) for other in similar)
    run.messages.append(f"to retire a similar note, run `{render.replace_command(saved.id)}`: {listed}.")
    if run.recalls and (entries := render.similar_entries(similar, inject.budget(run), int(time.time()))):
        block = render.frame(entries.values())
        run.told += [render.similar_to_request(saved.id), block]
        run.tokens_spent += render.tokens(block)
        whole = [other for other in similar if other in entries]  # recall may give the rest of a long one
        inject.note_given(run, (other.id for other in whole), (other.summary for other in whole))


def _is_kept_from_team(run: Run, id: str) -> bool:
    try:
        return bool(run.settings.gateway_url) and run.here.gateway.get(id).private
    except AfterwordError:  # it is saved all the same, and another's gateway may lack the route
        return False


def _forget(run: Run, description: str, *, is_vague: bool) -> list[str]:
    if not run.has_folder or run.mode == "off":
        if not is_vague:
            _say(run, f"nothing was forgotten, because {run.obstacle}")
        return []
    description = safe_ends(description, MAX_QUERY)
    found = clear = _with_id(run, description)
    if not found:
        found = list(run.here.gateway.search(run.here.project.key, description, _SEARCHED))
    pending = _own_pending(run)
    if not clear:
        clear = [memory for memory in (*found, *pending) if _is_described(memory, description)]
    # A rule that waits to become active is often a second copy of the agent's note of the same turn.
    notes = [memory for memory in clear if not memory.promote_at] or clear
    if len(notes) == 1 and not is_vague:
        copies = [rule for rule in pending if rule.promote_at and restates(rule.text, notes[0].text)]
        for memory in dict.fromkeys((*notes, *clear, *copies)):
            _forget_one(run, memory)
        return []
    if candidates := (clear or found)[:_LISTED]:
        listed = "; ".join(named(memory.text, memory.id, 60) for memory in candidates)
        _say(
            run,
            "nothing was forgotten, as no single memory matches",
            f". Choose with `afterword forget ID`: {listed}.",
        )
    elif not is_vague:
        _say(run, "nothing was forgotten: no memory matches that")
    return [memory.id for memory in candidates]


def _own_pending(run: Run) -> list[Memory]:
    """List the user's notes here that are not active yet, which a search does not find."""
    from afterword.gateway.protocol import every  # which imports `typing`, too slow for a save

    gateway, project = run.here.gateway, run.here.project.key
    pending = [
        memory
        for memory in every(gateway, Selection(project, ("pending",)))
        if not memory.edit_of and place_of(memory) in ("", project)
    ]
    user = gateway.status().caller.name if pending else ""
    return [memory for memory in pending if memory.author == user]


def _is_described(memory: Memory, description: str) -> bool:
    """Tell whether the note holds all the described terms, with the same negation.

    "We deploy on Fridays" describes "Deploys happen on Friday afternoons", and not "Never deploy on Fridays".
    """
    if not (wanted := set(terms(description))):
        return fact_id(description) == fact_id(memory.text)
    return wanted <= set(terms(memory.text)) and denies(description) == denies(memory.text)


def _forget_one(run: Run, memory: Memory) -> None:
    name, id = named(memory.text, memory.id, 100), short(memory.id)
    try:
        with in_doubt(run, f"{name} may not have been forgotten"):
            run.here.gateway.act(memory.id, "forget")
    except RefusedError as error:
        if error.kind != "refused (403)":
            raise
        outcome = "nothing was forgotten: that memory is the team's, so a reviewer must decide"
        _say(run, outcome, f". Ask one to forget {name}.")
    else:
        run.messages.append(f"forgot {name}. Undo: `afterword restore {id}`.")
        run.told.append(render.request_outcome(f"forgot memory {id}, so disregard it"))


def _with_id(run: Run, description: str) -> list[Memory]:
    """The active or pending memory of this project that has this id, if it is one."""
    if not description.strip("0123456789abcdef"):
        try:
            memory = run.here.gateway.get(description)
        except (InvalidError, NotFoundError):
            return []
        if is_live(memory) and place_of(memory) in ("", run.here.project.key):
            return [memory]
    return []
