"""Work out what importing some facts would add, update and skip.

A list item has no name, and its position changes whenever a line is added above it. So facts are paired
with the memories that an earlier import made from the same file, and a pin or a verdict stays with its fact.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.base.lean import digest
from afterword.capture.candidate import note_kind
from afterword.memory.model import MAX_NAME, SHORT_ID, Memory, Source
from afterword.text.clean import counted, one_line, shorten
from afterword.text.fact_id import fact_id
from afterword.text.terms import terms
from afterword.transfer.facts import Fact, Findings, Placing, import_id, is_missing, memories_of, source_name
from afterword.transfer.markdown import MARKER, nested

ADD, UPDATE, SKIP = "add", "update", "skip"
_LEAST_LIKENESS = 0.5
_MOST_COMPARISONS = 1_000_000
_LIVE = ("active", "pending")
_LEFT_OUT = "[…]"
_MOST_HOLDERS = 50  # of one line; a line that more facts have tells nothing


class Step(NamedTuple):
    action: str
    memory: Memory


class Plan(NamedTuple):
    steps: list[Step]
    gone: list[Memory]  # in use here, but no longer in the file that they came from
    joined: list[tuple[Memory, str]]  # each with the id of the memory that now holds its words
    parted: list[Memory]  # joined by an earlier import, and now on their own again

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.action != SKIP]


class Stored(NamedTuple):
    author: str = ""
    memories: tuple[Memory, ...] = ()
    project: str = ""


class Incoming(NamedTuple):
    memory: Memory
    fact: Fact


class Fragment(NamedTuple):
    """An earlier memory whose words a fact still holds, though it is now divided or introduced otherwise.

    An edit of the source can regroup its items, and earlier releases left most headings out.
    """

    memory: Memory
    written: str  # its words in the source, which an edit here may have changed since
    is_lead: bool = False  # the fact has these words only as its lead-in

    @property
    def is_settled(self) -> bool:
        """A person has reworded it or put it away, which an import does not undo."""
        return self.written != self.memory.text or self.memory.status not in ("active", "pending", "expired")


def plan(tool: str, host: str, found: Findings, stored: Stored) -> Plan:
    """Pair the facts with what is stored. Those that cannot be stored are added to `found.problems`."""
    own = [old for old in stored.memories if (old.origin, old.author) == ("imported", stored.author)]
    named = {old.id: old.source.digest for old in own if old.name}  # these pair by their names alone
    own = [old for old in own if not old.name]
    ids = {memory.id for memory in stored.memories}
    planned = Plan([], [], [], [])
    by_file: dict[str, list[Incoming]] = defaultdict(list)
    taken: set[str] = set()
    for fact, placing in _placed(found, own):
        for memory in memories_of(fact, placing, Source(tool, host), stored.author, found):
            if fact.name:
                action = SKIP if named.get(memory.id) == memory.source.digest else UPDATE
                planned.steps.append(Step(action if memory.id in ids else ADD, memory))
                continue
            if fact.exported in ids:
                planned.steps.append(Step(SKIP, memory))
                continue
            if memory.id in taken:  # the same words under another heading
                memory = memory._replace(id=import_id(memory.id, memory.source.digest))
            taken.add(memory.id)
            by_file[memory.source.file].append(Incoming(memory, fact))
    incoming = [new.memory for news in by_file.values() for new in news]
    earlier = [old for old in own if old.source.harness == tool or old.source.file in by_file]
    planner = _Planner(planned, stored, earlier, incoming, found)
    for file, news in by_file.items():
        planner.plan_file(file, news)
    in_sight = {"", stored.project, *(memory.project for memory in incoming)}
    planned.gone.extend(
        old for old in _gone(planner.outdated.values(), incoming, found) if old.project in in_sight
    )
    return planned


class _Planner:
    def __init__(
        self, planned: Plan, stored: Stored, earlier: list[Memory], incoming: list[Memory], found: Findings
    ) -> None:
        self._plan, self._found = planned, found
        self._ids = {memory.id for memory in stored.memories}
        files = {old.id: old.source.file for old in earlier}
        joined = {old.id for old in earlier if files.get(old.superseded_by) == old.source.file}
        self._joined = {_identity(old): old for old in earlier if old.id in joined}
        earlier = [old for old in earlier if old.id not in joined]
        # By digest, since a memory may have been edited here, or its fact moved to another file.
        self._imported, present = {_content(old): old for old in earlier}, set(map(_content, incoming))
        self.outdated = {old.id: old for old in earlier if _content(old) not in present}
        self._texts = {
            _identity(old): old
            for old in stored.memories
            if old.id not in self.outdated and old.id not in joined
        }
        self._by_file = defaultdict(list)
        for old in earlier:
            self._by_file[old.source.file].append(old)

    def plan_file(self, file: str, news: list[Incoming]) -> None:
        places = {_place(new.memory) for new in news}
        # What another project took from the same file is that project's own.
        before = [old for old in self._by_file[file] if any(_overlap(_place(old), place) for place in places)]
        outdated = [old for old in before if old.id in self.outdated]
        held = _fragments(news, outdated) if outdated else {}
        changed = []
        for place, new in enumerate(news):
            parts = [
                part for part in held.get(place, ()) if _overlap(_place(part.memory), _place(new.memory))
            ]
            if left := self._regroup(new, parts):
                changed.append(left)
        for spot in sorted(places):
            here = [new for new in changed if _place(new.memory) == spot]
            olds = [old for old in before if _place(old) == spot]
            is_same_length = sum(_place(new.memory) == spot for new in news) == len(olds)
            candidates = {old.id: old for old in olds if old.id in self.outdated}
            pairs = _paired(here, candidates, is_same_length=is_same_length)
            for new in here:
                self._write(new.memory, pairs.get(new.memory.id))

    def _regroup(self, new: Incoming, parts: list[Fragment]) -> Incoming | None:
        """Plan a fact that is stored already, whole or in fragments. Return one that is new or changed."""
        memory = new.memory
        known = self._imported.get(_content(memory)) or self._texts.get(_identity(memory))
        rest = None if known else _without_settled(new, parts)
        olds = []
        for part in parts:
            if part.is_settled and not part.is_lead:
                self._leave(part, memory)
            elif not part.is_settled and part.memory.id in self.outdated:
                olds.append(part.memory)
        olds.sort(
            key=lambda old: (_identity(old) != _identity(memory), not old.pinned, old.status not in _LIVE)
        )
        if rest is None:
            self._plan.steps.append(Step(SKIP, memory))
            holder = known.id if known and known.status in _LIVE else ""
        elif parted := self._joined.pop(_identity(rest), None):
            self._plan.parted.append(parted)
            self._plan.steps.append(Step(SKIP, memory))
            return None
        elif not olds:
            self._texts[_identity(rest)] = rest._replace(status="")  # it has no id to hold others yet
            return new._replace(memory=rest)
        else:
            host = next((old for old in olds if _place(old) == _place(memory)), None)
            holder = self._write(_inheriting(rest, olds), host)
        for old in olds:
            if holder and old.id in self.outdated:
                del self.outdated[old.id]
                self._plan.joined.extend([(old, holder)] if old.status in _LIVE else [])
        return None

    def _leave(self, part: Fragment, new: Memory) -> None:
        old = part.memory
        if old.id not in self.outdated:
            return
        del self.outdated[old.id]
        if old.status in _LIVE and fact_id(old.text) != fact_id(new.text):
            self._found.remarks.append(
                f"Memory {old.id[:SHORT_ID]} was edited here, so it stays as it is. Check it against its "
                f"source, which reads: “{shorten(one_line(new.text), MAX_NAME)}”"
            )

    def _write(self, memory: Memory, old: Memory | None) -> str:
        if old:
            memory = memory._replace(id=self.outdated.pop(old.id).id)
            if (old.status, memory.status) == ("active", "pending"):
                self._found.remarks.append(
                    f"Memory {old.id[:SHORT_ID]} now has words that were not approved, and waits for review."
                )
        elif memory.id in self._ids:  # that of a memory whose fact has since been reworded or moved
            memory = memory._replace(id=import_id(memory.id, memory.source.digest))
        self._ids.add(memory.id)
        self._texts[_identity(memory)] = memory
        self._plan.steps.append(Step(UPDATE if old else ADD, memory))
        return memory.id


def _placed(found: Findings, own: list[Memory]) -> Iterator[tuple[Fact, Placing]]:
    """Keep facts about a folder that is gone in the project that they had, or else name that folder."""
    groups = defaultdict(list)
    for fact, placing in found.facts:
        if placing.meant_for:
            groups[fact.file, placing].append(fact)
        else:
            yield fact, placing
    placed = {placing.project for _, placing in found.facts}
    projects = {(old.source.file, _ending(old.text)): old.project for old in own if old.project not in placed}
    for (file, placing), facts in groups.items():
        name = source_name(file)
        keys = ((name, _ending(text)) for fact in facts for text in fact.parts)
        if project := next(filter(None, map(projects.get, keys)), ""):
            yield from ((fact, Placing(project)) for fact in facts)
            continue
        found.remarks.append(
            f"{file}: “{placing.meant_for}” is not a folder on this machine, so its "
            f"{counted(len(facts), 'fact')} would be global: if approved, for every project."
        )
        for fact in facts:
            yield fact._replace(headings=(f"In {placing.meant_for}", *fact.headings)), placing


def _gone(outdated: Iterable[Memory], incoming: list[Memory], found: Findings) -> list[Memory]:
    """List the active memories that left their file, if it was read, or looked for and is missing."""
    read = {memory.source.file for memory in incoming}
    searched = tuple(f"{place}{os.sep}" for place in found.looked_in)

    def was_checked(file: str) -> bool:
        return file in read or (file.startswith(searched) and is_missing(file))

    return [old for old in outdated if old.status == "active" and was_checked(old.source.file)]


def _paired(
    incoming: list[Incoming], outdated: dict[str, Memory], *, is_same_length: bool
) -> dict[str, Memory]:
    """Find the old memory for each changed fact's id, and take it out of `outdated`."""
    old_texts = {_identity(old): id for id, old in outdated.items()}
    pairs = {}
    changed = [new.memory for new in incoming]
    # Items under one heading would all be alike.
    shared = {memory.id: " ".join((*fact.headings, *fact.leads)) for memory, fact in incoming}
    for new in changed:
        if id := next((id for id in (new.id, old_texts.get(_identity(new))) if id in outdated), None):
            pairs[new.id] = outdated.pop(id)
    changed = [new for new in changed if new.id not in pairs]
    if len(changed) * len(outdated) > _MOST_COMPARISONS:
        return pairs
    old_terms = {id: set(terms(old.text)) for id, old in outdated.items()}
    alike = []
    for new in changed:
        common = set(terms(shared[new.id]))
        ours = set(terms(new.text)) - common
        for id, all_theirs in old_terms.items():
            theirs = all_theirs - common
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


