"""Fetch a bounded set of candidates for a prompt and rank them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

from afterword.memory.model import Memory
from afterword.memory.search.meaning import Meaning
from afterword.memory.search.query import parse
from afterword.memory.search.ranking import Match, rank
from afterword.memory.search.weights import Question, cut, weigh
from afterword.memory.store import Spaces, Store, TermStats
from afterword.text.terms import characters, terms

__all__ = ["CANDIDATES", "Match", "find", "index_terms", "indexed_text"]

CANDIDATES = 40
_EPISODES = 12
# For a second look, when most of the first candidates were not wanted.
_MORE_CANDIDATES = 200
_ROWS_PER_GROUP = 64
_REQUEST_TERMS = 20
_PASTED_TERMS = 24
_COMBINED_TERMS = 8
_LEAVE_ONE_OUT = 6
_NEAREST = 12
# A word in a paste is worth about this much of the same word in the request.
_PASTED_VOTE = 0.4

Group = tuple[str, ...]


def indexed_text(memory: Memory) -> str:
    return " ".join((memory.text, memory.topic, *memory.tags, *memory.cues, *memory.errors))


def index_terms(memory: Memory) -> list[str]:
    """What the store indexes for a memory."""
    found = terms(indexed_text(memory))
    return found + characters(found)


def find(
    store: Store,
    spaces: Spaces,
    query: str,
    *,
    meaning: Meaning | None = None,
    most: int = CANDIDATES,
    wanted: Callable[[Memory], bool] = lambda _: True,
) -> list[Match]:
    """The active, `wanted` memories in `spaces` that bear on `query`, best first.

    `most` is how many the caller can use. Asking for fewer than the default does not narrow the search.
    """
    parsed = parse(query)
    wording = cut(parsed)
    in_notes, in_episodes = (store.term_stats(part, wording.request + wording.pasted) for part in spaces)
    if not in_notes.memories + in_episodes.memories:
        return []
    # Notes are weighed among notes alone, so that episodes about a subject do not make its words cheap.
    of_notes = of_episodes = weigh(wording, in_notes)
    numbers = _by_keyword(store, spaces.notes, of_notes, max(most, CANDIDATES))
    if in_episodes.memories:
        of_episodes = weigh(wording, _summed(in_notes, in_episodes))
        among_episodes = of_episodes._replace(stats=in_episodes)
        numbers += _by_keyword(
            store, spaces.episodes, among_episodes, most if most > CANDIDATES else _EPISODES
        )
    closeness = meaning.closeness(spaces.both, parsed, numbers) if meaning else {}
    numbers = list(dict.fromkeys(numbers + _best(closeness, _NEAREST)))
    rows = store.indexed(numbers) if numbers else []
    unwanted = {row.number for row in rows if not wanted(row.memory)}
    if len(unwanted) > _EPISODES * 3 // 4 and most < _MORE_CANDIDATES:
        return find(store, spaces, query, meaning=meaning, most=_MORE_CANDIDATES, wanted=wanted)
    return rank(
        of_notes,
        of_episodes,
        [row for row in rows if row.number not in unwanted],
        {number: near for number, near in closeness.items() if number not in unwanted},
    )


def _summed(first: TermStats, second: TermStats) -> TermStats:
    frequency = Counter(first.frequency) + Counter(second.frequency)
    return TermStats(first.memories + second.memories, first.length + second.length, frequency)


def _by_keyword(store: Store, spaces: Sequence[str], question: Question, most: int) -> list[int]:
    """The rows most likely to rank well, judged by which of the weightiest terms they hold."""
    weights, held = question.weights, question.stats.frequency.get

    def weightiest(among: Iterable[str], count: int) -> list[str]:
        return sorted(filter(held, dict.fromkeys(among)), key=lambda term: -weights[term])[:count]

    asked = weightiest(question.request, _REQUEST_TERMS)
    worth: dict[Group, float] = {
        (term,): _PASTED_VOTE * weights[term] for term in weightiest(question.passages, _PASTED_TERMS)
    }
    worth |= {(term,): weights[term] for term in asked}
    combined = [term for term in question.request if term in asked[:_COMBINED_TERMS]]
    worth |= {group: sum(map(weights.__getitem__, group)) for group in _narrowing_groups(combined, question)}
    if not worth:
        return []

    limit = max(most, _ROWS_PER_GROUP)
    votes: dict[int, float] = {}
    rare_votes: dict[int, float] = {}
    for vote, rows in zip(worth.values(), store.postings(spaces, list(worth), limit), strict=True):
        for tally in (votes, rare_votes) if len(rows) < limit else (votes,):
            for number in rows:
                tally[number] = tally.get(number, 0) + vote
    # The newest rows are on every list that was cut short, and would outvote an old row with one rare term.
    return list(dict.fromkeys(_best(rare_votes, most // 2) + _best(votes, most)))[:most]


def _narrowing_groups(asked: list[str], question: Question) -> list[Group]:
    """Sets of terms that few rows hold together, to reach old rows when single terms are too common."""
    memories, frequency = question.stats.memories, question.stats.frequency
    if all(frequency[term] <= _ROWS_PER_GROUP for term in asked):
        return []
    groups = [asked]
    for start in range(0, len(asked), 1 if len(asked) <= 4 else 2):
        group: list[str] = []
        expected = float(memories)
        for term in asked[start:] + asked[:start]:
            group.append(term)
            expected *= frequency[term] / memories
            if len(group) > 1 and expected <= _ROWS_PER_GROUP / 4:
                break
        groups.append(group)
    if len(asked) <= _LEAVE_ONE_OUT:  # terms that go together are less selective than expected
        groups += map(list, combinations(asked, len(asked) - 1))
    return list(dict.fromkeys(tuple(sorted(group)) for group in groups if len(group) > 1))


def _best(scores: dict[int, float], most: int) -> list[int]:
    """The highest-scoring rows, newest first among equals."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:most]
