"""Fetch a bounded set of candidates for a prompt, score them, and choose those worth injecting.

docs/reference/recall.md explains the score. Change a constant only with `evals.recall` at hand.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from math import log, sqrt

from afterword.base.lean import NamedTuple
from afterword.memory.model import Memory
from afterword.memory.query import Meaning, Question, cut, parse, sentences, weigh
from afterword.memory.store import Indexed, Spaces, Store, TermStats
from afterword.memory.vocabulary import is_bland, specificity
from afterword.text.terms import characters, terms

# What a shared term gains when the memory is about it, and does not merely mention it.
_IN_TOPIC = 0.25
_REPEATED = 0.25
_PHRASE = 0.6
# Most wrong injections rest on one shared word, used in another sense.
_LONE_TERM = 0.85
# Long requests and long memories share more words by chance.
_REQUEST_POWER = 0.33
_MEMORY_POWER = 0.25
_USUAL_WORDS = 30

_PASTED = 0.15
_PASTED_TOGETHER = 0.65
_PASTED_PHRASE = 0.75
_SHORT_PASTE = 8

_MEANING = 2.0
_RUNNERS_UP = range(3, 15)

# The threshold for a store of the usual size, and its rise for each e-fold more.
_THRESHOLD = 0.49
_USUAL_MEMORIES = 35
_GROWTH = 0.045
_LEAST_RIVALS = 300
_RIVALS_PER_HOLDER = 10
# Cues and vectors are further chances of a false match, so each raises it.
_WITH_CUES, _GROWTH_WITH_CUES, _MOST_CUE_GROWTH = 0.13, 0.15, 1.5
_WITH_MEANING = 0.1
# Our rules cut these from a reply. An outcome is seldom of use to later work.
_WITH_ORIGIN = {"outcome": 0.2, "lesson": 0.0}
# In a real project most memories share words with most prompts. What those in these places score is chance.
_BY_CHANCE = range(3, 9)
_OVER_CHANCE, _OVER_CHANCE_MARGIN = 1.9, 0.15
# A note that holds this much of a request answers it, however many others do too.
_WHOLE_REQUEST = 0.8
# Each further memory must come this near to the best one, and there are never more than five.
_SHARES_OF_BEST = (0, 0.4, 0.55, 0.7, 0.8)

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


class Match(NamedTuple):
    memory: Memory
    score: float
    relevant: bool
    """Good enough to inject."""
    terms: tuple[str, ...]
    """The memory's index terms that the prompt matched."""


def indexed_text(memory: Memory) -> str:
    return " ".join((memory.statement, memory.topic, *memory.tags, *memory.cues, *memory.errors))


def index_terms(memory: Memory) -> list[str]:
    """List what the store indexes for a memory."""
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
    """Find the active, `wanted` memories in `spaces` that bear on `query`, best first.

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
    """Fetch the rows most likely to rank well, judged by which of the weightiest terms they hold."""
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
    """Group terms that few rows hold together, to reach old rows when single terms are too common."""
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
    """Pick the highest-scoring rows, newest first among equals."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:most]


def rank(
    of_notes: Question, of_episodes: Question, candidates: Sequence[Indexed], closeness: Mapping[int, float]
) -> list[Match]:
    """Sort the candidates that bear on the question: best first, and newest first among equals.

    `closeness` is what `Meaning.closeness` gave, or empty when recall is by keyword alone.
    """
    usual = _runner_up_closeness(closeness)
    matches = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.number):
        score, shared = _keyword_score(
            of_episodes if candidate.memory.kind == "episode" else of_notes, candidate
        )
        score += _MEANING * (closeness.get(candidate.number, usual) - usual)
        if shared or score > 0:
            matches.append(Match(candidate.memory, round(score, 6), False, shared))
    matches.sort(key=lambda match: -match.score)
    raised = _WITH_MEANING * bool(closeness)
    notes = [match for match in matches if match.memory.kind != "episode"]
    # An episode takes no note's place, and is given only if the prompt is more about it than about any note.
    episodes = [match for match in matches if not notes or match.score > notes[0].score]
    worthy = _standing_out(of_notes, notes, _chance(notes), raised)
    worthy += _standing_out(of_episodes, episodes, _chance(matches), raised)
    chosen = {match.memory.id for match in worthy}
    return [match._replace(relevant=True) if match.memory.id in chosen else match for match in matches]


