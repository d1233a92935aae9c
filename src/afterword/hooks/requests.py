"""What a user asks for outright: "remember that…" and "forget that…". Each gets a one-line answer."""

import os

from afterword.capture.candidate import Candidate
from afterword.hooks import propose
from afterword.hooks.run import Turn
from afterword.memory.checks import is_id
from afterword.memory.model import MAX_QUERY, MAX_TEXT, SHORT_ID, Memory, Saved
from afterword.redaction.redact import has_secret, safe, safe_ends
from afterword.text.clean import one_line, shorten

_SEARCHED = 20
_LISTED = 3


def carry_out(turn: Turn, fact: Candidate | None, unwanted: str | None) -> list[str]:
    """Returns the ids of the memories concerned, which recall should not hand straight back."""
    ids: list[str] = []
    if unwanted:
        turn.messages.append(_forget(turn, unwanted, ids))
    if fact:
        turn.messages.append(_remember(turn, fact, ids))
    turn.unmet_request = ""
    return ids


def _remember(turn: Turn, fact: Candidate, ids: list[str]) -> str:
    if not turn.learns:
        return f"that was not saved, because {_obstacle(turn)}."
    text = safe(fact.text)
    if len(text) > MAX_TEXT:
        return f"that was not saved: it has {len(text):,} characters, and the limit is {MAX_TEXT:,}."
    # Without a turn id, saying it again after a forget must not pass for a second delivery.
    distinction = text if turn.event.turn else os.urandom(8).hex()
    saved = propose.send(turn, turn.gateway, "explicit", fact, distinction)
    if saved.status in ("rejected", "forgotten", "superseded", "expired"):
        return f"that was not saved: the gateway has it as {saved.status}."
    ids += filter(is_id, (saved.id, *saved.conflicts))
    return _confirmation(saved, text, had_secret=has_secret(fact.text))


def _confirmation(saved: Saved, text: str, *, had_secret: bool) -> str:
    verb = "saved for review" if saved.status == "pending" else "saved" if saved.created else "already saved"
    parts = [f"{verb} “{_glimpse(text, 100)}” [{_short(saved.id)}]."]
    if had_secret:
        parts.append("A secret in it was redacted.")
    if saved.superseded:
        old = " ".join(map(_short, saved.superseded))
        parts.append(f"It replaces {old} (undo: `afterword restore {_short(saved.superseded[0])}`).")
    if saved.conflicts:
        parts.append(f"It may contradict {' '.join(map(_short, saved.conflicts))}: see `afterword review`.")
    return " ".join(parts)


def _forget(turn: Turn, description: str, ids: list[str]) -> str:
    if not turn.has_folder or turn.mode == "off":
        return f"nothing was forgotten, because {_obstacle(turn)}."
    from afterword.conflicts.judge import CLEAR_MATCH, matches_description

    description = safe_ends(description, MAX_QUERY)
    found = turn.gateway.search(turn.project.key, description, _SEARCHED)
    clear = [memory for memory in found if matches_description(description, memory.text) >= CLEAR_MATCH]
    if len(clear) == 1:
        turn.gateway.act(clear[0].id, "forget")
        return f"forgot {_named(clear[0], 100)}. Undo: `afterword restore {_short(clear[0].id)}`."
    if not found:
        return "nothing was forgotten: no memory matches that."
    candidates = (clear or found)[:_LISTED]
    ids += (memory.id for memory in candidates)
    listed = "; ".join(_named(memory, 60) for memory in candidates)
    return f"nothing was forgotten, as no single memory matches. Choose with `afterword forget ID`: {listed}."


def _obstacle(turn: Turn) -> str:
    return f"the mode is {turn.mode}" if turn.has_folder else "the working folder no longer exists"


def _named(memory: Memory, length: int) -> str:
    return f"“{_glimpse(memory.text, length)}” [{_short(memory.id)}]"


def _glimpse(text: str, length: int) -> str:
    return shorten(one_line(safe(text)), length)


def _short(id: str) -> str:
    return one_line(safe(id))[:SHORT_ID]
