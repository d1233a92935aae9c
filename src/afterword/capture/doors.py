"""The two ways into capture, for the hooks, `sessions learn` and the evaluations alike.

Every prompt comes through here, so each door imports its rules only when it needs them.
"""

from afterword.base.lean_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate

MAX_NOTES = 3


class Heard(NamedTuple):
    """What a prompt holds for the memory."""

    remember: "Candidate | None" = None  # the fact of "remember that…"
    forget: str | None = None  # the description in "forget that…"
    is_trivial: bool = False  # "ok, go ahead": nothing to keep, and nothing to search by
    unclear: str = ""  # it speaks of remembering, but in "loose" words or in what seems "pasted"
    is_vague: bool = False  # `forget` is enough to list memories by, not to forget one
    keeps_nothing: bool = False  # "don't save this": that wins over all capture in its turn


class Said(NamedTuple):
    """What a reply holds for the memory."""

    notes: "tuple[Candidate, ...]" = ()  # that the agent wrote for the purpose
    unread: int = 0  # further notes: past the limit, or not at the reply's end
    episode: "Candidate | None" = None  # the outcome of a reply without notes


def from_prompt(typed: str) -> Heard:
    """Read the requests in a prompt. `typed` comes from `typed_text`."""
    from afterword.capture.prompt import requests
    from afterword.capture.prompt.trivial import is_trivial

    remember, forget = requests.explicit_request(typed), requests.forget_request(typed)
    if requests.withholding_request(typed):
        return Heard(forget=forget, keeps_nothing=True)
    if remember or forget:
        return Heard(remember, forget)
    if is_trivial(typed):
        return Heard(is_trivial=True)
    if vague := requests.forget_request(typed, loose=True):
        return Heard(forget=vague, is_vague=True)
    return Heard(unclear=requests.unclear_request(typed))


def from_reply(reply: str, *, full: bool) -> Said:
    """Read an agent's last message of a turn. Its notes count only if the setting `capture` is `full`."""
    from afterword.text.clean import printable

    reply, unread = printable(reply), 0
    if full and "afterword" in reply.lower():
        from afterword.capture.reply.notes import read

        notes, unread = read(reply)
        if notes:
            return Said(tuple(notes[:MAX_NOTES]), unread + len(notes[MAX_NOTES:]))
    from afterword.capture.reply.choose import turn_candidate

    return Said(unread=unread, episode=turn_candidate(reply))
