"""Narrow a listing to the rows that may hold a word. Whoever asked then judges each one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

from afterword.text.terms import fold, terms

_MOST_TERMS = 300  # a stem that is part of more terms than this, such as "a", narrows nothing
_SHORTEST_STEM = 4
_ALL_ROWS = 1 << 30
_WRITTEN = ("text", "topic", "details")
# The index has no file or command, and nothing of a row that is not recalled.
_UNINDEXED = "(triggered > 0 OR terms = '')"


class Index(Protocol):
    SIZE_IN_BYTES: str
    LIKE_IN_ANY_CASE: str

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Sequence[Any]]: ...

    def postings(
        self, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int
    ) -> list[list[int]]: ...


def may_hold(index: Index, word: str) -> tuple[str, list[str]]:
    """Make the condition and its values. The index decides where it can, and else the text as written."""
    test, values = _as_written(index, word)
    if (numbers := _indexed(index, word)) is not None:
        test = f"number IN ({', '.join(map(str, numbers or [0]))}) OR ({_UNINDEXED} AND ({test}))"
    return f"(id LIKE ? OR {test})", [_within(word.strip("[]")).removeprefix("%"), *values]


def _indexed(index: Index, word: str) -> set[int] | None:
    """Find the rows that have each of the word's stems within a term. None if the index cannot tell."""
    found: set[int] | None = None
    for stem in set(terms(word)):
        # The start of a word may be longer than its term: "generati" finds "generation" under "gener".
        starts = [stem, *(stem[:end] for end in range(_SHORTEST_STEM, len(stem)))]
        where = f"term LIKE ? OR term IN ({', '.join('?' * len(starts))})"
        by_space = defaultdict(list)
        for space, term in index.rows(
            f"SELECT space, term FROM term_counts WHERE {where}", (_within(stem), *starts)
        ):
            by_space[space].append([term])
        if 0 < sum(map(len, by_space.values())) <= _MOST_TERMS:
            lists = (index.postings([space], groups, _ALL_ROWS) for space, groups in by_space.items())
            numbers = {number for of_space in lists for of_term in of_space for number in of_term}
            found = numbers if found is None else found & numbers
    return found


def _as_written(index: Index, word: str) -> tuple[str, list[str]]:
    """Match the word or its longest stem. SQL folds only ASCII, so a row with other letters passes."""
    stem = max(terms(word), key=len, default=word).removesuffix("i")  # "polici" stands for "policy" too
    patterns = list(dict.fromkeys(_within(fold(one)) for one in (word, stem)))
    tests = [f"{column} {index.LIKE_IN_ANY_CASE} ?" for column in _WRITTEN] * len(patterns)
    if word.lower() != word.upper() or fold(word) != word:  # Chinese, for one, has nothing to fold
        tests += (f"length({column}) < {index.SIZE_IN_BYTES.format(column)}" for column in _WRITTEN)
    return " OR ".join(tests), [pattern for pattern in patterns for _ in _WRITTEN]


def _within(text: str) -> str:
    """Make a pattern for LIKE. What the JSON in `details` would escape matches anything."""
    characters = ("%" if char in '\\"' or not char.isprintable() else char for char in text)
    return f"%{''.join(characters)}%"
