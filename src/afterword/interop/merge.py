"""Work out what importing some facts would add, update and skip.

A list item has no name, and its position changes whenever a line is added above it. So facts are paired
with the memories that an earlier import made from the same file, and a pin or a verdict stays with its fact.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.digest import digest
from afterword.gateway.protocol import Gateway, every
from afterword.interop.facts import Fact, Findings, Placing
from afterword.memory.model import MAX_ITEMS, MAX_NAME, MAX_TEXT, MAX_TOPIC, Memory, Selection, Source
from afterword.text.candidate import note_kind, topic_of
from afterword.text.clean import one_line, safe, shorten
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


def stored_in(gateway: Gateway, project: str, found: Findings) -> Stored:
    projects = {project, *(placing.project for _, placing in found.facts if placing.project)}
    memories = {memory.id: memory for key in sorted(projects) for memory in every(gateway, Selection(key))}
    return Stored(gateway.status().caller.name, tuple(memories.values()))


def plan(tool: str, host: str, found: Findings, stored: Stored) -> Merge:
    """Facts that cannot be stored are added to `found.problems`."""
    ids = {memory.id for memory in stored.memories}
    texts = set(map(_identity, stored.memories))
    earlier: dict[tuple[str, str, str], list[Memory]] = defaultdict(list)
    for memory in stored.memories:
        if memory.origin == "imported" and memory.source.harness == tool and memory.author == stored.author:
            earlier[_place(memory)].append(memory)
    merge = Merge([], [])
    files: dict[tuple[str, str, str], list[Memory]] = defaultdict(list)
    for fact, placing in found.facts:
        for memory in _memories(fact, placing, Source(tool, host), stored.author, found):
            if fact.exported in ids:
                merge.steps.append(Step(SKIP, memory))
            else:
                files[_place(memory)].append(memory)
    present = {memory.source.digest for memories in files.values() for memory in memories}
    # By digest too, since a memory may have been edited here, or its fact moved to another file.
    imported = {
        (memory.project, memory.scope, memory.source.digest) for old in earlier.values() for memory in old
    }
    for place, memories in files.items():
        outdated = {memory.id: memory for memory in earlier[place] if memory.source.digest not in present}
        changed = [new for new in memories if (new.project, new.scope, new.source.digest) not in imported]
        pairs = _paired(changed, outdated, is_same_length=len(memories) == len(earlier[place]))
        for memory in memories:
            if old := pairs.pop(memory.id, None):
                step = Step(UPDATE, memory._replace(id=old.id))
            elif (memory.project, memory.scope, memory.source.digest) in imported or _identity(
                memory
            ) in texts:
                step = Step(SKIP, memory)
            else:
                # Its id may be that of a memory whose fact has since been reworded or moved.
                id = _id(memory.id, *_place(memory), memory.source.digest) if memory.id in ids else memory.id
                step = Step(ADD, memory._replace(id=id))
            merge.steps.append(step)
            ids.add(step.memory.id)
            texts.add(_identity(memory))
        merge.gone.extend(memory for memory in outdated.values() if memory.status == "active")
    return merge


def _paired(changed: list[Memory], outdated: dict[str, Memory], *, is_same_length: bool) -> dict[str, Memory]:
    """The old memory for each changed fact's id. Those that are paired leave `outdated`."""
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
    file = safe(str(fact.file))[-MAX_NAME:].strip()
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


def _place(memory: Memory) -> tuple[str, str, str]:
    return memory.project, memory.scope, memory.source.file


def _identity(memory: Memory) -> tuple[str, str, str]:
    return memory.project, memory.scope, one_line(memory.text)
