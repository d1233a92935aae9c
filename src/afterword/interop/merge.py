"""Work out what importing some facts would add, update and skip.

A list item has no name, and its position changes whenever a line is added above it. So facts are paired
with the memories that an earlier import made from the same file, and a pin or a verdict stays with its fact.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.base.digest import digest
from afterword.capture.candidate import note_kind, topic_of
from afterword.gateway.protocol import Gateway, every
from afterword.interop.facts import Fact, Findings, Placing
from afterword.memory.checks import is_scope
from afterword.memory.model import MAX_ITEMS, MAX_NAME, MAX_TEXT, MAX_TOPIC, Memory, Selection, Source
from afterword.redaction.redact import safe
from afterword.settings.load import Settings
from afterword.text.clean import one_line, shorten
from afterword.text.fact_id import fact_id
from afterword.text.terms import terms

ADD, UPDATE, SKIP = "add", "update", "skip"
_LEAST_LIKENESS = 0.5
_MOST_COMPARISONS = 1_000_000
_BREAKS = (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?] )|(?<=[。！？])")


class Step(NamedTuple):
    action: str
    memory: Memory


class Merge(NamedTuple):
    steps: list[Step]
    gone: list[Memory]  # in use here, but no longer in the file that they came from


class Stored(NamedTuple):
    author: str = ""
    memories: tuple[Memory, ...] = ()


def stored_in(gateway: Gateway, settings: Settings, project: str, found: Findings) -> Stored:
    projects = {project, *(placing.project for _, placing in found.facts if placing.project)}
    memories = {memory.id: memory for key in sorted(projects) for memory in every(gateway, Selection(key))}
    # An embedded store has no authors, and its status would check the whole file.
    author = gateway.status().caller.name if settings.gateway_url else ""
    return Stored(author, tuple(memories.values()))


def plan(tool: str, host: str, found: Findings, stored: Stored) -> Merge:
    """Facts that cannot be stored are added to `found.problems`."""
    ids = {memory.id for memory in stored.memories}
    steps, incoming = [], []
    for fact, placing in found.facts:
        for memory in _memories(fact, placing, Source(tool, host), stored.author, found):
            if fact.exported in ids:
                steps.append(Step(SKIP, memory))
            else:
                incoming.append(memory)
    mark = ("imported", tool, stored.author)
    earlier = [old for old in stored.memories if (old.origin, old.source.harness, old.author) == mark]
    # By digest, since a memory may have been edited here, or its fact moved to another file.
    imported, present = set(map(_content, earlier)), set(map(_content, incoming))
    outdated = {old.id: old for old in earlier if _content(old) not in present}
    texts = {_identity(old) for old in stored.memories if old.id not in outdated}
    earlier_by_file = _by_file(earlier)
    for place, memories in _by_file(incoming).items():
        changed = []
        for memory in memories:
            if _content(memory) in imported or _identity(memory) in texts:
                steps.append(Step(SKIP, memory))
            else:
                changed.append(memory)
                texts.add(_identity(memory))
        before = earlier_by_file[place]
        candidates = {old.id: old for old in before if old.id in outdated}
        pairs = _paired(changed, candidates, is_same_length=len(memories) == len(before))
        for memory in changed:
            if memory.id in pairs:
                steps.append(Step(UPDATE, memory._replace(id=outdated.pop(pairs.pop(memory.id).id).id)))
            else:
                # Its id may be that of a memory whose fact has since been reworded or moved.
                id = _id(memory.id, memory.source.digest) if memory.id in ids else memory.id
                steps.append(Step(ADD, memory._replace(id=id)))
                ids.add(id)
    return Merge(steps, _gone(outdated.values(), incoming, found))


def _gone(outdated: Iterable[Memory], incoming: list[Memory], found: Findings) -> list[Memory]:
    """Only those whose file was read, or was looked for and is missing."""
    read = {memory.source.file for memory in incoming}
    searched = tuple(f"{place}{os.sep}" for place in found.looked_in)

    def was_checked(file: str) -> bool:
        return file in read or (file.startswith(searched) and not os.path.exists(file))

    return [old for old in outdated if old.status == "active" and was_checked(old.source.file)]


def _paired(changed: list[Memory], outdated: dict[str, Memory], *, is_same_length: bool) -> dict[str, Memory]:
    """The old memory for each changed fact's id. It uses `outdated` up."""
    old_texts = {_identity(old): id for id, old in outdated.items()}
    pairs = {}
    for new in changed:
        if id := next((id for id in (new.id, old_texts.get(_identity(new))) if id in outdated), None):
            pairs[new.id] = outdated.pop(id)
    changed = [new for new in changed if new.id not in pairs]
    if len(changed) * len(outdated) > _MOST_COMPARISONS:
        return pairs
    old_terms = {id: set(terms(old.text)) for id, old in outdated.items()}
    alike = []
    for new in changed:
        ours = set(terms(new.text))
        for id, theirs in old_terms.items():
            if (likeness := 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)) >= _LEAST_LIKENESS:
                alike.append((likeness, new.id, id))
    for _, new_id, id in sorted(alike, reverse=True):
        if new_id not in pairs and id in outdated:
            pairs[new_id] = outdated.pop(id)
    left = [new for new in changed if new.id not in pairs]
    if is_same_length and len(left) == len(outdated) == 1:
        # One line went and one came: it was reworded. In doubt, no pin or verdict passes to a new fact.
        (old,) = outdated.values()
        if old.status in ("active", "pending") and not old.pinned:
            pairs[left[0].id] = outdated.pop(old.id)
    return pairs


