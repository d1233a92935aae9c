"""What an agent's reply holds for the memory: its notes, or else the outcome of its work."""

from functools import lru_cache

from afterword.base.lean import NamedTuple
from afterword.capture.candidate import Candidate, topic_of
from afterword.redaction.redact import has_secret
from afterword.text.clean import printable, without_private

MAX_NOTES = 3
# A reply with one of these repeats text that was redacted or injected.
_ECHOES = ("[REDACTED", "afterword-memory")


class ReplyFindings(NamedTuple):
    """What a reply holds for the memory."""

    notes: tuple[Candidate, ...] = ()  # that the agent wrote for the purpose
    unread: int = 0  # further notes: past the limit, or not at the reply's end
    episode: Candidate | None = None  # the outcome of a reply without notes


def from_reply(reply: str, *, full: bool) -> ReplyFindings:
    """Read an agent's last message of a turn. Its notes count only if the setting `capture` is `full`."""
    reply, unread = without_private(_without_directives(printable(reply))), 0
    if full and "afterword" in reply.lower():
        from afterword.capture.notes import read

        notes, unread = read(reply)
        if notes:
            return ReplyFindings(tuple(notes[:MAX_NOTES]), unread + len(notes[MAX_NOTES:]))
    return ReplyFindings(unread=unread, episode=turn_candidate(reply))


def _without_directives(reply: str) -> str:
    """Drop the lines that the Codex app turns into buttons, such as `::git-commit{cwd="/shop"}`."""
    if "::" not in reply:
        return reply
    import re

    return re.sub(r"(?m)^[ \t]*::[a-z][\w-]*\{.*\}[ \t\r]*$\n?", "", reply)


@lru_cache(maxsize=1)  # Stop asks for the handoff, and again for the episode
def turn_candidate(reply: str) -> Candidate | None:
    """Return the outcome of completed work, unless the reply holds a secret or an echo."""
    from afterword.capture.outcome import completed_work, names_a_subject
    from afterword.text.authorship import without_quotations

    if any(echo in reply for echo in _ECHOES):
        return None
    found = completed_work(reply)
    if not (found and names_a_subject(found.text)):
        return None
    # Last, because most replies propose nothing and the secret patterns are costly to compile.
    if has_secret(reply):
        return None
    text = without_quotations(found.text)
    return found._replace(text=text, topic=topic_of(text), origin="outcome")
