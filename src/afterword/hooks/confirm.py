"""How a hook tells the user what became of a memory."""

from afterword.memory.model import SHORT_ID, Saved
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten


def named(text: str, id: str, length: int) -> str:
    return f"“{shorten(one_line(safe(text)), length)}” [{short(id)}]"


def short(id: str) -> str:
    return one_line(safe(id))[:SHORT_ID]


def effects(saved: Saved, *, had_secret: bool) -> list[str]:
    """A sentence for each thing that a save did besides."""
    parts = ["A secret in it was redacted."] * had_secret
    if saved.superseded:
        old = " ".join(map(short, saved.superseded))
        parts.append(f"It replaces {old} (undo: `afterword restore {short(saved.superseded[0])}`).")
    if saved.conflicts:
        parts.append(f"It may contradict {' '.join(map(short, saved.conflicts))}: see `afterword review`.")
    return parts
