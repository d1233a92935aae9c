"""The one ranking function: how much each candidate bears on a prompt, and which are worth injecting.

docs/recall.md explains the score. Change a constant only with `evals.recall` at hand.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import log, sqrt

from afterword.base.lean_typing import NamedTuple
from afterword.memory.model import Memory
from afterword.memory.search.weights import Question
from afterword.memory.store import Indexed
from afterword.text.terms import terms

# What a shared term gains when the memory is about it, and does not merely mention it.
_IN_TOPIC = 0.5
_REPEATED = 0.5
_PHRASE = 0.6
# Long requests and long memories share more words by chance.
_LENGTH_POWER = 0.25
_USUAL_WORDS = 30

_PASTED = 0.2
_PASTED_TOGETHER = 0.9
_PASTED_PHRASE = 1.0
_SHORT_PASTE = 8

_MEANING = 3.0
_RUNNERS_UP = range(3, 15)

# The threshold for a store of the usual size, and its rise for each e-fold more.
_THRESHOLD = 0.75
_USUAL_MEMORIES = 35
_GROWTH = 0.07
_LEAST_RIVALS = 300
_RIVALS_PER_HOLDER = 10
# Each further memory must come this near to the best one, and there are never more than five.
_SHARES_OF_BEST = (0, 0.4, 0.55, 0.7, 0.8)


class Match(NamedTuple):
    memory: Memory
    score: float
    relevant: bool
    """Good enough to inject."""
    terms: tuple[str, ...]
    """The memory's index terms that the prompt matched."""


def rank(
    of_notes: Question, of_episodes: Question, candidates: Sequence[Indexed], closeness: Mapping[int, float]
) -> list[Match]:
    """The candidates that have anything to do with the question, best first, and newest first among equals.

    `closeness` is what `Meaning.closeness` gave, or empty when recall is by keyword alone.
    """
    usual = _runner_up_closeness(closeness)
    matches = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.number):
        question = of_episodes if candidate.memory.kind == "episode" else of_notes
        score, shared = _keyword_score(question, candidate)
        score += _MEANING * (closeness.get(candidate.number, usual) - usual)
        if shared or score > 0:
            matches.append(Match(candidate.memory, round(score, 6), False, shared))
    matches.sort(key=lambda match: -match.score)
    threshold = _threshold(of_notes)
    for place, (match, share) in enumerate(zip(matches, _SHARES_OF_BEST, strict=False)):
        matches[place] = match._replace(relevant=match.score >= max(threshold, share * matches[0].score))
    return matches


def _threshold(question: Question) -> float:
    """The more memories compete for a prompt's words, the better the best match that chance will bring."""
    stats = question.stats
    holders = sum(stats.frequency.get(term, 0) for term in (*question.request, *question.passages))
    rivals = max(1, min(stats.memories, _LEAST_RIVALS + _RIVALS_PER_HOLDER * holders))
    return _THRESHOLD + _GROWTH * log(rivals / _USUAL_MEMORIES)


def _runner_up_closeness(closeness: Mapping[int, float]) -> float:
    """How close the runners-up are. A memory counts as near only if it stands out from them."""
    nearest = sorted(closeness.values(), reverse=True)
    return sum(max(0, near) for near in nearest[_RUNNERS_UP.start : _RUNNERS_UP.stop]) / len(_RUNNERS_UP)


def _keyword_score(question: Question, candidate: Indexed) -> tuple[float, tuple[str, ...]]:
    counts = Counter(candidate.terms)
    asked = {term: question.weights[term] for term in question.request if term in counts}
    pasted = [term for term in counts if term in question.passages]
    if not asked and not pasted:
        return 0, ()
    pairs = set(pairwise(candidate.terms))
    topic = terms(candidate.memory.topic)
    evidence = _PHRASE * _phrases(pairs & question.request_pairs, question.weights)
    for term, worth in asked.items():
        evidence += worth * (1 + _IN_TOPIC * (term in topic) + _REPEATED * (counts[term] > 1))
    score = evidence / (1 + question.request_weight) ** _LENGTH_POWER + _paste_score(question, pasted, pairs)
    score /= max(1, len(_words(counts)) / _USUAL_WORDS) ** _LENGTH_POWER
    shared = dict.fromkeys((*asked, *pasted))
    return score, _words(shared) or tuple(shared)


def _paste_score(question: Question, shared: list[str], pairs: set[tuple[str, str]]) -> float:
    """Words scattered over a log say little; words on one line, and whole phrases, say more."""
    weights = question.weights
    by_passage: dict[int, float] = {}
    for term in shared:
        for passage in question.passages[term]:
            by_passage[passage] = by_passage.get(passage, 0) + weights[term]
    evidence = (
        _PASTED * sum(weights[term] for term in shared)
        + _PASTED_TOGETHER * max(by_passage.values(), default=0)
        + _PASTED_PHRASE * _phrases(pairs & question.pasted_pairs, weights)
    )
    return evidence / sqrt(1 + question.pasted_words / _SHORT_PASTE)


def _phrases(pairs: set[tuple[str, str]], weights: Mapping[str, float]) -> float:
    return sum(min(weights.get(first, 0), weights.get(second, 0)) for first, second in sorted(pairs))


def _words(among: Mapping[str, object]) -> tuple[str, ...]:
    """The terms that are more than one character."""
    return tuple(term for term in among if len(term) > 1)
