"""Send a candidate to the gateway, once."""

from __future__ import annotations

import time

from afterword.base.digest import digest
from afterword.base.lean_typing import TYPE_CHECKING
from afterword.capture.candidate import Candidate
from afterword.errors import UnavailableError
from afterword.gateway import open_gateway
from afterword.hooks import inject
from afterword.hooks.run import Turn
from afterword.memory.model import Draft, Saved, Source
from afterword.redaction.redact import has_secret, safe
from afterword.text.fact_id import fact_id
from afterword.workspace import citations

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway

_RULE_PATIENCE = 1.0


def send(turn: Turn, gateway: Gateway, origin: str, candidate: Candidate, distinction: str) -> Saved:
    """`distinction` goes into the key, for a turn that may have more than one thing to say."""
    text = safe(candidate.text)
    draft = Draft(
        text=text,
        project=turn.project.key,
        origin=origin,
        kind=candidate.kind,
        topic=candidate.topic if text == candidate.text else "",  # a topic could hold a piece of the secret
        source=Source(turn.harness.name, turn.settings.host_id, turn.session_id, turn.turn_id),
        files=citations.cite(text, turn.project.root),
    )
    key = "amp:v1:" + digest(turn.session_id, turn.turn_id, turn.event.name + distinction)
    return gateway.propose(draft, key)


def propose_automatically(turn: Turn, gateway: Gateway, origin: str, candidate: Candidate) -> Saved | None:
    """Unless this session has proposed it already, or it rests on what was injected."""
    fingerprint = digest(turn.project.key, fact_id(candidate.text))[:16]
    said = candidate.text if origin == "stated" else turn.event.text
    if fingerprint in turn.session.proposed or inject.is_echo(turn, said):
        return None
    # Another Stop hook can make a turn go on and finish more work under the same turn id.
    occasion = digest(turn.turn_id, turn.event.name)[:16]
    is_again = turn.event.continued or turn.session.last_turn == occasion
    turn.is_proposing = True
    saved = send(turn, gateway, origin, candidate, fingerprint if is_again else "")
    turn.is_proposing = False
    turn.keep(turn.session._replace(proposed=(*turn.session.proposed, fingerprint), last_turn=occasion))
    return saved


def propose_rule(turn: Turn, rule: Candidate) -> None:
    """A rule said in passing. If it cannot be stored, the prompt still gets its recall."""
    if has_secret(rule.text):
        return
    gateway = turn.gateway if turn.settings.gateway_url else _impatient_store(turn)
    try:
        saved = propose_automatically(turn, gateway, "stated", rule)
    except UnavailableError:
        turn.count_dropped()
        return
    if saved and saved.status == "pending":
        turn.keep(turn.session._replace(has_stated=True))


def _impatient_store(turn: Turn) -> Gateway:
    """A locked store can still be read, so a write that nobody asked for must not use up the deadline."""
    return open_gateway(turn.settings, deadline=min(turn.deadline, time.monotonic() + _RULE_PATIENCE))
