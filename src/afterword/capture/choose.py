"""Choose the one thing that a finished turn proposes."""

from afterword.capture.candidate import Candidate
from afterword.capture.outcome import completed_work
from afterword.capture.statements import names_a_subject
from afterword.redaction.redact import has_secret

# A reply with one of these repeats text that was redacted or injected.
_ECHOES = ("[REDACTED", "afterword-memory")


def turn_candidate(reply: str) -> Candidate | None:
    """Return the outcome of completed work, unless the reply holds a secret or an echo."""
    if any(echo in reply for echo in _ECHOES):
        return None
    found = completed_work(reply)
    if not (found and names_a_subject(found.text)):
        return None
    # Last, because most replies propose nothing and the secret patterns are costly to compile.
    return None if has_secret(reply) else found._replace(origin="outcome")
