"""What helps a person review: the queue, similar notes, what an edit changes, idle notes, and a search."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from afterword.errors import BadReplyError, InvalidError, NotFoundError
from afterword.gateway.protocol import Gateway, every
from afterword.memory import policy
from afterword.memory.ledger import place_of
from afterword.memory.model import (
    MAX_NAME,
    MAX_PAGE,
    ME,
    WORDING,
    Changes,
    ContextRequest,
    Memory,
    Seen,
    Selection,
)
from afterword.memory.policy import is_live
from afterword.memory.similar import most_similar
from afterword.text.terms import fold, terms

IDLE_DAYS = 30
_SEARCHED = 10
MAX_WORDS = 500  # characters
_NARROWING = 5  # of a search's words, the longest, that the store is given
_LEAST_OF_ID = 4  # or "a" would match every sixteenth memory
_WORD = re.compile(r"\w+")


class Conflict(NamedTuple):
    older: Memory
    newer: Memory


class Queue(NamedTuple):
    """What waits for review, sorted by the question that each part asks."""

    conflicts: list[Conflict]
    requests: list[Memory]  # an agent asked to forget these
    edits: list[Memory]  # proposed edits of shared notes
    proposals: list[Memory]  # the first of them


class Difference(NamedTuple):
    field: str
    old: str
    new: str


def waiting(gateway: Gateway, project: str, *, oldest_first: bool = False, most: int = MAX_PAGE) -> Queue:
    """Gather what waits in one project or, if that is empty, in all: every dispute, and `most` proposals."""
    selection = Selection(project, waiting=True, oldest_first=oldest_first)
    disputed = list(every(gateway, selection._replace(disputed=True)))
    rest = [memory for memory in disputed if not memory.forget_requested]
    conflicts = conflicts_of(gateway, rest)
    contested = {memory.id for conflict in conflicts for memory in conflict}
    proposals = (
        memory
        for memory in every(gateway, selection)
        if not (memory.id in contested or memory.edit_of or memory.forget_requested)
    )
    return Queue(
        conflicts,
        [memory for memory in disputed if memory.forget_requested],
        [memory for memory in rest if memory.edit_of],
        list(islice(proposals, most)),
    )


def conflicts_of(gateway: Gateway, memories: Sequence[Memory]) -> list[Conflict]:
    """List each pair once, and only while both sides stand and the caller may see them."""
    known = {memory.id: memory for memory in memories}
    named = {id for memory in memories for id in memory.conflicts}
    known |= {memory.id: memory for memory in related(gateway, named - known.keys())}
    pairs: dict[frozenset[str], Conflict] = {}
    for memory in filter(is_live, memories):
        for other in map(known.get, memory.conflicts):
            if other and is_live(other):
                # Within one second, the side that names the conflict is the one that arrived later.
                older, newer = sorted((other, memory), key=lambda side: side.created_at)
                pairs.setdefault(frozenset((memory.id, other.id)), Conflict(older, newer))
    return list(pairs.values())


def related(gateway: Gateway, ids: Iterable[str]) -> list[Memory]:
    """Fetch the memories that another one names, less those that were purged or are someone else's."""
    found = []
    for id in filter(None, ids):
        with contextlib.suppress(NotFoundError):
            found.append(gateway.get(id))
    return found


def as_seen(*memories: Memory) -> tuple[Seen, ...]:
    return tuple(Seen(memory.id, memory.revision) for memory in memories)


def similar(gateway: Gateway, memory: Memory) -> list[Memory]:
    """Find active notes that this one might replace, the most alike first, for the reviewer to judge."""
    return most_similar(memory, near(gateway, memory))


def near(gateway: Gateway, memory: Memory) -> Sequence[Memory]:
    if memory.scope == ME:  # the query would go to a team's gateway too
        return []
    return gateway.search(place_of(memory), memory.text, _SEARCHED)


def differences(old: Memory, new: Memory, fields: tuple[str, ...]) -> list[Difference]:
    """Give those of the fields that differ, as text."""
    compared = (Difference(field, _as_text(old, field), _as_text(new, field)) for field in fields)
    return [difference for difference in compared if difference.old != difference.new]


def _as_text(memory: Memory, field: str) -> str:
    value = [file.path for file in memory.files] if field == "files" else getattr(memory, field)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else "; ".join(value)


def wording_of(earlier: Memory) -> Changes:
    """Make the edit that brings an earlier wording back."""
    return Changes(**{field: getattr(earlier, field) for field in WORDING})


