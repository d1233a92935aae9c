"""The words in which the hooks, the MCP tool and the command line give a handoff."""

import time

from afterword.memory import render
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace.handoff import RUNNING, Handoff

_MENTIONED = 100  # characters of what was left open
_MENTIONED_FILES = 4
_CAUSES = {
    "limit": " by a usage limit",
    "error": " by an error",
    "interrupt": " by the user",
    "exit": ", and its client has exited",
    "silence": ", to judge by its long silence",
}


def mention(records: list[Handoff]) -> str:
    """Word the opening line, which never holds text that a web page could have steered."""
    first = next((one for one in records if one.unfinished or one.left_open), records[0])
    parts = [f"Last session on this branch: {first.client}, {_age(first)}"]
    left_open = next((one.left_open[0] for one in records if one.left_open and not one.external), "")
    if first.unfinished and not first.external:
        more = len(first.files) - _MENTIONED_FILES
        names = ", ".join(first.files[:_MENTIONED_FILES]) + f" and {more} more" * (more > 0)
        parts.append(f"{_unfinished(first)}; it edited {names}")
    elif first.unfinished:
        parts.append(f"{_unfinished(first)}; it edited {counted(len(first.files), 'file')}")
    elif first.files and not left_open:
        parts.append(f"changed {counted(len(first.files), 'file')}")
    if left_open:
        parts.append(f"left open: {shorten(left_open, _MENTIONED)}")
    if first.unfinished:
        parts.append("for more, use the session_handoff tool or `afterword handoff`")
    return one_line(safe("; ".join(parts)))


def lines(records: list[Handoff], here: Handoff) -> list[str]:
    """Word records for a reader in the place and session of `here`. A small budget cuts the end."""
    parts: list[str] = []
    for one in records:
        order = "Before that" if one.when < records[0].when else "After that"
        parts += _parts(one, here, "Where" if one is records[0] else f"{order}, where")
    return [one_line(safe(part)) for part in parts if part]


def _parts(one: Handoff, here: Handoff, start: str) -> tuple[str, ...]:
    is_own = one.session == here.session
    whose = "this session" if is_own else f"a {'scripted ' * one.scripted}{one.client} session"
    branch = f" on branch {one.branch}" if one.branch else ""
    place = f", in another checkout ({one.folder})," if one.checkout not in ("", here.checkout) else ""
    label = f" ({render.EXTERNAL})" if one.external else ""
    files = ", ".join(one.files)
    opening = f"{start} {whose}{branch}{place} left off, {_age(one)}{label}:"
    if one.unfinished:
        state = "its turn is unfinished" if is_own else _unfinished(one)
        return opening, f"- {state.capitalize()}.", f"- Edited in that turn, perhaps only in part: {files}"
    return (
        opening,
        *(f"- Left open: {item}" for item in one.left_open),
        files and f"- Changed: {files}",
        one.ended and f"- Its reply: {one.ended}",
    )


def _unfinished(one: Handoff) -> str:
    if one.unfinished != RUNNING:
        return f"its turn is unfinished: it was cut off{_CAUSES.get(one.unfinished, '')}"
    minutes = max(0, int(time.time()) - one.at) // 60
    when = f"{counted(minutes, 'minute')} ago" if minutes else "just now"
    return f"its turn is unfinished, and may still be running (last edit {when})"


def _age(one: Handoff) -> str:
    return render.age(one.at, int(time.time()))
