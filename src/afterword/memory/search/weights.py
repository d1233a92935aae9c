"""A prompt as ranking sees it: terms, and what each is worth in this store."""

from itertools import chain, pairwise
from math import log

from afterword.base.lean_typing import NamedTuple
from afterword.memory.search.query import Query, prompt_terms, reports_error
from afterword.memory.search.vocabulary import specificity
from afterword.memory.store import TermStats
from afterword.text.terms import characters

_MOST_REQUEST_TERMS = 100
_MOST_PASTED_TERMS = 200
_MOST_ERRORS, _MOST_OTHERS = 16, 10  # passages
# In a paste of more lines than this, those that report no trouble count for less and less.
_SHORT_LOG = 15
# Rarity is reckoned as if there were this many more memories, so that it has a meaning in a store of one.
_UNSEEN_MEMORIES = 100
# A word that every memory holds keeps this much of its worth: a store may well be about one thing.
_LEAST_RARITY = 0.35


class Wording(NamedTuple):
    """A prompt, cut into terms."""

    request: list[str]
    """The terms that the person typed, in order and without repeats."""
    request_pairs: set[tuple[str, str]]
    pasted: list[str]
    """The other terms of what was pasted."""
    lines: list[list[str]]
    """The terms of each pasted passage, those that report an error first."""
    errors: int
    """How many of them do."""
    fading: float
    """What a term of the other passages counts for."""


class Question(NamedTuple):
    request: list[str]
    passages: dict[str, list[int]]
    """For a pasted term that the store holds, the passages where it occurs."""
    request_pairs: set[tuple[str, str]]
    pasted_pairs: set[tuple[str, str]]
    weights: dict[str, float]
    """What sharing each of these terms is worth: about 1 for a specific word that one memory holds."""
    request_weight: float
    pasted_words: int
    """How many different words were pasted. Numbers and ids do not count: they seldom match by chance."""
    stats: TermStats


def cut(query: Query) -> Wording:
    typed = _ends(prompt_terms(query.request), _MOST_REQUEST_TERMS)
    words = list(dict.fromkeys(typed))
    # A search for a word or two means those words, not others that share a character with them.
    request = list(dict.fromkeys(words + characters(words))) if len(words) > 3 else words
    errors, others = _errors_and_others(query.pasted)
    lines = [prompt_terms(passage) for passage in errors + others]
    pasted = _ends([term for term in dict.fromkeys(chain(*lines)) if term not in request], _MOST_PASTED_TERMS)
    fading = _SHORT_LOG / max(_SHORT_LOG, len(query.pasted))
    return Wording(request, set(pairwise(typed)), pasted, lines, len(errors), fading)


def weigh(wording: Wording, stats: TermStats) -> Question:
    passages: dict[str, list[int]] = {term: [] for term in wording.pasted if term in stats.frequency}
    for number, line in enumerate(wording.lines):
        for term in passages.keys() & line:
            passages[term].append(number)
    weights = {
        term: _weight(term, stats) * (1 if where[0] < wording.errors else wording.fading)
        for term, where in passages.items()
    }
    weights |= {term: _weight(term, stats) for term in wording.request}
    return Question(
        wording.request,
        passages,
        wording.request_pairs,
        pasted_pairs={pair for line in wording.lines for pair in pairwise(line)},
        weights=weights,
        request_weight=sum(weights[term] for term in wording.request),
        pasted_words=sum(term.isalpha() or not term.isascii() for term in wording.pasted),
        stats=stats,
    )


def _errors_and_others(passages: list[str]) -> tuple[list[str], list[str]]:
    """The passages that report an error, and the rest. Of many, only the first and the last of each sort."""
    errors: list[str] = []
    others: list[str] = []
    for passage in passages:
        (errors if reports_error(passage) else others).append(passage)
    return _ends(errors, _MOST_ERRORS), _ends(others, _MOST_OTHERS)


def _weight(term: str, stats: TermStats) -> float:
    memories = stats.memories + _UNSEEN_MEMORIES
    rarity = 1 - log(max(1, stats.frequency.get(term, 0))) / log(memories)
    return specificity(term) * (_LEAST_RARITY + (1 - _LEAST_RARITY) * rarity)


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else items[: most // 2] + items[-(most // 2) :]