def _ending(text: str) -> str:
    """Return the last item of a text, without a heading or lead-in."""
    return text.rpartition("\n")[2].rpartition(": ")[2].lstrip("- ")


def _place(memory: Memory) -> tuple[str, str]:
    return memory.project, memory.scope


def _overlap(one: tuple[str, str], other: tuple[str, str]) -> bool:
    return one == other or {one[1], other[1]} == {"project", "global"}


def _content(memory: Memory) -> tuple[str, str, str]:
    return memory.project, memory.scope, memory.source.digest


def _identity(memory: Memory) -> tuple[str, str, str]:
    return memory.project, memory.scope, fact_id(memory.text)


def _fragments(incoming: list[Incoming], earlier: Iterable[Memory]) -> dict[int, list[Fragment]]:
    """Find, for each place in `incoming`, the memories that are part of it. All are from one file."""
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
            if _words(old.text) <= _words(memory.text) and all(held & set(_endings(line)) for line in theirs):
                found[place].append(Fragment(old, old.text, own.isdisjoint(_endings(theirs[-1]))))
    return found


def _without_settled(new: Incoming, parts: list[Fragment]) -> Memory | None:
    """Leave out the items that a person has dealt with; None if that is all of them."""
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


def _inheriting(new: Memory, olds: list[Memory]) -> Memory:
    """Carry over the approval, pin, kind and triggers that people gave the memories it replaces."""
    first = olds[0]
    seen = _words(" ".join(f"{old.topic} {old.text}" for old in olds))
    if all(old.status == "active" and old.reviewed for old in olds) and _words(new.text) <= seen:
        new = new._replace(status="active", reviewed=True)
    return new._replace(
        kind=new.kind if new.files or first.kind == note_kind(first.text) else first.kind,
        pinned=first.pinned and new.reviewed,
        tags=new.tags or first.tags,
        cues=new.cues or first.cues,
        files=new.files or first.files,
        commands=first.commands,
        errors=first.errors,
    )


def _words(text: str) -> set[str]:
    return {word for line in _lines(text) for word in re.findall(r"\w+", line.casefold())}


def _parts(new: Incoming) -> list[str]:
    """List a fact's items, or the lines of one piece of a divided fact."""
    if new.fact.text in new.memory.text:
        return list(new.fact.parts)
    return [line for line in _lines(new.memory.text) if not line.endswith(":")]


def _bare_forms(new: Incoming) -> set[str]:
    """List the fact, its parts and short runs of them, with at most the nearest heading and lead-in."""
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
    """Yield the line, and what is left of it after each heading or lead-in that it may start with."""
    yield line
    yield from (line[found.end() :] for found in re.finditer(r"[:：.。][*_]* ", line))
