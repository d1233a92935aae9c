"""A project's memories as one document for people to read."""

import textwrap
import time
from collections.abc import Sequence

from afterword.memory.model import KINDS, Memory
from afterword.redaction.redact import safe
from afterword.text.clean import one_line


def document(label: str, memories: Sequence[Memory]) -> str:
    sections = [f"# Memory of {one_line(safe(label))}"]
    for kind in KINDS:
        chosen = sorted(
            (memory for memory in memories if memory.kind == kind), key=lambda memory: not memory.pinned
        )
        if chosen:
            sections += f"## {kind.capitalize()}s", "\n".join(map(_entry, chosen))
    return "\n\n".join(sections if memories else [*sections, "There are no active memories."]) + "\n"


def _entry(memory: Memory) -> str:
    details = (
        one_line(safe(memory.topic)),
        time.strftime("%Y-%m-%d", time.localtime(memory.created_at)),
        "" if memory.scope == "project" else memory.scope,
        "pinned" if memory.pinned else "",
        "" if memory.reviewed else "unreviewed",
    )
    text = textwrap.indent(safe(memory.text), "  ").lstrip()
    gap = "\n  " if "\n" in text else " "  # the text may end with a code fence
    return f"- {text}{gap}*({', '.join(filter(None, details))})*"
