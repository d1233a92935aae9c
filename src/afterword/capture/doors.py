"""The two ways into capture, for the hooks, `sessions learn` and the evaluations alike.

Every prompt comes through here, so each door imports its rules only when it needs them.
"""

from afterword.base.lean import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate

MAX_NOTES = 3


class PromptRequests(NamedTuple):
    """What a prompt holds for the memory."""

    remember: "Candidate | None" = None  # the fact of "remember that…"
    forget: str | None = None  # the description in "forget that…"
    is_trivial: bool = False  # "ok, go ahead": nothing to keep, and nothing to search by
    unclear: str = ""  # it speaks of remembering, but in "loose" words or in what seems "pasted"
    is_vague: bool = False  # `forget` is enough to list memories by, not to forget one
    keeps_nothing: bool = False  # "don't save this": that wins over all capture in its turn


class ReplyFindings(NamedTuple):
    """What a reply holds for the memory."""

    notes: "tuple[Candidate, ...]" = ()  # that the agent wrote for the purpose
    unread: int = 0  # further notes: past the limit, or not at the reply's end
    episode: "Candidate | None" = None  # the outcome of a reply without notes


def from_prompt(typed: str) -> PromptRequests:
    """Read the requests in a prompt. `typed` comes from `typed_text`."""
    from afterword.capture import requests
    from afterword.capture.trivial import is_trivial

    remember, forget = requests.explicit_request(typed), requests.forget_request(typed)
    if requests.withholding_request(typed):
        return PromptRequests(forget=forget, keeps_nothing=True)
    if remember or forget:
        return PromptRequests(remember, forget)
    if is_trivial(typed):
        return PromptRequests(is_trivial=True)
    if vague := requests.forget_request(typed, loose=True):
        return PromptRequests(forget=vague, is_vague=True)
    return PromptRequests(unclear=requests.unclear_request(typed))


def from_reply(reply: str, *, full: bool) -> ReplyFindings:
    """Read an agent's last message of a turn. Its notes count only if the setting `capture` is `full`."""
    from afterword.text.clean import printable

    reply, unread = printable(reply), 0
    if full and "afterword" in reply.lower():
        from afterword.capture.notes import read

        notes, unread = read(reply)
        if notes:
            return ReplyFindings(tuple(notes[:MAX_NOTES]), unread + len(notes[MAX_NOTES:]))
    from afterword.capture.choose import turn_candidate

    return ReplyFindings(unread=unread, episode=turn_candidate(reply))
