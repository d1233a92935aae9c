"""Read a prompt for ranking: tell the request from what was pasted, cut both into terms, and weigh them."""

from collections.abc import Sequence
from itertools import chain, pairwise, takewhile
from math import log

from afterword.base.lean import NamedTuple, Protocol
from afterword.memory.store import TermStats
from afterword.memory.vocabulary import specificity
from afterword.text.stopwords import SIGNS, STOP_WORDS, words_of
from afterword.text.terms import characters, fold, has_other_script, is_cjk, terms

# Longer than this, prose is a pasted document: people ask at its start or its end.
_REQUEST_WORDS = 80
_PASSAGE_WORDS = 25
_WORD_EDGES = ".,;:!?¿¡()\"'`’“”"
_ONLY_ENGLISH = frozenset(("the", "and", "with", "this", "that", "how", "what", "why", "does", "you", "it"))
_TROUBLE = (
    "err",
    "fail",
    "exception",
    "fatal",
    "panic",
    "denied",
    "refused",
    "cannot",
    "not found",
    "错误",
    "失败",
)

_MOST_REQUEST_TERMS = 100
_MOST_PASTED_TERMS = 200
_MOST_ERRORS, _MOST_OTHERS = 16, 10  # passages
# In a paste of more lines than this, those that report no trouble count for less and less.
_SHORT_LOG = 15
# Rarity is reckoned as if there were this many more memories, so that it has a meaning in a store of one.
_UNSEEN_MEMORIES = 100
# A word that every memory holds keeps this much of its worth: a store may well be about one thing.
_LEAST_RARITY = 0.35


class Query(NamedTuple):
    request: str
    """The words that the person typed."""
    pasted: list[str]
    """Logs, code and documents, in passages of about a line, without repeats."""


class Meaning(Protocol):
    """What the service and ranking need from recall by meaning, whichever model and store provide it."""

    def closeness(self, spaces: Sequence[str], query: Query, numbers: Sequence[int]) -> dict[int, float]:
        """Measure how close the query is to its nearest memories in `spaces`, and to those in `numbers`.

        Each value is a cosine, less what an unrelated note would get. Keys are row numbers.
        A memory that has no vector yet is left out.
        """

    def refresh(self) -> None:
        """Embed what has been written since the last call. Runs the model, so hooks never call it."""

    def erase(self, numbers: Sequence[int]) -> None:
        """Delete the vectors of these rows."""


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
    typed: str
    """The request before it was cut."""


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
    wording: Wording


def parse(prompt: str) -> Query:
    """Split a prompt. People type before or after a paste, so sentences in the midst of one belong to it."""
    lines, pasted_lines = _unfence(prompt)
    start = len(lines) if len(lines) == 1 else _typed_run(lines, expected=True)
    end = len(lines) - _typed_run(lines[start:][::-1], expected=not start)
    typed = [line.split() for line in lines[:start] + lines[end:]]
    pasted_lines += lines[start:end]
    request = [word for line in typed for word in line]
    if len(request) > _REQUEST_WORDS:
        pasted_lines += map(" ".join, typed)
        short_ends = [
            word for line in (typed[0], typed[-1]) if len(line) <= _REQUEST_WORDS / 2 for word in line
        ]
        request = short_ends or request[:_PASSAGE_WORDS] + request[-_PASSAGE_WORDS:]
    passages = [passage for line in dict.fromkeys(pasted_lines) for passage in _passages(line.split())]
    return Query(" ".join(request), passages)


def cut(query: Query) -> Wording:
    """Cut the request and the pasted passages into terms, a bounded number of each."""
    typed = _ends(prompt_terms(query.request), _MOST_REQUEST_TERMS)
    words = list(dict.fromkeys(typed))
    # A search for a word or two means those words, not others that share a character with them.
    request = list(dict.fromkeys(words + characters(words))) if len(words) > 3 else words
    errors, others = _errors_and_others(query.pasted)
    lines = [prompt_terms(passage) for passage in errors + others]
    pasted = _ends([term for term in dict.fromkeys(chain(*lines)) if term not in request], _MOST_PASTED_TERMS)
    fading = _SHORT_LOG / max(_SHORT_LOG, len(query.pasted))
    return Wording(request, set(pairwise(typed)), pasted, lines, len(errors), fading, query.request)


def weigh(wording: Wording, stats: TermStats) -> Question:
    """Give each term its worth in the store that `stats` describes."""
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
        wording=wording,
    )


def sentences(question: Question) -> list[list[str]]:
    """List the weighed terms of each typed sentence, and of each pasted line that reports an error."""
    from afterword.text.prose import split_line  # few prompts get this far

    wording = question.wording
    parts = [*map(terms, split_line(wording.typed)), *wording.lines[: wording.errors]]
    return [[term for term in dict.fromkeys(part) if term in question.weights] for part in parts]


def prompt_terms(text: str) -> list[str]:
    """Give the terms to search by. Another language's stop words load only for a text that shows it."""
    if not _may_be_foreign(text):
        return terms(text)
    from afterword.text.languages import subject_terms

    return subject_terms(text)


def reports_error(passage: str) -> bool:
    """Recognise the kind of line for whose sake a log gets pasted."""
    return any(map(passage.lower().__contains__, _TROUBLE))


def _may_be_foreign(text: str) -> bool:
    words = set(words_of(text))
    return (
        len(words & SIGNS) > len(words & _ONLY_ENGLISH)
        or has_other_script(text)
        or (not text.isascii() and any("ぁ" <= char <= "ゖ" or "가" <= char <= "힣" for char in set(text)))
    )


def _unfence(prompt: str) -> tuple[list[str], list[str]]:
    """Part the lines outside code fences from those inside, without the blank ones."""
    outside: list[str] = []
    inside: list[str] = []
    fenced = False
    for line in prompt.strip().splitlines():
        if line.lstrip().startswith("```") and line.count("```") == 1:
            fenced = not fenced
        elif line.strip():
            (inside if fenced else outside).append(line)
    return outside, inside


def _typed_run(lines: list[str], *, expected: bool) -> int:
    """Count the first lines that read like sentences. `expected`: no request has been found yet."""
    typed = (_is_typed(line, lenient=expected and at == 0) for at, line in enumerate(lines))
    return sum(takewhile(bool, typed))


def _passages(words: list[str]) -> list[str]:
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in range(0, len(words), _PASSAGE_WORDS)]


def _is_typed(line: str, *, lenient: bool) -> bool:
    """Recognise a line that reads like a sentence."""
    from afterword.text.prose import is_pasted  # a prompt of one line never asks

    words = line.split()
    if is_pasted(line):
        return False
    if is_cjk(line[0]) or (lenient and has_other_script(line[0])):  # vowel signs do not count as letters
        return True
    if not lenient and any(word.endswith(":") for word in words[:-1]):
        return False
    plain = list(filter(str.isalpha, (word.strip(_WORD_EDGES).replace("'", "") for word in words)))
    if lenient:
        return len(plain) >= 0.5 * len(words)
    if words[-1].endswith("?") or (len(plain) == len(words) > 1 and words[0].islower()):
        return True
    return len(plain) >= 0.75 * len(words) and sum(fold(word) in STOP_WORDS for word in plain) >= 0.25 * len(
        words
    )


def _errors_and_others(passages: list[str]) -> tuple[list[str], list[str]]:
    """Part the passages that report an error from the rest. Of many, keep the first and the last."""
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
