"""Choose the one thing that a finished turn proposes."""

from afterword.capture.candidate import Candidate
from afterword.capture.reply.outcome import completed_work
from afterword.capture.reply.statements import names_a_subject
from afterword.redaction.redact import has_secret

# A reply with one of these repeats text that was redacted or injected.
_ECHOES = ("[REDACTED", "afterword-memory")


def turn_candidate(reply: str, *, full: bool) -> Candidate | None:
    """A lesson when `full` allows one, else the outcome of completed work."""
    if any(echo in reply for echo in _ECHOES):
        return None
    found = _best(reply, full=full)
    if found and not names_a_subject(found.text):
        return None
    # Last, because most replies propose nothing and the secret patterns are costly to compile.
    return None if found is None or has_secret(reply) else found


def _best(reply: str, *, full: bool) -> Candidate | None:
    if full:
        from afterword.capture.reply.lesson import lesson

        if learned := lesson(reply):
            return learned._replace(origin="lesson")
    outcome = completed_work(reply)
    return outcome and outcome._replace(origin="outcome")