def idle(gateway: Gateway, project: str, days: int = IDLE_DAYS) -> list[Memory]:
    """Find notes that no session has needed and nobody has changed for `days`, up to one decision's worth.

    Only those that the caller may forget and, in one project, none that also hold in others.
    Pinned notes and rules are left out: they work by opening sessions, which does not count as being needed.
    """
    gateway.preview(ContextRequest(project))  # fails on a gateway too old to count, where all would seem idle
    since, caller = max(1, int(time.time()) - days * policy.DAY), gateway.status().caller
    found = (
        memory
        for memory in every(gateway, Selection(project, ("active",), oldest_first=True, idle_at=since))
        if not (memory.needed or memory.pinned or memory.name or policy.is_rule(memory))
        and policy.may_reach(memory, "hook")
        and memory.updated_at <= since
        and project in ("", memory.project)
        and policy.may_manage(caller, memory)
    )
    return list(islice(found, MAX_PAGE))


def has_no_room(gateway: Gateway, memory: Memory, project: str, budget: int) -> bool:
    """Tell whether this is a pinned note that does not fit in what a session in `project` starts with."""
    if not is_pinned_for_start(memory):
        return False
    given = starting_ids(gateway, ContextRequest(memory.project or project, budget=budget))
    return given is not None and memory.id not in given


def is_pinned_for_start(memory: Memory) -> bool:
    return memory.pinned and policy.may_reach(memory, "hook") and not memory.scope.startswith("agent:")


def starting_ids(gateway: Gateway, request: ContextRequest) -> set[str] | None:
    """Ask what a session starts with. Give None if the gateway cannot say: a save must not fail on that."""
    try:
        return {note.id for note in gateway.preview(request).start.shown}
    except BadReplyError:
        return None


class Search:
    """Finds memories of any status. Every word must match, so each further word narrows.

    A word matches as part of a word, in another form ("policy" for "policies"), or as an id's start.
    """

    def __init__(self, typed: str) -> None:
        if len(typed) > MAX_WORDS:
            raise InvalidError(f"A search takes up to {MAX_WORDS} characters. Leave some words out.")
        self._words = {fold(word): frozenset(terms(word)) for word in typed.split() if fold(word)}

    def find(self, gateway: Gateway, selection: Selection, most: int) -> list[Memory]:
        """Fetch the first matches. The store's index leaves few others to look at."""
        words = [word[:MAX_NAME] for word in sorted(self._words, key=len, reverse=True)[:_NARROWING]]
        return list(
            islice(filter(self.matches, every(gateway, selection._replace(words=tuple(words)))), most)
        )

    def matches(self, memory: Memory) -> bool:
        text = "\n".join((memory.statement, memory.topic, *_unshown(memory)))
        folded = fold(text)
        missing = [word for word in self._words if word not in folded and not _starts(memory.id, word)]
        if not missing:
            return True
        found = set(terms(text))
        return all(self._words[word] and self._words[word] <= found for word in missing)

    def matches_id(self, memory: Memory) -> bool:
        return any(_starts(memory.id, word) for word in self._words)

    def elsewhere(self, memory: Memory) -> list[str]:
        """List the tags, cues and triggers that hold a match."""
        return [text for text in _unshown(memory) if any(self._spans(text))]

    def pieces(self, text: str) -> list[tuple[str, bool]]:
        """Split the text into pieces, each with whether it is a match."""
        marked = {place for span in self._spans(text) for place in span}
        runs = groupby(enumerate(text), lambda pair: pair[0] in marked)
        return [("".join(char for _, char in run), is_match) for is_match, run in runs]

    def _spans(self, text: str) -> Iterator[range]:
        # Folding changes lengths: "ß" becomes "ss".
        folded = [(place, char) for place, letter in enumerate(text) for char in fold(letter)]
        searched = "".join(char for _, char in folded)
        for word, stems in self._words.items():
            for hit in re.finditer(re.escape(word), searched):
                yield range(folded[hit.start()][0], folded[hit.end() - 1][0] + 1)
            for other in _WORD.finditer(text):
                if word not in fold(other[0]) and stems and stems <= set(terms(other[0])):
                    yield range(*other.span())


def _unshown(memory: Memory) -> tuple[str, ...]:
    files = (file.path for file in memory.files)
    return (*memory.tags, *memory.cues, *files, *memory.commands, *memory.errors)


def _starts(id: str, word: str) -> bool:
    start = word.strip("[]")  # as agents are shown it
    return len(start) >= _LEAST_OF_ID and id.casefold().startswith(start)