def _standing_out(question: Question, matches: Sequence[Match], chance: float, raised: float) -> list[Match]:
    """Pick those of the best few notes, or the best few episodes, that are worth injecting."""
    size = _size(question)
    threshold = _THRESHOLD + _GROWTH * size + raised
    with_cues = _WITH_CUES + _GROWTH_WITH_CUES * min(max(0, size), _MOST_CUE_GROWTH)
    chosen = []
    for match, share in zip(matches, _SHARES_OF_BEST, strict=False):
        memory = match.memory
        needed = threshold + with_cues * bool(memory.cues) + _WITH_ORIGIN.get(memory.origin, 0)
        if memory.kind != "episode" and _holds_whole_request(question, match):
            needed = min(needed, _THRESHOLD)
        elif not _names_its_subject(match):
            continue
        else:
            needed = max(needed, _OVER_CHANCE * chance + _OVER_CHANCE_MARGIN)
        if match.score < max(needed, share * matches[0].score):
            continue
        if memory.origin != "outcome" or _is_about_its_work(question, match):
            chosen.append(match)
    return chosen


def _chance(matches: Sequence[Match]) -> float:
    return sum(max(0, match.score) for match in matches[_BY_CHANCE.start : _BY_CHANCE.stop]) / len(_BY_CHANCE)


def _holds_whole_request(question: Question, match: Match) -> bool:
    held = [question.weights[term] for term in question.request if term in match.terms]
    is_whole = sum(held) >= _WHOLE_REQUEST * question.request_weight
    return is_whole and len(held) > 1 and not question.pasted_words


def _names_its_subject(match: Match) -> bool:
    """Require a shared word that is not bland, and two of an episode, so that "merged" gets none."""
    naming = sum(not is_bland(term) for term in match.terms)
    return naming > (match.memory.origin in _WITH_ORIGIN) or not match.terms  # then it was found by meaning


def _is_about_its_work(question: Question, match: Match) -> bool:
    """Require of an outcome two words in one sentence, which make up half of it or include a name.

    Nobody chose an outcome as worth keeping, and it is written in the project's everyday words, so a prompt
    on other work soon shares enough of them to score. A name is a specific word that no other memory holds.
    """
    weights, frequency = question.weights, question.stats.frequency
    for sentence in sentences(question):
        shared = [term for term in sentence if term in match.terms]
        is_half = 2 * sum(weights[term] for term in shared) >= sum(weights[term] for term in sentence)
        has_name = any(frequency.get(term) == 1 and specificity(term) == 1 for term in shared)
        if (is_half or has_name) and sum(not is_bland(term) for term in shared) > 1:
            return True
    return not match.terms  # then it was found by meaning


def _size(question: Question) -> float:
    """Size the store in e-folds above the usual. The more compete, the better the best chance match."""
    stats = question.stats
    holders = sum(stats.frequency.get(term, 0) for term in (*question.request, *question.passages))
    rivals = max(1, min(stats.memories, _LEAST_RIVALS + _RIVALS_PER_HOLDER * holders))
    return log(rivals / _USUAL_MEMORIES)


def _runner_up_closeness(closeness: Mapping[int, float]) -> float:
    """Average the runners-up's closeness. A memory counts as near only if it stands out from them."""
    nearest = sorted(closeness.values(), reverse=True)
    return sum(max(0, near) for near in nearest[_RUNNERS_UP.start : _RUNNERS_UP.stop]) / len(_RUNNERS_UP)


def _keyword_score(question: Question, candidate: Indexed) -> tuple[float, tuple[str, ...]]:
    counts = Counter(candidate.terms)
    asked = {term: question.weights[term] for term in question.request if term in counts}
    pasted = [term for term in counts if term in question.passages] if question.passages else []
    if not asked and not pasted:
        return 0, ()
    pairs = set(pairwise(candidate.terms))
    topic = terms(candidate.memory.topic)
    evidence = _PHRASE * _phrases(pairs & question.request_pairs, question.weights)
    if cues := candidate.memory.cues:
        evidence += max(_cue_score(terms(cue), asked) for cue in cues)
    for term, worth in asked.items():
        evidence += worth * (1 + _IN_TOPIC * (term in topic) + _REPEATED * (counts[term] > 1))
    evidence *= _LONE_TERM if len(asked) == 1 else 1
    score = evidence / (1 + question.request_weight) ** _REQUEST_POWER
    if pasted or question.pasted_pairs:
        score += _paste_score(question, pasted, pairs)
    if len(counts) > _USUAL_WORDS:
        score /= max(1, len(_words(counts)) / _USUAL_WORDS) ** _MEMORY_POWER
    shared = dict.fromkeys((*asked, *pasted))
    return score, _words(shared) or tuple(shared)


def _cue_score(cue: list[str], asked: Mapping[str, float]) -> float:
    """Count a cue's words again if the request says all of it. Saying half gains a quarter of that."""
    held = [asked[term] for term in cue if term in asked]
    return sum(held) * (len(held) / len(cue)) ** 2 if held else 0


def _paste_score(question: Question, shared: list[str], pairs: set[tuple[str, str]]) -> float:
    """Score pasted words. Scattered over a log they say little; on one line, or as a phrase, more."""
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
    """Keep the terms that are more than one character."""
    return tuple([term for term in among if len(term) > 1])
