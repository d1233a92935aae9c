"""What a user asks for outright: "remember that…" and "forget that…". Each gets a one-line answer."""

import os

from afterword.capture.candidate import Candidate
from afterword.hooks import propose
from afterword.hooks.confirm import effects, named, short
from afterword.hooks.run import Run
from afterword.memory.checks import is_id
from afterword.memory.model import MAX_QUERY, MAX_TEXT, Saved
from afterword.redaction.redact import has_secret, safe, safe_ends

_SEARCHED = 20
_LISTED = 3


def carry_out(run: Run, fact: Candidate | None, unwanted: str | None) -> list[str]:
    """Returns the ids of the memories concerned, which recall should not hand straight back."""
    ids: list[str] = []
    if unwanted:
        run.messages.append(_forget(run, unwanted, ids))
    if fact:
        run.messages.append(_remember(run, fact, ids))
    run.unmet_request = ""
    return ids


def _remember(run: Run, fact: Candidate, ids: list[str]) -> str:
    if not run.learns:
        return f"that was not saved, because {run.obstacle}."
    text = safe(fact.text)
    if len(text) > MAX_TEXT:
        return f"that was not saved: it has {len(text):,} characters, and the limit is {MAX_TEXT:,}."
    # Without a turn id, saying it again after a forget must not pass for a second delivery.
    distinction = text if run.event.turn else os.urandom(8).hex()
    saved = propose.send(run, run.here, fact, distinction)
    if saved.status in ("rejected", "forgotten", "superseded", "expired"):
        return f"that was not saved: the gateway has it as {saved.status}."
    ids += filter(is_id, (saved.id, *saved.conflicts))
    return _confirmation(saved, text, had_secret=has_secret(fact.text))


def _confirmation(saved: Saved, text: str, *, had_secret: bool) -> str:
    verb = "saved for review" if saved.status == "pending" else "saved" if saved.created else "already saved"
    return " ".join([f"{verb} {named(text, saved.id, 100)}.", *effects(saved, had_secret=had_secret)])


def _forget(run: Run, description: str, ids: list[str]) -> str:
    if not run.has_folder or run.mode == "off":
        return f"nothing was forgotten, because {run.obstacle}."
    from afterword.conflicts.judge import CLEAR_MATCH, matches_description

    description = safe_ends(description, MAX_QUERY)
    found = run.here.gateway.search(run.here.project.key, description, _SEARCHED)
    clear = [memory for memory in found if matches_description(description, memory.text) >= CLEAR_MATCH]
    if len(clear) == 1:
        run.here.gateway.act(clear[0].id, "forget")
        text, id = clear[0].text, clear[0].id
        return f"forgot {named(text, id, 100)}. Undo: `afterword restore {short(id)}`."
    if not found:
        return "nothing was forgotten: no memory matches that."
    candidates = (clear or found)[:_LISTED]
    ids += (memory.id for memory in candidates)
    listed = "; ".join(named(memory.text, memory.id, 60) for memory in candidates)
    return f"nothing was forgotten, as no single memory matches. Choose with `afterword forget ID`: {listed}."
