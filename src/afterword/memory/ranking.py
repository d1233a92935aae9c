"""The one ranking function: which candidates bear on a prompt, and which are worth injecting."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from afterword.memory.model import Memory
from afterword.memory.store import Indexed, TermStats
from afterword.text.vocabulary import commonness

_THRESHOLD = 0.75


class Match(NamedTuple):
    memory: Memory
    score: float
    relevant: bool
    """Good enough to inject."""
    terms: tuple[str, ...]
    """The memory's index terms that the prompt matched."""


def weight(term: str, stats: TermStats) -> float:
    """How much a shared term says: 1 for a specific word that one memory holds, less for any other."""
    memories = stats.memories + 20
    rarity = log(memories / max(1, stats.frequency.get(term, 0))) / log(memories)
    return rarity * (1.0, 0.6, 0.25)[commonness(term)]


def rank(wanted: Sequence[str], candidates: Sequence[Indexed], stats: TermStats) -> list[Match]:
    weights = {term: weight(term, stats) for term in wanted}
    matches = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.number):
        shared = tuple(term for term in dict.fromkeys(candidate.terms) if term in weights)
        score = sum(weights[term] for term in shared) / sum(weights.values()) ** 0.25
        matches.append(Match(candidate.memory, score, score >= _THRESHOLD, shared))
    return sorted(matches, key=lambda match: -match.score)
