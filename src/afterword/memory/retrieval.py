"""Fetch a bounded set of candidates for a prompt and rank them."""

from collections.abc import Sequence

from afterword.memory.meaning import Meaning
from afterword.memory.model import Memory
from afterword.memory.ranking import Match, rank, weight
from afterword.memory.store import Store
from afterword.text.terms import terms

__all__ = ["Match", "find", "index_terms"]


def index_terms(memory: Memory) -> list[str]:
    """What the store indexes for a memory."""
    return terms(" ".join((memory.text, memory.topic, *memory.tags, *memory.cues)))


def find(store: Store, spaces: Sequence[str], query: str, *, meaning: Meaning | None = None) -> list[Match]:
    """The memories in `spaces` that bear on `query`, best first."""
    wanted = list(dict.fromkeys(terms(query)))[:400]
    stats = store.term_stats(spaces, wanted)
    present = sorted(filter(stats.frequency.get, wanted), key=lambda term: -weight(term, stats))[:32]
    votes: dict[int, float] = {}
    for term, numbers in zip(present, store.postings(spaces, [[term] for term in present], 200), strict=True):
        for number in numbers:
            votes[number] = votes.get(number, 0) + weight(term, stats)
    best = sorted(votes, key=lambda number: (-votes[number], -number))[:40]
    return rank(wanted, store.indexed(best), stats)
