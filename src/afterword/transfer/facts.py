"""What a reader finds in another tool's files, and the memories that it becomes.

Ids and digests come from a fact's words and its file's name, and later imports recognise it by them.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from afterword.base.lean import digest
from afterword.capture.candidate import note_kind, topic_of
from afterword.memory.checks import is_scope
from afterword.memory.model import MAX_ITEMS, MAX_NAME, MAX_TEXT, MAX_TOPIC, Citation, Memory, Source
from afterword.redaction.redact import safe
from afterword.text.clean import keep_ends, one_line, shorten
from afterword.transfer.markdown import LONGEST_LEAD, MARKER, context, in_context, is_label

_BREAKS = (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?] )|(?<=[。！？])")
_Above = tuple[tuple[str, ...], tuple[str, ...]]  # headings and lead-ins


class Fact(NamedTuple):
    text: str
    file: Path
    at: int
    key: str = ""  # what the fact keeps when its text changes, if anything: a file's name, a row's id
    kind: str = ""  # empty: told from the wording
    topic: str = ""
    cues: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    exported: str = ""  # the id of the memory that it is an unchanged export of
    headings: tuple[str, ...] = ()  # that it stands under, as it does under `leads`
    leads: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # the list items and paragraphs that `text` is made of
    globs: tuple[str, ...] = ()  # of the files that it is a rule for
    name: str = ""  # of a named note, which is then its `key` too


class Placing(NamedTuple):
    """Where facts go, and whether they wait for review."""

    project: str  # empty: every project
    scope: str = "project"
    pending: bool = True
    meant_for: str = ""  # the narrower scope that the source names, if no project could be found for it


EVERYWHERE = Placing("", "global")


@dataclass
class Findings:
    facts: list[tuple[Fact, Placing]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each about something that could not be imported
    remarks: list[str] = field(default_factory=list)
    looked_in: list[Path] = field(default_factory=list)
    unread: set[Path] = field(default_factory=set)  # there, but they could not be read

    def fail(self, path: Path | str, cause: Exception | str) -> None:
        problem = f"{path}: {getattr(cause, 'strerror', None) or cause}"
        if problem not in self.problems[-1:]:
            self.problems.append(problem)


def is_missing(path: Path | str) -> bool:
    """Tell whether nothing is there. A path that we may not look at is not missing."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return not isinstance(error, PermissionError)
    return False


def memories_of(
    fact: Fact, placing: Placing, source: Source, author: str, found: Findings
) -> Iterator[Memory]:
    """Make the memory for a fact, or several for a long one. What cannot be stored goes into `found`."""
    if not is_scope(placing.scope):
        found.fail(fact.file, "its folder's name cannot be an agent's; rename the folder")
        return
    whole, before = safe(fact.text), safe(context(fact.headings, fact.leads))
    # Again, since a heading may be the label of a secret.
    texts = [text if text == whole else safe(text) for text in _pieces(before, whole)]
    if not texts or max(map(len, texts)) > MAX_TEXT:
        cause = (
            f"has a sentence that makes it over {MAX_TEXT:,} characters; shorten it"
            if texts
            else "has no printable text"
        )
        found.fail(fact.file, f"the fact “{shorten(one_line(whole), 40)}” {cause}")
        return
    if len(texts) > 1:
        found.remarks.append(f"{fact.file}: a fact over {MAX_TEXT:,} characters makes {len(texts)} memories.")
    if max(len(" ".join(fact.leads)), len(" > ".join(fact.headings))) > LONGEST_LEAD:
        found.remarks.append(
            f"{fact.file}: a lead-in or heading over {LONGEST_LEAD} characters is abridged before its items: "
            f"“{shorten(one_line(before), 40)}”"
        )
    file = source_name(fact.file)
    topic = shorten(one_line(safe(fact.topic)), MAX_TOPIC)
    cues, tags = _labels(fact.cues), _labels(fact.tags)
    triggers = tuple(Citation(glob, "") for glob in fact.globs if not glob.startswith("!"))
    if len(triggers) > MAX_ITEMS or any(len(glob) > MAX_NAME for glob, _ in triggers):
        triggers = tuple(one for one in triggers if len(one.path) <= MAX_NAME)[:MAX_ITEMS]
        found.remarks.append(f"{fact.file}: only {len(triggers)} of its globs fit a memory's triggers.")
    for number, text in enumerate(texts):
        content = digest(text, fact.kind, *cues, *tags, *(glob for glob, _ in triggers))
        # An item keeps its id when its heading is renamed.
        bare = digest(whole, fact.kind, *cues, *tags) if len(texts) == 1 else content
        key = f"{fact.key}/{number}" if fact.key else bare
        yield Memory(
            text,
            id=import_id(author, placing.project, placing.scope, source.harness, file, key),
            project=placing.project,
            # A pattern comes with its files, and holds no call.
            kind="pattern" if triggers else fact.kind or note_kind(text),
            files=triggers,
            topic="" if fact.name else topic or topic_of(text),
            name=fact.name,
            scope=placing.scope,
            status="pending" if placing.pending else "active",
            reviewed=not placing.pending,
            tags=tags,
            cues=cues,
            source=source._replace(file=file, digest=content),
            created_at=fact.at,
            updated_at=fact.at,
        )


def source_name(path: Path) -> str:
    return one_line(safe(str(path)))[-MAX_NAME:].strip()


def import_id(*parts: str) -> str:
    return digest("import", *parts)[:32]


def _labels(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (shorten(one_line(safe(label)), MAX_NAME) for label in written)))[:MAX_ITEMS]


def _pieces(before: str, text: str) -> list[str]:
    """Divide a fact that is too long for one memory, repeating the headings and lead-ins above each piece.

    Pieces are runs of whole paragraphs; failing that of lines, then of sentences. One may still not fit.
    """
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
    """Yield the headings and lead-ins that each line stands under."""
    headings: dict[int, str] = {}
    parents: dict[int, str] = {}  # the list items that are open, by their indentation
    labels: tuple[str, ...] = ()
    paragraph = lead = ""
    in_code = after_label = in_item = False
    for line in lines:
        text, indent = line.strip(), len(line) - len(line.lstrip())
        heading = None if in_code else re.match(r"(#{1,6})\s+(.*)", text)
        is_item = not in_code and MARKER.match(line) is not None
        in_item = in_item and bool(indent and text) and not (is_item or text.startswith(("```", "~~~")))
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
                label = f"{paragraph} {text}".strip() if text[0].islower() else text  # it may be wrapped
                labels, paragraph, lead = (*labels[-3:], label) if after_label else (label,), "", ""
            elif is_item and len(parents) < 10:
                parents[indent], in_item = MARKER.sub("", line, count=1), True
            elif in_item and parents:  # the rest of a wrapped item
                parents[max(parents)] = keep_ends(f"{parents[max(parents)]} {text}", LONGEST_LEAD)
            elif not indent:
                paragraph = keep_ends(f"{paragraph} {text}".strip(), LONGEST_LEAD)
            after_label = not indent and is_label(text)
