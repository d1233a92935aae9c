"""A handoff in the words that the model reads."""

from afterword.memory.render import age
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace.handoff.records import Handoff

_MENTIONED = 100  # characters of what was left open


def mention(handoff: Handoff, now: int) -> str:
    """Text that a web page could have steered never opens a session."""
    line = f"Last session on this branch: {handoff.client}, {age(handoff.at, now)}"
    if handoff.left_open and not handoff.external:
        line += f"; left open: {shorten(handoff.left_open[0], _MENTIONED)}"
    elif handoff.files:
        line += f"; changed {counted(len(handoff.files), 'file')}"
    return one_line(safe(line))


def lines(handoff: Handoff, now: int, *, is_own: bool = False) -> list[str]:
    """The most useful first, since a small budget cuts the end."""
    branch = f" on branch {handoff.branch}" if handoff.branch else ""
    whose = "this session" if is_own else f"a {handoff.client} session"
    parts = (
        f"Where {whose}{branch} left off, {age(handoff.at, now)}:",
        *(f"- Left open: {item}" for item in handoff.left_open),
        f"- Changed: {', '.join(handoff.files)}" if handoff.files else "",
        f"- Its last reply: {handoff.ended}" if handoff.ended else "",
    )
    return [one_line(safe(part)) for part in parts if part]
