"""The two ways into capture, for the hooks, `sessions learn` and the evaluations alike.

Every prompt comes through here, so each door imports its rules only when it needs them.
"""

from afterword.base.lean_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate


class Heard(NamedTuple):
    """What a prompt holds for the memory."""

    remember: "Candidate | None" = None  # the fact of "remember that…"
    forget: str | None = None  # the description in "forget that…"
    rule: "Candidate | None" = None  # said in passing, in a prompt that asks for neither
    is_trivial: bool = False  # "ok, go ahead": nothing to keep, and nothing to search by


def from_prompt(typed: str, *, full: bool) -> Heard:
    """`typed` comes from `typed_text`, and `full` is whether the setting `capture` is."""
    from afterword.capture.prompt.requests import explicit_request, forget_request
    from afterword.capture.prompt.trivial import is_trivial

    remember, forget = explicit_request(typed), forget_request(typed)
    if remember or forget:
        return Heard(remember, forget)
    if is_trivial(typed):
        return Heard(is_trivial=True)
    if not full:
        return Heard()
    from afterword.capture.prompt.stated import stated_rule

    return Heard(rule=stated_rule(typed))


def from_reply(reply: str, *, full: bool) -> "Candidate | None":
    """What an agent's last message of a turn proposes."""
    from afterword.capture.reply.choose import turn_candidate
    from afterword.text.clean import printable

    return turn_candidate(printable(reply), full=full)