def _memories(fact: Fact, placing: Placing, source: Source, author: str, found: Findings) -> Iterator[Memory]:
    if not is_scope(placing.scope):
        found.fail(fact.file, "its folder's name cannot be an agent's; rename the folder")
        return
    whole = safe(fact.text)  # before it is divided, which could part a secret from its label
    pieces = list(filter(None, map(str.strip, _pieces(whole, _BREAKS))))
    if not pieces or max(map(len, pieces)) > MAX_TEXT:
        cause = (
            f"has a sentence over {MAX_TEXT:,} characters; shorten it" if pieces else "has no printable text"
        )
        found.fail(fact.file, f"the fact “{shorten(one_line(whole), 40)}” {cause}")
        return
    if len(pieces) > 1:
        found.remarks.append(
            f"{fact.file}: a fact over {MAX_TEXT:,} characters makes {len(pieces)} memories."
        )
    file = one_line(safe(str(fact.file)))[-MAX_NAME:].strip()
    topic = shorten(one_line(safe(fact.topic)), MAX_TOPIC)
    cues, tags = _labels(fact.cues), _labels(fact.tags)
    for number, text in enumerate(pieces):
        content = digest(text, fact.kind, *cues, *tags)
        key = f"{fact.key}/{number}" if fact.key else content
        yield Memory(
            text,
            id=_id(author, placing.project, placing.scope, source.harness, file, key),
            project=placing.project,
            kind=fact.kind or note_kind(text),
            topic=topic or topic_of(text),
            scope=placing.scope,
            status="pending" if placing.pending else "active",
            reviewed=not placing.pending,
            tags=tags,
            cues=cues,
            source=source._replace(file=file, digest=content),
            created_at=fact.at,
            updated_at=fact.at,
        )


def _pieces(text: str, breaks: tuple[str, ...]) -> Iterator[str]:
    """Runs of whole paragraphs that fit; failing that of lines, then of sentences."""
    if len(text) <= MAX_TEXT or not breaks:
        yield text
        return
    run = ""
    for unit in re.split(breaks[0], text):
        for piece in _pieces(unit, breaks[1:]):
            if len(run) + len(piece) > MAX_TEXT:
                yield run
                run = ""
            run += piece
    yield run


def _labels(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (shorten(one_line(safe(label)), MAX_NAME) for label in written)))[:MAX_ITEMS]


def _id(*parts: str) -> str:
    return digest("import", *parts)[:32]


def _by_file(memories: list[Memory]) -> dict[tuple[str, str, str], list[Memory]]:
    groups = defaultdict(list)
    for memory in memories:
        groups[memory.project, memory.scope, memory.source.file].append(memory)
    return groups


def _content(memory: Memory) -> tuple[str, str, str]:
    return memory.project, memory.scope, memory.source.digest


def _identity(memory: Memory) -> tuple[str, str, str]:
    return memory.project, memory.scope, fact_id(memory.text)
