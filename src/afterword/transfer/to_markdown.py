"""A project's memories as one document for people to read."""

import html
import re
import textwrap
import time
from collections.abc import Sequence

from markdown_it import MarkdownIt

from afterword.memory.model import KINDS, Memory
from afterword.redaction.redact import safe
from afterword.text.clean import one_line

_PARSER = MarkdownIt().disable("text_join")
_OUR_FORM = re.compile(r"# Memory of .*\n\n## \w+s\n\n- (?s:.*)\d{4}-\d\d-\d\d[^\n]{0,200}\)\*\s*")


def is_export(text: str) -> bool:
    return _OUR_FORM.fullmatch(text) is not None


def document(label: str, memories: Sequence[Memory]) -> str:
    sections = [_inert(f"# Memory of {one_line(safe(label))}")]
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
    return _inert(f"- {text}{gap}*({', '.join(filter(None, details))})*")


def _inert(markdown: str) -> str:
    """With HTML and images as text. Code is left as it is, unless there is HTML beside it."""
    if "![" not in markdown and not ((set(markdown) & set("<&")) and _holds_html(markdown)):
        return markdown
    # No code span or fence may remain: it would show the escapes.
    return re.sub(r"[\\`~\[]", r"\\\g<0>", html.escape(markdown, quote=False))


def _holds_html(markdown: str) -> bool:
    tokens = (part for token in _PARSER.parse(markdown) for part in (token, *(token.children or ())))
    return any(token.type.startswith("html") or token.info == "entity" for token in tokens)
