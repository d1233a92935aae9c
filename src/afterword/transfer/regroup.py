"""Find the earlier memories whose words a fact still holds, though it is now divided or introduced otherwise.

Earlier releases left most headings out and parted every list. A source's edit can regroup it too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.base.lean import digest
from afterword.capture.candidate import note_kind
from afterword.memory.model import Memory
from afterword.transfer.facts import Fact
from afterword.transfer.markdown import MARKER, nested

_LEFT_OUT = "[…]"
_MOST_HOLDERS = 50  # of one line; a line that more facts have tells nothing


class Incoming(NamedTuple):
    memory: Memory
    fact: Fact


class Fragment(NamedTuple):
    memory: Memory
    written: str  # its words in the source, which an edit here may have changed since
    is_lead: bool = False  # the fact has these words only as its lead-in

    @property
    def is_settled(self) -> bool:
        """A person has reworded it or put it away, which an import does not undo."""
        return self.written != self.memory.text or self.memory.status not in ("active", "pending", "expired")


def fragments(incoming: list[Incoming], earlier: Iterable[Memory]) -> dict[int, list[Fragment]]:
    """For each place in `incoming`, the memories that are part of it. All are from one file."""
    by_digest, by_line = defaultdict(list), defaultdict(list)
    lines = [_lines(fact.text if fact.text in memory.text else memory.text) for memory, fact in incoming]
    for place, (memory, fact) in enumerate(incoming):
        for form in _bare_forms(incoming[place]):
            by_digest[digest(form, fact.kind, *memory.cues, *memory.tags)].append((place, form))
        for line in {*lines[place], *_lines("\n".join(fact.leads))}:
            by_line[line].append(place)
    found = defaultdict(list)
    for old in earlier:
        matches = by_digest.get(old.source.digest, [])[:_MOST_HOLDERS]
        for place, form in matches:
            found[place].append(Fragment(old, form))
        if matches or not (theirs := _lines(old.text)):
            continue
        holders = next((by_line[end] for end in _endings(max(theirs, key=len)) if end in by_line), [])
        for place in holders[:_MOST_HOLDERS]:
            (memory, fact), own = incoming[place], set(lines[place])
            if fact.key and memory.id == old.id:  # the same note, changed
                continue
            held = own | set(_lines("\n".join(fact.leads)))
            if words(old.text) <= words(memory.text) and all(held & set(_endings(line)) for line in theirs):
                found[place].append(Fragment(old, old.text, own.isdisjoint(_endings(theirs[-1]))))
    return found


def without_settled(new: Incoming, parts: list[Fragment]) -> Memory | None:
    """The memory less the items that a person has dealt with; None if that is all of them."""
    memory = new.memory
    settled = [part.written for part in parts if part.is_settled and not part.is_lead]
    if not settled:
        return memory
    ends = {end for text in settled for line in _lines(text) for end in _endings(line)}
    own = _parts(new)
    dealt_with = [text for text in own if ends.issuperset(_lines(text)[: None if text[0] in "`~" else 1])]
    if len(dealt_with) == len(own):
        return None
    text = memory.text
    for part in dealt_with:
        written = f"{re.escape(nested(part))}|{re.escape(part)}"
        text = re.sub(rf"(?<!\S)(?:{written})$", _LEFT_OUT, text, count=1, flags=re.MULTILINE)
    return memory._replace(text=text) if len(text) <= len(memory.text) else memory


def inheriting(new: Memory, olds: list[Memory]) -> Memory:
    """With what people gave the memories that it takes the place of."""
    first = olds[0]
    seen = words(" ".join(f"{old.topic} {old.text}" for old in olds))
    if all(old.status == "active" and old.reviewed for old in olds) and words(new.text) <= seen:
        new = new._replace(status="active", reviewed=True)
    return new._replace(
        kind=new.kind if first.kind == note_kind(first.text) else first.kind,
        pinned=first.pinned and new.reviewed,
        tags=new.tags or first.tags,
        cues=new.cues or first.cues,
        files=first.files,
        commands=first.commands,
        errors=first.errors,
    )


def words(text: str) -> set[str]:
    return {word for line in _lines(text) for word in re.findall(r"\w+", line.casefold())}


def _parts(new: Incoming) -> list[str]:
    """Of a piece of a divided fact, its lines."""
    if new.fact.text in new.memory.text:
        return list(new.fact.parts)
    return [line for line in _lines(new.memory.text) if not line.endswith(":")]


def _bare_forms(new: Incoming) -> set[str]:
    """The fact, and each part and short run of parts, with no more than the nearest heading and lead-in."""
    fact, parts = new.fact, _parts(new)
    labels = [part for part in parts if part.rstrip("*").endswith(":")]
    headings = ("", *(f"{heading.rstrip(':')}: " for heading in fact.headings[-1:]))
    leads = ("", *(f"{lead} " for lead in (*fact.leads[-1:], *labels[:5])))
    texts = {"\n\n".join(parts[start : start + size]) for start in range(len(parts)) for size in (1, 2, 3)}
    texts.update([fact.text] if fact.text in new.memory.text else [])
    return {heading + lead + text for heading in headings for lead in leads for text in texts}


def _lines(text: str) -> list[str]:
    bare = (line[found.end() :] if (found := MARKER.match(line)) else line for line in text.split("\n"))
    return [" ".join(line.split()) for line in bare if line.strip()]


def _endings(line: str) -> Iterator[str]:
    """The line, and what is left of it after each heading or lead-in that it may start with."""
    yield line
    yield from (line[found.end() :] for found in re.finditer(r"[:：.。][*_]* ", line))
