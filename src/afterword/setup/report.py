"""What `setup` and `doctor` put before the user: offers and findings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

_NAMED = 3


class Finding(NamedTuple):
    """It holds no prompt, memory or credential, so that a report can be shared."""

    subject: str  # a client's name, or "memory"
    check: str
    level: Literal["ok", "note", "warning", "problem"]  # a problem makes `doctor` exit 1
    message: str
    fix: str = ""


class Offer(NamedTuple):
    """What a step proposes. Steps only look; the command asks, and then runs the actions."""

    title: str
    detail: str  # what was found, and what it costs
    #: By their keys in the record. Each may fail by itself, and may return a remark for the user.
    actions: Mapping[str, Callable[[], str | None]]
    command: str = "afterword setup --all"  # that takes the step later
    needs_yes: bool = False  # it costs money, leaves this machine or changes Codex's config.toml


def listed(names: Sequence[str]) -> str:
    """Join names as "a, b and c", or many as "a, b, c and 4 more"."""
    if len(names) > _NAMED + 1:
        names = [*names[:_NAMED], f"{len(names) - _NAMED:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
