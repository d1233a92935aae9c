"""A prompt as ranking sees it: terms, and what each is worth in this store."""

from collections.abc import Callable
from itertools import chain, pairwise
from math import log

from afterword.base.lean_typing import NamedTuple
from afterword.memory.search.query import Query, reports_error
from afterword.memory.search.vocabulary import is_routine, specificity, synonyms
from afterword.memory.store import TermStats
from afterword.text.terms import characters, terms

_MOST_REQUEST_TERMS = 100
_MOST_PASTED_TERMS = 200
_MOST_ERRORS, _MOST_OTHERS = 16, 10  # passages
_MOST_EXPANDED = 24
# In a paste of more lines than this, those that report no trouble count for less and less.
_SHORT_LOG = 15
# Rarity is reckoned as if there were this many more memories, so that it has a meaning in a store of one.
_UNSEEN_MEMORIES = 100
# A word that every memory holds keeps this much of its worth: a store may well be about one thing.
_LEAST_RARITY = 0.35


class Question(NamedTuple):
    request: list[str]
    """The terms that the person typed, in order and without repeats."""
    synonyms_held: dict[str, list[str]]
    """For a term of the request, its synonyms that the store holds."""
    passages: dict[str, list[int]]
    """For a pasted term that the store holds, the passages where it occurs."""
    request_pairs: set[tuple[str, str]]
    pasted_pairs: set[tuple[str, str]]
    weights: dict[str, float]
    """What sharing each of these terms is worth: about 1 for a specific word that one memory holds."""
    request_weight: float
    pasted_words: int
    """How many different words were pasted. Numbers and ids do not count: they seldom match by chance."""
    routine: bool
    stats: TermStats


def weigh(query: Query, count: Callable[[list[str]], TermStats]) -> Question:
    """Cut the query into terms, and weigh them by the statistics that `count` fetches."""
    typed = _ends(terms(query.request), _MOST_REQUEST_TERMS)
    words = list(dict.fromkeys(typed))
    # A search for a word or two means those words, not others that share a character with them.
    request = list(dict.fromkeys(words + characters(words))) if len(words) > 3 else words
    errors, others = _errors_and_others(query.pasted)
    lines = [terms(passage) for passage in errors + others]
    pasted = _ends([term for term in dict.fromkeys(chain(*lines)) if term not in request], _MOST_PASTED_TERMS)
    alike = {term: synonyms(term) for term in _ends(words, _MOST_EXPANDED)}
    stats = count(list(dict.fromkeys(chain(request, pasted, *alike.values()))))
    held = stats.frequency.get
    synonyms_held = {
        term: [other for other in others if held(other) and other not in request]
        for term, others in alike.items()
    }
    passages: dict[str, list[int]] = {term: [] for term in pasted if held(term)}
    for number, line in enumerate(lines):
        for term in passages.keys() & line:
            passages[term].append(number)
    fading = _SHORT_LOG / max(_SHORT_LOG, len(query.pasted))
    weights = {
        term: _weight(term, stats) * (1 if where[0] < len(errors) else fading)
        for term, where in passages.items()
    }
    weights |= {term: _weight(term, stats) for term in chain(request, *synonyms_held.values())}
    return Question(
        request,
        synonyms_held,
        passages,
        request_pairs=set(pairwise(typed)),
        pasted_pairs={pair for line in lines for pair in pairwise(line)},
        weights=weights,
        request_weight=sum(weights[term] for term in request),
        pasted_words=sum(map(str.isalpha, pasted)),
        routine=any(map(is_routine, words)),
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
