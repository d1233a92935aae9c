"""Send a candidate to the gateway, once."""

from afterword.base.lean import digest
from afterword.capture.candidate import Candidate
from afterword.hooks import inject
from afterword.hooks.run import Run
from afterword.memory.checks import bounded
from afterword.memory.model import Saved
from afterword.redaction.redact import safe
from afterword.text.fact_id import fact_id
from afterword.workspace.workspace import Workspace, placed


def send(run: Run, here: Workspace, candidate: Candidate, distinction: str) -> Saved:
    """`distinction` goes into the key, for a turn that may have more than one thing to say."""
    text = safe(candidate.text)
    draft = here.draft(
        text,
        candidate.origin,
        harness=run.harness.name,
        session=run.session_id,
        turn=run.turn_id,
        kind=candidate.kind,
        topic=candidate.topic if text == candidate.text else "",  # a topic could hold a piece of the secret
        cues=bounded(candidate.cues),
        files=bounded(candidate.files),
        commands=bounded(candidate.commands),
        errors=bounded(candidate.errors),
        replaces=candidate.replaces,
        scope=candidate.scope,
        external=run.session.external and candidate.origin == "agent",
    )
    draft = placed(here, draft, here.project.root, candidate.branch, candidate.path)
    key = "amp:v1:" + digest(run.session_id, run.turn_id, run.event.name + distinction)
    return here.gateway.propose(draft, key)


def fingerprint_of(here: Workspace, candidate: Candidate) -> str:
    return digest(here.project.key, fact_id(candidate.text) + candidate.branch + candidate.path)[:16]


def propose_automatically(run: Run, here: Workspace, candidate: Candidate) -> Saved | None:
    """Unless this session has proposed it already, or it rests on what was injected."""
    fingerprint = fingerprint_of(here, candidate)
    if fingerprint in run.session.proposed or inject.is_echo(run, run.event.text):
        return None
    # Another Stop hook can make a turn go on and finish more work under the same turn id.
    occasion = digest(run.turn_id, run.event.name)[:16]
    is_again = run.event.continued or run.session.last_turn == occasion
    run.is_proposing = True
    saved = send(run, here, candidate, fingerprint if is_again else "")
    run.is_proposing = False
    run.keep(run.session._replace(proposed=(*run.session.proposed, fingerprint), last_turn=occasion))
    return saved
