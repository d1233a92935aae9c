"""Compare notes: which are most like a given one, and whether two state one fact in different words.

Neither answer retires a note. A person or the agent judges whether one replaces another, and a restatement
only spares the start block a repeat, so doubt counts as no.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import fsum

from afterword.memory import policy
from afterword.memory.model import Memory
from afterword.memory.vocabulary import specificity
from afterword.text.terms import fold, terms

MOST_SIMILAR = 3
# Of the shorter note's terms. "Standup has been pushed to 10:00" and "Standup is at 9:30" share one of three.
# A shared term counts for as much as it says, so "tests need Docker" is not like "The VPN needs a yubikey".
_LEAST_SHARED = 0.25
_FEWEST_TERMS = 2  # or one bland word would be enough for a note of one term

_SHARE_OF_SHORTER, _SHARE_OF_LONGER = 0.65, 0.4
_LEAST_SHARED_TERMS = 3
_NEGATIONS = frozenset(("no", "not", "never", "dont", "doesnt", "cannot", "cant", "nunca", "jamas"))


def most_similar(memory: Memory, ranked: Iterable[Memory]) -> list[Memory]:
    """Pick, from the results of a search for its text, the notes that this one might replace."""
    alike = (other for other in beside(memory, ranked) if is_alike(memory.text, other.text))
    return [other for other in alike if other.id not in memory.conflicts][:MOST_SIMILAR]


def is_alike(first: str, second: str) -> bool:
    one, other = set(_terms(first)), set(_terms(second))
    shorter = max(_FEWEST_TERMS, min(len(one), len(other)))
    return fsum(map(specificity, one & other)) >= _LEAST_SHARED * shorter


def share_in(note: str, text: str) -> float:
    """Give the share of a note's terms that a text holds."""
    return len(set(_terms(note)).intersection(_terms(text))) / max(1, len(_terms(note)))


def beside(memory: Memory, others: Iterable[Memory]) -> list[Memory]:
    """Keep the other notes that hold just where this one does: project, scope, branch and folder."""
    return [
        other
        for other in others
        if other.id != memory.id
        and other.kind != "episode"
        and (other.project, other.scope) == (memory.project, memory.scope)
        and policy.limit_of(other) == policy.limit_of(memory)
    ]


def restates(first: str, second: str) -> bool:
    """Match "Use pnpm to install packages" with "Packages are installed with pnpm here"."""
    one, other = sorted((_terms(first), _terms(second)), key=len)
    shared = set(one).intersection(other)
    if len(shared) < max(_LEAST_SHARED_TERMS, _SHARE_OF_SHORTER * len(one), _SHARE_OF_LONGER * len(other)):
        return False
    own, others = ([term for term in side if term not in shared] for side in (one, other))
    if any(char.isdigit() for term in own + others for char in term) or denies(first) != denies(second):
        return False
    # One sentence with a word swapped is two facts: "staging runs on…" and "production runs on…".
    is_same_sentence = [term for term in one if term in shared] == [term for term in other if term in shared]
    return not (is_same_sentence and _gaps(one, shared) & _gaps(other, shared))


@lru_cache(maxsize=512)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms(text)))


def _gaps(side: tuple[str, ...], shared: set[str]) -> set[int]:
    """Find where a note has terms of its own, each place as the number of shared terms before it."""
    return {len(shared.intersection(side[:place])) for place, term in enumerate(side) if term not in shared}


def denies(text: str) -> bool:
    """Tell whether the text holds a negation, such as "never" or "isn't"."""
    words = [word.strip(".;:!?") for word in fold(text).replace("’", "'").replace(",", " ").split()]
    return any(word in _NEGATIONS or word.endswith("n't") for word in words)
