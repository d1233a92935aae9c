"""Divide a fact that is too long for one memory. Each piece repeats the headings and lead-ins above it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from afterword.memory.model import MAX_TEXT
from afterword.text.clean import keep_ends
from afterword.transfer.markdown import LONGEST_LEAD, MARKER, context, in_context, is_label

_BREAKS = (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?] )|(?<=[。！？])")
_Above = tuple[tuple[str, ...], tuple[str, ...]]  # headings and lead-ins


def pieces(before: str, text: str) -> list[str]:
    """Runs of whole paragraphs that fit; failing that of lines, then of sentences. One may still not fit."""
    if len(whole := in_context(before, text)) <= MAX_TEXT:
        return [whole] if text else []
    lines = text.split("\n")
    starts, above = [0, *accumulate(len(line) + 1 for line in lines)], list(_above(lines))

    def opening(offset: int) -> str:
        repeated = context(*above[bisect_right(starts, offset) - 1])
        return f"{before} {keep_ends(repeated, LONGEST_LEAD)}".strip()

    def room(offset: int) -> int:
        return MAX_TEXT - (len(first) + 1 if (first := opening(offset)) else 0)

    def units(part: str, offset: int, breaks: tuple[str, ...]) -> Iterator[tuple[int, str]]:
        if len(part) <= room(offset) or not breaks:
            yield offset, part
            return
        for unit in filter(None, re.split(breaks[0], part)):
            yield from units(unit, offset, breaks[1:])
            offset += len(unit)

    runs: list[tuple[int, str]] = []
    for offset, unit in units(text, 0, _BREAKS):
        if runs and len(runs[-1][1]) + len(unit) <= room(runs[-1][0]):
            runs[-1] = runs[-1][0], runs[-1][1] + unit
        else:
            runs.append((offset, unit))
    return [in_context(opening(offset), run.strip()) for offset, run in runs if run.strip()]


def _above(lines: list[str]) -> Iterator[_Above]:
    """What each line stands under."""
    headings: dict[int, str] = {}
    parents: dict[int, str] = {}  # the list items that are open, by their indentation
    labels: tuple[str, ...] = ()
    paragraph = lead = ""
    in_code = after_label = False
    for line in lines:
        text, indent = line.strip(), len(line) - len(line.lstrip())
        heading = None if in_code else re.match(r"(#{1,6})\s+(.*)", text)
        is_item = not in_code and MARKER.match(line) is not None
        if heading:
            headings = {depth: title for depth, title in headings.items() if depth < len(heading[1])}
            parents, labels, paragraph, lead = {}, (), "", ""
        elif text and not in_code:
            parents = {depth: item for depth, item in parents.items() if depth < indent}
        if is_item and paragraph:
            lead, paragraph = paragraph, ""
        yield tuple(headings.values()), tuple(filter(None, dict.fromkeys((*labels, lead, *parents.values()))))
        if text.startswith(("```", "~~~")):
            in_code = not in_code
        elif heading:
            headings[len(heading[1])] = heading[2]
        elif text and not in_code:
            if not indent and is_label(text):
                labels, paragraph, lead = (*labels[-3:], text) if after_label else (text,), "", ""
            elif is_item and len(parents) < 10:
                parents[indent] = MARKER.sub("", line, count=1)
            elif not indent:
                paragraph = keep_ends(f"{paragraph} {text}".strip(), LONGEST_LEAD)
            after_label = not indent and is_label(text)
